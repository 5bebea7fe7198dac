package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/mcp"
)

type mcpCmd struct{}

func (mcpCmd) Run(a *app) error {
	// Standard output is the client's, so errors never go there.
	a.json = false
	// The SDK makes about 180 KB of garbage a call, and passes it between goroutines.
	// Fewer collections and one thread save a third of its processor time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	// The daemon that was found first is the only one to return to: a client that
	// began on a mock must not come to drive a real arm.
	home := ""
	dial := func() (client *local.Client, err error) {
		if home != "" {
			return local.Dial(home)
		}
		if client, err = a.folders.Find(); err == nil {
			home = client.StateDir
		}
		return client, err
	}
	return (&mcp.Server{Version: daemon.Version, Dial: dial}).Serve(a.ctx, a.stdin, a.stdout)
}
