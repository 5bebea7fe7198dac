package command

import (
	"context"
	"encoding/json"
	"math"
	"strings"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// Reply begins every reply.
type Reply struct {
	Success  bool `json:"success"`
	Mock     bool `json:"mock,omitempty"`
	DryRun   bool `json:"dry_run,omitempty"`
	Repeated bool `json:"repeated,omitempty"`
}

func (s *Set) ok() Reply { return Reply{Success: true, Mock: s.Mock != nil} }

// Point is a place in the base frame, to a tenth of a millimetre.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
	Z float64 `json:"z"`
}

func point(p robot.Vec) *Point {
	return &Point{motion.Round(p.X), motion.Round(p.Y), motion.Round(p.Z)}
}

// Pose is where the arm is. It has only Measured when that is not known.
type Pose struct {
	Position  *Point             `json:"position,omitempty"`
	PitchDeg  *float64           `json:"pitch_deg,omitempty"`
	RollDeg   *float64           `json:"roll_deg,omitempty"`
	JointsDeg map[string]float64 `json:"joints_deg,omitempty"`
	Measured  bool               `json:"measured"`
}

func (s *Set) pose(p *robot.Pose) Pose {
	if p == nil {
		return Pose{}
	}
	pose := Pose{
		Position: point(p.Position), PitchDeg: new(motion.Round(p.Pitch / kinematics.Degree)), RollDeg: new(0.0),
		JointsDeg: map[string]float64{}, Measured: s.Robot.Feedback(),
	}
	if !math.IsNaN(p.Roll) {
		*pose.RollDeg = motion.Round(p.Roll / kinematics.Degree)
	}
	for j, joint := range s.chain().Joints {
		pose.JointsDeg[joint.Name] = motion.Round(p.Joints[j] / motion.Unit(joint))
	}
	return pose
}

func (s *Set) chain() *kinematics.Chain { return s.Robot.File.Model.Chain }

// Outcome is what one step did. Each kind of step fills in its own fields.
type Outcome struct {
	Command string `json:"command,omitempty"`
	*Pose
	ErrorMM *float64      `json:"error_mm,omitempty"`
	Path    motion.Way    `json:"path,omitempty"`
	Target  *Point        `json:"target,omitempty"`
	State   gripper.State `json:"state,omitempty"`
	WidthMM *float64      `json:"width_mm,omitempty"`

	DurationMS int64  `json:"duration_ms"`
	Note       string `json:"note,omitempty"`
}

// ActionReply is the reply to an action of one step.
type ActionReply struct {
	Reply
	Outcome
}

func (s *Set) outcome(step robot.Step, o robot.Outcome) Outcome {
	out := Outcome{DurationMS: o.Duration.Milliseconds(), Note: strings.Join(o.Notes, "; ")}
	grips := false
	switch step.(type) {
	case robot.Move:
		if out.Pose, out.Path = new(s.pose(&o.Pose)), o.Way; out.Measured {
			out.ErrorMM = new(motion.Round(o.ErrorMM))
		}
	case robot.Park:
		out.Pose = new(s.pose(&o.Pose))
	case robot.Pick, robot.Place:
		out.Pose, out.Target, grips = &Pose{Position: point(o.Pose.Position), Measured: s.Robot.Feedback()}, point(*o.Point), true
	case robot.Grab, robot.Release:
		grips = true
	}
	if grips {
		if out.State = o.Gripper.State; s.Robot.File.Gripper.Kind == armfile.Jaws {
			out.WidthMM = new(motion.Round(o.Gripper.WidthMM))
		}
	}
	return out
}

// do carries out the steps that a call asks for. params is the call's, decoded, so
// that a retry is known however it is spelt.
func (c caller) do(ctx context.Context, call node.Call, params any, order robot.Order) (Reply, []Outcome, error) {
	order.Name, order.Received, order.Local = call.Command, call.Received, c.local
	if call.IdempotencyKey != "" {
		plain, _ := json.Marshal(params)
		order.Key = call.IdempotencyKey + "\x00" + string(plain)
	}
	result, err := c.carryOut(ctx, order)
	if err != nil {
		return Reply{}, nil, err
	}
	reply := c.ok()
	reply.DryRun, reply.Repeated = order.DryRun, result.Repeated
	outcomes := make([]Outcome, len(result.Steps))
	for i, o := range result.Steps {
		outcomes[i] = c.outcome(order.Steps[i], o)
	}
	return reply, outcomes, nil
}

func (s *Set) carryOut(ctx context.Context, order robot.Order) (robot.Result, error) {
	if order.DryRun {
		// If ctx ends in the queue, the robot says why.
		if leave, err := s.dryRuns.enter(ctx); err == nil {
			defer leave()
		}
	}
	return s.Robot.Do(ctx, order)
}

// stepper is the parameters of a command that is one step.
type stepper interface {
	step(c caller) (step robot.Step, dryRun bool, err error)
}

func (c caller) act(ctx context.Context, call node.Call, params stepper) (ActionReply, error) {
	step, dryRun, err := params.step(c)
	if err != nil {
		return ActionReply{}, err
	}
	reply, outcomes, err := c.do(ctx, call, params, robot.Order{Steps: []robot.Step{step}, DryRun: dryRun})
	if err != nil {
		return ActionReply{}, err
	}
	return ActionReply{reply, outcomes[0]}, nil
}
