// Package doctor checks a robot from its settings to its gateway, and names the
// cause and the remedy of each fault. It only reads: the same checks serve a
// running daemon, which owns the hardware, and a rig that was opened for them.
package doctor

import (
	"fmt"
	"slices"
)

// Result is how a check came out.
type Result string

// The results. Only a failure keeps the robot from its work.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failed  Result = "failed"
)

// Cause names a kind of fault, for programs and for docs/troubleshooting.md.
type Cause string

// The causes.
const (
	BadSettings   Cause = "bad_settings"
	StateFolder   Cause = "state_folder"
	ExposedSecret Cause = "exposed_secret"
	MockHardware  Cause = "mock_hardware"
	WeakComputer  Cause = "weak_computer"
	ServiceDown   Cause = "service_down"
	NoSocket      Cause = "no_socket"
	NotChecked    Cause = "not_checked"

	NoDevice     Cause = "no_device"
	NoPermission Cause = "no_permission"
	InUse        Cause = "in_use"
	SeveralPorts Cause = "several_ports"
	NoReply      Cause = "no_reply"
	ServoMissing Cause = "servo_missing"
	SharedID     Cause = "shared_id"
	WrongModel   Cause = "wrong_model"
	WrongMode    Cause = "wrong_mode"
	WrongArm     Cause = "wrong_arm"
	NoPCA9685    Cause = "no_pca9685"
	NoisyBus     Cause = "noisy_bus"
	Hardware     Cause = "hardware"

	Voltage      Cause = "voltage"
	Hot          Cause = "hot"
	Alarm        Cause = "alarm"
	Firmware     Cause = "firmware"
	Uncalibrated Cause = "uncalibrated"
	OutOfRange   Cause = "out_of_range"
	Untrimmed    Cause = "untrimmed"

	Sensor  Cause = "sensor"
	Camera  Cause = "camera"
	StopPin Cause = "stop_pin"
	Latched Cause = "latched"

	NotPaired   Cause = "not_paired"
	Unreachable Cause = "gateway_unreachable"
	Refused     Cause = "gateway_refused"
	Unapproved  Cause = "unapproved"
)

// A driver's own error, which is the detail, often says what to check first. These
// say what holds for every fault of a kind.
var remedies = map[Cause]string{
	BadSettings:   "Correct the variable or the file that is named. The service's settings are in /etc/robotnode/robotnode.env.",
	StateFolder:   "Run robotnode as the folder's owner, and keep some space free on its disk.",
	ExposedSecret: "Run `chmod 600` on that file.",
	MockHardware:  "Set ROBOT_HARDWARE=real to check a real arm.",
	WeakComputer:  "Give the Pi its official supply and some air, and feed the servos from a supply of their own.",
	ServiceDown:   "Read its log with `sudo journalctl -u robotnode -n 50`. Start it with `sudo systemctl restart robotnode`.",
	NoSocket:      "Do as that says. If the daemon is hung, restart it; the arm goes on holding meanwhile.",
	NotChecked:    "Do as that says, and run `robotnode doctor` again.",

	NoDevice:     "Connect or enable the device. Some USB cables carry only power; `sudo dmesg | tail` shows what the kernel saw.",
	NoPermission: "Serial ports need the group dialout, I2C the group i2c, and pins the group gpio. `id` shows yours, as of your login.",
	InUse:        "Only one program can have it. Close LeRobot or a serial monitor, or stop the other robotnode.",
	SeveralPorts: "Unplug the leader arm to see which name is left, and put that name in ROBOT_SERVO_PORT.",
	NoReply:      "USB does not power the servos. Plug their supply into the board, and see that each servo's LED lights.",
	ServoMissing: "Reseat both ends of the cable to the first servo that is named. If it is new, give it its id with `robotnode setup`.",
	SharedID:     "New servos all have id 1. Run `robotnode setup`, which gives each its own.",
	WrongModel:   "Fit an STS3215 there, or correct the id in the arm file.",
	WrongMode:    "Run `robotnode setup`, which stores the settings of a follower arm.",
	WrongArm:     "Plug in the follower arm, or name its port in ROBOT_SERVO_PORT.",
	NoPCA9685:    "Wire it as in docs/wiring-pca9685.md. The V+ terminal does not power the chip.",
	NoisyBus:     "Reseat the cables, shorten them, and keep them away from the supply's leads.",
	Hardware:     "Check the wiring, then support the arm and switch its supply off and on.",

	Voltage:      "Use the supply that came with the servos: 5 to 7.4 V for the 7.4 V model, and 12 V only for the 12 V model.",
	Hot:          "Park the arm with `robotnode park`, and let it cool.",
	Alarm:        "Support the arm before you switch its supply off, since it will fall.",
	Firmware:     "Bring every servo to one version, 3.10 or later, with Feetech's own tool. robotnode works meanwhile.",
	Uncalibrated: "Run `robotnode setup`.",
	OutOfRange:   "Its horn has slipped, or the sweep stopped short. Calibrate again with `robotnode setup`.",
	Untrimmed:    "Run `robotnode setup`, and go on to its end.",

	Sensor:  "Check its wiring and its entry in ROBOT_SENSORS, as in docs/sensors.md. The arm works without it.",
	Camera:  "Check its cable and its entry in ROBOT_CAMERA, as in docs/cameras.md. `ls /dev/v4l/by-id` lists USB cameras. The arm works without it.",
	StopPin: "The button is normally closed, between the pin and 3.3 V. Release it, and check its wires and ROBOT_STOP_PIN.",
	Latched: "Once the cause is gone, run `robotnode reset` with the robot running.",

	NotPaired:   "Run `robotnode setup`, or set OPENCLAW_GATEWAY_URL and OPENCLAW_GATEWAY_TOKEN.",
	Unreachable: "On the gateway's machine, `openclaw gateway status` shows whether and where it listens.",
	Refused:     "Correct what is named, and restart the robot.",
	Unapproved:  "With the robot running, type on the gateway what `robotnode pair` prints.",
}

// Finding is the outcome of one check. Unless that is OK, it has a cause and a remedy.
type Finding struct {
	Check  string `json:"check"`
	Result Result `json:"result"`
	Cause  Cause  `json:"cause,omitempty"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Report is findings, in the order of the chain that they check.
type Report []Finding

// Failures counts the checks that failed.
func (r Report) Failures() int {
	return len(slices.DeleteFunc(slices.Clone(r), func(f Finding) bool { return f.Result != Failed }))
}

// Pass adds a check that found nothing wrong.
func (r *Report) Pass(check, format string, args ...any) { r.add(check, OK, "", format, args...) }

// Warn adds something that the owner should know.
func (r *Report) Warn(check string, cause Cause, format string, args ...any) {
	r.add(check, Warning, cause, format, args...)
}

// Fail adds a fault.
func (r *Report) Fail(check string, cause Cause, format string, args ...any) {
	r.add(check, Failed, cause, format, args...)
}

func (r *Report) add(check string, result Result, cause Cause, format string, args ...any) {
	*r = append(*r, Finding{check, result, cause, fmt.Sprintf(format, args...), remedies[cause]})
}
