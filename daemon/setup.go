package daemon

import (
	"context"

	"github.com/robotnode/robotnode/node"
)

// setupCommands gives one connection the calls behind `robotnode setup`.
func (i *instance) setupCommands(context.Context) []node.Command { return nil }
