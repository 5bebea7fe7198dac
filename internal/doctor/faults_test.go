package doctor_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	. "github.com/robotnode/robotnode/internal/doctor" //nolint:revive // the table reads better without the prefix
	"github.com/robotnode/robotnode/node/nodetest"
)

type servoChange = func(string, *mock.ServoConfig)

func only(servo string, change func(*mock.ServoConfig)) servoChange {
	return func(name string, c *mock.ServoConfig) {
		if name == servo {
			change(c)
		}
	}
}

// Each fault must give its cause, with these words, and no failure of another cause.
var faults = []struct {
	name, arm string
	servos    servoChange
	inject    func(*bench)
	cause     Cause
	says      string
	warning   bool
	also      Cause // a failure that follows from it
	running   Cause // the cause that a daemon gives, if that differs
	noDaemon  bool  // no daemon starts with it
}{
	{name: "no port", inject: func(b *bench) { b.Board.UnplugSerial(mock.ServoPort) }, cause: NoDevice, says: "USB servo board"},
	{name: "wrong port", inject: func(b *bench) { b.config.ServoPort = "/dev/ttyUSB7" }, cause: NoDevice, says: "/dev/ttyUSB7"},
	{name: "no permission", inject: func(b *bench) { b.Board.Refuse(mock.ServoPort, board.ErrForbidden) }, cause: NoPermission},
	{name: "port in use", inject: func(b *bench) { _, _ = b.Board.Serial(mock.ServoPort, 0) }, cause: InUse},
	{name: "leader plugged in too", inject: func(b *bench) { b.Board.PlugSerial("/dev/ttyACM1", b.AddServoBus().Open) }, cause: SeveralPorts, says: "/dev/ttyACM1"},
	{name: "leader in the follower's place", servos: func(_ string, c *mock.ServoConfig) { c.Leader = true }, cause: WrongArm, says: "leader"},
	{name: "supply off", inject: func(b *bench) { b.Bus.SetSupply(false) }, cause: NoReply},
	{name: "supply off, on a board that echoes", inject: func(b *bench) { b.Bus.SetSupply(false); b.Bus.SetFaults(mock.ServoFaults{Echo: true}) }, cause: NoReply},
	{name: "one cable cut", inject: func(b *bench) { b.Servos[3].SetSilent(true) }, cause: ServoMissing, says: "wrist_flex (servo id 4)"},
	{name: "one id wrong", servos: only("gripper", func(c *mock.ServoConfig) { c.ID = 9 }), cause: ServoMissing, says: "gripper (servo id 6)"},
	{name: "two on one id", servos: only("shoulder_lift", func(c *mock.ServoConfig) { c.ID = 3 }), cause: SharedID, says: "id 3"},
	{name: "all new from the box", servos: func(_ string, c *mock.ServoConfig) { c.ID, c.Fresh = 1, true }, cause: SharedID, says: "id 1"},
	{name: "12 V on 7.4 V servos", inject: func(b *bench) { b.Bus.SetVolts(12) }, cause: Voltage, says: "12.0 V"},
	{name: "12 V before calibration", servos: func(_ string, c *mock.ServoConfig) { c.Fresh = true }, inject: func(b *bench) { b.Bus.SetVolts(12) },
		cause: Voltage, also: Uncalibrated, running: Uncalibrated},
	{name: "sagging supply", inject: func(b *bench) { b.Bus.SetVolts(4.2) }, cause: Voltage, says: "too low"},
	{name: "another model", inject: func(b *bench) { b.Servos[0].SetRegisters(3, 9, 11) }, cause: WrongModel, says: "shoulder_pan"},
	{name: "wheel mode", inject: func(b *bench) { b.Servos[4].SetRegisters(33, 1) }, cause: WrongMode, says: "wrist_roll"},
	{name: "no torque allowed", inject: func(b *bench) { b.Servos[1].SetRegisters(16, 0, 0) }, cause: Hardware, says: "maximum torque"},
	{name: "uncalibrated", servos: only("elbow_flex", func(c *mock.ServoConfig) { c.Fresh = true }), cause: Uncalibrated, says: "elbow_flex"},
	{name: "overload", inject: func(b *bench) { b.Servos[5].SetAlarms(mock.ServoAlarmOverload) }, cause: Alarm, says: "overload"},
	{name: "encoder", inject: func(b *bench) { b.Servos[2].SetAlarms(mock.ServoAlarmEncoder) }, cause: Alarm, running: Hardware, says: "encoder"},
	{name: "hot", inject: func(b *bench) { b.Joints[1].SetTempC(63) }, cause: Hot, says: "too hot"},
	{name: "warm", inject: func(b *bench) { b.Jaw.SetTempC(57) }, cause: Hot, warning: true},
	{name: "noise", inject: func(b *bench) { b.Bus.SetFaults(mock.ServoFaults{Seed: 1, Corruption: 0.05}) }, cause: NoisyBus, warning: true},
	{name: "firmware 3.9", servos: only("gripper", func(c *mock.ServoConfig) { c.GarblesSyncRead = true }), cause: Firmware, says: "gripper", warning: true},
	{name: "mixed firmware", inject: func(b *bench) { b.Servos[0].SetRegisters(1, 11) }, cause: Firmware, says: "3.11", warning: true},
	{name: "short sweep", servos: only("shoulder_lift", func(c *mock.ServoConfig) { c.Min, c.Max = 1500, 2600 }), cause: OutOfRange, warning: true},
	{name: "never trimmed", cause: Untrimmed, says: "not trimmed", warning: true},
	{name: "recalibrated in LeRobot", cause: Untrimmed, says: "no longer apply", warning: true, inject: func(b *bench) {
		b.write("real-so101/calibration.json", `{"version":1,"servos":{"elbow_flex":{"trim_deg":6,"trim_for":{"HomingOffset":7,"Min":900,"Max":3000}}}}`, 0o600)
	}},

	{name: "PCA9685 unpowered", arm: "mearm", inject: func(b *bench) { b.PWM.SetSupply(false) }, cause: NoPCA9685, says: "0x40"},
	{name: "PCA9685 at another address", arm: "mearm", inject: func(b *bench) { b.Board.Bus("").Detach(0x40); b.Board.Bus("").Attach(0x42, b.PWM) }, cause: NoPCA9685, says: "pca9685 at 0x42"},
	{name: "I2C off", arm: "mearm", inject: func(b *bench) { b.Board.Bus("").Unplug() }, cause: NoDevice, says: "/dev/i2c-1", also: Sensor},
	{name: "I2C forbidden", arm: "mearm", inject: func(b *bench) { b.Board.Refuse("/dev/i2c-1", board.ErrForbidden) }, cause: NoPermission, also: Sensor},
	{name: "sensor absent", inject: func(b *bench) { b.Board.Bus("").Detach(0x41) }, cause: Sensor, says: "0x41"},
	{name: "sensor stalled", inject: func(b *bench) { b.power.Stall(true) }, cause: Sensor},
	{name: "under-voltage", inject: func(b *bench) { b.Board.Sysfs().SetUnderVoltage(true) }, cause: WeakComputer, says: "under-voltage", warning: true},

	{name: "stop pressed", inject: func(b *bench) { b.Board.Pin("17").Release() }, cause: StopPin, also: Latched, says: "wire is cut"},
	{name: "stop pin forbidden", inject: func(b *bench) { b.Board.Refuse("GPIO17", board.ErrForbidden) }, cause: StopPin, says: "permission denied"},
	{name: "stop pin failing", arm: "mearm", inject: func(b *bench) { b.Board.Pin("17").Fail(errors.New("chip gone")) }, cause: StopPin, says: "chip gone"},
	{name: "latched", inject: func(b *bench) { b.write("real-so101/latch.json", `{"version":1,"latched":"a test"}`, 0o600) }, cause: Latched, says: "a test"},

	{name: "no credentials", inject: func(b *bench) { b.config.Node.Token = "" }, cause: NotPaired, warning: true},
	{name: "gateway down", inject: func(b *bench) { b.gateway.Fail(nodetest.Refusing) }, cause: Unreachable, says: "cannot reach"},
	{name: "gateway mute", inject: func(b *bench) { b.gateway.Fail(nodetest.Mute) }, cause: Unreachable, says: "has not answered"},
	{name: "proxy error", inject: func(b *bench) { b.gateway.Fail(nodetest.BadGateway) }, cause: Unreachable, says: "502"},
	{name: "wrong token", inject: func(b *bench) { b.config.Node.Token = "wrong" }, cause: Refused, says: "OPENCLAW_GATEWAY_TOKEN"},
	{name: "newer protocol", inject: func(b *bench) { b.gateway.Restart(nodetest.Options{Protocol: 9}) }, cause: Refused, says: "protocol 9"},
	{name: "unapproved", inject: func(b *bench) { b.gateway.Restart(nodetest.Options{Pairing: true}) }, cause: Unapproved, says: "openclaw devices approve"},
	{name: "nothing allowed", inject: func(b *bench) { b.gateway.Allow("lamp.set") }, cause: Unapproved, says: "allows none"},
	{name: "some allowed", inject: func(b *bench) { b.gateway.Allow("robot.stop") }, cause: Unapproved, says: "robot.move", warning: true},
	{name: "tokens readable", inject: func(b *bench) { b.write("device.tokens.json", `{"version":1}`, 0o644); b.config.Node.Token = "" }, cause: ExposedSecret, warning: true},

	{name: "unknown arm", inject: func(b *bench) { b.config.Arm = "so102" }, cause: BadSettings, says: "ROBOT_ARM", noDaemon: true},
	{name: "misspelt key", inject: func(b *bench) { b.config.Arm = b.write("a.toml", "extends = 'so101'\ntabel_z_mm = 1", 0o600) }, cause: BadSettings, says: "tabel_z_mm", noDaemon: true},
	{name: "bad pin", inject: func(b *bench) { b.config.StopPin = "P1-11" }, cause: BadSettings, says: "ROBOT_STOP_PIN", noDaemon: true},
	{name: "address clash", arm: "mearm", inject: func(b *bench) { b.config.Sensors = "ina219" }, cause: BadSettings, says: "PCA9685", noDaemon: true},
	{name: "damaged key", inject: func(b *bench) { b.write("device.json", "{", 0o600) }, cause: BadSettings, says: "device.json is damaged", noDaemon: true},
	{name: "damaged calibration", inject: func(b *bench) { b.write("real-so101/calibration.json", "{", 0o600) }, cause: BadSettings, says: "calibration.json is damaged", noDaemon: true},
	{name: "no state folder", inject: func(b *bench) { b.config.StateDir = filepath.Join(b.write("file", "", 0o600), "state") }, cause: StateFolder, noDaemon: true},
}

