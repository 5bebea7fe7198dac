package mock

import "time"

// EventKind says what a chip did.
type EventKind uint8

// The kinds of event, each with what its Value holds.
const (
	Goal     EventKind = iota + 1 // it took a goal, changed or not: the joint's true angle there
	PowerOn                       // it began to drive: the true angle that it heads for
	PowerOff                      // it stopped driving, for any reason
	Strength                      // it took a torque limit: the share of full drive
	EEPROM                        // a stored setting was written: the first register
	CutPulse                      // a PWM pulse may have been cut short: the channel
)

func (k EventKind) String() string {
	return [...]string{"none", "goal", "power on", "power off", "strength", "EEPROM", "cut pulse"}[k]
}

// Event is something that reached a motor. Tests use events to check promises
// against the bus, and not against what the software says that it did.
type Event struct {
	Time  time.Time
	Motor *Motor
	Kind  EventKind
	Value float64
}

// Record has every later event passed to record, or to nobody if that is nil. The
// world keeps none. It is locked during the call, so record must not use it or
// anything in it; and once Record returns, the function before is no longer running.
func (w *World) Record(record func(Event)) {
	defer w.lock()()
	w.record = record
}

// emit reports an event. The world's lock is held.
func (m *Motor) emit(kind EventKind, value float64) {
	if record := m.world.record; record != nil {
		record(Event{Time: time.Now(), Motor: m, Kind: kind, Value: value})
	}
}
