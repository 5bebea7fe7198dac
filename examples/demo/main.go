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

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/node/nodetest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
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
	return perform(ctx, gateway, out)
}
