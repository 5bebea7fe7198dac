package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/view"
	"github.com/robotnode/robotnode/node"
)

// viewCommands returns the calls behind `robotnode view`. They work from the control
// loop's latest snapshot, and never wait for it or for the hardware.
func (i *instance) viewCommands() []node.Command {
	return []node.Command{
		node.Typed(node.Command{Name: view.Scene}, i.viewScene),
		node.Typed(node.Command{Name: view.Frame}, i.viewFrame),
		node.Typed(node.Command{Name: view.Preview}, i.viewPreview),
	}
}

// viewScene is what robot.describe leaves out of a drawing of the robot's surroundings.
type viewScene struct {
	// LengthMM is the arm's, laid out straight.
	LengthMM float64 `json:"length_mm"`
	// Joints has the joints' names, from the base outwards.
	Joints []string `json:"joints"`
	// Reach and ReachDown outline where the tool can be just above the table: at any
	// pitch, and pointing down.
	Reach     []spot `json:"reach"`
	ReachDown []spot `json:"reach_down"`
	// Poses has where the tool is in each pose.
	Poses map[string]spot `json:"poses"`
}

func (i *instance) viewScene(context.Context, node.Call, struct{}) (viewScene, error) {
	model, lowest := &i.robot.Scene().Model, lowestReach(i.commands.Reach())
	scene := viewScene{
		LengthMM: motion.Length(model.Chain), Poses: map[string]spot{},
		Reach: swept(model, lowest.XMM), ReachDown: swept(model, lowest.XMMPointingDown),
	}
	for _, joint := range model.Chain.Joints {
		scene.Joints = append(scene.Joints, joint.Name)
	}
	for _, name := range i.robot.PoseNames() {
		if q, err := i.robot.Pose(name); err == nil {
			scene.Poses[name] = spotOf(model.Chain.Tool(q).P)
		}
	}
	return scene, nil
}

// lowestReach passes over heights that the arm cannot get down to.
func lowestReach(all []command.Reach) command.Reach {
	return all[max(0, slices.IndexFunc(all, func(r command.Reach) bool { return r.XMM != nil }))]
}

// viewFrame is the robot at one moment. It has no shapes if the arm's pose is not known.
type viewFrame struct {
	Status  command.StatusReply `json:"status"`
	Latch   string              `json:"latch,omitempty"`
	Shapes  []shape             `json:"shapes"`
	Path    []spot              `json:"path"`
	Objects []mock.Object       `json:"objects"`
}

func (i *instance) viewFrame(context.Context, node.Call, struct{}) (viewFrame, error) {
	now := i.robot.Status()
	frame := viewFrame{Status: i.commands.Status(now), Latch: now.Latch, Shapes: []shape{}, Path: []spot{}, Objects: []mock.Object{}}
	frame.Status.Gateway = new(i.gateway.status())
	if now.Pose != nil {
		frame.Shapes = i.shapesAt(now.Pose.Joints)
	}
	if now.Path != nil {
		frame.Path = i.trace(now.Path)
	}
	if i.mock != nil {
		frame.Objects = i.mock.Objects()
	}
	return frame, nil
}

// previewParams names a pose, or else gives a point.
type previewParams struct {
	X    float64 `json:"x,omitempty" min:"-100000" max:"100000"`
	Y    float64 `json:"y,omitempty" min:"-100000" max:"100000"`
	Z    float64 `json:"z,omitempty" min:"-100000" max:"100000"`
	Pose string  `json:"pose,omitempty"`
}

// viewPreview is what robot.move would do, given the same parameters.
type viewPreview struct {
	Target     spot    `json:"target"`
	Path       []spot  `json:"path"`
	Shapes     []shape `json:"shapes"`
	DurationMS int64   `json:"duration_ms"`
}

func (i *instance) viewPreview(ctx context.Context, _ node.Call, p previewParams) (viewPreview, error) {
	move := robot.Move{Pose: p.Pose}
	if p.Pose == "" {
		move.Position = &robot.Vec{X: p.X, Y: p.Y, Z: p.Z}
	}
	result, err := i.robot.Do(ctx, robot.Order{Name: command.Move, Steps: []robot.Step{move}, DryRun: true, Received: time.Now(), Local: true})
	if refusal, ok := errors.AsType[*robot.Error](err); ok {
		return viewPreview{}, &node.Error{Code: string(refusal.Code), Message: refusal.Message}
	}
	end := result.Steps[0]
	return viewPreview{spotOf(end.Pose.Position), i.trace(end.Paths...), i.shapesAt(end.Pose.Joints), end.Duration.Milliseconds()}, nil
}
