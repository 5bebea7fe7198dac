// Command robotnode makes a robot arm a node of an OpenClaw gateway.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/robotnode/robotnode/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := cli.Main(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
