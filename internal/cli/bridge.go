package cli

import (
	"cmp"
	"log/slog"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/bridge"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/plugin"
)

// bridgeName is the default name of the bridge's node, and the id of its plugin.
const bridgeName = "robotnode-bridge"

type bridgeCmd struct {
	Program []string `arg:"" help:"An executable that speaks JSON-RPC 2.0 on its standard input and output."`
	Plugin  string   `placeholder:"DIR" help:"Write a gateway plugin for the programs' tools, and exit."`
}

func (c bridgeCmd) Run(a *app) error {
	opts, err := node.OptionsFromEnv()
	if err != nil {
		return err
	}
	opts.Name, opts.Version = cmp.Or(opts.Name, bridgeName), daemon.Version
	opts.Logger = slog.New(slog.NewTextHandler(a.stderr, nil))
	programs := make([]bridge.Program, len(c.Program))
	for i, name := range c.Program {
		if programs[i], err = bridge.Executable(name); err != nil {
			return usageError{err}
		}
	}
	if c.Plugin == "" {
		return bridge.Run(a.ctx, opts, programs...)
	}
	commands, err := bridge.Commands(a.ctx, opts, programs...)
	if err != nil {
		return err
	}
	return a.writePlugin(c.Plugin, plugin.Options{ID: bridgeName, Nodes: []plugin.Node{{Name: opts.Name, ToolPrefix: opts.ToolPrefix}}},
		commands, "Then start the bridge. Its log says what to approve.")
}
