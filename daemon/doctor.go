package daemon

import "github.com/robotnode/robotnode/node"

// doctorCommands returns the calls behind `robotnode doctor`.
func (i *instance) doctorCommands() []node.Command { return nil }
