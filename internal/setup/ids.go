package setup

import (
	"errors"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/armfile"
)

// factoryID is the id of every new servo.
const factoryID = 1

// assignIDs goes from the hand to the base, so that the factory's id is given last.
func (f *flow) assignIDs(bus *feetech.Bus, wanting []armfile.Servo) error {
	var names []string
	for _, w := range f.File.Wiring {
		names = append(names, w.Name)
	}
	f.say("Counting from the base, the servos are %s.\nSwitch the servo supply off whenever you move a cable; the arm then goes limp.", strings.Join(names, ", "))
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
	look := expect
	for id := byte(0); id <= feetech.MaxID && (id <= last || found == nil && !shared); id++ {
		if id == last+1 {
			f.say("Looking at every other id, which takes up to 20 s.")
			look = func(bus *feetech.Bus, id byte) ([]feetech.Facts, []byte, error) { return bus.Scan(id, id) }
		}
		one, several, err := look(bus, id)
		if err = errors.Join(err, f.ctx.Err()); err != nil {
			return nil, false, err
		}
		found, shared = append(found, one...), shared || several != nil
	}
	return found, shared, nil
}
