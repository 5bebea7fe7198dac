package nodetest_test

import (
	"testing"
	"testing/synctest"

	"github.com/robotnode/robotnode/internal/conformance"
	"github.com/robotnode/robotnode/node/nodetest"
)

// The e2e module runs the same checks against real gateways.
func TestConformance(t *testing.T) {
	for _, version := range nodetest.Versions {
		for _, check := range conformance.Checks {
			t.Run(version+"/"+check.Name, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					gw := nodetest.New(nodetest.Options{Version: version, Pairing: true, Allow: conformance.Commands})
					t.Cleanup(gw.Close)
					check.Run(t, gw, version)
				})
			})
		}
	}
}
