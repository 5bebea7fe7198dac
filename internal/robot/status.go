package robot

import (
	"errors"
	"fmt"
	"math"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/motion"
)

// State is what the arm is doing.
type State string

// The states. The package comment shows how one leads to another.
const (
	StateLimp     State = "limp"
	StateHolding  State = "holding"
	StateMoving   State = "moving"
	StateLatched  State = "latched"
	StateNotReady State = "not_ready"
)

// Pose is where the arm is. Angles are radians.
type Pose struct {
	Joints   Joints
	Position Vec
	Pitch    float64
	Roll     float64 // NaN if the arm has no roll joint
}

func (r *Robot) poseAt(q Joints) *Pose {
	chain := r.File.Model.Chain
	pose := &Pose{Joints: q, Position: chain.Tool(q).P, Pitch: chain.Pitch(q), Roll: math.NaN()}
	if roll := chain.RollJoint(); roll >= 0 {
		pose.Roll = q[roll]
	}
	return pose
}

// Status is the robot as of the latest tick.
type Status struct {
	State State
	Pose  *Pose // nil when it is not known
	// Servos has each joint's, or is nil while they cannot be read.
	Servos  []servo.State
	Gripper gripper.Status
	// Fault is why the arm will not move, and Latch the reason for a latched stop.
	Fault, Latch string
	// Cause is the hardware's own error, if it has one.
	Cause error
	// PinOpen means that the stop circuit is open, and PinFault that it cannot be read.
	PinOpen  bool
	PinFault error
	Warnings []string
	// Action names what has the arm, and Path is what the arm is following.
	Action    string
	Path      *motion.Path
	BusErrors uint64
}

// Status never waits for the hardware, or for an action.
func (r *Robot) Status() Status {
	r.mu.Lock()
	seen, load, lent := r.seen, r.carried, r.lent
	status := Status{State: r.stateLocked(), Latch: r.latch.Reason, Path: r.path, Cause: seen.fault, BusErrors: seen.busErrors}
	status.PinOpen, status.PinFault = seen.pinOpen, seen.pinFault
	if r.current != nil {
		status.Action = r.current.name
	}
	unready := r.unreadyLocked()
	q, known := r.poseLocked()
	r.mu.Unlock()

	switch {
	case status.Latch != "" && unready != nil && unready != errPulsesOff:
		status.Fault = latchedError(status.Latch).Message + "; also, " + unready.Message
	case status.Latch != "":
		status.Fault = latchedError(status.Latch).Message
	case unready != nil:
		status.Fault = unready.Message
	}
	// While the hardware is lent, the latest reading is an old one.
	if known && !lent {
		status.Pose = r.poseAt(q)
	}
	status.Gripper = gripper.Status{State: gripper.Unknown}
	if seen.fault != nil || lent {
		return status
	}
	if status.Servos = seen.joints[:len(r.joints())]; r.Gripper != nil {
		status.Gripper = seen.grip
	}
	for j, joint := range r.joints() {
		status.Warnings = warn(status.Warnings, joint.Name, &seen.joints[j])
	}
	status.Warnings = warn(status.Warnings, "gripper", &seen.grip.Servo)
	if load != nil && seen.grip.State == gripper.Empty {
		status.Warnings = append(status.Warnings, lostNote)
	}
	return status
}

const lostNote = "the object that was held has slipped out of the gripper"

func warn(warnings []string, name string, s *servo.State) []string {
	if s.TempC >= WarmC {
		warnings = append(warnings, fmt.Sprintf("%s is at %.0f °C: park the arm to let it cool; at %d °C it takes only stop, place, release and park", name, s.TempC, HotC))
	}
	if s.Alarms != 0 {
		warnings = append(warnings, fmt.Sprintf("%s has raised its %v", name, s.Alarms))
	}
	return warnings
}

func (r *Robot) stateLocked() State {
	switch {
	case r.latch.Reason != "":
		return StateLatched
	case r.lent || r.unreadyLocked() != nil:
		return StateNotReady
	case r.path != nil || r.task != nil:
		return StateMoving
	case r.seen.powered > 0:
		return StateHolding
	}
	return StateLimp
}

var errPulsesOff = Errorf(NotReady, "pulses off, and these servos cannot tell where they are: a person must lay the arm in its rest pose, and confirm that at the robot with `robotnode reset`")

// unreadyLocked says why the hardware cannot be moved, or returns nil.
func (r *Robot) unreadyLocked() *Error {
	switch s := &r.seen; {
	case s.pinFault != nil:
		return pinError(s.pinFault)
	case errors.Is(s.fault, servo.ErrUncalibrated):
		return Errorf(NotReady, "%v", s.fault)
	case s.fault != nil:
		return Errorf(NotReady, "the hardware is not working: %v", s.fault)
	case !r.traits.Feedback && s.powered < len(r.joints()) && !r.atRest:
		return errPulsesOff
	}
	return nil
}

// poseLocked returns the measured pose, or for hobby servos the commanded one.
func (r *Robot) poseLocked() (q Joints, known bool) {
	q, known = r.seen.pose(len(r.joints())), r.seen.fault == nil
	for j := range r.joints() {
		if !r.traits.Feedback && !r.seen.joints[j].Powered {
			q[j], known = r.File.Model.Rest[j], known && r.atRest
		}
	}
	return q, known
}
