package doctor

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestHungCamerasLeaveTimeForTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c checkup
		c.Config.Camera = "a=rpicam:0,b=rpicam:1,c=rpicam:2"
		c.Snap = func(ctx context.Context, camera string) error {
			if camera != "c" {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		start := time.Now()
		c.cameras(t.Context())
		if took := time.Since(start); took+watchFor >= Patience || c.Failures() != 2 || c.Report[2].Result != OK || !strings.Contains(c.Report[0].Detail, "no picture in 15s") {
			t.Errorf("after %v: %+v", took, c.Report)
		}
	})
}
