package bridge

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/robotnode/robotnode/node"
)

// supervisor keeps one program running. Its tools outlive each run, so that a
// crash does not disturb the gateway's connection.
type supervisor struct {
	Program
	log    *slog.Logger
	table  *table
	latest atomic.Pointer[session] // set before any tool is registered
}

func (p *supervisor) run(ctx context.Context) {
	for delay := firstRestart; ; delay = min(2*delay, lastRestart) {
		s := &session{
			name: p.Name, log: p.log, pending: map[string]pendingCall{},
			register: func(params json.RawMessage) (string, error) { return p.table.register(p, params) },
			outbox:   make(chan []byte, maxPending+2*maxTools),
		}
		s.alive, s.end = context.WithCancelCause(ctx)
		p.latest.Store(s)
		start := time.Now()
		reason := s.run(p.Program)
		if ctx.Err() != nil {
			return
		}
		if time.Since(start) >= steadyRun {
			delay = firstRestart
		}
		p.log.Warn("the program "+reason.Error(), "restart_in", delay)
		if !sleep(ctx, delay) {
			return
		}
	}
}

func (p *supervisor) call(ctx context.Context, call node.Call) (any, error) {
	p.table.calls.Add(1)
	defer p.table.calls.Add(-1)
	return p.latest.Load().call(ctx, call)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
