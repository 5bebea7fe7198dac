package setup_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
)

func armFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "true.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// meArm has two servos in backwards, its horns a few teeth off, and a chip that
// runs 8% fast at an address of its own.
func meArm(t *testing.T) *owner {
	b := newBench(t, armFile(t, `extends = "mearm"
servos = { address = 0x41 }
joints = [
  { name = "base", points_deg_us = [[-45, 950], [45, 1900]] },
  { name = "shoulder", points_deg_us = [[45, 1900], [135, 930]] },
  { name = "elbow", points_deg_us = [[45, 900], [-45, 1880]] },
]
gripper = { points_deg_us = [[0, 1200], [40, 1640]] }`), nil)
	b.arm.PWM.SetOscillator(27e6)
	return newOwner(b.start()).picks("Which arm is it", "MeArm").ofHobbyArm(func(part string) float64 {
		q := b.arm.Angles()
		return map[string]float64{"heading": -q[0], "upper arm": q[1], "forearm": q[2], "gap": b.arm.Jaw.Angle() * 45 / 40}[part] / degree
	})
}

// gently checks that, but for its first pulse, no servo was ever sent far at once.
func (b *bench) gently() {
	b.t.Helper()
	last := map[*mock.Motor]float64{}
	for _, e := range b.written() {
		if before, started := last[e.Motor]; started && math.Abs(e.Value-before) > 1.5*degree {
			b.t.Fatalf("a servo was sent %.1f degrees at once", (e.Value-before)/degree)
		}
		last[e.Motor] = e.Value
	}
}

func TestMeArm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := meArm(t)
		o.once("Start the servos", func() string { return "" })
		o.takes("arm", "wiring", "calibrate")
		if o.written() != nil {
			t.Fatal("a pulse was sent without a yes")
		}

		// The owner asks for too much, and is called away after two joints.
		o.once("base at", func() string { return "+31" }).once("Move elbow until", func() string { return walkAway })
		o.on(`That does not fit[^\n]*\nbase at`, func([]string) string { return walkAway })
		has(t, o.fails("calibrate"), "walked away")
		has(t, o.fails("calibrate"), "walked away")
		_, err := o.call("robot.move", `{"pose":"ready"}`)
		has(t, err, "not finished")

		o.takes("calibrate")
		has(t, o.screen, "2 of the 4 servos are calibrated")
		lacks(t, o.screen, "Move base until")
		o.gently()
		o.takes("move", "gateway")
		o.reaches(160, 50, 90, 3)
		o.reaches(120, -90, 60, 3)
		if _, err := o.gateway.Invoke(t.Context(), "robot.park", nil); err != nil {
			t.Error(err)
		}
		lacks(t, o.status(), "not calibrated")

		// A second calibration is given up at once, and the first comes back.
		o.picks("The servos are calibrated", "Calibrate again").once("Move base until", func() string { return walkAway })
		has(t, o.fails("calibrate"), "walked away")
		o.picks("0 of the 4 servos", "Go back to").takes("calibrate")
		if err := o.gateway.WaitConnected(t.Context()); err != nil {
			t.Fatal(err)
		}
		o.reaches(160, 50, 90, 3)
	})
}

// A servo that was left where it was for both poses has no line through them.
func TestMisjudgedPosesAreAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := meArm(t).says("base at", "ok").says("Once more", walkAway)
		has(t, o.fails("arm", "wiring", "calibrate"), "walked away")
		has(t, o.screen, "0.0 us a degree")
	})
}

func TestStopEndsAJog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := meArm(t)
		var stoppedAt time.Time
		o.once("base at", func() string {
			go func() {
				if _, err := o.call("robot.stop", "{}"); err != nil {
					t.Error(err)
				}
				o.bench.mu.Lock()
				defer o.bench.mu.Unlock()
				stoppedAt = time.Now()
			}()
			return "+30"
		})
		has(t, o.fails("arm", "wiring", "calibrate"), "stopped by a stop command")
		events := o.written()
		if last := events[len(events)-1]; last.Time.After(stoppedAt) || !o.arm.Joints[0].Powered() {
			t.Errorf("the last pulse changed %v after the stop, or the servo was let go", last.Time.Sub(stoppedAt))
		}
	})
}

