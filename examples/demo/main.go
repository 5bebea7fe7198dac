// Demo runs a mock arm and a gateway in one process, and calls the arm through that
// gateway as an agent would. It needs no hardware, and reads no settings.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/view"
	"github.com/robotnode/robotnode/node/nodetest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, term.IsTerminal(int(os.Stdout.Fd())))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// run performs the script. For a person who is watching, it also serves the live
// view, until ctx ends.
func run(ctx context.Context, out io.Writer, watched bool) error {
	state, err := os.MkdirTemp("", "robotnode-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	gateway := nodetest.New(nodetest.Options{})
	defer gateway.Close()
	address, err := gateway.Listen()
	if err != nil {
		return err
	}

	ctx, end := context.WithCancelCause(ctx)
	var parts sync.WaitGroup
	defer parts.Wait()
	defer end(nil)
	parts.Go(func() {
		settings := daemon.Config{Hardware: "mock", StateDir: state, Node: gateway.NodeOptions()}
		log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
		end(daemon.Run(ctx, settings, daemon.Options{Log: log}))
	})
	if err := gateway.WaitConnected(ctx); err != nil {
		return errors.Join(errors.New("the robot did not reach the gateway"), context.Cause(ctx))
	}
	fmt.Fprintf(out, "A mock SO-101 has joined a test gateway at %s.\n", address)
	if !watched {
		return perform(ctx, gateway, out)
	}

	page, err := view.Listen("127.0.0.1:0", func() (*local.Client, error) { return local.Dial(state) })
	if err != nil {
		return err
	}
	parts.Go(func() { end(page.Serve(ctx)) })
	fmt.Fprintf(out, "Watch it at %s\n", page.URL())
	// The page's Stop fails the script, and should not take the page away with it.
	if err = perform(ctx, gateway, out); ctx.Err() != nil {
		return err
	} else if err != nil {
		fmt.Fprintf(out, "  ✗ %v\n", err)
	}
	fmt.Fprintf(out, "\nThe arm is now yours, at %s\nCtrl-C ends the demo.\n", page.URL())
	<-ctx.Done()
	return err
}
