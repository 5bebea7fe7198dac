package command

import (
	"context"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// The calls that draw the live view. They work from the control loop's latest
// snapshot, and never wait for it or for the hardware.
const (
	// Scene gives what seldom changes, as a [SceneReply].
	Scene = "view.scene"
	// Frame gives a [FrameReply].
	Frame = "view.frame"
	// Preview takes what a step of a sequence does, and gives a [PreviewReply].
	Preview = "view.preview"
)

// Page returns all that one page of the live view may ask, until ctx ends.
func (s *Set) Page(ctx context.Context) []node.Command {
	c := caller{Set: s, local: true, seen: &sights{}, offered: []string{Describe, Move, Grab, Park, Pick, Place, Look, Reset}}
	return slices.Concat(s.wrap(c.offer(c.table(), c.personal())), s.wrap(s.calibration(ctx)), []node.Command{
		node.Typed(node.Command{Name: Scene}, c.scene),
		node.Typed(node.Command{Name: Frame}, c.frame),
		node.Typed(node.Command{Name: Preview}, c.preview),
	})
}

// SceneReply is what robot.describe leaves out of a drawing of the robot's surroundings.
type SceneReply struct {
	// LengthMM is the arm's, laid out straight.
	LengthMM float64 `json:"length_mm"`
	// Joints has the joints' names, from the base outwards.
	Joints []string `json:"joints"`
	// Reach and ReachDown outline where the tool can be just above the table: at any
	// pitch, and pointing down.
	Reach     []Spot `json:"reach"`
	ReachDown []Spot `json:"reach_down"`
	// Poses has where the tool is in each pose.
	Poses map[string]Spot `json:"poses"`
}

func (c caller) scene(context.Context, node.Call, struct{}) (SceneReply, error) {
	model, lowest := &c.Robot.Scene().Model, c.lowestReach()
	scene := SceneReply{
		LengthMM: motion.Length(model.Chain), Poses: map[string]Spot{},
		Reach: swept(model, lowest.XMM), ReachDown: swept(model, lowest.XMMPointingDown),
	}
	for _, joint := range model.Chain.Joints {
		scene.Joints = append(scene.Joints, joint.Name)
	}
	for _, name := range c.Robot.PoseNames() {
		if q, err := c.Robot.Pose(name); err == nil {
			scene.Poses[name] = spotOf(model.Chain.Tool(q).P)
		}
	}
	return scene, nil
}

// FrameReply is the robot at one moment. It has no shapes if the arm's pose is not known.
type FrameReply struct {
	Status  StatusReply   `json:"status"`
	Latch   string        `json:"latch,omitempty"`
	Shapes  []Shape       `json:"shapes"`
	Path    []Spot        `json:"path"`
	Objects []mock.Object `json:"objects"`
}

func (c caller) frame(context.Context, node.Call, struct{}) (FrameReply, error) {
	now := c.Robot.Status()
	frame := FrameReply{Status: c.Status(now), Latch: now.Latch, Shapes: []Shape{}, Path: []Spot{}, Objects: []mock.Object{}}
	frame.Status.Gateway = new(c.Gateway())
	if now.Pose != nil {
		frame.Shapes = c.shapesAt(now.Pose.Joints)
	}
	if now.Path != nil {
		frame.Path = c.trace(now.Path)
	}
	if c.Mock != nil {
		frame.Objects = c.Mock.Objects()
	}
	return frame, nil
}

// PreviewReply is what a command would do: the tool's path, and the arm at its end.
type PreviewReply struct {
	Target     Spot    `json:"target"`
	Path       []Spot  `json:"path"`
	Shapes     []Shape `json:"shapes"`
	DurationMS int64   `json:"duration_ms"`
}

func (c caller) preview(ctx context.Context, _ node.Call, p stepParams) (PreviewReply, error) {
	name, _, step, err := c.parseStep(p)
	if err != nil {
		return PreviewReply{}, Coded(err)
	}
	result, err := c.carryOut(ctx, robot.Order{Name: name, Steps: []robot.Step{step}, DryRun: true, Received: time.Now(), Local: true})
	if err != nil {
		return PreviewReply{}, Coded(err)
	}
	end := result.Steps[0]
	target := end.Pose.Position
	if end.Point != nil {
		target = *end.Point
	}
	return PreviewReply{spotOf(target), c.trace(end.Paths...), c.shapesAt(end.Pose.Joints), end.Duration.Milliseconds()}, nil
}
