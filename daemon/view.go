package daemon

import "github.com/robotnode/robotnode/node"

// viewCommands returns the calls behind `robotnode view`.
func (i *instance) viewCommands() []node.Command { return nil }
