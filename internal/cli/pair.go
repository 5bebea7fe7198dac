package cli

import (
	"errors"
	"fmt"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node"
)

type pairCmd struct {
	Gateway string `placeholder:"VERSION" help:"The gateway's version, from 'openclaw --version'. The robot learns it only once it is admitted."`
}

func (c pairCmd) Run(a *app) error {
	if _, err := fmt.Sscanf(c.Gateway, "%d.%d", new(int), new(int)); c.Gateway != "" && err != nil {
		return misused("--gateway %q is not a version such as 2026.9.6", c.Gateway)
	}
	offer, status, err := a.offer()
	if err != nil {
		return err
	}
	if c.Gateway != "" {
		status.GatewayVersion = c.Gateway
	}
	var names []string
	for _, declared := range offer.Commands {
		names = append(names, declared.Name)
	}
	steps := node.PairingSteps(status, names, "")
	if a.json {
		return a.printJSON(map[string]any{"gateway": status, "commands": names, "steps": steps})
	}
	_, err = fmt.Fprintln(a.stdout, steps)
	return err
}

// offer returns what the running robot offers, and the state of its link. If none
// is running, it returns what one with these settings would offer.
func (a *app) offer() (offer command.Offer, status node.Status, err error) {
	client, err := a.folders.Find()
	if err == nil {
		defer client.Close()
		err = errors.Join(client.Call(a.ctx, command.Offered, nil, &offer), client.Call(a.ctx, command.Gateway, nil, &status))
	}
	if !errors.Is(err, local.ErrNotRunning) {
		return offer, status, err
	}
	settings, err := daemon.ConfigFromEnv()
	if err == nil {
		settings, err = settings.Complete()
	}
	if err != nil {
		return offer, status, err
	}
	commands, err := new(command.Set).Remote(settings.Commands)
	return command.NewOffer(settings.Node, commands), node.Status{State: node.StateStopped, URL: settings.Node.URL}, err
}
