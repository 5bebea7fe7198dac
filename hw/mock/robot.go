package mock

import (
	"math"
	"slices"

	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// ServoPort is the path of a mock robot's USB servo board.
const ServoPort = "/dev/ttyACM0"

const (
	servoPortAlias = "/dev/serial/by-id/usb-mock_servo_board-if00"
	// An outstretched arm's shoulder bears this share of its servo's torque, which
	// makes a bus servo sag by 25 counts.
	usualWeight = 0.2
	// The end stops are this far past the arm file's limits.
	overTravel = 5
)

// Robot is a whole mock robot: a board, with the servos that an arm file names
// wired to it, in a world with gravity and objects on a table.
type Robot struct {
	*World
	// Board is the computer, for the drivers to open.
	Board *Board
	// Joints has the motor of each driven joint, and Jaw that of the jaws, if any.
	Joints []*Motor
	Jaw    *Motor
	// An arm on bus servos has Bus and Servos, the jaws' last. One on hobby servos
	// has PWM. One whose file names no servos has Bank, which needs no driver.
	Bus    *ServoBus
	Servos []*STS3215
	PWM    *PCA9685
	Bank   servo.Bank

	arm     *armfile.Arm
	solid   *motion.Scene // the arm and the table, without the keep-outs
	landed  bool          // a fall has ended on something, and the arm has not yet left it
	weight  float64
	torque  float64 // gravity's, in an outstretched arm, in the units of weigh
	pose    kinematics.Joints
	frames  [kinematics.MaxLinks]kinematics.Frame
	sucking bool
	table
}

// RobotOptions changes a mock robot from a sound and calibrated one.
type RobotOptions struct {
	// I2CBus is where hobby servos' chip is attached; "" is bus 1.
	I2CBus string
	// Servo, if set, may change each bus servo before it is added.
	Servo func(name string, config *ServoConfig)
}

// NewRobot returns a built-in arm, or the one in an arm file, lying limp as it is
// parked, at a bare table.
func NewRobot(arm string, options RobotOptions) (*Robot, error) {
	file, err := armfile.Load(arm)
	if err != nil {
		return nil, err
	}
	r := &Robot{World: NewWorld(), Board: NewBoard(), arm: file, weight: usualWeight}
	model := file.Scene(file.Model.Chain, 0, nil).Model
	model.KeepOuts = nil
	r.solid = motion.NewScene(model)
	mechanics := BusServo
	if file.Servos.Kind == armfile.PCA9685 {
		mechanics = HobbyServo
	}
	chain := file.Model.Chain
	for j, joint := range chain.Joints {
		unit, own := motion.Unit(joint), mechanics
		for _, length := range []*float64{&own.Speed, &own.DeadBand, &own.Backlash, &own.Stiffness} {
			*length *= unit / degree
		}
		lo, hi := joint.Min-overTravel*unit, joint.Max+overTravel*unit
		if file.Servos.Kind == armfile.Feetech {
			// A sweep by hand finds stops that are even about the servo's zero.
			zero := file.Wiring[j].Offset
			half := min(179*degree, max(hi-zero, zero-lo))
			lo, hi = zero-half, zero+half
		}
		r.Joints = append(r.Joints, r.AddMotor(own, file.Parked[j], lo, hi))
	}
	motors := r.Joints
	if gaps := file.Gripper.Gaps; file.Gripper.Kind == armfile.Jaws {
		closed, open := gaps[0].Angle, gaps[len(gaps)-1].Angle
		mechanics.Backlash = 0
		r.Jaw = r.AddMotor(mechanics, closed+degree, closed, open+overTravel*degree)
		if file.Servos.Kind == armfile.PCA9685 {
			r.Jaw.Turn(open)
		}
		motors = append(slices.Clip(motors), r.Jaw)
	}
	r.wire(motors, options)
	for i := len(chain.Links) - 1; i > chain.Joints[min(1, len(chain.Joints)-1)].Link; i-- {
		r.torque += chain.Links[i].Origin.P.Len() * float64(len(chain.Links)-i)
	}
	r.torque = max(r.torque, 1)
	r.pose[0], r.interact = math.NaN(), r.step
	r.step()
	return r, nil
}

// step applies gravity to the joints, and the gripper to the objects.
func (r *Robot) step() {
	var pose kinematics.Joints
	for j, m := range r.Joints {
		pose[j] = m.angle
	}
	if pose != r.pose {
		pose = r.bear(r.land(pose))
		r.pose = pose
		r.arm.Model.Chain.Frames(pose, &r.frames)
		r.weigh()
		r.feel()
	}
	r.grip()
}

// land ends the fall of a limp arm where it meets the table, or itself.
func (r *Robot) land(pose kinematics.Joints) kinematics.Joints {
	before := pose
	for j, m := range r.Joints {
		before[j] -= m.fell
	}
	if before == pose || r.solid.Clearance(pose) >= min(0, r.solid.Clearance(before)) {
		return pose
	}
	for j, m := range r.Joints {
		m.angle, m.supported = before[j], m.supported || m.fell != 0
	}
	r.landed = true
	return before
}

// bear keeps an arm that has landed from sagging into what it lies on when its torque
// comes on. Goals that press into that are obeyed, so that a test can see them.
func (r *Robot) bear(pose kinematics.Joints) kinematics.Joints {
	const liftedMM, pressingMM = 10.0, 1.0
	if !r.landed {
		return pose
	}
	before, goals := pose, pose
	for j, m := range r.Joints {
		if m.strength > 0 {
			before[j], goals[j] = r.pose[j], m.goal
		}
	}
	gap, floor := r.solid.Clearance(pose), min(0, r.solid.Clearance(before))
	if r.landed = gap < liftedMM; gap >= floor || r.solid.Clearance(goals) < floor-pressingMM {
		return pose
	}
	for j, m := range r.Joints {
		m.angle = before[j]
	}
	return before
}

// weigh finds gravity's torque on each joint, with an equal mass at each link's origin.
func (r *Robot) weigh() {
	chain := r.arm.Model.Chain
	for _, m := range r.Joints {
		m.weight = 0
	}
	var beyond kinematics.Vec // the sum of the masses' places
	for i := len(chain.Links) - 1; i >= 0; i-- {
		frame, masses := &r.frames[i], float64(len(chain.Links)-1-i)
		if link := &chain.Links[i]; link.Kind == kinematics.Revolute {
			joint, scale := chain.Drive(i)
			turning := beyond.Sub(frame.P.Scale(masses)).Cross(kinematics.Vec{Z: -1})
			r.Joints[joint].weight += scale * turning.Dot(frame.R.Apply(link.Axis)) * r.weight / r.torque
		}
		beyond = beyond.Add(frame.P)
	}
}

// SetWeight sets the share of its servo's torque that the shoulder bears when the
// arm is outstretched. It is 0.2 at first.
func (r *Robot) SetWeight(share float64) {
	defer r.lock()()
	r.weight = share
	r.weigh()
}

func (r *Robot) tool() *kinematics.Frame { return &r.frames[len(r.arm.Model.Chain.Links)-1] }

// gap returns the distance between the jaws, or 0 if there are none.
func (r *Robot) gap() float64 {
	if r.Jaw == nil {
		return 0
	}
	return r.arm.Gripper.Gaps.Width(r.Jaw.angle)
}

// Tool returns where the tool point truly is, in millimetres.
func (r *Robot) Tool() (x, y, z float64) {
	defer r.lock()()
	r.step()
	p := r.tool().P
	return p.X, p.Y, p.Z
}

// Angles returns each joint's true angle, in radians.
func (r *Robot) Angles() []float64 {
	defer r.lock()()
	angles := make([]float64, len(r.Joints))
	for j, m := range r.Joints {
		angles[j] = m.angle
	}
	return angles
}
