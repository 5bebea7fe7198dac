package setup_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/setup"
)

var so101Servos = []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"}

func onFakeTime(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// blank is a servo that has its id and nothing else.
func blank(_ string, c *mock.ServoConfig) { c.Fresh = true }

func so101(t *testing.T, servo func(string, *mock.ServoConfig)) *owner {
	return newOwner(newBench(t, "so101", servo).start()).ofSO101()
}

// stored returns the limits and the homing offset in each servo's registers.
func (b *bench) stored() (all []byte) {
	for _, s := range b.arm.Servos {
		all = slices.Concat(all, s.Registers(9, 4), s.Registers(31, 2))
	}
	return all
}

func TestFactoryFreshSO101(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Every range crosses the encoder's seam, and the elbow's servo is in backwards.
		o := so101(t, func(name string, c *mock.ServoConfig) {
			c.EncoderZero = (3700 + 130*int(c.ID)) % 4096
			c.ID, c.Fresh, c.Reversed, c.NewTable = 1, true, name == "elbow_flex", true
			if name == "gripper" {
				c.EncoderZero = 3600
			}
		})
		o.arm.Board.Bus("1").Attach(0x41, mock.NewINA219())
		connect := func(only string) {
			for i, s := range o.arm.Servos {
				s.SetSilent(only != "" && only != so101Servos[i])
			}
			o.arm.Bus.SetSupply(false)
			o.arm.Bus.SetSupply(true)
		}
		o.picks("Several servos share id 1", "Give new servos their ids").does("Connect all the servos", func() { connect("") })
		o.on(`Connect the (\w+) servo`, func(m []string) string { connect(m[1]); return "" })
		// The owner forgets to move the cable once, and at first to take the chain apart.
		o.once("Connect the wrist_roll servo", func() string { return "" }).once("Connect the gripper servo", func() string { return "" })
		o.says("Make it wrist_roll instead", "")
		o.takes()

		has(t, o.screen, "More than one servo answers", "already has id 6", "elbow_flex is mounted the other way round",
			"ina219@0x41", "mm before", "openclaw devices approve ", "Connected to ws://127.0.0.1:18789")
		has(t, o.live, "shoulder_lift", "enough")
		o.reaches(220, 60, 80, 3)
		o.reaches(150, -120, 180, 3)
		status := o.status()
		has(t, status, `"ina219":{`)
		lacks(t, status, "trim")
		lacks(t, o.screen+o.log.String()+status, "sesame")
		if info, err := os.Stat(filepath.Join(o.config.StateDir, "settings.json")); err != nil || info.Mode() != 0o600 {
			t.Errorf("settings.json: %v, %v", info, err)
		}

		// A second run keeps everything, and with Enter alone moves nothing.
		o.written()
		o.says(`\[y/N\]\n$`, "").takes()
		if events := o.written(); events != nil {
			t.Errorf("the second run wrote to the servos: %v", events[0])
		}
	})
}

// LeRobot's formula, on the exported file and the raw position register, must give the true angles.
func TestLeRobotCanUseTheArm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, blank)
		o.takes("calibrate")
		result, err := o.try(setup.Request{Steps: []string{setup.Export}})
		var file map[string]map[string]int
		if err := errors.Join(err, json.Unmarshal([]byte(result.LeRobot), &file)); err != nil {
			t.Fatal(err)
		}
		pose := []float64{50, -70, 80, 30, -100, 40}
		o.turn(50*degree, -70*degree, 80*degree, 30*degree, -100*degree, 40*degree)
		for i, name := range so101Servos {
			m, s := file[name], o.arm.Servos[i]
			word := func(reg int) int { r := s.Registers(reg, 2); return int(r[0]) | int(r[1])<<8 }
			homing := word(31) & 0x7ff * (1 - 2*(word(31)>>11))
			if m["id"] != i+1 || m["drive_mode"] != 0 || m["range_min"] != word(9) || m["range_max"] != word(11) || m["homing_offset"] != homing {
				t.Errorf("%s: the file has %v, and the servo %d to %d with %d", name, m, word(9), word(11), homing)
			}
			if angle := (float64(word(56)) - float64(m["range_min"]+m["range_max"])/2) * 360 / 4095; i < 5 && math.Abs(angle-pose[i]) > 0.3 {
				t.Errorf("LeRobot would read %s as %.1f, and it is at %v", name, angle, pose[i])
			}
		}
	})
}

