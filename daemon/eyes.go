package daemon

import (
	"context"

	"github.com/robotnode/robotnode/node"
)

// openEyes gives the commands the cameras that the settings name.
func (i *instance) openEyes() error { return nil }

// eyesCommands gives one connection the calls that calibrate a camera.
func (i *instance) eyesCommands(context.Context) []node.Command { return nil }
