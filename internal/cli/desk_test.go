package cli

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
)

// This arm rests in a legal pose, so that a first move is short; and it has no bus
// whose timing a busy computer could upset.
const deskArm = "../../examples/own-hardware/arm.toml"

// desk is a person's terminal, with the daemons that it can reach.
type desk struct {
	*testing.T
	folders []string
	robot   *mock.Robot
}

// newDesk starts a mock daemon, on real time and a real socket.
func newDesk(t *testing.T, options daemon.Options) *desk {
	robot, err := mock.NewRobot(deskArm, mock.RobotOptions{})
	if err != nil {
		t.Fatal(err)
	}
	d := &desk{t, []string{t.TempDir()}, robot}
	options.Mock, options.Log = robot, slog.New(slog.DiscardHandler)
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		if err := daemon.Run(t.Context(), daemon.Config{Arm: deskArm, StateDir: d.folders[0]}, options); err != nil {
			t.Error(err)
		}
	}()
	d.awaitDaemon()
	return d
}

func (d *desk) until(what string, happened func() bool) {
	d.Helper()
	for start := time.Now(); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			d.Fatal("waited in vain for " + what)
		}
	}
}

func (d *desk) awaitDaemon() {
	d.until("the daemon", func() bool { return d.with(d.Context(), nil, "status").code == 0 })
}

type typed struct {
	code           int
	stdout, stderr string
}

func (d *desk) with(ctx context.Context, stdin io.Reader, args ...string) typed {
	var stdout, stderr strings.Builder
	code := (&app{ctx: ctx, stdin: stdin, stdout: &stdout, stderr: &stderr, folders: d.folders}).main(args)
	return typed{code, stdout.String(), stderr.String()}
}

// expect runs a line, and wants an exit code and some words: on standard output if
// it worked or is JSON, and otherwise on standard error.
func (d *desk) expect(line string, code int, words ...string) string {
	d.Helper()
	got := d.with(d.Context(), strings.NewReader(""), strings.Fields(line)...)
	said, silent := got.stderr, got.stdout
	if asJSON := strings.Contains(line, "--json") || strings.HasPrefix(line, "call robot."); asJSON && !json.Valid([]byte(got.stdout)) {
		d.Errorf("robotnode %s printed no JSON: %+v", line, got)
	} else if asJSON || code == 0 {
		said, silent = got.stdout, ""
	}
	for _, word := range append(words, "") {
		if got.code != code || silent != "" || !strings.Contains(said, word) {
			d.Errorf("robotnode %s: want exit %d and %q, got %+v", line, code, word, got)
			break
		}
	}
	return said
}

func (d *desk) status() (status command.StatusReply) {
	d.Helper()
	if err := json.Unmarshal([]byte(d.expect("status --json", 0)), &status); err != nil {
		d.Fatal(err)
	}
	return status
}

// bareDesk has no daemon, and an environment with only the given settings.
func bareDesk(t *testing.T, settings ...string) *desk {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "ROBOT" || prefix == "NODE" || prefix == "OPENCLAW" || prefix == "CREDENTIALS" {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	for _, setting := range append([]string{"ROBOT_STATE_DIR=" + t.TempDir()}, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return &desk{T: t, folders: local.Meant()}
}
