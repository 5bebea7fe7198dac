package command

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// No coordinate of any arm is larger than this, in mm.
const farthest = 1e6

type moveParams struct {
	X         *float64           `json:"x" jsonschema:"mm forward of the base. Give x, y and z together"`
	Y         *float64           `json:"y" jsonschema:"mm to the left of the base"`
	Z         *float64           `json:"z" jsonschema:"mm up from the base"`
	DX        *float64           `json:"dx" jsonschema:"mm to move forward from where the tip is"`
	DY        *float64           `json:"dy" jsonschema:"mm to move left"`
	DZ        *float64           `json:"dz" jsonschema:"mm to move up"`
	Pose      string             `json:"pose,omitempty" jsonschema:"A pose's name: ready, rest, clear, or one that was remembered"`
	JointsDeg map[string]float64 `json:"joints_deg,omitempty" jsonschema:"Degrees by joint name; joints that are left out stay"`
	Speed     *float64           `json:"speed" jsonschema:"mm/s at the tip. The default is 50, or 150 to a pose or joints"`
	PitchDeg  *float64           `json:"pitch_deg" min:"-180" max:"180" jsonschema:"The tool's angle below horizontal; 90 points straight down. The default keeps it, as near as the target allows"`
	RollDeg   *float64           `json:"roll_deg" jsonschema:"The tool's turn about its own axis"`
	Path      string             `json:"path,omitempty" enum:"auto,line" jsonschema:"auto (the default) goes straight if it can, else round; line goes straight or refuses"`
	DryRun    bool               `json:"dry_run,omitempty" jsonschema:"Check and plan, and move nothing"`
}

func (c caller) move(ctx context.Context, call node.Call, p moveParams) (ActionReply, error) {
	return c.act(ctx, call, p)
}

func (p moveParams) step(c caller) (robot.Step, bool, error) {
	m := robot.Move{Pose: p.Pose, Line: p.Path == "line", Relative: p.DX != nil || p.DY != nil || p.DZ != nil}
	err := oneTarget(`give one target: x, y and z in mm (+x forward, +y left, +z up); or any of dx, dy, dz in mm; or pose, a name; or joints_deg, degrees by joint name. For example `+c.example(),
		target{"x, y, z", p.X != nil || p.Y != nil || p.Z != nil}, target{"dx, dy, dz", m.Relative}, target{"pose", p.Pose != ""}, target{"joints_deg", len(p.JointsDeg) > 0})
	switch {
	case err != nil:
	case m.Relative:
		m.Position, err = position(orZero(p.DX), orZero(p.DY), orZero(p.DZ))
	case len(p.JointsDeg) > 0:
		m.Joints, err = c.joints(p.JointsDeg)
	case p.Pose == "":
		m.Position, err = position(p.X, p.Y, p.Z)
	}
	if err == nil {
		m.Pitch, m.Roll, err = c.attitude(p, m.Position != nil)
	}
	if err == nil {
		m.Speed, err = c.speed(p.Speed)
	}
	return m, p.DryRun, err
}

// example returns parameters that this arm accepts.
func (c caller) example() string {
	p := c.chain().Tool(c.Robot.File.Model.Ready).P
	return `{"x":` + motion.Number(math.Round(p.X)) + `,"y":` + motion.Number(math.Round(p.Y)) + `,"z":` + motion.Number(math.Round(p.Z)) + `}`
}

type target struct {
	fields string
	given  bool
}

func oneTarget(advice string, targets ...target) error {
	var given []string
	for _, t := range targets {
		if t.given {
			given = append(given, t.fields)
		}
	}
	switch len(given) {
	case 0:
		return invalid("there is no target; %s", advice)
	case 1:
		return nil
	}
	return invalid("%s cannot go with %s; %s", given[0], given[1], advice)
}

func orZero(given *float64) *float64 {
	if given == nil {
		return new(0.0)
	}
	return given
}

func position(x, y, z *float64) (*robot.Vec, error) {
	for i, given := range []*float64{x, y, z} {
		if given == nil {
			return nil, invalid("%c is missing; a point needs x, y and z, in mm", "xyz"[i])
		}
		if math.Abs(*given) > farthest {
			return nil, invalid("%c is %g, which is no distance in mm that an arm can reach", "xyz"[i], *given)
		}
	}
	return &robot.Vec{X: *x, Y: *y, Z: *z}, nil
}

