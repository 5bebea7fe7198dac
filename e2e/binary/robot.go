package binary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/internal/local"
)

const patience = time.Minute

// Robot is an installation of robotnode: its settings, its state folder and, once
// started, its daemon. Methods that return no error fail the test instead, so call
// those only from the test's own goroutine.
type Robot struct {
	// Dir is the state folder. Env is every other variable; none of ours is inherited.
	Dir string
	Env []string
	// Program is the command line that stands for `robotnode`.
	Program []string

	t       testing.TB
	home    string
	process *exec.Cmd
	exited  chan struct{}
}

// New returns a robot with an empty state folder and the given NAME=VALUE
// variables. Its daemon, if started, runs until the test ends.
func New(t testing.TB, env ...string) *Robot {
	t.Helper()
	home := t.TempDir()
	r := &Robot{Dir: filepath.Join(home, "state"), Env: env, Program: []string{Path(t)}, t: t, home: home}
	t.Cleanup(func() {
		r.Stop(syscall.SIGTERM)
		if log := r.Log(); t.Failed() {
			t.Logf("the end of robotnode's log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	return r
}

// Start is [New] and then [Robot.Start].
func Start(t testing.TB, env ...string) *Robot {
	t.Helper()
	r := New(t, env...)
	r.Start()
	return r
}

// Start runs `robotnode run`, and waits until its socket answers.
func (r *Robot) Start() {
	r.t.Helper()
	r.Launch()
	Await(r.t, "robotnode to answer", func() bool {
		if !r.Running() {
			r.t.Fatalf("robotnode run has ended: %v", r.process.ProcessState)
		}
		client, err := local.Dial(r.Dir)
		if err != nil {
			return false
		}
		defer client.Close()
		return client.Call(r.t.Context(), "robot.status", nil, nil) == nil
	})
}

// Launch runs `robotnode run`, and returns at once.
func (r *Robot) Launch() {
	r.t.Helper()
	log, err := os.OpenFile(filepath.Join(r.home, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		r.t.Fatal(err)
	}
	defer log.Close()
	cmd, exited := r.Command("run"), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	go func() { _ = cmd.Wait(); close(exited) }()
	r.process, r.exited = cmd, exited
}

// Running reports whether the daemon, once started, has yet to end.
func (r *Robot) Running() bool {
	select {
	case <-r.exited:
		return false
	default:
		return r.process != nil
	}
}

// PID returns the daemon's process id.
func (r *Robot) PID() int { return r.process.Process.Pid }

// Stop signals the daemon, waits for it and returns its exit code, which is -1 if
// the signal killed it.
func (r *Robot) Stop(sig syscall.Signal) (code int) {
	r.t.Helper()
	if r.process == nil {
		return 0
	}
	_ = r.process.Process.Signal(sig) // it may have ended already
	select {
	case <-r.exited:
	case <-time.After(20 * time.Second):
		r.t.Errorf("robotnode did not end on %v", sig)
		_ = r.process.Process.Signal(syscall.SIGQUIT) // which logs every goroutine
		<-r.exited
	}
	return r.process.ProcessState.ExitCode()
}

// Log returns all that the daemon has logged, over every start.
func (r *Robot) Log() string {
	log, _ := os.ReadFile(filepath.Join(r.home, "log")) // there is none before a start
	return string(log)
}

// Command returns the program with the given arguments, and the robot's settings.
func (r *Robot) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.Program[0], slices.Concat(r.Program[1:], args)...)
	cmd.Dir = r.home
	cmd.Env = slices.Concat([]string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "ROBOT_STATE_DIR=" + r.Dir}, r.Env)
	return cmd
}

// CLI runs a verb and returns its standard output. The error holds both outputs,
// and wraps the [*exec.ExitError].
func (r *Robot) CLI(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := r.Command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("robotnode %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), err
}

// Do is [Robot.CLI] for a verb that must work.
func (r *Robot) Do(args ...string) string {
	r.t.Helper()
	out, err := r.CLI(args...)
	if err != nil {
		r.t.Fatal(err)
	}
	return out
}

// JSON runs a verb that must work with --json, and decodes what it prints.
func (r *Robot) JSON(reply any, args ...string) {
	r.t.Helper()
	out := r.Do(append([]string{"--json"}, args...)...)
	if err := json.Unmarshal([]byte(out), reply); err != nil {
		r.t.Fatalf("robotnode %s printed %q: %v", strings.Join(args, " "), out, err)
	}
}

// Dial connects to the daemon's socket, until the test ends.
func (r *Robot) Dial() *local.Client {
	r.t.Helper()
	client, err := local.Dial(r.Dir)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Await fails the test unless done becomes true within a minute.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}