func TestBadSweepsAreNeverStored(t *testing.T) {
	for name, test := range map[string]struct {
		sweep func(*owner)
		want  string
	}{
		"short": {func(o *owner) { o.sweep(0.7) }, "shoulder_pan has not been to both its stops"},
		"jump": {func(o *owner) {
			for _, angle := range []float64{-2, 2} {
				o.arm.Joints[0].Turn(angle)
				time.Sleep(100 * time.Millisecond)
			}
		}, "shoulder_pan jumped between two readings"},
	} {
		onFakeTime(t, name, func(t *testing.T) {
			o := so101(t, blank)
			before := o.stored()
			o.says("Sweep them all", walkAway).once("Sweep them all", func() string { test.sweep(o); return "" })
			has(t, o.fails("calibrate"), "walked away")
			has(t, o.screen, test.want)
			if !slices.Equal(before, o.stored()) {
				t.Error("a range was stored")
			}
		})
	}
	onFakeTime(t, "jaws backwards", func(t *testing.T) {
		o := so101(t, func(name string, c *mock.ServoConfig) { c.Fresh, c.Reversed = true, name == "gripper" })
		has(t, o.says("faces the wrong way", walkAway).fails("calibrate"), "walked away")
		has(t, o.status(), "not calibrated")
	})
}

// An arm whose directions are not known yet must not make a full move.
func TestResumingAfterTheSweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, func(name string, c *mock.ServoConfig) { c.Fresh, c.Reversed = true, name == "shoulder_lift" })
		o.once("Let the joints move", func() string { return "n" })
		has(t, o.fails("calibrate"), "unfinished")
		_, err := o.call("robot.move", `{"pose":"ready"}`)
		has(t, err, "not finished")
		if slices.ContainsFunc(o.written(), func(e mock.Event) bool { return e.Kind != mock.EEPROM }) {
			t.Error("a servo was powered without a yes")
		}

		o.takes("calibrate")
		lacks(t, o.screen, "Sweep them all")
		has(t, o.screen, "shoulder_lift is mounted the other way round")
		for _, e := range o.written() {
			if math.Abs(e.Value) > 13*degree {
				t.Fatalf("a nudge from within 4 degrees of zero went to %.1f", e.Value/degree)
			}
		}
		if _, err := o.call("robot.move", `{"pose":"ready"}`); err != nil || math.Abs(o.arm.Joints[1].Angle()/degree+30) > 1 {
			t.Errorf("shoulder_lift is at %.1f in the ready pose: %v", o.arm.Joints[1].Angle()/degree, err)
		}
	})
}

// asLeRobotLeavesIt has an elbow that reads 96.5 degrees at its stop, and is truly at 90.5.
func asLeRobotLeavesIt(name string, c *mock.ServoConfig) {
	c.ZeroError = map[string]float64{"shoulder_pan": 5, "shoulder_lift": -2, "elbow_flex": 6, "wrist_flex": 3}[name] * degree
	if name == "elbow_flex" {
		c.Min, c.Max = 2047-1098, 2047+1098
	}
}

func TestTrim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, asLeRobotLeavesIt)
		has(t, o.status(), "not trimmed")
		// The fifth touch is made on the wrong mark.
		o.once(`5 of 9: touch`, func() string { return "" })
		o.takes("trim", "gateway")
		has(t, o.screen, "Touch 5 is", "mm before", "mm after")
		lacks(t, o.status(), "trim")
		o.turn(0, -102*degree, 90.5*degree, 69*degree)
		o.reaches(220, 60, 80, 3)
		if _, err := o.gateway.Invoke(t.Context(), "robot.park", nil); err != nil {
			t.Fatal(err)
		}
		o.reaches(300, -100, 200, 3)

		// The owner recalibrates in LeRobot.
		o.stop()
		o.arm.Servos[2].SetRegisters(9, 0x84, 0x03)
		has(t, o.start().status(), "no longer apply")
		o.says("Trim it now", "n").takes("trim")
		has(t, o.screen, "recalibrated since it was trimmed")
	})
}

func TestWarningComesBeforeTheTorqueGoesOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil)
		if _, err := o.call("robot.move", `{"pose":"ready"}`); err != nil {
			t.Fatal(err)
		}
		has(t, o.says("torque is about to go off", walkAway).fails("trim"), "walked away")
		has(t, o.status(), `"state":"holding"`)
	})
}

func TestBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil)
		before := o.stored()
		o.picks("The servos hold a calibration", "Calibrate again").takes("calibrate")
		if slices.Equal(before, o.stored()) {
			t.Fatal("the sweep changed nothing")
		}
		o.picks("The servos hold a calibration", "Go back to the one used until").takes("calibrate")
		if !slices.Equal(before, o.stored()) {
			t.Error("the calibration was not restored")
		}
		has(t, o.status(), `"state":"limp"`)
	})
}

