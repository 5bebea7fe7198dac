package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/internal/command"
)

const window = 10 * time.Second

// TestEmptyLoop is the process that TestLoop compares the robot with.
func TestEmptyLoop(t *testing.T) {
	if os.Getenv("ROBOTNODE_EMPTY_LOOP") == "" {
		t.Skip("TestLoop runs this")
	}
	runtime.LockOSThread()
	for period := syscall.NsecToTimespec(int64(10 * time.Millisecond)); ; {
		_ = syscall.Nanosleep(&period, nil)
	}
}

// spawn runs a program until ctx ends.
func spawn(ctx context.Context, t *testing.T, args ...string) (pid int) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid
}

// repeat calls fn over and over, until the test ends.
func repeat(t *testing.T, fn func(context.Context) error) {
	ctx := t.Context()
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			if err := fn(ctx); err != nil && ctx.Err() == nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(running.Wait)
}

func TestLoop(t *testing.T) {
	benchmark(t)
	b := newResults(t, "The control loop, with the mock in another process")
	arm, meters := binary.NewArm(t, "so101"), newMetrics(t)
	robot, gw := connected(t, append(arm.Env(), meters.env())...)
	robot.Do("move", "ready")

	ctx, endEmpty := context.WithCancel(t.Context())
	pid := spawn(ctx, t, "env", "ROBOTNODE_EMPTY_LOOP=1", os.Args[0], "-test.run", "TestEmptyLoop")
	time.Sleep(time.Second)
	empty := cpuPercent(t, pid, window/2)
	endEmpty()
	cpu := func(what string, limit float64) {
		used := cpuPercent(t, robot.PID(), window)
		b.result("CPU, "+what, fmt.Sprintf("%g%% of a core above an empty loop", limit), used-empty <= limit, "%.1f%% above its %.1f%%", used-empty, empty)
	}
	cpu("holding", 2)
	mover, pan := robot.Dial(), 60
	repeat(t, func(ctx context.Context) error {
		pan = -pan
		arm.Take()
		return mover.Call(ctx, command.Move, map[string]any{"joints_deg": map[string]int{"shoulder_pan": pan}}, nil)
	})
	cpu("moving", 5)

	var took times
	p99, mean := meters.growth(t, func() {
		for client := robot.Dial(); len(took) < 3000; time.Sleep(time.Millisecond) {
			took.measure(func() { must(t, client.Call(t.Context(), command.Status, nil, nil)) })
		}
	}).histogram(t, "robotnode_command_seconds", `command="robot.status"`)
	b.result("`robot.status` inside the node, during a move", "p99 of 1 ms", p99 <= 1, "p99 at most %g ms, mean %.3f ms", p99, mean)
	b.result("The same, with its JSON and the socket's round trip", "", true, "p99 %s, median %s", ms(took.at(99)), ms(took.at(50)))

	page := openView(t, robot)
	repeat(t, func(context.Context) error {
		time.Sleep(40 * time.Millisecond) // the page's 25 frames a second
		return page.call("view.frame", `{}`)
	})
	for range 4 {
		repeat(t, func(ctx context.Context) error {
			_, err := gw.Invoke(ctx, command.Status, nil)
			return err
		})
	}
	lateness := func(what, target string) {
		grown := meters.growth(t, func() { time.Sleep(window) })
		p99, mean := grown.histogram(t, "robotnode_tick_lateness_seconds", "")
		b.result(what, target, p99 <= 1, "p99 at most %g ms, mean %.2f ms, at %.0f calls a second", p99, mean,
			grown[`robotnode_commands_total{command="robot.status",outcome="ok"}`]/window.Seconds())
	}
	lateness("Tick lateness during a move, under a flood of status calls, with the live view open", "p99 of 1 ms")
	for range runtime.NumCPU() {
		spawn(t.Context(), t, "sh", "-c", "while :; do :; done")
	}
	lateness("The same, with every core busy", "")
}
