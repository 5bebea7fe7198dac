package bench

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node"
)

// TestFlooder is the process that TestStopInAFlood is flooded by. Each of its clients
// keeps many calls under way, of the kinds that cost the daemon most.
func TestFlooder(t *testing.T) {
	folder := os.Getenv("ROBOTNODE_FLOOD")
	if folder == "" {
		t.Skip("TestStopInAFlood runs this")
	}
	const clients, callsEach = 32, 16
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	calls := [][2]string{{command.Status, `{}`}, {command.Describe, `{}`}, {command.Look, `{}`}, {command.Sequence, size{steps: 50}.sequence()}}
	var callers sync.WaitGroup
	defer callers.Wait()
	for range clients {
		client, err := local.Dial(folder)
		must(t, err)
		for n := range callsEach {
			callers.Go(func() {
				for call := calls[n%len(calls)]; ctx.Err() == nil; {
					if errors.Is(client.Call(ctx, call[0], json.RawMessage(call[1]), nil), local.ErrClosed) {
						return
					}
				}
			})
		}
	}
}

func TestStopInAFlood(t *testing.T) {
	benchmark(t)
	b := newResults(t, "To the first braking write, while 32 clients keep 512 calls under way")
	a := newTapped(t, node.Options{})
	spawn(t.Context(), t, "env", "ROBOTNODE_FLOOD="+a.client.StateDir, os.Args[0], "-test.run", "TestFlooder")
	time.Sleep(time.Second)
	a.brakings(b, trials)
}
