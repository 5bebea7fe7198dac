package feetech

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/servo"
)

// connect finds the servos and adopts what they are doing. It only reads.
func (b *Bank) connect() error {
	if err := b.checkConfig(); err != nil {
		return err
	}
	for i := range b.joints {
		b.joints[i].state.TempC = 0
	}
	if b.bus.port == nil {
		port, err := b.open()
		if err != nil {
			return err
		}
		b.bus.port = port
	}
	all, err := b.survey()
	if err != nil {
		return err
	}
	if err := b.checkArm(all); err != nil {
		return err
	}
	info := make([]Info, len(all))
	for i, facts := range all {
		j := &b.joints[i]
		j.adopt(facts)
		info[i] = Info{Name: j.Name, ID: j.ID, Firmware: facts.Firmware, Range: facts.Range, Trimmed: j.trimmed()}
	}
	b.info.Store(&info)
	return nil
}

func (b *Bank) checkConfig() error {
	if n := len(b.ids); n == 0 || n > maxServos {
		return fmt.Errorf("%d servos are listed, and one bus takes 1 to %d", n, maxServos)
	}
	for i, id := range b.ids {
		if id > MaxID {
			return b.joints[i].wrap(errIDRange)
		}
		if first := slices.Index(b.ids, id); first < i {
			return fmt.Errorf("%s and %s are both listed with id %d: give each its own", b.joints[first].Name, b.joints[i].Name, id)
		}
	}
	return nil
}

// survey reads every servo's facts. It is brief when the bus is dead, since the
// control loop waits for it.
func (b *Bank) survey() ([]Facts, error) {
	all := make([]Facts, len(b.ids))
	found := make([]bool, len(b.ids))
	take := func(i int, p packet) { all[i], found[i] = parseFacts(p), true }
	b.bus.latency = 0
	if err := b.bus.read(b.ids, 0, factsSize, 0, take); err != nil {
		return nil, err
	}
	alive := b.bus.garbled || slices.Contains(found, true)

	// Start from one that answered, since that times the adapter. Failing that, take
	// a different one at each attempt, in case it is sync reads that do not work.
	first := slices.Index(found, true)
	if first < 0 {
		first = b.attempts % len(b.ids)
		b.attempts = first + 1
	}
	if err := b.bus.read(b.ids[first:first+1], 0, factsSize, 0, func(_ int, p packet) { take(first, p) }); err != nil {
		return nil, err
	}
	alive = alive || b.bus.garbled || found[first]

	var silent []int
	for i, id := range b.ids {
		if alive && !found[i] {
			tries := patientTries
			if silent != nil {
				tries = quickTries
			}
			var err error
			if all[i], err = b.bus.facts(id, tries); err != nil && !errors.Is(err, ErrSilent) {
				return nil, b.joints[i].wrap(err)
			}
			found[i] = err == nil
		}
		if !found[i] {
			silent = append(silent, i)
		}
	}
	if silent == nil {
		return all, nil
	}
	// The servos that do answer may still be holding, and getting hot.
	for i := range b.joints {
		if j := &b.joints[i]; found[i] && j.facts.Range.valid() && j.facts.Range == all[i].Range {
			j.state.TempC = all[i].TempC
		}
	}
	return nil, b.silenceError(silent)
}

func (b *Bank) silenceError(silent []int) error {
	if len(silent) == len(b.joints) {
		return fmt.Errorf("%w (%s): check that the servo supply is on, the cable from the board to the first servo, and that the board's jumpers are set for USB", ErrNoReply, b.list(silent))
	}
	others := ""
	if len(silent) > 1 {
		others = ", nor " + b.list(silent[1:])
	}
	return fmt.Errorf("%s %w%s: check the cable that leads to it; a new servo needs its id from `robotnode setup`", b.list(silent[:1]), ErrSilent, others)
}

func (b *Bank) list(indices []int) string {
	names := make([]string, len(indices))
	for n, i := range indices {
		names[n] = fmt.Sprintf("%s (servo id %d)", b.joints[i].Name, b.joints[i].ID)
	}
	return strings.Join(names, ", ")
}

// checkArm says why the servos must not be driven, if there is a reason.
func (b *Bank) checkArm(all []Facts) error {
	var uncalibrated, wholeTurn, changed []int
	var follower, powered bool
	for i, facts := range all {
		j := &b.joints[i]
		if err := checkServo(facts); err != nil {
			return j.wrap(err)
		}
		if r := facts.Range; !r.Calibrated() || r.wholeTurn() && j.FromMin {
			uncalibrated = append(uncalibrated, i)
		} else if r.wholeTurn() {
			wholeTurn = append(wholeTurn, i)
		}
		if j.facts.Range.valid() && j.facts.Range != facts.Range {
			changed = append(changed, i)
		}
		follower, powered = follower || facts.Follower, powered || facts.Powered
	}
	// LeRobot gives a whole turn to the wrist's roll alone. More are left by a
	// calibration that stopped between homing and the sweep.
	if len(wholeTurn) > 1 {
		uncalibrated = slices.Sorted(slices.Values(append(uncalibrated, wholeTurn...)))
	}
	switch {
	case uncalibrated != nil:
		return fmt.Errorf("%w: %s; run `robotnode setup`", servo.ErrUncalibrated, b.list(uncalibrated))
	case !follower:
		return fmt.Errorf("%w, since it is calibrated but has the factory's gains and torque bounds: use the follower's port; if this is the follower, run `robotnode setup` or connect to it once with LeRobot", ErrLeader)
	case changed != nil && powered:
		return fmt.Errorf("%w (%s) and their torque is on, so this may be another arm: plug the right one in, or support this one and switch its supply off and on", ErrAnotherArm, b.list(changed))
	}
	return nil
}

func checkServo(facts Facts) error {
	if err := checkModel(facts); err != nil {
		return err
	}
	if facts.Mode != 0 {
		return fmt.Errorf("%w but in mode %d: run `robotnode setup`", ErrMode, facts.Mode)
	}
	if facts.MaxTorque == 0 {
		return errors.New("its maximum torque (register 16) is 0, so it can hold nothing: raise that with Feetech's own tool")
	}
	return checkPosition(facts.Reading)
}

func checkModel(facts Facts) error {
	if facts.Model != ModelSTS3215 {
		return fmt.Errorf("%w: its model number is %d, not %d; check which servo has this id", ErrModel, facts.Model, ModelSTS3215)
	}
	return nil
}