func TestImport(t *testing.T) {
	var own string
	onFakeTime(t, "matching", func(t *testing.T) {
		o := so101(t, nil).says("Let the joints move", "n")
		result, _ := o.try(setup.Request{Steps: []string{setup.Export}})
		own = result.LeRobot
		if _, err := o.try(setup.Request{Steps: []string{setup.Calibrate}, LeRobot: own}); err != nil || o.written() != nil {
			t.Fatal("it wrote to the servos, or failed:", err)
		}
		has(t, o.screen, "matches what the servos hold")
	})
	onFakeTime(t, "into blank servos", func(t *testing.T) {
		o := so101(t, blank)
		if _, err := o.try(setup.Request{Steps: []string{setup.Calibrate, "gateway"}, LeRobot: own}); err != nil {
			t.Fatal(err)
		}
		o.reaches(220, 60, 80, 2)
	})
	for name, test := range map[string]struct{ file, want string }{
		"another arm": {own, "from another arm"},
		"old layout":  {`{"homing_offset":[0],"drive_mode":[0],"start_pos":[2048],"motor_names":["shoulder_pan"]}`, "array layout"},
		"other motor": {strings.Replace(own, "wrist_roll", "wrist_yaw", 1), "has no wrist_roll"},
		"other id":    {strings.Replace(own, `"id": 3`, `"id": 9`, 1), "id 9"},
		"half entry":  {strings.Replace(own, "range_min", "range", 1), "whole numbers"},
		"flipped":     {strings.Replace(own, `"drive_mode": 0`, `"drive_mode": 1`, 1), "drive_mode of 1"},
		"not JSON":    {"id,min,max", "not a JSON object"},
	} {
		onFakeTime(t, name, func(t *testing.T) {
			o := so101(t, func(_ string, c *mock.ServoConfig) { c.EncoderZero = 2000 })
			_, err := o.try(setup.Request{Steps: []string{setup.Calibrate}, LeRobot: test.file})
			has(t, err, test.want, "nothing was changed")
			if o.written() != nil {
				t.Error("it wrote to the servos")
			}
		})
	}
}

func TestLeaderIsNeverDriven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil)
		leader, err := mock.NewRobot("so101", mock.RobotOptions{Servo: func(_ string, c *mock.ServoConfig) { c.Leader = true }})
		if err != nil {
			t.Fatal(err)
		}
		o.stop()
		o.arm.Board.PlugSerial("/dev/ttyACM1", leader.Bus.Open)
		o.start()
		o.picks("Which port", "/dev/ttyACM1").says("have jaws", "")
		has(t, o.fails("wiring", "move"), "a leader arm is never driven")

		o.picks("Which port", "Find out").does("Pull out the USB cable", func() { o.arm.Board.UnplugSerial(mock.ServoPort) })
		o.does("Plug it back in", func() {
			o.arm.Board.PlugSerial("/dev/ttyACM2", o.arm.Bus.Open, "/dev/serial/by-id/usb-mock_servo_board-if00")
		})
		o.takes("wiring", "calibrate", "move")
		has(t, o.screen, "The tool went to")
		if writes := leader.Bus.Traffic().Writes; writes != 0 {
			t.Errorf("the leader got %d writes", writes)
		}
	})
}

func TestNoMotorFound(t *testing.T) {
	for want, fault := range map[string]func(*mock.Robot){
		"There is no USB serial port":       func(r *mock.Robot) { r.Board.UnplugSerial(mock.ServoPort) },
		"permission denied":                 func(r *mock.Robot) { r.Board.Refuse(mock.ServoPort, board.ErrForbidden) },
		"in use":                            func(r *mock.Robot) { r.Board.Refuse(mock.ServoPort, board.ErrBusy) },
		"no servo answers":                  func(r *mock.Robot) { r.Bus.SetSupply(false) },
		"No servo has id 3, for elbow_flex": func(r *mock.Robot) { r.Servos[2].SetSilent(true) },
		"Several servos share id 2":         func(r *mock.Robot) { r.Servos[2].SetRegisters(5, 2) },
		"wrong supply voltage, 12.0 V":      func(r *mock.Robot) { r.Bus.SetVolts(12) },
	} {
		onFakeTime(t, want, func(t *testing.T) {
			b := newBench(t, "so101", nil)
			fault(b.arm)
			o := newOwner(b.start()).says(".", walkAway)
			err := o.fails("wiring")
			has(t, o.screen+err.Error(), want)
		})
	}
}
