// Package rig puts the drivers together, as an arm file and the wiring say, on a
// real or a mock board.
package rig

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/arm"
	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
	"github.com/robotnode/robotnode/internal/armfile"
)

// Wiring is how a robot is connected.
type Wiring struct {
	Board                      board.Board
	File                       *armfile.Arm
	Calibration                Calibration
	ServoPort, I2CBus, StopPin string
	Sensors                    []catalog.Spec

	// Each of these, if given, stands in for what the arm file describes.
	Bank    servo.Bank
	Arm     arm.Arm
	Gripper gripper.Gripper
}

// Rig is a robot's hardware. Nothing in it is opened before it is first read.
type Rig struct {
	Arm     arm.Arm
	Gripper gripper.Gripper // nil if there is none
	// StopPin reports whether the stop circuit is open. It is nil if there is none.
	StopPin func() (open bool, err error)
	Sensors map[string]sensors.Sensor
	// Feetech or PWM is the driver beneath the arm, if it is one of those.
	Feetech *feetech.Bank
	PWM     *pca9685.Bank

	wiring  Wiring
	closers []io.Closer
}

// Open checks the wiring for clashes and builds the drivers. Absent hardware is no error.
func Open(w Wiring) (*Rig, error) {
	r := &Rig{Arm: w.Arm, Gripper: w.Gripper, wiring: w}
	file := w.File
	taken := catalog.Wiring{Bus: w.I2CBus, Addresses: map[uint16]string{}, Pins: map[string]string{}}
	for _, use := range [][2]string{{w.StopPin, "ROBOT_STOP_PIN"}, {file.Servos.OEPin, "the arm file's oe_pin"}, {file.Gripper.Pin, "the gripper's pin"}} {
		if use[0] == "" {
			continue
		}
		pin, err := board.PinName(use[0])
		if other := taken.Pins[pin]; err == nil && other != "" {
			err = fmt.Errorf("%s is also %s", pin, other)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", use[1], err)
		}
		taken.Pins[pin] = use[1]
	}
	if file.Servos.Kind == armfile.PCA9685 && w.Arm == nil && w.Bank == nil {
		taken.Addresses[file.Servos.Address] = "the PCA9685"
	}
	set, err := catalog.Open(w.Board, w.Sensors, taken)
	if err != nil {
		return nil, fmt.Errorf("ROBOT_SENSORS: %w", err)
	}
	r.Sensors, r.closers = set.Sensors, []io.Closer{set}

	bank, joints := w.Bank, len(file.Model.Chain.Joints)
	if bank == nil && w.Arm == nil {
		if bank = r.bank(); bank == nil {
			return nil, fmt.Errorf("ROBOT_ARM: the arm file of %s has no [servos], so it works only with ROBOT_HARDWARE=mock", file.Name)
		}
		bank = w.Calibration.guard(bank)
	}
	if r.Arm == nil {
		r.Arm = arm.OnServos(bank, joints)
	}
	switch g := file.Gripper; {
	case r.Gripper != nil:
	case g.Kind == armfile.Jaws && w.Arm == nil:
		r.Gripper = gripper.NewJaws(bank, joints, g.Gaps)
	case g.Kind == armfile.Switch:
		suction := gripper.NewSwitch(func() (board.Output, error) { return w.Board.Output(g.Pin) }, gpio.Level(!g.ActiveLow))
		r.Gripper, r.closers = suction, append(r.closers, suction)
	}
	if w.StopPin != "" {
		pin := &stopPin{board: w.Board, name: w.StopPin}
		r.StopPin, r.closers = pin.read, append(r.closers, pin)
	}
	return r, nil
}

func (r *Rig) bank() servo.Bank {
	w := &r.wiring
	switch servos := w.File.Servos; servos.Kind {
	case armfile.Feetech:
		r.Feetech = feetech.New(feetech.Config{Open: r.portOpener(), Servos: w.Calibration.BusServos(w.File)})
		r.closers = append(r.closers, r.Feetech)
		return r.Feetech
	case armfile.PCA9685:
		bus := board.LazyI2C(w.Board, w.I2CBus)
		config := pca9685.Config{Bus: bus, Address: servos.Address, OscillatorHz: servos.OscillatorHz, Servos: w.Calibration.HobbyServos(w.File)}
		if servos.OEPin != "" {
			config.Enable = func() (board.Output, error) { return w.Board.Output(servos.OEPin) }
		}
		r.PWM = pca9685.New(config)
		r.closers = append(r.closers, r.PWM, bus)
		return r.PWM
	}
	return nil
}

// portOpener finds the servo board, and from then on opens it by its stable path,
// so that it is found again under another name and no other board is taken for it.
func (r *Rig) portOpener() func() (board.Port, error) {
	b, stable := r.wiring.Board, ""
	return func() (board.Port, error) {
		path := stable
		if path == "" {
			path = r.wiring.ServoPort
		}
		if path == "" {
			ports, err := b.SerialPorts()
			switch {
			case err != nil:
				return nil, err
			case len(ports) == 0:
				return nil, fmt.Errorf("the USB servo board is %w: plug it in, or set ROBOT_SERVO_PORT", board.ErrMissing)
			case len(ports) > 1:
				return nil, fmt.Errorf("there are several serial ports (%s): set ROBOT_SERVO_PORT to the follower arm's", strings.Join(ports, ", "))
			}
			path = ports[0]
		}
		port, err := b.Serial(path, feetech.Baud)
		if err == nil {
			stable = b.StablePath(path)
		}
		return port, err
	}
}

// Close gives up every device, and leaves the servos doing what they were.
func (r *Rig) Close() (err error) {
	for _, c := range r.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// stopPin is a normally closed circuit to 3.3 V. It is pulled down, so that a cut
// wire reads as stop.
type stopPin struct {
	board   board.Board
	name    string
	line    board.Input
	fault   error
	retryAt time.Time
}

func (p *stopPin) read() (open bool, err error) {
	if p.line == nil {
		if time.Now().Before(p.retryAt) {
			return true, p.fault
		}
		p.line, p.fault = p.board.Input(p.name, gpio.PullDown)
	}
	level := gpio.Low
	if p.fault == nil {
		level, p.fault = p.line.Read()
	}
	if p.fault != nil {
		p.retryAt = time.Now().Add(500 * time.Millisecond)
		return true, errors.Join(p.fault, p.Close())
	}
	return level == gpio.Low, nil
}

func (p *stopPin) Close() error {
	line := p.line
	if p.line = nil; line == nil {
		return nil
	}
	return line.Close()
}
