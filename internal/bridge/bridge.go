// Package bridge makes a node of programs that speak JSON-RPC 2.0 on their standard
// input and output, a message a line. A program's tool "weigh" becomes the command
// "ext.weigh". A program that crashes, hangs or floods fails only its own calls.
package bridge

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/robotnode/robotnode/node"
)

// Run serves the programs' tools as one node, until ctx ends.
func Run(ctx context.Context, opts node.Options, programs ...Program) error {
	// Bad options are refused before any program starts.
	if _, err := node.New(opts); err != nil {
		return err
	}
	b, stop, err := start(ctx, opts, programs)
	if err != nil {
		return err
	}
	defer stop()
	for commands := b.firstCommands(ctx); ctx.Err() == nil; commands, _ = b.list() {
		if err := b.serve(ctx, opts, commands); err != nil {
			return err
		}
	}
	return nil
}

// Commands runs the programs just long enough to learn their tools.
func Commands(ctx context.Context, opts node.Options, programs ...Program) ([]node.Command, error) {
	b, stop, err := start(ctx, opts, programs)
	if err != nil {
		return nil, err
	}
	defer stop()
	commands := b.firstCommands(ctx)
	if _, ready := b.list(); ready < len(programs) {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("only %d of %d programs registered a tool within %v", ready, len(programs), startTimeout))
	}
	return commands, nil
}

type bridge struct {
	table
	log      *slog.Logger
	programs int
}

// start starts the programs. The function that it returns ends them, and waits.
func start(ctx context.Context, opts node.Options, programs []Program) (*bridge, func(), error) {
	if len(programs) == 0 || len(programs) > maxPrograms {
		return nil, nil, fmt.Errorf("a bridge runs 1 to %d programs, not %d", maxPrograms, len(programs))
	}
	b := &bridge{log: cmp.Or(opts.Logger, slog.Default()), programs: len(programs)}
	b.toolPrefix, b.share = opts.ToolPrefix, min(maxTools, maxGatewayTools/len(programs))
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, p := range programs {
		s := &supervisor{Program: p, log: b.log.With("program", p.Name), table: &b.table}
		running.Go(func() { s.run(ctx) })
	}
	return b, func() { cancel(); running.Wait() }, nil
}

// firstCommands waits until every program has registered its tools, or has had its
// time. A gateway's owner approves a list of commands, so it should come whole.
func (b *bridge) firstCommands(ctx context.Context) []node.Command {
	seen, start := 0, time.Now()
	for {
		awake := sleep(ctx, settleTime)
		commands, ready := b.list()
		if !awake || ready == b.programs && len(commands) == seen {
			return commands
		}
		if time.Since(start) >= startTimeout {
			b.log.Warn("not every program has registered its tools; later ones will need a new approval on the gateway",
				"programs", b.programs, "registered", ready)
			return commands
		}
		seen = len(commands)
	}
}

// serve runs the node until ctx ends or there are more commands, which a gateway
// takes only on a new connection. That waits until no call is running.
func (b *bridge) serve(ctx context.Context, opts node.Options, commands []node.Command) error {
	n, err := node.New(opts, commands...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		for awake := sleep(ctx, minConnection); awake; awake = sleep(ctx, time.Second) {
			if now, _ := b.list(); len(now) > len(commands) && b.calls.Load() == 0 {
				b.log.Info("reconnecting, to offer the gateway new commands")
				return
			}
		}
	})
	defer watching.Wait()
	defer cancel()
	return n.Run(ctx)
}