func TestEachFaultGetsItsCause(t *testing.T) {
	manual, err := os.ReadFile("../../docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			bothWays(t, func(t *testing.T, running bool, check func(*bench) Report) {
				cause, result := fault.cause, map[bool]Result{true: Warning, false: Failed}[fault.warning]
				if running {
					if cause = cmp.Or(fault.running, cause); fault.noDaemon {
						return
					}
				}
				b := newBench(t, cmp.Or(fault.arm, "so101"), fault.servos)
				if fault.inject != nil {
					fault.inject(b)
				}
				b.Record(func(e mock.Event) { t.Errorf("a servo was sent %v", e.Kind) })
				report := check(b)
				if !slices.ContainsFunc(report, func(f Finding) bool {
					return f.Result == result && f.Cause == cause && strings.Contains(f.Detail, fault.says) && f.Remedy != ""
				}) {
					t.Errorf("no %s of cause %s that says %q in %+v", result, cause, fault.says, report)
				}
				for _, f := range report {
					if f.Result == Failed && (fault.warning || f.Cause != cause && f.Cause != fault.also) {
						t.Errorf("false alarm: %+v", f)
					}
				}
				if b.Bus != nil && b.Bus.Traffic().Writes > 0 {
					t.Error("a servo was written to")
				}
				if !strings.Contains(string(manual), "`"+string(cause)+"`") {
					t.Errorf("docs/troubleshooting.md lacks %s", cause)
				}
			})
		})
	}
}
