package daemon

import (
	"github.com/robotnode/robotnode/internal/setup"
	"github.com/robotnode/robotnode/node"
)

// setupCommands gives one connection the calls behind `robotnode setup`.
func (i *instance) setupCommands() []node.Command {
	host := setup.Host{
		Config: i.config, File: i.file, Board: i.board, Rig: i.rig, Robot: i.robot,
		Link: i.gateway.status, Check: i.wouldStart, Reload: i.reload,
	}
	for _, offered := range i.gateway.commands {
		host.Offered = append(host.Offered, offered.Name)
	}
	return host.Commands()
}

// wouldStart builds a robot with other settings and throws it away, so that setup
// never saves what would keep the service from starting.
func (i *instance) wouldStart(settings Config) error {
	options := i.options
	options.Mock = nil
	trial, err := build(settings, options)
	if err != nil {
		return err
	}
	return trial.rig.Close()
}
