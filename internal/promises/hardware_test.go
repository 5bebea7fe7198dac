package promises

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
)

func TestAnAlarmIsNamedWithItsRemedy(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.Servos[2].SetAlarms(mock.ServoAlarmOverload)
		time.Sleep(50 * time.Millisecond)
		status := r.status()
		r.says(strings.Join(status.Warnings, "\n"), "elbow_flex", "overload", "switch the servo supply off and on")
		r.check(len(status.Servos["elbow_flex"].Alarms) == 1 && status.Servos["elbow_flex"].Volts > 0, "%+v", status.Servos)
	})
}

func TestASilentServoStopsTheArmAndIsNamed(t *testing.T) {
	running(t, "so101", func(r *rig) {
		done := r.swinging()
		r.Servos[3].SetSilent(true)
		silenced := time.Now()
		r.fails(<-done, "HARDWARE", "wrist_flex")
		r.check(time.Since(silenced) < 260*time.Millisecond, "it took %v", time.Since(silenced))
		r.state("not_ready", "wrist_flex")
		r.untouched("its return", func() { r.Servos[3].SetSilent(false) })
		r.do(command.Move, `{"pose":"ready"}`)
	})
}

func TestAReplugUnderAnotherNameMovesNothing(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.carrying()
		stable := r.Board.StablePath(mock.ServoPort)
		r.untouched("a replug", func() {
			r.Board.UnplugSerial(mock.ServoPort)
			time.Sleep(time.Second)
			r.state("not_ready")
			r.fails(r.call(command.Move, `{"dz":5}`), "NOT_READY")
			r.Board.PlugSerial(mock.ServoPort, mock.NewWorld().AddServoBus().Open, "/dev/serial/by-id/usb-another")
			r.Board.PlugSerial("/dev/ttyACM1", r.Bus.Open, stable)
		})
		r.check(r.status().Gripper == "holding", "the grip is forgotten")
		r.do(command.Move, `{"dz":-5}`)
	})
}

func TestASupplyDipFailsTheMoveAndNoGoalFollows(t *testing.T) {
	t.Parallel()
	for dip := time.Millisecond; dip < 400*time.Millisecond; dip = dip*3 + 10*time.Millisecond {
		running(t, "so101", func(r *rig) {
			done := r.swinging()
			r.Bus.Dip(dip)
			time.Sleep(dip)
			r.untouched("after a dip of "+dip.String(), func() { r.fails(<-done, "HARDWARE") })
			r.state("limp")
			start := r.angles()
			r.do(command.Move, `{"pose":"ready"}`)
			r.steady(r.taken(), start)
		})
	}
}

func TestAnUncalibratedArmSaysTheNextStep(t *testing.T) {
	scenario(t, "so101", func(r *rig) {
		r.Robot, _ = mock.NewRobot("so101", mock.RobotOptions{Servo: func(_ string, c *mock.ServoConfig) { c.Fresh = true }})
		r.config.StopPin = ""
		r.start()
		r.fails(r.call(command.Move, `{"pose":"ready"}`), "NOT_READY", "robotnode setup")
		r.check(r.status().Arm.Position == nil, "it claims a position")
	})
}

func TestALightObjectIsHeldCoolForTenMinutes(t *testing.T) {
	t.Parallel()
	running(t, "so101", func(r *rig) {
		r.carrying()
		loads := map[string]float64{}
		for _, force := range []string{"1", "50", "100"} {
			a := r.do(command.Grab, `{"action":"grab","force":%s}`, force)
			loads[force] = math.Abs(r.status().Servos["gripper"].LoadPercent)
			r.check(a.State == "holding" && math.Abs(*a.WidthMM-25) < 1, "%s", a.Raw)
		}
		r.check(loads["1"] < loads["50"] && loads["50"] < loads["100"] && loads["100"] < 25, "the squeezes are %v", loads)
		r.untouched("holding", func() { time.Sleep(time.Duration(cases(600)) * time.Second) })
		r.stillCarrying()
		r.check(r.Jaw.TempC() < 55 && len(r.status().Servos["gripper"].Alarms) == 0, "the gripper is at %.0f °C", r.Jaw.TempC())
	})
}

