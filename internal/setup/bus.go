package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/robot"
)

// factoryID is the id of every new servo.
const factoryID = 1

const noReplyAdvice = "The board is there, but no servo answers. USB does not power the servos: check their own\n" +
	"supply, the cable from the board to the first servo, and that the board's jumpers are set for USB."

const fallWarning = "The torque is about to go off: the arm will fall, and drop whatever it holds.\nSupport it with a hand."

var errLeader = errors.New("a leader arm is never driven, so nothing was changed: plug the follower in, and run `robotnode setup wiring`")

// findBusServos finds the board, sees that every joint has its servo, and saves the port.
func (f *flow) findBusServos() error {
	path, err := f.choosePort()
	if err != nil {
		return err
	}
	err = f.onBus(path, func(bus *feetech.Bus) error {
		all, err := f.survey(bus)
		if err == nil {
			f.say("All %d servos answer on %s, at %.1f V.", len(all), path, all[0].Volts)
		}
		return err
	})
	if err != nil || f.Config.Given().ServoPort != "" {
		return err
	}
	return f.saveHardware(func(h *config.SavedHardware) { h.ServoPort = f.Board.StablePath(path) })
}

func (f *flow) choosePort() (string, error) {
	if given := f.Config.Given().ServoPort; given != "" {
		f.overridden("ROBOT_SERVO_PORT")
		return given, nil
	}
	for {
		ports, err := f.Board.SerialPorts()
		switch {
		case err != nil:
			return "", err
		case len(ports) == 1:
			return ports[0], nil
		case len(ports) == 0:
			f.say("There is no USB serial port. A cable that only charges is a common cause.")
			if err := f.enter("Plug the servo board in."); err != nil {
				return "", err
			}
			continue
		}
		usual := slices.Index(ports, f.Config.ServoPort)
		if usual < 0 {
			usual = len(ports)
		}
		choice, err := f.choose("Which port has the arm with the jaws (LeRobot's follower)?", usual, append(slices.Clone(ports), "Find out by unplugging it")...)
		if err != nil {
			return "", err
		}
		if choice < len(ports) {
			return ports[choice], nil
		}
		if err := f.enter("Pull out the USB cable of the arm with the jaws."); err != nil {
			return "", err
		}
		left, err := f.Board.SerialPorts()
		if err != nil {
			return "", err
		}
		if gone := slices.DeleteFunc(ports, func(p string) bool { return slices.Contains(left, p) }); len(gone) == 1 {
			return gone[0], f.enter("That is %s. Plug it back in.", gone[0])
		}
		if err := f.enter("That did not take away exactly one port. Plug everything back in."); err != nil {
			return "", err
		}
	}
}

// port returns the port that the robot uses.
func (f *flow) port() (string, error) {
	if f.Config.ServoPort != "" {
		return f.Config.ServoPort, nil
	}
	ports, err := f.Board.SerialPorts()
	if err == nil && len(ports) != 1 {
		err = fmt.Errorf("there are %d USB serial ports, and none was chosen: run `robotnode setup wiring` first", len(ports))
	}
	if err != nil {
		return "", err
	}
	return ports[0], nil
}

func (f *flow) onBus(path string, fn func(*feetech.Bus) error) error {
	return f.borrow(func() error {
		port, err := f.Board.Serial(path, feetech.Baud)
		if err != nil {
			return err
		}
		defer port.Close()
		return fn(feetech.NewBus(port))
	})
}

func (f *flow) onOwnBus(fn func(*feetech.Bus) error) error {
	path, err := f.port()
	if err != nil {
		return err
	}
	return f.onBus(path, fn)
}

// examine returns the facts of each of the arm's servos, once all is well with them.
func (f *flow) examine() (all []feetech.Facts, err error) {
	err = f.onOwnBus(func(bus *feetech.Bus) error {
		all, err = f.survey(bus)
		return err
	})
	return all, err
}

// survey says what is wrong with the servos until nothing is, and returns their facts.
func (f *flow) survey(bus *feetech.Bus) ([]feetech.Facts, error) {
	for {
		var all []feetech.Facts
		var wanting []armfile.Servo
		var faults []string
		silent := 0
		for _, w := range f.File.Wiring {
			found, shared, err := bus.Scan(w.ID, w.ID)
			switch {
			case err != nil:
				return nil, err
			case shared != nil:
				wanting, faults = append(wanting, w), append(faults, fmt.Sprintf("Several servos share id %d. New servos all have id %d.", w.ID, factoryID))
			case found == nil:
				silent++
				wanting, faults = append(wanting, w), append(faults, fmt.Sprintf("No servo has id %d, for %s: it is new, or the cable to it is loose.", w.ID, w.Name))
			case found[0].Model != feetech.ModelSTS3215:
				faults = append(faults, fmt.Sprintf("The servo with id %d is model %d, and not an STS3215.", w.ID, found[0].Model))
			case found[0].Alarms&servo.AlarmVoltage != 0:
				faults = append(faults, fmt.Sprintf("%s has the wrong supply voltage, %.1f V: use the supply that its label asks for.", w.Name, found[0].Volts))
			}
			all = append(all, found...)
		}
		if faults == nil {
			return all, f.refuseLeader(bus, all)
		}
		if silent == len(f.File.Wiring) {
			faults = []string{noReplyAdvice}
		}
		f.say("%s", strings.Join(faults, "\n"))
		var choice int
		var err error
		if wanting == nil {
			err = f.enter("Put that right.")
		} else {
			choice, err = f.choose("What now?", 0, "Look again", "Give new servos their ids, one at a time")
		}
		if err == nil && choice == 1 {
			err = f.assignIDs(bus, wanting)
		}
		if err != nil {
			return nil, err
		}
	}
}