func (c caller) joints(degrees map[string]float64) (map[int]float64, error) {
	chain, joints := c.chain(), map[int]float64{}
	for name, angle := range degrees {
		j := chain.Index(name)
		if j < 0 {
			var names []string
			for _, joint := range chain.Joints {
				names = append(names, joint.Name)
			}
			return nil, invalid("joints_deg has %.40q, and the joints are %s (robot.grab works the gripper)", name, strings.Join(names, ", "))
		}
		if math.Abs(angle) > 3600 && chain.Joints[j].Kind == kinematics.Revolute {
			return nil, invalid("joints_deg has %s at %g, which is more than ten turns", name, angle)
		}
		joints[j] = angle * motion.Unit(chain.Joints[j])
	}
	return joints, nil
}

// attitude returns the pitch and roll to ask for. One that the arm cannot choose is
// accepted only if it is the one that the arm always has.
func (c caller) attitude(p moveParams, toPoint bool) (pitch, roll *float64, err error) {
	chain := c.chain()
	if !toPoint && (p.PitchDeg != nil || p.RollDeg != nil) {
		return nil, nil, invalid("pitch_deg and roll_deg go with x, y, z or dx, dy, dz; a pose or joints_deg sets them itself")
	}
	switch own := chain.Pitch(c.Robot.File.Model.Ready) / kinematics.Degree; {
	case p.PitchDeg == nil:
	case chain.HasPitch():
		pitch = new(*p.PitchDeg * kinematics.Degree)
	case math.Abs(*p.PitchDeg-own) > 0.1 || math.Abs(chain.Pitch(chain.Closest(kinematics.At(robot.Vec{}), robot.Joints{}))/kinematics.Degree-own) > 0.1:
		return nil, nil, invalid("this arm cannot choose its pitch_deg; leave it out")
	}
	switch {
	case p.RollDeg == nil:
	case chain.RollJoint() >= 0:
		roll = new(*p.RollDeg * kinematics.Degree)
	case *p.RollDeg != 0:
		return nil, nil, invalid("this arm has no joint to set roll_deg with; leave it out")
	}
	return pitch, roll, nil
}

// speed returns the speed given, or 0 for the default.
func (c caller) speed(given *float64) (float64, error) {
	limit := c.Robot.File.MaxSpeed
	switch {
	case given == nil:
		return 0, nil
	case *given > 0 && *given < 1:
		return 0, invalid("speed is %g, and must be from 1 to %g mm/s; if that was metres a second, send %g", *given, limit, math.Round(*given*1000))
	case *given < 1 || *given > limit:
		return 0, invalid("speed is %g, and must be from 1 to %g mm/s", *given, limit)
	}
	return *given, nil
}

type parkParams struct {
	DryRun bool `json:"dry_run,omitempty" jsonschema:"Check and plan, and move nothing"`
}

func (c caller) park(ctx context.Context, call node.Call, p parkParams) (ActionReply, error) {
	return c.act(ctx, call, p)
}

func (p parkParams) step(caller) (robot.Step, bool, error) { return robot.Park{}, p.DryRun, nil }

type stopParams struct {
	Latch bool `json:"latch,omitempty" jsonschema:"Also refuse every action until a person at the robot clears the stop"`
}

// StopReply says where the arm stopped.
type StopReply struct {
	Reply
	Position *Point `json:"position,omitempty"`
	Measured bool   `json:"measured"`
	Latched  bool   `json:"latched"`
}

// stop stops the arm before it reads its parameters, so that a stop that is badly
// written is a stop all the same.
func (c caller) stop(_ context.Context, call node.Call) (any, error) {
	p, badly := node.Decode[stopParams](call.Params)
	if badly != nil {
		var fields struct{ Latch json.RawMessage }
		_ = json.Unmarshal(call.Params, &fields)
		p, _ = node.Decode[stopParams](json.RawMessage(`{"latch":` + string(fields.Latch) + `}`))
	}
	reason := ""
	if p.Latch {
		reason = "a stop command asked for that"
	}
	if err := c.Robot.Stop(call.Received, reason); err != nil {
		return nil, err
	}
	if e, ok := errors.AsType[*node.Error](badly); ok {
		return nil, invalid("the arm has stopped (latched: %v), but %s", p.Latch, e.Message)
	}
	status := c.Robot.Status()
	pose := c.pose(status.Pose)
	return StopReply{c.ok(), pose.Position, pose.Measured, status.Latch != ""}, nil
}
