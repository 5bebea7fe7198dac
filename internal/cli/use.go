package cli

import (
	"encoding/json"
	"errors"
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
