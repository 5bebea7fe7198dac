//go:build linux

// Package limits holds the real program to docs/limits.md. It runs under a cap on
// memory and on processor time, and gets each input just within its limit and far past
// it. Nothing is timed: work that is out of proportion meets a cap, and the kernel ends it.
package limits

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/internal/command"
)

const (
	kib, mib = 1 << 10, 1 << 20

	memoryCap  = 256 * mib // of writable mappings, of which an idle daemon has 80, mostly untouched
	secondsCap = 20
	// patience is for what would otherwise hang.
	patience = time.Minute
	// A refusal quotes little of what it refuses.
	refusalBytes = 2 * kib
)

func prlimit(memory, seconds int, program ...string) []string {
	return append([]string{"prlimit", fmt.Sprint("--data=", memory), fmt.Sprint("--cpu=", seconds), "--core=0"}, program...)
}

// capped returns a robot whose every process runs under the caps.
func capped(t *testing.T, env ...string) *binary.Robot {
	// Each processor has threads and caches of its own, so they are as many as a Pi's.
	r := binary.New(t, append(env, "GOMAXPROCS=4")...)
	r.Program = prlimit(memoryCap, secondsCap, r.Program...)
	return r
}

func started(t *testing.T, env ...string) *binary.Robot {
	r := capped(t, env...)
	r.Start()
	return r
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// launch starts a process, which is killed when the test ends or has lost patience.
func launch(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	timer := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { timer.Stop(); _, _ = cmd.Process.Kill(), cmd.Wait() })
}

// finish runs a process, and returns all that it printed.
func finish(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	launch(t, cmd)
	_ = cmd.Wait() // callers look at its state
	return out.String()
}

// refuses runs a process that must fail, and say why.
func refuses(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	out := finish(t, cmd)
	if cmd.ProcessState.ExitCode() <= 0 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	refusal(t, errors.New(out), want)
}

func refusal(t *testing.T, err error, want string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, want) || len(text) > refusalBytes {
		t.Errorf("wanted a short refusal with %q, and got %d bytes: %.600s", want, len(text), text)
	}
}

// serves checks that a daemon answers, and that a stop ends its action.
func serves(t *testing.T, r *binary.Robot) {
	t.Helper()
	stopsAction(t, r, func() { r.Do("stop") })
}

// stopsAction begins an action that would outlast the test, and has stop end it.
func stopsAction(t *testing.T, r *binary.Robot, stop func()) {
	t.Helper()
	client, ended := r.Dial(), make(chan error, 1)
	defer client.Close()
	wait := map[string]int{"wait_ms": 60_000}
	go func() {
		ended <- client.Call(t.Context(), command.Sequence, map[string]any{"steps": []any{wait, wait}}, nil)
	}()
	binary.Await(t, "the action to begin", func() bool {
		var status command.StatusReply
		if err := client.Call(t.Context(), command.Status, nil, &status); err != nil {
			t.Fatal(err)
		}
		return status.Arm.Action != "" || len(ended) > 0
	})
	stop()
	refusal(t, <-ended, "STOPPED")
}

// padded returns text with spaces after it, to make up a size.
func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

func nested(open, shut string, depth int) string {
	return strings.Repeat(open, depth) + strings.Repeat(shut, depth)
}

// numbered repeats a text, with each # in it as the number of the repeat.
func numbered(text string, count int) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// endless reads as a text and then a gigabyte of one letter, which is past the cap.
func endless(start string) io.Reader {
	return io.MultiReader(strings.NewReader(start), io.LimitReader(letters{}, 1<<30))
}

type letters struct{}

func (letters) Read(p []byte) (int, error) { return copy(p, slices.Repeat([]byte("a"), len(p))), nil }

// The other tests mean something only if a process that passes a cap is ended.
func TestTheCapsBite(t *testing.T) {
	t.Parallel()
	run := func(line []string) (*os.ProcessState, string) {
		cmd := exec.Command(line[0], line[1:]...)
		out := finish(t, cmd)
		return cmd.ProcessState, out
	}
	for size, fits := range map[int]bool{memoryCap / 2: true, memoryCap: false} {
		if state, out := run(prlimit(memoryCap, secondsCap, "dd", "if=/dev/zero", "of=/dev/null", "count=1", fmt.Sprint("bs=", size))); state.Success() != fits {
			t.Errorf("a buffer of %d bytes: %v: %s", size, state, out)
		}
	}
	for memory, fits := range map[int]bool{memoryCap: true, memoryCap / 16: false} {
		if state, out := run(prlimit(memory, secondsCap, binary.Path(t), "version")); state.Success() != fits {
			t.Errorf("robotnode in %d bytes: %v: %.300s", memory, state, out)
		}
	}
	state, _ := run(prlimit(memoryCap, 1, "sh", "-c", "while :; do :; done"))
	if used := state.UserTime() + state.SystemTime(); state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL || used > 2*time.Second {
		t.Errorf("an endless loop: %v, after %v", state, used)
	}
	limits := must(os.ReadFile(fmt.Sprintf("/proc/%d/limits", started(t).PID())))(t)
	if !regexp.MustCompile(fmt.Sprintf(`(?s)cpu time +%d .*data size +%d `, secondsCap, memoryCap)).Match(limits) {
		t.Errorf("the daemon runs under\n%s", limits)
	}
}
