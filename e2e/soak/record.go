// Package soak is `make soak`: random commands from several callers at once, and
// one mishap after another, for the real program on a mock arm. What reached the
// servos is then held against the robot's promises.
//
// A busy machine delays everything, so no judgement here rests on the clock. The
// order of things comes from the bus, and delays are counted in control ticks,
// which a starved loop drops.
package soak

import (
	"strings"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
)

// The SO-101 has five joints, and then the jaw.
const jaw, servos = 5, 6

// Outcomes that are not the robot's own codes.
const (
	ok     = "ok"
	unsent = "unsent" // the robot was away
	lost   = "lost"   // the robot may have had the call, and no reply came
)

// round is all that happened from one quiet moment to the next.
type round struct {
	calls   []*call
	writes  []write
	samples []sample
	clocks  []clockReading

	lossy    bool      // some writes never reached the servos
	dipped   bool      // the servos' supply failed
	hot      bool      // a servo overheated
	slowLink bool      // the link was cut or frozen, which takes time to notice
	linkLost time.Time // when the link was broken
	// drained is when the last byte from a killed program had reached the servos.
	drained time.Time
	// undisturbed means that nothing happened but steps of the wall clock.
	undisturbed bool

	heldBefore, heldAfter bool
	latchedAfter          bool
}

// write is something that reached a servo.
type write struct {
	time  time.Time
	servo int
	kind  mock.EventKind
	value float64
}

// tick reports whether this write is the first of a control tick's goals.
func (w write) tick() bool { return w.kind == mock.Goal && (w.servo == 0 || w.servo == jaw) }

// sample is where the arm truly was.
type sample struct {
	time   time.Time
	tool   command.Point
	angles [servos]float64
}

// clockReading is the time that the robot gave after a step of its wall clock.
type clockReading struct {
	said     time.Time
	from, to time.Time     // the true times of the step and of the reply
	offset   time.Duration // how wrong its clock was made
	midMove  bool
}

// order is what a caller asks for.
type order struct {
	name, params string
	target       *command.Point // where the tool is to end, if that is known
	remote       bool           // through the gateway
	key          string
	timeout      time.Duration
	cancelAfter  time.Duration
}

// call is an order, and what came of it.
type call struct {
	order
	retries *call
	// Once a call has ended, all that the robot wrote before its reply is on record.
	sent, cancelled, replied, ended time.Time
	outcome, message                string
	reply                           struct {
		Repeated bool
		DryRun   bool `json:"dry_run"`
		Position *command.Point
	}
}

func (c *call) String() string {
	return c.sent.Format(clock) + " to " + c.ended.Format(clock) + " " + c.name + " " + c.params +
		map[bool]string{true: " by the gateway"}[c.remote] + ": " + c.outcome + " " + c.message
}

const clock = "15:04:05.000"

// mayAct reports whether a call can account for any write. A refusal cannot.
func (c *call) mayAct() bool {
	switch c.name {
	case command.Move, command.Grab, command.Park, command.Pick, command.Place, command.Sequence:
	default:
		return false
	}
	switch c.outcome {
	case unsent, "BUSY":
		return false
	case "INVALID_PARAMS", "UNREACHABLE", "COLLISION":
		// These plan again on their way.
		return strings.Contains(c.message, " failed: ") || c.name == command.Pick || c.name == command.Place
	}
	return !c.reply.Repeated && !strings.Contains(c.params, "dry_run") && !strings.HasPrefix(c.message, "nothing moved")
}

// permits reports whether a write is of a kind that the call asks for. The
// callers' sequences hold only moves and waits.
func (c *call) permits(w write) bool {
	switch {
	case c.name == command.Park:
		return true
	case w.kind == mock.PowerOff:
		return false
	case c.name == command.Grab:
		return w.servo == jaw
	}
	return w.servo != jaw || c.name == command.Pick || c.name == command.Place
}

func (c *call) opens() bool {
	return c.name == command.Place || c.name == command.Grab && strings.Contains(c.params, "release")
}

func (c *call) spans(t time.Time) bool { return !t.Before(c.sent) && !t.After(c.ended) }

func (c *call) overlaps(from, to time.Time) bool { return c.sent.Before(to) && c.ended.After(from) }
