package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/robot"
)

const (
	// A bus servo's own alarm is at 4 V, which a load soon reaches from here.
	leastVolts = 4.5
	// A sweep by hand stops a little short of where a joint can lie.
	rangeSlack = 15 * kinematics.Degree
	// A sound bus loses a packet now and then, but not this many while it is watched.
	noisyLosses = 4
)

// causes is what the errors of boards and drivers mean. An error may wrap several,
// so the most telling come first.
var causes = []struct {
	err   error
	cause Cause
}{
	{board.ErrMissing, NoDevice}, {board.ErrForbidden, NoPermission}, {board.ErrBusy, InUse},
	{feetech.ErrSharedID, SharedID}, {feetech.ErrNoReply, NoReply}, {feetech.ErrSilent, ServoMissing},
	{feetech.ErrModel, WrongModel}, {feetech.ErrMode, WrongMode}, {feetech.ErrPosition, WrongMode},
	{feetech.ErrLeader, WrongArm}, {feetech.ErrAnotherArm, WrongArm},
	{servo.ErrUncalibrated, Uncalibrated}, {pca9685.ErrAbsent, NoPCA9685},
}

func causeOf(err error) Cause {
	for _, known := range causes {
		if errors.Is(err, known.err) {
			return known.cause
		}
	}
	return Hardware
}