// calibrated reports whether the servos hold a whole calibration. One that LeRobot
// left between homing and its sweep has several joints with a whole turn.
func calibrated(all []feetech.Facts) bool {
	whole := 0
	for _, facts := range all {
		if !facts.Range.Calibrated() {
			return false
		}
		if wholeTurn(facts.Range) {
			whole++
		}
	}
	return whole <= 1
}

func (f *flow) refuseLeader(bus *feetech.Bus, all []feetech.Facts) error {
	if !calibrated(all) || slices.ContainsFunc(all, func(s feetech.Facts) bool { return s.Follower }) {
		return nil
	}
	f.say("This looks like a LeRobot leader arm, which has a handle and a trigger in place of jaws.\nA follower that LeRobot has calibrated and never driven looks the same from here.")
	if yes, err := f.confirm("Does the arm on this port have jaws?", false); err != nil {
		return err
	} else if !yes {
		return errLeader
	}
	if err := f.torqueOff(bus, all); err != nil {
		return err
	}
	return f.makeFollower(bus)
}

func (f *flow) makeFollower(bus *feetech.Bus) error {
	for _, w := range f.File.Wiring {
		if err := bus.WriteFollowerSettings(w.ID, w.FromMin); err != nil {
			return err
		}
	}
	return nil
}

// assignIDs goes from the hand to the base, so that the factory's id is given last.
func (f *flow) assignIDs(bus *feetech.Bus, wanting []armfile.Servo) error {
	f.say("Counting from the base, the servos are %s.\nSwitch the servo supply off whenever you move a cable; the arm then goes limp.", strings.Join(f.servoNames(), ", "))
	for _, w := range slices.Backward(wanting) {
		for done := false; !done; {
			if err := f.enter("Connect the %s servo to the board, alone, and switch the supply on.", w.Name); err != nil {
				return err
			}
			var err error
			if done, err = f.assignID(bus, w); err != nil {
				return err
			}
		}
	}
	return f.enter("Connect all the servos in one chain, and switch the supply on.")
}

func (f *flow) servoNames() (names []string) {
	for _, w := range f.File.Wiring {
		names = append(names, w.Name)
	}
	return names
}

func (f *flow) assignID(bus *feetech.Bus, w armfile.Servo) (done bool, err error) {
	found, shared, err := f.scan(bus)
	switch {
	case err != nil:
		return false, err
	case len(found) > 1 || shared:
		f.say("More than one servo answers. Unplug the cable that goes on to the next.")
		return false, nil
	case found == nil:
		f.say(noReplyAdvice)
		return false, nil
	}
	id := found[0].ID
	if other := slices.IndexFunc(f.File.Wiring, func(o armfile.Servo) bool { return o.ID == id }); other >= 0 && id != w.ID && id != factoryID {
		f.say("This servo already has id %d, which is for %s.", id, f.File.Wiring[other].Name)
		if yes, err := f.confirm("Make it "+w.Name+" instead?", false); !yes {
			return false, err
		}
	}
	if err := f.torqueOff(bus, found); err != nil {
		return false, err
	}
	if err := bus.SetID(id, w.ID); err != nil {
		return false, err
	}
	f.say("%s has id %d.", w.Name, w.ID)
	return true, nil
}

// scan looks at the arm's own ids, and only if none answers at the rest, which is slow.
func (f *flow) scan(bus *feetech.Bus) (found []feetech.Facts, shared bool, err error) {
	last := byte(factoryID)
	for _, w := range f.File.Wiring {
		last = max(last, w.ID)
	}
	for id := byte(0); id <= feetech.MaxID && (id <= last || found == nil && !shared); id++ {
		if id == last+1 {
			f.say("Looking at every other id, which takes up to 20 s.")
		}
		one, several, err := bus.Scan(id, id)
		if err = errors.Join(err, f.ctx.Err()); err != nil {
			return nil, false, err
		}
		found, shared = append(found, one...), shared || several != nil
	}
	return found, shared, nil
}

func powered(all []feetech.Facts) bool {
	return slices.ContainsFunc(all, func(s feetech.Facts) bool { return s.Powered })
}

// torqueOff warns, if any of the servos is powered, and makes them limp.
func (f *flow) torqueOff(bus *feetech.Bus, all []feetech.Facts) error {
	if !powered(all) {
		return nil
	}
	if err := f.enter(fallWarning); err != nil {
		return err
	}
	return cutTorque(bus, all)
}

func cutTorque(bus *feetech.Bus, all []feetech.Facts) (err error) {
	for _, facts := range all {
		err = errors.Join(err, bus.TorqueOff(facts.ID))
	}
	return err
}

// letGo hands the whole arm to a person, gently if the control loop can drive it.
func (f *flow) letGo() error {
	all, err := f.examine()
	if f.handsOn = true; err != nil || !powered(all) {
		return err
	}
	if err := f.enter(fallWarning); err != nil {
		return err
	}
	// An arm that is not ready refuses, and loses its torque at once below.
	if _, _ = f.hold.Do(robot.Limp{}); f.ctx.Err() != nil {
		return f.ctx.Err()
	}
	return f.onOwnBus(func(bus *feetech.Bus) error { return cutTorque(bus, all) })
}
