package setup_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/setup"
)

func TestTheArmIsHeldUntilTheRunEnds(t *testing.T) {
	for want, end := range map[string]func(*owner, *local.Client){
		"stopped by a stop command": func(o *owner, _ *local.Client) { _, _ = o.call("robot.stop", "{}") },
		"stop button was pressed":   func(o *owner, _ *local.Client) { o.arm.Board.Pin("17").Release() },
		"connection":                func(_ *owner, c *local.Client) { _ = c.Close() },
	} {
		onFakeTime(t, want, func(t *testing.T) {
			b := newBench(t, "so101", nil)
			b.config.StopPin = "17"
			b.arm.Board.Pin("17").Drive(gpio.High)
			o := newOwner(b.start()).ofSO101()
			var client *local.Client
			o.does("Hold the arm in that pose", func() {
				_, err := o.call("robot.move", `{"pose":"ready"}`)
				has(t, err, "busy with set-up")
				o.turn(0, 0, 0, 0, 0)
				end(o, client)
				time.Sleep(time.Second)
			})
			_, err := setup.Attend(t.Context(), func() (_ *local.Client, err error) {
				client, err = o.dial()
				return client, err
			}, setup.Request{Steps: []string{setup.Calibrate}}, o)
			has(t, err, want)
			if o.written() != nil {
				t.Error("the torque came on after the run had ended")
			}
			_, err = o.call("robot.move", `{"pose":"ready"}`)
			lacks(t, err, "busy")
		})
	}
}

func TestSetupCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil).picks("How should the robot pair", "With a setup code")
		code := o.gateway.SetupCode()
		o.says(`Setup code \(not shown\)`, code).once(`Setup code \(not shown\)`, func() string { return code[:40] })
		o.takes("gateway")
		has(t, o.screen, "is not a setup code")
		lacks(t, o.screen+o.log.String(), code[:40])
		o.stop()
		o.start()
		if err := o.gateway.WaitConnected(t.Context()); err != nil {
			t.Fatal(err)
		}
		o.reaches(220, 60, 80, 2)
	})
}

// A daemon that is reloading may hang up before it stops listening.
func TestARunGoesOnPastTheDaemonThatIsEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "so101", nil)
		b.closing = 333 * time.Millisecond
		o := newOwner(b.start())
		o.takes("gateway")
		has(t, o.screen, "Connected")
	})
}

func TestTheArmIsKeptForARunThroughAReload(t *testing.T) {
	for _, then := range []string{"it returns", "it has gone", "a stop"} {
		synctest.Test(t, func(t *testing.T) {
			o, dials := newOwner(newBench(t, "so101", nil).start()), 0
			const move = `{"pose":"ready","dry_run":true}`
			time.Sleep(time.Second)
			_, err := setup.Attend(t.Context(), func() (*local.Client, error) {
				if dials++; dials == 2 {
					_, err := o.call("robot.move", move)
					has(t, err, "BUSY", "set-up")
					switch then {
					case "it has gone":
						return nil, os.ErrClosed
					case "a stop":
						_, _ = o.call("robot.stop", "{}")
					}
				}
				return o.dial()
			}, setup.Request{Steps: []string{"gateway"}}, o)
			if dials < 2 || (err == nil) != (then == "it returns") {
				t.Fatalf("%s, after %d dials: %v", then, dials, err)
			}
			switch then {
			case "it has gone":
				time.Sleep(10 * time.Second)
			case "a stop":
				has(t, err, "STOPPED")
			}
			if _, err := o.call("robot.move", move); err != nil {
				t.Errorf("the arm is not free afterwards: %v", err)
			}
		})
	}
}

func TestWrongToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil).once(`Token \(not shown\)`, func() string { return "barley-1234" })
		err := o.fails("gateway")
		has(t, err, "the gateway refused the robot")
		lacks(t, o.screen+o.log.String()+err.Error(), "barley")
		o.says("Keep that", "").takes("gateway")
	})
}

func TestAnAddressThatWouldStopTheRobotIsNotSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := so101(t, nil).says("The gateway's address", "ftp://127.0.0.1")
		_, err := o.try(setup.Request{Steps: []string{"gateway"}, Scripted: true})
		has(t, err, "does not fit", "must begin with ws://")
		if _, err := os.Stat(filepath.Join(o.config.StateDir, "settings.json")); err == nil {
			t.Error("it was saved")
		}
	})
}

func TestVariablesOverrideAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "so101", nil)
		b.config.Arm, b.config.ServoPort, b.config.Node.Token = "so101", "/dev/ttyACM0", "sesame-7719"
		o := newOwner(b.start())
		o.takes("arm", "wiring", "gateway")
		has(t, o.screen, "ROBOT_ARM is set", "ROBOT_SERVO_PORT is set", "OPENCLAW_GATEWAY_TOKEN is set", "Connected")
		saved, _ := os.ReadFile(filepath.Join(o.config.StateDir, "settings.json"))
		lacks(t, string(saved), "sesame")
		o.takes("gateway")
		lacks(t, o.screen, "The gateway's address")
	})
}

func TestOnTheMock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "so101", nil)
		b.config.Hardware = ""
		o := newOwner(b.start())
		o.takes()
		has(t, o.screen, "ROBOT_HARDWARE=real robotnode setup", "The tool went to", "Connected")
		has(t, o.fails("trim"), "no hand can move it")
		o.picks("Which arm is it", "SO-100").takes("arm", "move")
		o.picks("Which arm is it", "MeArm").takes("arm", "move")
		has(t, o.screen, "pulses off")

		// The real arm is not the one that was chosen for the mock.
		o.stop()
		o.config.Hardware = "real"
		described, err := o.start().call("robot.describe", "{}")
		if has(t, described, "SO-101"); err != nil {
			t.Error(err)
		}
	})
}

func TestUnknownStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { has(t, so101(t, nil).fails("polish"), `no step "polish"`) })
}