// i2cBuses opens each bus that the settings use, which sends nothing on it.
func (c *checkup) i2cBuses() {
	var names []string
	if c.Rig.PWM != nil {
		names = append(names, c.Config.I2CBus)
	}
	specs, _ := catalog.Parse(c.Config.Sensors) // The rig was built from them.
	for _, spec := range specs {
		if spec.Addr != 0 {
			names = append(names, cmp.Or(spec.Bus, c.Config.I2CBus))
		}
	}
	for i, name := range names {
		names[i], _ = board.I2CPath(name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if bus, err := c.Board.I2C(name); err != nil {
			c.Fail("I2C bus", causeOf(err), "%v", err)
		} else {
			c.Pass("I2C bus", "%s", name)
			_ = bus.Close()
		}
	}
}

func (c *checkup) servos() {
	if c.now.Fault != nil {
		c.servoFault()
		c.eachServo(c.askEach())
		return
	}
	switch {
	case c.lost >= noisyLosses:
		c.Warn("servos", NoisyBus, "%d transfers were lost or damaged in %v", c.lost, watchFor)
	case c.Rig.PWM != nil:
		c.Pass("servos", "the PCA9685 answers at %#02x; hobby servos and their supply cannot be seen from it", c.File.Servos.Address)
	default:
		c.Pass("servos", "all %d answer", len(c.now.Servos))
	}
	if c.Rig.Arm.Traits().Feedback {
		c.eachServo(maps.Collect(slices.All(c.now.Servos)))
	}
	c.firmware()
	if warnings := c.Calibration(); len(warnings) == 0 {
		c.Pass("calibration", "nothing is missing")
	} else if c.Rig.PWM != nil {
		c.Warn("calibration", Uncalibrated, "%s", strings.Join(warnings, "; "))
	} else {
		c.Warn("calibration", Untrimmed, "%s", strings.Join(warnings, "; "))
	}
}

func (c *checkup) servoFault() {
	check, cause, more := "servos", causeOf(c.now.Fault), ""
	switch cause {
	case Uncalibrated:
		c.Pass(check, "all %d answer", len(c.File.Wiring))
		check = "calibration"
	case NoPCA9685:
		more = c.neighbours()
	case Hardware:
		if c.Rig.Feetech == nil || c.Rig.Feetech.Info() != nil || c.Config.ServoPort != "" {
			break
		}
		if ports, _ := c.Board.SerialPorts(); len(ports) > 1 {
			cause = SeveralPorts
		}
	}
	c.Fail(check, cause, "%v%s", c.now.Fault, more)
}

// neighbours says what does answer on the PCA9685's bus, which shows a wrong
// address. The arm is out of use, so the scan delays no movement.
func (c *checkup) neighbours() string {
	bus := board.LazyI2C(c.Board, c.Config.I2CBus)
	defer bus.Close()
	found, err := catalog.Detect(bus)
	if err != nil || len(found) == 0 {
		return "; nothing else answers on that bus"
	}
	var chips []string
	for _, chip := range found {
		chips = append(chips, fmt.Sprintf("%s at %#02x", cmp.Or(chip.Chip, "a chip"), chip.Addr))
	}
	return "; that bus has " + strings.Join(chips, ", ")
}

// askEach reads the bus servos that do answer, when the driver will not take the arm
// as a whole: a wrong supply must show before calibration too. It needs the port.
func (c *checkup) askEach() map[int]servo.State {
	cause := causeOf(c.now.Fault)
	if c.Running || c.Rig.Feetech == nil || !slices.Contains([]Cause{ServoMissing, SharedID, WrongMode, WrongArm, Uncalibrated}, cause) {
		return nil
	}
	_ = c.Rig.Feetech.Close()
	ports, _ := c.Board.SerialPorts()
	port, err := c.Board.Serial(cmp.Or(append([]string{c.Config.ServoPort}, ports...)...), feetech.Baud)
	if err != nil {
		c.Warn("supply", causeOf(err), "%v", err)
		return nil
	}
	defer port.Close()
	bus, states := feetech.NewBus(port), map[int]servo.State{}
	for i, wiring := range c.File.Wiring {
		if facts, err := bus.Facts(wiring.ID); err == nil && facts.Model == feetech.ModelSTS3215 {
			states[i] = servo.State{Powered: facts.Powered, TempC: facts.TempC, Volts: facts.Volts, Alarms: facts.Alarms}
		}
	}
	return states
}

// eachServo checks the servos that answer, by their places in the wiring, and their supply.
func (c *checkup) eachServo(states map[int]servo.State) {
	var volts []float64
	var alarmed []string
	for _, i := range slices.Sorted(maps.Keys(states)) {
		c.servo(i, states[i])
		if volts = append(volts, states[i].Volts); states[i].Alarms&servo.AlarmVoltage != 0 {
			alarmed = append(alarmed, c.File.Wiring[i].Name)
		}
	}
	if volts != nil {
		c.supply(slices.Min(volts), alarmed)
	}
}

func (c *checkup) servo(i int, s servo.State) {
	wiring, joints := c.File.Wiring[i], c.File.Model.Chain.Joints
	check, facts := "servo "+wiring.Name, fmt.Sprintf("%.0f °C, torque %s", s.TempC, map[bool]string{true: "on", false: "off"}[s.Powered])
	if c.Rig.Feetech != nil {
		facts = fmt.Sprintf("id %d, %s", wiring.ID, facts)
	}
	turns := i >= len(joints) || joints[i].Kind == kinematics.Revolute
	beyond := max(s.Min-s.Position, s.Position-s.Max)
	switch alarms := s.Alarms &^ servo.AlarmVoltage; {
	case s.TempC >= robot.HotC:
		c.Fail(check, Hot, "%s: too hot to work", facts)
	case alarms != 0:
		c.Fail(check, Alarm, "%s: %v", facts, alarms)
	case s.TempC >= robot.WarmC:
		c.Warn(check, Hot, "%s: it stops work at %d °C", facts, robot.HotC)
	case turns && s.Min != s.Max && beyond > rangeSlack:
		c.Warn(check, OutOfRange, "%s: it lies %.0f° outside its calibrated range", facts, beyond/kinematics.Degree)
	default:
		c.Pass(check, "%s", facts)
	}
}

func (c *checkup) supply(lowest float64, alarmed []string) {
	switch {
	case alarmed != nil:
		c.Fail("supply", Voltage, "%.1f V is outside the limits of %s", lowest, strings.Join(alarmed, ", "))
	case lowest == 0: // These servos do not measure it.
	case lowest < leastVolts && c.Rig.Feetech != nil:
		c.Fail("supply", Voltage, "%.1f V is too low: the servos will restart under load", lowest)
	default:
		c.Pass("supply", "%.1f V", lowest)
	}
}

func (c *checkup) firmware() {
	if c.Rig.Feetech == nil {
		return
	}
	servos := map[string][]string{}
	for _, info := range c.Rig.Feetech.Info() {
		servos[info.Firmware] = append(servos[info.Firmware], info.Name)
	}
	versions := slices.Sorted(maps.Keys(servos))
	switch {
	case servos["3.9"] != nil:
		c.Warn("firmware", Firmware, "3.9, which is reported to garble group reads, is in %s", strings.Join(servos["3.9"], ", "))
	case len(versions) > 1:
		c.Warn("firmware", Firmware, "the servos have %s, and LeRobot refuses a mixture", strings.Join(versions, " and "))
	default:
		c.Pass("firmware", "%s", strings.Join(versions, ""))
	}
}
