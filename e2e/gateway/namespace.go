package gateway

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// LANAddress is an address of the namespace that [Isolate] makes. A gateway takes
// a node that dials it for one on another machine.
const LANAddress = "10.99.0.1"

const isolatedVariable = "ROBOTNODE_E2E_ISOLATED"

// Isolate runs the calling test again in a network namespace of its own, where a
// gateway may listen on every address and the test may break the network. It
// returns true there. In the original process it reports the outcome and returns
// false. It skips the test where namespaces cannot be made.
func Isolate(t *testing.T, version string) (inside bool) {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		return true
	}
	const network = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip addr add " + LANAddress + "/32 dev lo"
	if out, err := exec.Command("unshare", "-Urn", "sh", "-c", network).CombinedOutput(); err != nil {
		t.Skipf("needs unshare, ip and user namespaces: %v: %s", err, out)
	}
	install(t, version, 1, t.TempDir()) // npm is out of reach inside
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), "unshare", "-Urn", "sh", "-c", network+` && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run", pattern)
	child.Env = append(os.Environ(), isolatedVariable+"=1")
	out, err := child.CombinedOutput()
	t.Logf("in the namespace:\n%s", out)
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("the test did not pass in its namespace: %v", err)
	}
	return false
}
