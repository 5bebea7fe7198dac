// Package feetech drives Feetech STS3215 bus servos, as in the SO-100 and SO-101.
//
// [Bank] runs an arm from the calibration that LeRobot leaves in the servos, and
// writes no EEPROM. [Bus] works on single servos, to set them up and examine them.
// Both have been tested only against mock servos.
package feetech

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/servo"
)

const (
	period = 10 * time.Millisecond
	// As many as fit in one packet of goals and speeds.
	maxServos = 30

	// How often, within a tick, a servo that missed the sync read is asked alone.
	retryRounds = 3
	// Some firmware garbles sync reads. After this many in a row have fallen short
	// while single reads worked, only single reads are used for a while.
	syncFailureLimit = 10
	syncRest         = 10 * time.Second

	reconnectEvery = 500 * time.Millisecond
)

// Config describes a bank.
type Config struct {
	// Open opens the port at [Baud]. It is called again after the port fails.
	Open func() (board.Port, error)
	// Servos lists 1 to 30 servos, each with an id of its own.
	Servos []Servo
}

// Info is what was read from a servo on connecting.
type Info struct {
	Name     string
	ID       byte
	Firmware string
	Range    Range
	Trimmed  bool // its Trim applies
}

// Bank is a [servo.Bank] of STS3215 servos on one port.
type Bank struct {
	open   func() (board.Port, error)
	joints []joint
	ids    []byte
	bus    Bus // its port is nil while closed
	info   atomic.Pointer[[]Info]

	fault       error // why the bank cannot be used; nil while it can
	nextAttempt time.Time
	attempts    int

	syncFailures int
	syncAfter    time.Time
}

var errNotConnected = errors.New("the servos are not connected")

// New returns a bank, without touching the port: the first Poll opens it.
func New(config Config) *Bank {
	b := &Bank{open: config.Open, fault: errNotConnected}
	for _, s := range config.Servos {
		b.joints = append(b.joints, joint{Servo: s, state: servo.State{Stale: true}})
		b.ids = append(b.ids, s.ID)
	}
	return b
}

// Traits implements [servo.Bank].
func (b *Bank) Traits() servo.Traits { return servo.Traits{Feedback: true, Period: period} }

// State implements [servo.Bank]. The raw unit of its calibration is encoder counts
// before the homing offset, in which values 4096 apart are the same place.
func (b *Bank) State(i int) servo.State { return b.joints[i].state }

// Errors implements [servo.Bank].
func (b *Bank) Errors() uint64 { return b.bus.failures }

// Info describes the servos as of the latest connection, and is nil before the
// first. It may be called from any goroutine.
func (b *Bank) Info() []Info {
	if info := b.info.Load(); info != nil {
		return slices.Clone(*info)
	}
	return nil
}

// Close closes the port, and leaves the servos doing what they were. A later Poll
// opens it again.
func (b *Bank) Close() error {
	b.fail(errNotConnected)
	b.nextAttempt = time.Time{}
	return b.closePort()
}

func (b *Bank) closePort() error {
	port := b.bus.port
	if port == nil {
		return nil
	}
	b.bus.port = nil
	return port.Close()
}

// fail puts the bank out of use until it has connected afresh.
func (b *Bank) fail(err error) {
	b.fault, b.nextAttempt = err, time.Now().Add(reconnectEvery)
	for i := range b.joints {
		b.joints[i].state.Stale = true
	}
	if errors.Is(err, errPort) {
		// Held open, a dead port would make a replugged board take another name.
		_ = b.closePort()
	}
}

// Poll implements [servo.Bank], with one sync read while all is well. After an
// error it looks for the servos twice a second, and between times repeats the error.
func (b *Bank) Poll() error {
	var err error
	switch {
	case b.fault == nil:
		err = b.readAll()
	case time.Now().Before(b.nextAttempt):
		return b.fault
	default:
		err = b.connect()
	}
	if b.fault = err; err != nil {
		b.fail(err)
	}
	return err
}

func (b *Bank) readAll() error {
	start := time.Now()
	for i := range b.joints {
		b.joints[i].state.Stale = true
	}
	var wrong error
	take := func(i int, p packet) {
		if err := b.joints[i].take(p); wrong == nil {
			wrong = b.joints[i].wrap(err)
		}
	}
	together := !start.Before(b.syncAfter)
	if together {
		if err := b.bus.read(b.ids, regTorque, liveSize, 0, take); err != nil {
			return err
		}
		if !b.anyStale() {
			b.syncFailures = 0
			return wrong
		}
	}
	for round := 0; round < retryRounds && (round == 0 || time.Since(start) < period); round++ {
		for i := range b.joints {
			if !b.joints[i].state.Stale {
				continue
			}
			if err := b.bus.read(b.ids[i:i+1], regTorque, liveSize, 0, func(_ int, p packet) { take(i, p) }); err != nil {
				return err
			}
		}
	}
	if together && !b.anyStale() {
		if b.syncFailures++; b.syncFailures >= syncFailureLimit {
			b.syncAfter = start.Add(syncRest)
		}
	}
	if wrong != nil {
		return wrong
	}
	return b.checkSilence(start)
}

func (b *Bank) anyStale() bool {
	for i := range b.joints {
		if b.joints[i].state.Stale {
			return true
		}
	}
	return false
}

// checkSilence fails if a servo that missed the poll begun at start is long unheard.
func (b *Bank) checkSilence(start time.Time) error {
	var silent []int
	for i := range b.joints {
		if j := &b.joints[i]; j.state.Stale {
			// Time in which nobody asked is not silence.
			if j.missedSince.IsZero() {
				j.missedSince = start
			}
			if time.Since(j.missedSince) >= silenceLimit-period {
				silent = append(silent, i)
			}
		}
	}
	if silent == nil {
		return nil
	}
	return b.silenceError(silent)
}

// take checks a reply to a read from regTorque on, and takes it in.
func (j *joint) take(p packet) error {
	r := parseReading(p.code, p.data)
	if err := checkPosition(r); err != nil {
		return err
	}
	// Some servos power up with torque on. Only the goal, which is then 0 and which
	// Move never writes, shows that the arm has been limp and may have fallen.
	restarted := r.Powered && r.Goal == 0 && (j.facts.Goal != 0 || !j.state.Powered)
	if restarted {
		j.state.Powered = false
	}
	j.update(r)
	if restarted {
		return errRestarted
	}
	return nil
}

var errRestarted = errors.New("restarted, so its supply dipped: check the power supply and its plug")

func checkPosition(r Reading) error {
	if r.Position < 0 || r.Position >= TicksPerTurn {
		return fmt.Errorf("%w (%d), so it is counting whole turns: run `robotnode setup`, then switch the servo supply off and on", ErrPosition, r.Position)
	}
	return nil
}
