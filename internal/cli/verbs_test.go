package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/robot"
)

func TestArgumentsReachTheCommand(t *testing.T) {
	t.Parallel()
	d := newDesk(t, daemon.Options{})
	steps := filepath.Join(t.TempDir(), "steps.json")
	if err := os.WriteFile(steps, []byte(`[{"command":"robot.move","params":{"x":170,"y":-5,"z":60}}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, says := range map[string]string{
		"move 180 -60 50":                      "x=180 y=-60 z=50",
		"move 180 -.5 50":                      "y=-0.5",
		"move --x 180 --y -60 --z=50":          "x=180 y=-60 z=50",
		"move --x 180 --y=-60 --z 50 --json":   `{"x":180,"y":-60,"z":50}`,
		"move ready":                           "wrist=45",
		"move --joints-deg base=-20,wrist=10":  "base=-20",
		`move --joints-deg {"base":-20}`:       "base=-20",
		"move --dz 5 --path Line --speed 20":   "line",
		"move 180 0 60 --pitch-deg 80":         "80",
		"pick 180 -60 12 --width-mm 25":        "y=-60",
		"grab --force 30":                      "dry_run",
		"release --width-mm 30":                "open",
		"park":                                 "shoulder=-45",
		"sequence " + steps:                    "y=-5",
		`sequence [{"wait_ms":250}] --json`:    `"duration_ms":250`,
		"--json move 180 -60 50 --speed 1.5e2": `"mock":true`,
	} {
		d.expect(line+" --dry-run", 0, says)
	}
	d.expect("move 900 0 50", exitFailed, "UNREACHABLE: ")
	d.expect("move 900 0 50 --json", exitFailed, `"code":"UNREACHABLE"`, `"success":false`)
	d.expect("move 12cm 0 50", exitMisused, "INVALID_PARAMS", "x")
	d.expect("move", exitMisused, "no target")
	d.expect("grab --force -3", exitMisused, "force")
	d.expect("call robot.fly", exitMisused, "UNKNOWN_COMMAND", "robot.move")
	d.expect(`call robot.move {"x":180,"y":-60,"z":50,"dry_run":true}`, 0, `"y":-60`)
	d.expect("describe", 0, "Four-joint arm")
	d.expect("pair --json", 0, `"device_id"`, "robot.stop")
	d.expect("doctor", 0, "as the running daemon has them", "servo gripper")
	d.expect("status", 0, "limp (mock hardware)", "shoulder", "sensor power", "not paired")
	if slices.ContainsFunc(d.robot.Joints, (*mock.Motor).Powered) {
		t.Error("something was powered")
	}
}

func TestMovingAndLatching(t *testing.T) {
	t.Parallel()
	d := newDesk(t, daemon.Options{})
	_, y, _ := d.robot.Tool()
	d.expect("move --dy -10 --speed 150", 0, "position")
	if _, now, _ := d.robot.Tool(); math.Abs(now-y+10) > 3 {
		t.Errorf("y went from %.1f to %.1f", y, now)
	}
	d.expect("remember cup", 0, "cup")
	if poses := d.expect("remember cup --forget", 0, "ready"); strings.Contains(poses, "cup") {
		t.Error(poses)
	}
	d.expect("stop --latch --json", 0, `"latched":true`)
	d.expect("move ready", exitFailed, "LATCHED", "robotnode reset")
	d.expect("status", 0, "latched", "robotnode reset")
	d.expect("doctor --json", exitFailed, `"cause":"latched"`)
	d.expect("reset", 0, "holding")
	d.expect("relax", 0, "latched")
	if d.robot.Joints[1].Powered() {
		t.Error("relax left the torque on")
	}
}

func TestGripping(t *testing.T) {
	t.Parallel()
	d := newDesk(t, daemon.Options{})
	d.expect("release --width-mm 8", 0, "open")
	d.expect("grab", 0, "empty")
	d.expect("place 180 0 0", exitFailed, "NOTHING_GRASPED")
}

// startMove begins a slow move, and returns once the arm is on its way.
func (d *desk) startMove(ctx context.Context) <-chan typed {
	ended := make(chan typed, 1)
	go func() { ended <- d.with(ctx, nil, "move", "--dy", "80", "--speed", "2") }()
	d.until("the move", func() bool { return len(ended) > 0 || d.status().Arm.State == robot.StateMoving })
	return ended
}

func (d *desk) wantStopped(ended <-chan typed) {
	d.Helper()
	if got := <-ended; got.code != exitFailed || !strings.HasPrefix(got.stderr, "STOPPED") || d.status().Arm.State == robot.StateMoving {
		d.Errorf("the move ended with %+v", got)
	}
}

func TestCtrlCStopsTheArm(t *testing.T) {
	t.Parallel()
	d := newDesk(t, daemon.Options{})
	ctx, interrupt := context.WithCancel(t.Context())
	ended := d.startMove(ctx)
	d.expect("move ready", exitFailed, "BUSY")
	interrupt()
	d.wantStopped(ended)
}

func TestTwoDaemons(t *testing.T) {
	t.Parallel()
	one, two := newDesk(t, daemon.Options{}), newDesk(t, daemon.Options{})
	both := &desk{T: t, folders: slices.Concat(one.folders, two.folders)}
	for _, line := range []string{"move ready", "status", "reset", "pair", "doctor --json"} {
		both.expect(line, exitFailed, "say which", "ROBOT_STATE_DIR="+one.folders[0], "ROBOT_STATE_DIR="+two.folders[0])
	}
	first, second := one.startMove(t.Context()), two.startMove(t.Context())
	both.expect("stop", 0, "position")
	one.wantStopped(first)
	two.wantStopped(second)

	both.folders[0] = t.TempDir()
	both.expect("status", 0, "mock")
}

func TestTeach(t *testing.T) {
	t.Parallel()
	d := newDesk(t, daemon.Options{})
	if got := d.with(t.Context(), strings.NewReader(""), "teach", "cup"); got.code != exitFailed || !strings.Contains(got.stderr, "nothing was changed") {
		t.Errorf("with no Enter: %+v", got)
	}
	teach := func(name string, finish func(keys *io.PipeWriter)) typed {
		stdin, keys := io.Pipe()
		defer keys.Close()
		ended := make(chan typed)
		go func() { ended <- d.with(t.Context(), stdin, "teach", name) }()
		_, _ = keys.Write([]byte("\n"))
		d.until("teaching", func() bool { return d.status().Arm.Action != "" })
		d.expect("move ready", exitFailed, "BUSY")
		d.robot.Joints[0].Turn(30 * math.Pi / 180)
		d.until("the turn", func() bool { return d.status().Arm.JointsDeg["base"] == 30 })
		finish(keys)
		return <-ended
	}
	if got := teach("lost", func(keys *io.PipeWriter) { _ = keys.Close() }); got.code != exitFailed {
		t.Errorf("given up halfway: %+v", got)
	}
	got := teach("cup", func(keys *io.PipeWriter) { _, _ = keys.Write([]byte("\n")) })
	if got.code != 0 || !strings.Contains(got.stdout, "cup") || strings.Contains(got.stdout, "lost") || !d.robot.Joints[0].Powered() {
		t.Errorf("%+v", got)
	}
	d.expect("move cup --dry-run", 0, "base=30")
}

// secondLine ends a context when it is written to for the second time.
type secondLine struct {
	lines []string
	end   func()
}

func (w *secondLine) Write(p []byte) (int, error) {
	if w.lines = append(w.lines, string(p)); len(w.lines) == 2 {
		w.end()
	}
	return len(p), nil
}

func TestWatchGoesOnUntilCtrlC(t *testing.T) {
	t.Parallel()
	d := newDesk(t, daemon.Options{})
	ctx, interrupt := context.WithCancel(t.Context())
	out := &secondLine{end: interrupt}
	code := (&app{ctx: ctx, stdout: out, stderr: io.Discard, folders: d.folders}).main([]string{"status", "--watch", "--json"})
	if code != 0 || len(out.lines) != 2 || !json.Valid([]byte(out.lines[1])) {
		t.Errorf("exit %d after %q", code, out.lines)
	}
}

func TestOtherPeoplesTextCannotActOnTheTerminal(t *testing.T) {
	t.Parallel()
	const nasty = "a\x1b[2J\r\a\u009b\u202eb"
	d := newDesk(t, daemon.Options{Sensors: map[string]sensors.Sensor{
		nasty + "\nfault": sensors.Func(func(context.Context) (sensors.Values, error) { return nil, errors.New(nasty) }),
		"s":               sensors.Func(func(context.Context) (sensors.Values, error) { return sensors.Values{nasty: {Unit: nasty}}, nil }),
	}})
	for _, args := range [][]string{{"remember", nasty}, {"move", nasty}, {"sequence", nasty}, {nasty}, {"status"}, {"describe"}, {"doctor"}} {
		got := d.with(t.Context(), nil, args...)
		text := got.stdout + got.stderr
		if text == "" || strings.Contains(text, "\nfault") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%q printed %q", args, text)
		}
	}
}

// Ctrl-C is how a watch ends, also while it waits for the daemon's reply.
func TestCtrlCDuringACallEndsAWatchQuietly(t *testing.T) {
	t.Parallel()
	d := &desk{T: t, folders: []string{t.TempDir()}}
	listener, err := local.Listen(local.Socket(d.folders[0]))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 1))
			interrupt()
			_ = conn.Close()
		}
	}()
	if got := d.with(ctx, nil, "status", "--watch"); got != (typed{}) {
		t.Errorf("%+v", got)
	}
}
