// Package gripper says what robotnode needs from a gripper, and provides it for
// jaws on a servo and for a suction cup or magnet on a GPIO pin.
package gripper

import (
	"errors"

	"github.com/robotnode/robotnode/hw/servo"
)

// Gripper is whatever takes hold of things. The control loop makes every call,
// from one goroutine. Read and Step run each tick, and must not allocate while
// all is well.
type Gripper interface {
	// Read reports the gripper's state, and never moves or releases anything. It
	// follows the arm's Read in each tick.
	Read() (Status, error)
	// Begin takes a request, which Step then carries out.
	Begin(Request)
	// Step does one tick's work. To stop the gripper, stop calling Step: it keeps
	// whatever grip it has, with a bounded force.
	Step() (done bool, err error)
	// Weaken lowers the grip to a share of full. At 0 it lets go.
	Weaken(strength float64) error
}

// Request asks a gripper to close or to open.
type Request struct {
	Close bool
	Force float64 // above 0 and up to 1, when closing
	// WidthMM is how far to open, or else the object's width, if that is known.
	WidthMM float64
}

// State is what a gripper has.
type State string

// The states. A gripper without feedback is never Holding or Empty.
const (
	Open    State = "open"
	Holding State = "holding"
	Empty   State = "empty"   // it closed on nothing, or lost what it held
	Unknown State = "unknown" // it cannot tell
)

// Status is a gripper at one moment.
type Status struct {
	State State
	// Laden is true if it holds something, or may: letting go could drop it.
	Laden bool
	// WidthMM is the gap between the jaws, and Measured whether it comes from an encoder.
	WidthMM  float64
	Measured bool
	// Servo is the state of the servo that drives it, if one does.
	Servo servo.State
}

// ErrBlocked means that the jaws could not open as far as they were asked.
var ErrBlocked = errors.New("the jaws are blocked")
