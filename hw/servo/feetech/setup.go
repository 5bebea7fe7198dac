package feetech

import (
	"errors"
	"fmt"
	"time"
)

// Facts reads everything about one servo. Its error wraps [ErrSilent] if nothing
// has that id, and [ErrSharedID] if several servos seem to.
func (b *Bus) Facts(id byte) (Facts, error) {
	facts, err := b.facts(id, stubbornTries)
	return facts, aboutID(id, err)
}

func (b *Bus) facts(id byte, tries []time.Duration) (Facts, error) {
	if id > MaxID {
		return Facts{}, errIDRange
	}
	reply, err := b.fetch(id, 0, factsSize, tries)
	if err != nil {
		return Facts{}, err
	}
	return parseFacts(reply), nil
}

var errIDRange = fmt.Errorf("is no servo's: ids run from 0 to %d", MaxID)

func aboutID(id byte, err error) error {
	if err != nil {
		return fmt.Errorf("servo id %d: %w", id, err)
	}
	return nil
}

// Scan looks for servos with ids from first to last. It returns those that answer,
// and the ids that several seem to share. Until one answers, an id takes 65 ms.
// It is hasty, and on a busy host may miss a servo that [Bus.Facts] would find.
func (b *Bus) Scan(first, last byte) (found []Facts, shared []byte, err error) {
	for id := first; id <= min(last, MaxID); id++ {
		switch facts, err := b.facts(id, quickTries); {
		case err == nil:
			found = append(found, facts)
		case errors.Is(err, ErrSharedID):
			shared = append(shared, id)
		case !errors.Is(err, ErrSilent):
			return found, shared, err
		}
	}
	return found, shared, nil
}

// TorqueOff lets a servo go limp. What it carries may fall.
func (b *Bus) TorqueOff(id byte) error {
	if id > MaxID {
		return aboutID(id, errIDRange)
	}
	return aboutID(id, b.set(id, regTorque, 0))
}

// SetID gives a limp servo a new id, for good. It refuses one that is in use.
func (b *Bus) SetID(id, newID byte) error {
	if _, err := b.limpSTS(id); err != nil || id == newID {
		return aboutID(id, err)
	}
	if _, err := b.Facts(newID); err == nil {
		return fmt.Errorf("servo id %d is in use: connect only the servo that is to get it", newID)
	} else if !errors.Is(err, ErrSilent) {
		return err
	}
	if err := b.set(id, regLock, 0); err != nil {
		return aboutID(id, err)
	}
	for range writeTries {
		if err := b.write(id, regID, []byte{newID}); err != nil {
			return err
		}
		if _, err := b.Facts(newID); err == nil {
			return aboutID(newID, b.set(newID, regLock, 1))
		}
	}
	return aboutID(id, errors.Join(fmt.Errorf("%w as its id", errNotAccepted), b.set(id, regLock, 1)))
}

// WriteRange stores a calibration in a limp servo, as LeRobot does.
func (b *Bus) WriteRange(id byte, r Range) error {
	if !r.valid() {
		return fmt.Errorf("servo id %d cannot hold %+v: it needs 0 <= Min < Max <= 4095, and a homing offset within 2047 of 0", id, r)
	}
	if _, err := b.limpSTS(id); err != nil {
		return aboutID(id, err)
	}
	return aboutID(id, b.store(id, []setting{
		{regHomingOffset, appendWords(nil, signMagnitude(r.HomingOffset, 11))},
		{regMin, appendWords(nil, r.Min, r.Max)},
	}))
}

// WriteFollowerSettings stores in a limp servo the mode, gains and protections that
// LeRobot gives to a follower arm's joints, or to its gripper.
func (b *Bus) WriteFollowerSettings(id byte, gripper bool) error {
	registers, err := b.limpSTS(id)
	if err != nil {
		return aboutID(id, err)
	}
	settings := []setting{
		{regReplyDelay, []byte{0}},
		{regPhase, []byte{registers[regPhase] &^ phaseMultiTurn}},
		{regGainP, []byte{16, 32, 0}},
		{regMode, []byte{0}},
		{regAccelCap, []byte{fullAcceleration}},
	}
	if gripper {
		half := appendWords(nil, fullTorque/2)
		settings = append(settings, setting{regMaxTorque, half}, setting{regTorqueLimit, half},
			setting{regMaxCurrent, appendWords(nil, 250)}, setting{regOverloadAbove, []byte{25}})
	}
	return aboutID(id, b.store(id, settings))
}

// limpSTS returns a servo's registers, if it is safe to change its settings. A
// powered servo would jump, and another model keeps other things in those places.
func (b *Bus) limpSTS(id byte) ([]byte, error) {
	if id > MaxID {
		return nil, errIDRange
	}
	reply, err := b.fetch(id, 0, factsSize, stubbornTries)
	if err != nil {
		return nil, err
	}
	facts := parseFacts(reply)
	if facts.Powered {
		return nil, errors.New("has its torque on: support the arm and turn the torque off first")
	}
	return reply.data, checkModel(facts)
}

type setting struct {
	reg  byte
	data []byte
}

// store writes to EEPROM, which wears, only the settings that differ.
func (b *Bus) store(id byte, settings []setting) error {
	if err := b.set(id, regLock, 0); err != nil {
		return err
	}
	for _, s := range settings {
		same, err := b.holds(id, s.reg, s.data)
		if err == nil && !same {
			err = b.set(id, s.reg, s.data...)
		}
		// The cap on acceleration is in no vendor's table, so firmware may lack it.
		if err != nil && (s.reg != regAccelCap || !errors.Is(err, errNotAccepted)) {
			return err
		}
	}
	return b.set(id, regLock, 1)
}
