package cli

import (
	"fmt"
	"strings"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/plugin"
)

type pluginCmd struct {
	Dir   string   `arg:"" help:"A new or empty folder, or an earlier plugin's."`
	Robot []string `placeholder:"NAME[=PREFIX]" help:"The NODE_NAME of each robot to serve, in place of this one. With several, each name begins its robot's tool names."`
}

func (c pluginCmd) Run(a *app) error {
	offer, _, err := a.offer()
	if err != nil {
		return err
	}
	opts := plugin.Options{Stop: command.Stop, Chat: plugin.Chat{Name: "robot"}, MetricsMethod: "robot.metrics"}
	for _, robot := range c.Robot {
		name, prefix, _ := strings.Cut(robot, "=")
		opts.Nodes = append(opts.Nodes, plugin.Node{Name: name, ToolPrefix: prefix})
	}
	if opts.Nodes == nil {
		opts.Nodes = []plugin.Node{{Name: offer.Name, ToolPrefix: offer.ToolPrefix}}
	}
	var commands []node.Command
	for _, declared := range offer.Commands {
		commands = append(commands, declared.Command())
		if declared.Name == command.Status {
			opts.Chat.Verbs = append(opts.Chat.Verbs, plugin.Verb{Name: "status", Command: command.Status})
		}
		if !declared.ReadOnly && declared.Name != command.Stop && declared.Name != command.Remember {
			opts.Approval = append(opts.Approval, declared.Name)
		}
	}
	opts.Chat.Verbs = append(opts.Chat.Verbs, plugin.Verb{Name: "stop", Command: command.Stop, Params: map[string]any{"latch": true}})
	return a.writePlugin(c.Dir, opts, commands, "Then, if the robot is not yet paired, do as `robotnode pair` says.")
}

func (a *app) writePlugin(dir string, opts plugin.Options, commands []node.Command, next string) error {
	if err := plugin.Write(dir, opts, commands...); err != nil {
		return err
	}
	var names []string
	for _, n := range opts.Nodes {
		names = append(names, n.Name)
	}
	steps := plugin.InstallSteps(dir, opts.ID)
	if a.json {
		return a.printJSON(map[string]any{"dir": dir, "nodes": names, "steps": steps})
	}
	_, err := fmt.Fprintf(a.stdout, "Wrote a plugin for %s.\n\n%s\n%s\n", strings.Join(names, ", "), steps, next)
	return err
}
