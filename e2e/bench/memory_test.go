package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// Mostly readings, with some planning, stops and refusals.
func mixedCalls(t *testing.T, gw *nodetest.Gateway, count int) {
	for n := range count {
		name, params := command.Status, `{}`
		switch n % 20 {
		case 0:
			name, params = command.Move, fmt.Sprintf(`{"x":200,"y":%d,"z":80,"dry_run":true}`, n%199-99)
		case 1:
			name = command.Describe
		case 2:
			name = command.Stop
		case 3:
			name, params = command.Move, `{"x":"12cm"}`
		}
		_, err := gw.Invoke(t.Context(), name, params, nodetest.WithKey(fmt.Sprint(n)))
		if _, refused := errors.AsType[*node.Error](err); !refused || n%20 != 3 {
			must(t, err)
		}
	}
}

func reconnect(t *testing.T, gw *nodetest.Gateway, count int) {
	for range count {
		gw.Restart(nodetest.Options{})
		binary.Await(t, "the node to return", func() bool {
			_, err := gw.Invoke(t.Context(), command.Status, nil)
			return err == nil
		})
	}
}

func TestMemory(t *testing.T) {
	benchmark(t)
	b := newResults(t, "Memory")
	arm, meters := binary.NewArm(t, "so101"), newMetrics(t)
	robot, gw := connected(t, append(arm.Env(), meters.env())...)
	robot.Do("move", "ready")
	time.Sleep(5 * time.Second)
	idle := megabytes(t, robot.PID())
	b.result("Idle and connected", "20 MB", idle <= 20, "%.1f MB", idle)

	look := func() (mb, goroutines, descriptors float64) {
		time.Sleep(time.Second)
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", robot.PID()))
		must(t, err)
		return megabytes(t, robot.PID()), meters.read(t)["go_goroutines"], float64(len(open))
	}
	mixedCalls(t, gw, 10_000)
	early, goroutines, descriptors := look()
	b.result("After 10,000 calls", "", true, "%.1f MB", early)
	mixedCalls(t, gw, 90_000)
	// A node waits up to 4 s before each attempt, so a thousand take an hour.
	reconnects := int(number(t, cmp.Or(os.Getenv("RECONNECTS"), "30")))
	reconnect(t, gw, reconnects)
	late, goroutinesNow, descriptorsNow := look()
	b.result(fmt.Sprintf("After 100,000 calls and %d reconnects", reconnects), "2 MB more, and under 30 MB", late-early <= 2 && late < 30, "%.1f MB", late)
	b.result("Goroutines and descriptors, at those two times", "none leaked", goroutines > 0 && goroutinesNow <= goroutines && descriptorsNow <= descriptors,
		"%g and %g; %g and %g", goroutines, goroutinesNow, descriptors, descriptorsNow)
	robot.Stop(syscall.SIGTERM)

	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) { reconnectOnFakeTime(t, b, dir) })
}

// reconnectOnFakeTime has the daemon in this process, where its waits cost nothing.
func reconnectOnFakeTime(t *testing.T, b *table, dir string) {
	gw := nodetest.New(nodetest.Options{})
	defer gw.Close()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- daemon.Run(ctx, daemon.Config{StateDir: dir, Node: gw.NodeOptions()}, daemon.Options{
			Log: slog.New(slog.DiscardHandler), Sleep: time.Sleep,
			Listen: func() (net.Listener, error) { return localtest.Listen(), nil },
		})
	}()
	defer func() { cancel(); must(t, <-ended) }()
	look := func() (mb float64, goroutines int) {
		synctest.Wait()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6, runtime.NumGoroutine()
	}
	reconnect(t, gw, 10)
	early, goroutines := look()
	reconnect(t, gw, 1000)
	late, goroutinesNow := look()
	b.result("1,000 reconnects on fake time, in one process with the gateway", "2 MB more, none leaked", late-early <= 2 && goroutinesNow <= goroutines,
		"live heap %+.2f MB, goroutines %+d", late-early, goroutinesNow-goroutines)
}
