package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/robotnode/robotnode/internal/command"
)

type callCmd struct {
	Command string `arg:"" help:"Such as robot.move."`
	Params  string `arg:"" optional:"" default:"{}" help:"Its parameters, as a JSON object."`
}

func (c callCmd) Run(a *app) error {
	a.json = true
	var params json.RawMessage
	if err := json.Unmarshal([]byte(c.Params), &params); err != nil {
		return misused(`the parameters are not JSON (%w); quote them, as in '{"x":200,"y":0,"z":80}'`, err)
	}
	return a.call(c.Command, params)
}

type stopCmd struct {
	Latch bool `help:"Also refuse every action until 'robotnode reset'."`
}

// Run stops every daemon that could be meant, and all at once: this is no time to ask which.
func (c stopCmd) Run(a *app) error {
	clients, err := a.folders.DialAll()
	var stops sync.WaitGroup
	var mu sync.Mutex
	for _, client := range clients {
		stops.Go(func() {
			defer client.Close()
			var reply json.RawMessage
			failure := client.Call(a.ctx, command.Stop, map[string]bool{"latch": c.Latch}, &reply)
			mu.Lock()
			defer mu.Unlock()
			if failure == nil {
				failure = a.print(reply)
			}
			err = errors.Join(err, failure)
		})
	}
	stops.Wait()
	return err
}

type resetCmd struct{}

func (resetCmd) Run(a *app) error { return a.call(command.Reset, nil) }

type relaxCmd struct{}

func (relaxCmd) Run(a *app) error { return a.call(command.Relax, nil) }

type teachCmd struct {
	Name string `arg:"" help:"The pose's name."`
}

func (c teachCmd) Run(a *app) error {
	client, err := a.folders.Find()
	if err != nil {
		return err
	}
	defer client.Close()
	// Nobody is asked to take hold of an arm that will not go limp.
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
	ctx, cancel := context.WithCancelCause(a.ctx)
	defer cancel(nil)
	entered := make(chan struct{})
	go func() {
		for lines := bufio.NewScanner(a.stdin); lines.Scan(); {
			select {
			case entered <- struct{}{}:
			case <-ctx.Done():
				return
			}
		}
		close(entered)
	}()
	enter := func(prompt string) bool {
		fmt.Fprintln(a.stderr, prompt)
		select {
		case _, ok := <-entered:
			return ok
		case <-ctx.Done():
			return false
		}
	}
	if !enter("The arm will go limp. Support it with a hand, then press Enter.") {
		return errors.New("nothing was changed")
	}
	var asking sync.WaitGroup
	asking.Go(func() {
		if enter("Put the arm in the pose, then press Enter. It will hold there.") {
			_ = client.Call(ctx, command.Taught, nil, nil)
		} else {
			cancel(nil)
		}
	})
	var reply json.RawMessage
	err = client.Call(ctx, command.Teach, map[string]string{"name": c.Name}, &reply)
	cancel(nil)
	asking.Wait()
	if err != nil {
		return err
	}
	return a.print(reply)
}
