package node_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/node"
)

const century = 100 * 365 * 24 * time.Hour

// In these tests the gateway is outside the bubble and has the true time, while
// the node's clock starts in the year 2000.

func TestAWrongClockDoesNotStopTheLogin(t *testing.T) {
	_, opts, pin := tlsGateway(t)
	opts.Fingerprint = fmt.Sprintf("%x", pin)
	synctest.Test(t, func(t *testing.T) {
		for range 2 {
			if err := connectOnce(t, opts); err != nil {
				t.Errorf("in %d: %v", time.Now().Year(), err)
			}
			time.Sleep(century)
		}
	})
}

func TestACertificateOutOfDateBlamesTheClock(t *testing.T) {
	_, opts, _ := tlsGateway(t)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(century)
		if err := connectOnce(t, opts); !strings.Contains(fmt.Sprint(err), "if this device's clock is wrong") {
			t.Error(err)
		}
	})
}

// A time with a monotonic reading is compared by that alone, which no step of the
// clock moves. Fake time has none, so this runs in real time.
func TestACallsTimesAreMonotonic(t *testing.T) {
	gw, stop := serve(node.Command{Name: "times", Handler: func(ctx context.Context, call node.Call) (any, error) {
		deadline, _ := ctx.Deadline()
		return fmt.Sprint(call.Received, deadline), nil
	}})
	defer stop()
	if got, err := gw.Invoke(t.Context(), "times", nil); strings.Count(string(got), " m=") != 2 {
		t.Errorf("%s, %v", got, err)
	}
}
