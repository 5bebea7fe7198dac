package identity_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// A node that keeps its identity needs the gateway's shared token only once.
func ExampleOpen() {
	dir, err := os.MkdirTemp("", "lamp")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	gw := nodetest.New(nodetest.Options{})
	defer gw.Close()
	opts := gw.NodeOptions()

	for range 2 {
		opts.Identity, err = identity.Open(filepath.Join(dir, "device.json"))
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println("connected:", connects(opts), "with the shared token:", opts.Token != "")
		opts.Token = ""
	}
	// Output:
	// connected: true with the shared token: true
	// connected: true with the shared token: false
}

// connects runs a node until it has connected, or has failed to.
func connects(opts node.Options) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	opts.NoReconnect = true
	opts.OnEvent = func(e node.Event) {
		if e.Kind == node.EventConnected {
			cancel()
		}
	}
	n, err := node.New(opts)
	return err == nil && n.Run(ctx) == nil
}