func TestKitOfUnknownDimensions(t *testing.T) {
	const start = `link_radius_mm = 15
servos = { kind = "pca9685" }
gripper = { kind = "jaws", channel = 2, points_deg_us = [[0, 1850], [50, 1300]], gaps_deg_mm = [[0, 0], [50, 55]] }
joints = [
  { name = "a", min_deg = -90, max_deg = 90, channel = 8, points_deg_us = [[-90, 2200], [90, 870]] },
  { name = "b", xyz_mm = [12, 0, 96], axis = [0, 1, 0], min_deg = -90, max_deg = 90, channel = 0, points_deg_us = [[-90, 560], [90, 2560]] },
  { name = "c", xyz_mm = [0, 0, 104], axis = [0, 1, 0], min_deg = -90, max_deg = 90, channel = 3, points_deg_us = [[-90, 2450], [90, 480]] },
`
	for _, kit := range []struct{ name, channels, rest string }{
		{"six servos", "0-3, 8 15", `{ name = "d", xyz_mm = [0, 0, 98], axis = [0, 1, 0], min_deg = -90, max_deg = 90, channel = 15, points_deg_us = [[-90, 500], [90, 2420]] },
{ name = "e", xyz_mm = [0, 0, 40], min_deg = -90, max_deg = 90, channel = 1, points_deg_us = [[-90, 2500], [90, 600]] },
{ name = "tip", type = "fixed", xyz_mm = [0, 0, 112] }]`},
		{"four servos", "0 2 3 8", `{ name = "tip", type = "fixed", xyz_mm = [0, 0, 180] }]`},
	} {
		onFakeTime(t, kit.name, func(t *testing.T) {
			b := newBench(t, armFile(t, start+kit.rest), nil).start()
			o := newOwner(b).ofHobbyArm(func(part string) float64 {
				q := append(b.arm.Angles(), 0, 0)
				return map[string]float64{
					"heading": q[0], "upper arm": math.Pi/2 - q[1], "forearm": math.Pi/2 - q[1] - q[2], "wrist": math.Pi/2 - q[1] - q[2] - q[3],
					"twist": q[4], "gap": b.arm.Jaw.Angle() * 55 / 50,
				}[part] / degree
			})
			o.picks("Which arm is it", "Another kit").says("channels have a servo", kit.channels)
			o.on("What moved", func([]string) string {
				events := o.written()
				for i, m := range o.arm.Joints {
					if m == events[len(events)-1].Motor {
						return o.option([]string{"The base", "The shoulder", "The elbow", "The wrist", "The hand twisted"}[i])
					}
				}
				return o.option("The jaws")
			})
			for what, mm := range map[string]any{
				"table up to the shoulder": 96, "axis forwards to the shoulder": "12 mm", "shoulder to the elbow": "104,0",
				"elbow to the wrist": 98, "elbow to the fingertips": 180, "wrist to the fingertips": 152, "widest gap": 55,
			} {
				o.says(what+`[^\n]*in mm:\n$`, fmt.Sprint(mm))
			}
			o.once("shoulder to the elbow", func() string { return "10.4" })
			o.takes()
			has(t, o.screen, "type millimetres, from 40 to 500")
			o.reaches(220, 80, 120, 5)
			o.reaches(150, -170, 200, 5)
			text, err := os.ReadFile(filepath.Join(o.config.StateDir, "kit.toml"))
			if err != nil || strings.Count(string(text), "channel = ") != len(o.motors()) {
				t.Errorf("the arm file: %v\n%s", err, text)
			}
		})
	}
}
