package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/setup"
)

type teachCmd struct {
	Name string `arg:"" help:"The pose's name."`
}

func (c teachCmd) Run(a *app) error {
	// Nobody is asked to take hold of the arm for a name that will be refused, or if it will not go limp.
	if refusal, bad := errors.AsType[*robot.Error](robot.CheckPoseName(c.Name)); bad {
		return misused("%s", refusal.Message)
	}
	client, err := a.folders.Find()
	if err != nil {
		return err
	}
	defer client.Close()
	var status command.StatusReply
	switch err := client.Call(a.ctx, command.Status, nil, &status); {
	case err != nil:
		return err
	case status.Fault != nil:
		return errors.New(*status.Fault)
	case status.Arm.Action != "":
		return fmt.Errorf("the arm is busy with %s", status.Arm.Action)
	case !status.Arm.Measured:
		return errors.New("these servos cannot tell where a hand has put them; move the arm there, and use `robotnode remember`")
	}
	// Standard output is for the reply alone.
	t := newTerminal(&app{stdin: a.stdin, stdout: a.stderr})
	if _, err := t.Ask(a.ctx, setup.Screen{Prompt: "The arm will go limp. Support it with a hand, then press Enter."}); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	ctx, cancel := context.WithCancel(a.ctx)
	var asking sync.WaitGroup
	asking.Go(func() {
		if _, err := t.Ask(ctx, setup.Screen{Prompt: "Put the arm in the pose, then press Enter. It will hold there."}); err != nil {
			cancel()
			return
		}
		_ = client.Call(ctx, command.Taught, nil, nil) // The reply to Teach says how it went.
	})
	var reply json.RawMessage
	err = client.Call(ctx, command.Teach, map[string]string{"name": c.Name}, &reply)
	cancel()
	asking.Wait()
	if err != nil {
		return err
	}
	return a.print(reply)
}
