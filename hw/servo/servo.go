// Package servo says what robotnode needs from a set of position-controlled
// servos. The subpackages are the drivers; a [Bank] of your own gives any other
// kind of servo the same arm and gripper logic.
package servo

import (
	"errors"
	"strings"
	"time"
)

// Bank is a set of servos that share a bus and are addressed by index. Angles
// are calibrated joint angles in radians (millimetres for a sliding joint).
//
// One goroutine makes every call. Poll, State and Move run each control tick, so
// they must not allocate while all is well. Only Engage and Move may make a servo
// move, and only Limit and Relax may make one let go: neither opening a Bank,
// finding it again after a fault, nor closing it does either.
type Bank interface {
	// Traits describes the kind of servo. It never changes.
	Traits() Traits

	// Poll reads every servo. It also finds the hardware, on the first call and
	// after a fault, adopting whatever the servos are doing. A brief silence is no
	// error, and shows as State.Stale. An error means that the bank cannot be
	// used now, and says what a person should check.
	Poll() error

	// State returns servo i as of the latest Poll, Engage, Move, Limit or Relax.
	State(i int) State

	// Engage powers servo i, at full strength and without a jump. A servo with
	// feedback holds where it is and ignores assumed. One without is told to be at
	// assumed. Engaging a powered servo does nothing.
	Engage(i int, assumed float64) error

	// Move gives goals to the engaged servos first, first+1, ... in one transfer.
	// It refuses, and never clamps, a goal that the servo cannot be given.
	Move(first int, goals []float64) error

	// Limit bounds servo i's torque to a share, above 0 and up to 1, of the most
	// that it is set up to give. Servos that cannot do so ignore it.
	Limit(i int, strength float64) error

	// Relax takes the power off servo i. What it carries may fall.
	Relax(i int) error

	// Errors counts the transfers that were lost or damaged so far.
	Errors() uint64
}

// Traits is what a kind of servo can do.
type Traits struct {
	// Feedback is true when positions, loads and temperatures are measured.
	Feedback bool
	// Period is the time between control ticks.
	Period time.Duration
}

// State is one servo at one moment. Without feedback, Position equals Goal and
// means nothing unless the servo is Powered.
type State struct {
	Position float64
	Goal     float64 // the goal that the servo holds; stale while it is not Powered
	Powered  bool
	Stale    bool    // the latest Poll got no answer, so these values are older
	Strength float64 // the torque bound in force, as given to Limit
	Load     float64 // -1 to 1, as a share of full drive
	TempC    float64
	Volts    float64
	Alarms   Alarms
	Calibration
}

// Calibration relates a servo's own units to joint angles.
type Calibration struct {
	// Min and Max bound the calibrated travel. Both are 0 when it is unknown.
	Min, Max float64
	// An angle a is RawZero + a*RawScale in a unit that no calibration changes,
	// such as encoder counts or pulse width. Taught poses are kept in that unit.
	// RawScale is 0 when there is none.
	RawZero, RawScale float64
}

// ErrUncalibrated is wrapped by Poll's error when the servos answer, but their
// readings cannot be turned into joint angles.
var ErrUncalibrated = errors.New("not calibrated")

// ErrStale is wrapped by Move's error when it wrote nothing because a servo has just
// missed a poll. The same goals may be given again after the next.
var ErrStale = errors.New("missed the latest poll, so it may have lost power, and gets no goal")

// Alarms is the set of faults that a servo reports about itself.
type Alarms uint8

// The alarms.
const (
	AlarmVoltage Alarms = 1 << iota
	AlarmEncoder
	AlarmTemperature
	AlarmCurrent
	AlarmOverload
)

var alarmTexts = [...]struct{ name, remedy string }{
	{"voltage", "check that the power supply is on and suits the servos"},
	{"encoder", "switch the servo supply off and on, and replace the servo if the alarm returns"},
	{"temperature", "let the servo cool"},
	{"current", "free the joint, then switch the servo supply off and on"},
	{"overload", "free the joint or lighten the load, then switch the servo supply off and on"},
}

// Names lists the alarms that are set.
func (a Alarms) Names() []string {
	var names []string
	for bit, text := range alarmTexts {
		if a&(1<<bit) != 0 {
			names = append(names, text.name)
		}
	}
	return names
}

// String names each alarm that is set, with the way to recover from it.
func (a Alarms) String() string {
	var parts []string
	for bit, text := range alarmTexts {
		if a&(1<<bit) != 0 {
			parts = append(parts, text.name+" alarm: "+text.remedy)
		}
	}
	return strings.Join(parts, "; ")
}