func TestAMissAndASlipAreReported(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		r.check(r.do(command.Grab, `{"action":"release"}`).State == "open", "it is not open")
		r.check(r.do(command.Grab, `{"action":"Grab"}`).State == "empty" && r.status().Gripper == "empty", "a miss is not empty")
		a := r.do(command.Grab, `{"action":"release","width_mm":40}`)
		r.check(a.State == "open" && math.Abs(*a.WidthMM-40) < 1.5, "%s", a.Raw)

		r.carrying()
		done := r.swinging()
		r.Remove("block")
		time.Sleep(200 * time.Millisecond)
		r.check(r.status().Gripper == "empty", "the slip is not seen at once")
		r.says(r.must(<-done).Note, "slipped")
		r.says(strings.Join(r.status().Warnings, "\n"), "slipped")
		r.fails(r.call(command.Place, `{"x":200,"y":0,"z":0}`), "NOTHING_GRASPED")
		r.do(command.Grab, `{"action":"release"}`)
		r.check(!strings.Contains(strings.Join(r.status().Warnings, "\n"), "slipped"), "the warning stays")

		r.Jaw.Block(-1, r.Jaw.Angle()+5*degree)
		r.fails(r.call(command.Grab, `{"action":"release","width_mm":120}`), "BLOCKED")
		r.check(math.Abs(r.status().Servos["gripper"].LoadPercent) < 3, "blocked jaws still push")
	})
}

func TestHeat(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.carrying()
		heat := func(m *mock.Motor, tempC float64) {
			m.SetTempC(tempC)
			time.Sleep(200 * time.Millisecond)
		}
		heat(r.Joints[1], 56)
		r.says(strings.Join(r.status().Warnings, "\n"), "shoulder_lift is at 56")
		r.do(command.Move, `{"dz":-5}`)
		heat(r.Joints[1], 63)
		r.fails(r.call(command.Move, `{"dz":5}`), "OVERHEATED", "shoulder_lift")
		r.fails(r.call(command.Grab, `{"action":"grab"}`), "OVERHEATED")
		r.do(command.Place, `{"x":220,"y":50,"z":-2.4,"dry_run":true}`)

		heat(r.Jaw, 67)
		r.state("latched", "gripper")
		time.Sleep(10 * time.Second)
		r.check(!r.Jaw.Powered(), "a hot gripper holds on")
		r.holds()
		r.fails(r.local(command.Reset, "{}"), "OVERHEATED")
		heat(r.Jaw, 30)
		heat(r.Joints[1], 30)
		r.must(r.local(command.Reset, "{}"))

		r.do(command.Move, `{"x":350,"y":0,"z":200}`)
		done := later(func() reply { return r.call(command.Move, `{"dy":100,"speed":20}`) })
		r.taken()
		heat(r.Joints[2], 67)
		r.check((<-done).Code == "LATCHED", "the move went on")
		fastest := 0.0
		for r.Joints[1].Powered() {
			before := r.tip()
			time.Sleep(50 * time.Millisecond)
			fastest = max(fastest, r.tip().Dist(before)/0.05)
		}
		weakened := 0
		for _, e := range r.taken() {
			if e.Kind == mock.Strength && e.Motor == r.Joints[1] {
				weakened++
			}
		}
		r.check(weakened > 100 && r.tip().Z < 150 && fastest < 300, "it was let down in %d steps, at up to %.0f mm/s, to z=%.0f", weakened, fastest, r.tip().Z)
	})
}

func TestHobbyServosStartOnlyOnAPersonsWordAndOneAtATime(t *testing.T) {
	for _, arm := range []string{"mearm", "braccio"} {
		scenario(t, arm, func(r *rig) {
			r.untouched("powering up", func() {
				r.start()
				r.fails(r.call(command.Move, `{"pose":"ready"}`), "NOT_READY", "person", "rest")
				r.fails(r.call(command.Grab, `{"action":"grab"}`), "NOT_READY")
				r.check(r.status().Arm.Position == nil, "it claims a position")
				r.must(r.local(command.Reset, "{}"))
			})
			r.says(string(r.do(command.Describe, "{}").Raw), "stalls and heat go unseen")
			r.do(command.Move, `{"pose":"ready"}`)
			var last time.Time
			for _, e := range r.taken() {
				if e.Kind == mock.PowerOn {
					r.check(e.Time.Sub(last) >= 200*time.Millisecond, "two channels start %v apart", e.Time.Sub(last))
					last = e.Time
				}
			}
			r.carrying()
			r.untouched("a restart", r.restart)
			status := r.status()
			r.check(status.Arm.State == "holding" && !status.Arm.Measured && status.Gripper == "unknown", "%+v", status)
			r.check(math.Abs(*status.GripperWidthMM-23) < 1, "the jaws are told to close to %g mm round 25", *status.GripperWidthMM)
		})
	}
}

