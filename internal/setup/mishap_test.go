package setup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
)

func TestAReversedServoIsNotForgottenWhenTheCheckIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, func(name string, c *mock.ServoConfig) { c.Reversed = name == "shoulder_lift" })
		time.Sleep(time.Second)
		camera := filepath.Join(o.config.StateDir, "real-so101", "camera-top.json")
		if err := os.WriteFile(camera, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		o.says("will be driven to suit", walkAway)
		_ = o.fails("calibrate")
		_, err := o.call("robot.move", `{"pose":"ready"}`)
		has(t, err, "NOT_READY")
		if _, err := os.Stat(camera + ".previous"); err != nil {
			t.Error("the camera's calibration was not set aside:", err)
		}
	})
}

func TestNoFullMoveIsOfferedBeforeTheNudges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil).says("Let the joints move", "")
		o.takes("calibrate", "move")
		has(t, o.screen, "will not be moved")
		if events := o.written(); len(events) > 0 {
			t.Errorf("%d events reached the motors", len(events))
		}
	})
}

func TestAnArmLeftHeldOutIsGivenBackToTheHeatGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil)
		o.once("Let go of it, and watch", func() string {
			if status := o.status(); strings.Contains(status, `"position"`) {
				t.Errorf("an old position is given as measured: %s", status)
			}
			time.Sleep(6 * time.Minute)
			o.arm.Joints[1].SetTempC(69)
			time.Sleep(15 * time.Second)
			return ""
		})
		has(t, o.fails("calibrate"), "five minutes")
		has(t, o.status(), "latched")
	})
}

func TestCalibratingLeavesHobbyServosAwayFromRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := meArm(t)
		time.Sleep(time.Second)
		o.stop()
		o.config.Arm = armFile(t, "extends = 'mearm'\nstays_put = true\nservos = { address = 0x41 }\n")
		o.start()
		o.takes("calibrate")
		time.Sleep(time.Second)
		o.stop()
		o.arm.PWM.BrownOut()
		o.start()
		_, err := o.call("robot.move", `{"pose":"ready"}`)
		has(t, err, "NOT_READY", "rest")
	})
}
