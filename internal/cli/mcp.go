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
	dial := func() (*local.Client, error) {
		if home == "" {
			clients, _ := local.DialAll() // Find reports what is wrong
			for folder, client := range clients {
				home = folder
				_ = client.Close()
			}
			if len(clients) != 1 {
				return local.Find()
			}
		}
		return local.Dial(home)
	}
	return (&mcp.Server{Version: daemon.Version, Dial: dial}).Serve(a.ctx, a.stdin, a.stdout)
}
