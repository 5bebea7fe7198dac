package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/robot"
)

const noReplyAdvice = "The board is there, but no servo answers. USB does not power the servos: check their own\n" +
	"supply, the cable from the board to the first servo, and that the board's jumpers are set for USB."

const fallWarning = "The torque is about to go off: the arm will fall, and drop whatever it holds.\nSupport it with a hand."

var errLeader = errors.New("a leader arm is never driven, so nothing was changed: plug the follower in, and run `robotnode setup wiring`")

// examine returns the facts of each of the arm's servos, once all is well with them.
func (f *flow) examine() (all []feetech.Facts, err error) {
	err = f.onOwnBus(func(bus *feetech.Bus) error {
		all, err = f.survey(bus)
		return err
	})
	return all, err
}

// expect is a scan of one id where a servo is likely, so it waits out a busy host.
func expect(bus *feetech.Bus, id byte) (found []feetech.Facts, shared []byte, err error) {
	switch facts, err := bus.Facts(id); {
	case err == nil:
		return []feetech.Facts{facts}, nil, nil
	case errors.Is(err, feetech.ErrSharedID):
		return nil, []byte{id}, nil
	case errors.Is(err, feetech.ErrSilent):
		return nil, nil, nil
	default:
		return nil, nil, err
	}
}

// survey says what is wrong with the servos until nothing is, and returns their facts.
func (f *flow) survey(bus *feetech.Bus) ([]feetech.Facts, error) {
	for {
		var all []feetech.Facts
		var wanting []armfile.Servo
		var faults []string
		silent := 0
		for _, w := range f.File.Wiring {
			found, shared, err := expect(bus, w.ID)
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
	if err := f.require("Does the arm on this port have jaws?", false, errLeader); err != nil {
		return err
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
