package cli

import (
	"fmt"
	"net"

	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/view"
)

type viewCmd struct {
	Listen string `default:"127.0.0.1:8377" placeholder:"HOST:PORT" help:"Where to serve. The default, 127.0.0.1:8377, is for this computer alone; 0.0.0.0:8377 lets a phone in."`
}

func (c viewCmd) Run(a *app) error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return misused("--listen %q: it must be an address with a port, such as 0.0.0.0:8377", c.Listen)
	}
	daemon, err := a.folders.Find()
	if err != nil {
		return err
	}
	_ = daemon.Close()
	// The view keeps to this daemon, so that one started later cannot make its Stop ambiguous.
	server, err := view.Listen(c.Listen, func() (*local.Client, error) { return local.Dial(daemon.StateDir) })
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen, where port 0 means any that is free", err)
	}
	if a.json {
		err = a.printJSON(map[string]string{"url": server.URL()})
	} else {
		_, err = fmt.Fprintf(a.stdout, "The live view is at %s\nWhoever has that address can move the arm. Ctrl-C ends the view.\n", server.URL())
	}
	if err != nil {
		return err
	}
	if !server.Private() {
		fmt.Fprintln(a.stderr, "The view is open to the network, and is not encrypted: use it only on a network that you trust.")
	}
	return server.Serve(a.ctx)
}