func TestAnArmThatStaysPutNeedsAPersonOnlyWhenItWasNotParked(t *testing.T) {
	scenario(t, "extends = 'mearm'\nstays_put = true", func(r *rig) {
		r.start()
		r.do(command.Move, `{"pose":"ready"}`)
		r.do(command.Park, "{}")
		r.do(command.Move, `{"pose":"ready"}`)
		r.do(command.Park, "{}")
		r.restart()
		r.do(command.Move, `{"pose":"ready"}`)
		r.end()
		r.PWM.BrownOut()
		r.start()
		r.fails(r.call(command.Move, `{"pose":"ready"}`), "NOT_READY")
	})
}

func TestAnAbsentPCA9685IsExplainedAndRecovers(t *testing.T) {
	scenario(t, "mearm", func(r *rig) {
		r.PWM.SetSupply(false)
		r.untouched("its arrival", func() {
			r.start()
			r.do(command.Status, "{}")
			r.state("not_ready", "0x40", "i2c")
			r.must(r.local(command.Reset, "{}"))
			r.PWM.SetSupply(true)
		})
		r.state("not_ready", "pulses off")
		r.must(r.local(command.Reset, "{}"))
		r.do(command.Move, `{"pose":"ready"}`)
	})
}

func TestABrownOutFailsTheMoveAndLosesThePosition(t *testing.T) {
	running(t, "braccio", func(r *rig) {
		done := r.swinging()
		r.PWM.BrownOut()
		r.untouched("after a brown-out", func() {
			r.fails(<-done, "HARDWARE", "reset")
			time.Sleep(time.Second)
			r.fails(r.call(command.Move, `{"pose":"ready"}`), "NOT_READY", "rest")
		})
		r.check(r.status().Arm.Position == nil, "it claims a position")
	})
}

func TestASuctionCup(t *testing.T) {
	running(t, "extends = 'so101'\n[gripper]\nkind = 'switch'\npin = 'GPIO22'", func(r *rig) {
		r.Add(mock.Object{Name: "chip", X: 220, Width: 30, Height: 10})
		a := r.do(command.Pick, `{"x":220,"y":0,"z":2.6}`)
		r.says(a.Note, "unverified")
		r.restart()
		r.stillCarrying()
		r.check(a.State == "unknown" && r.status().Gripper == "unknown", "%s", a.Raw)
		r.fails(r.call(command.Park, "{}"), "NOT_READY")
		r.do(command.Place, `{"x":200,"y":100,"z":-2.4}`)
		chip := r.Objects()[0]
		r.check(!chip.Held && math.Hypot(chip.X-200, chip.Y-100) < 3, "%+v", chip)
	})
}

func TestAnArmThatSankOntoTheTableLiftsOffIt(t *testing.T) {
	t.Parallel()
	for _, from := range []string{`{"x":329,"y":-136,"z":192}`, `{"x":314,"y":164,"z":105}`, `{"x":200,"y":90,"z":40,"pitch_deg":90}`} {
		running(t, "so101", func(r *rig) {
			r.do(command.Move, `{"pose":"ready"}`)
			r.do(command.Move, "%s", from)
			r.must(r.local(command.Relax, "{}"))
			time.Sleep(2 * time.Second)
			r.must(r.local(command.Reset, "{}"))
			lying := r.tip().Z
			lowest, done := lying, later(func() reply { return r.call(command.Move, `{"pose":"ready"}`) })
			for range 1000 {
				time.Sleep(time.Millisecond)
				lowest = min(lowest, r.tip().Z)
			}
			r.must(<-done)
			r.check(lying < 20 && lowest > lying-2, "from %s it lay at z=%.1f, and went down to %.1f", from, lying, lowest)
		})
	}
}
