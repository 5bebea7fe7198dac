package command

import (
	"context"

	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// The commands that only a person at the robot has.
const (
	Reset = "local.reset"
	Relax = "local.relax"
	// Teach holds the arm limp until Taught, and then remembers its pose.
	Teach  = "local.teach"
	Taught = "local.taught"
)

func (c caller) personal() []node.Command {
	taught := make(chan struct{})
	return []node.Command{
		node.Typed(node.Command{Name: Reset}, func(context.Context, node.Call, struct{}) (StateReply, error) {
			err := c.Robot.Reset()
			return c.state(), err
		}),
		node.Typed(node.Command{Name: Relax}, func(ctx context.Context, call node.Call, _ struct{}) (StateReply, error) {
			err := c.Robot.Relax(ctx, call.Received)
			return c.state(), err
		}),
		node.Typed(node.Command{Name: Teach}, func(ctx context.Context, call node.Call, p rememberParams) (PosesReply, error) {
			return c.teach(ctx, call, p.Name, taught)
		}),
		node.Typed(node.Command{Name: Taught, ReadOnly: true}, func(ctx context.Context, _ node.Call, _ struct{}) (Reply, error) {
			select {
			case taught <- struct{}{}:
				return c.ok(), nil
			case <-ctx.Done():
				return Reply{}, invalid("no pose is being taught")
			}
		}),
	}
}

// StateReply is the arm's state after a command that may have changed it.
type StateReply struct {
	Reply
	State robot.State `json:"state"`
	Fault string      `json:"fault,omitempty"`
}

func (c caller) state() StateReply {
	status := c.Robot.Status()
	return StateReply{c.ok(), status.State, status.Fault}
}

func (c caller) teach(ctx context.Context, call node.Call, name string, taught <-chan struct{}) (PosesReply, error) {
	err := robot.CheckPoseName(name)
	if err == nil {
		err = c.Robot.Hold(ctx, "teaching by hand", call.Received, func(ctx context.Context, h *robot.Hold) error {
			if _, err := h.Do(robot.Limp{}); err != nil {
				return err
			}
			select {
			case <-taught:
			case <-ctx.Done():
				return ctx.Err()
			}
			if err := h.Remember(name); err != nil {
				return err
			}
			_, err := h.Do(robot.Stiffen{})
			return err
		})
	}
	return c.poses(name), err
}

type rememberParams struct {
	Name   string `json:"name" jsonschema:"The pose's name, such as cup"`
	Forget bool   `json:"forget,omitempty" jsonschema:"Delete the pose instead"`
}

// PosesReply lists the poses.
type PosesReply struct {
	Reply
	Poses []string `json:"poses"`
	// Warning says why the arm would refuse to go to the pose just remembered.
	Warning string `json:"warning,omitempty"`
}

func (c caller) remember(_ context.Context, _ node.Call, p rememberParams) (PosesReply, error) {
	change := c.Robot.Remember
	if p.Forget {
		change = c.Robot.Forget
	}
	err := change(p.Name)
	return c.poses(p.Name), err
}

func (c caller) poses(changed string) PosesReply {
	reply := PosesReply{Reply: c.ok(), Poses: c.Robot.PoseNames()}
	if q, err := c.Robot.Pose(changed); err == nil {
		if text := c.Robot.Scene().Violation(q); text != "" {
			reply.Warning = "the arm will refuse to move to this pose, because " + text
		}
	}
	return reply
}
