// Package arm says what robotnode needs from an arm's joints, and provides it
// over any [servo.Bank]. An arm's geometry and limits are in its arm file.
package arm

import (
	"errors"
	"math"

	"github.com/robotnode/robotnode/hw/servo"
)

// Arm is the joints of one arm, in the order of its arm file. Angles are radians
// (millimetres for a sliding joint).
//
// The control loop makes every call, from one goroutine. Read and Move run each
// tick, and must not allocate while all is well. No call waits for a movement.
type Arm interface {
	// Traits describes the joints. It never changes.
	Traits() servo.Traits
	// Read fills in each joint's state, and never moves or releases anything. An
	// error means that the arm cannot be used now, and says what to check. Read
	// is called again each tick, and succeeds once the hardware is back.
	Read(joints []servo.State) error
	// Engage brings one joint to full strength without a jump, and is called each
	// tick until the joint reads so. Without feedback, it is taken to be at assumed.
	Engage(joint int, assumed float64) error
	// Move gives every joint a goal, which is always near the one before.
	Move(goals []float64) error
	// Weaken lowers every joint's torque to a share of full. At 0 the arm is limp.
	Weaken(strength float64) error
	// Errors counts the transfers that were lost or damaged so far.
	Errors() uint64
}

// OnServos returns the arm whose joints are the first servos of a bank. Its Read
// polls the whole bank, so a gripper on a later servo shares that one transfer.
func OnServos(bank servo.Bank, joints int) Arm { return &servos{bank, joints} }

type servos struct {
	servo.Bank
	joints int
}

func (a *servos) Read(joints []servo.State) error {
	err := a.Poll()
	for i := range joints {
		joints[i] = a.State(i)
	}
	return err
}

const (
	// A weakened joint that is this far from its goal has sunk, and is not just sagging.
	sunk = 2.5 * math.Pi / 180
	// Its goal is brought down to it by this much a tick.
	lowering = 0.3 * math.Pi / 180
)

func (a *servos) Engage(joint int, assumed float64) error {
	if s := a.State(joint); a.Traits().Feedback && s.Powered && s.Strength < 1 {
		goal := s.Goal + math.Copysign(lowering, s.Position-s.Goal)
		if math.Abs(s.Goal-s.Position) < sunk || s.Min < s.Max && (goal < s.Min || goal > s.Max) {
			return a.Limit(joint, 1)
		}
		// Full strength would throw it back up to its goal.
		return a.Bank.Move(joint, []float64{goal})
	}
	return a.Bank.Engage(joint, assumed)
}

func (a *servos) Move(goals []float64) error { return a.Bank.Move(0, goals) }

func (a *servos) Weaken(strength float64) (err error) {
	for i := range a.joints {
		switch s := a.State(i); {
		case strength <= 0:
			err = errors.Join(err, a.Relax(i))
		case s.Powered && strength < s.Strength:
			err = errors.Join(err, a.Limit(i, strength))
		}
	}
	return err
}
