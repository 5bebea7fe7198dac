package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/daemon"
)

func TestHelpAndVersion(t *testing.T) {
	d := bareDesk(t)
	for _, verb := range model().Children {
		d.expect("", 0, verb.Name)
		d.expect(verb.Name+" --help", 0, "Usage: robotnode "+verb.Name)
	}
	d.expect("help move", 0, "--pitch-deg", "X Y Z, or POSE")
	d.expect("--version", 0, "robotnode "+daemon.Version)
	d.expect("version --json", 0, `"version":"`+daemon.Version)
}

func TestMisuseIsExit2AndNeedsNoDaemon(t *testing.T) {
	d := bareDesk(t)
	huge := filepath.Join(t.TempDir(), "huge.json")
	if err := os.WriteFile(huge, make([]byte, 1<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, says := range map[string]string{
		"mvoe":                     "move",
		"move --sped 5":            "--sped",
		"move 1 2":                 "X Y Z, or POSE",
		"move 1 2 3 --x 4":         "x is given twice",
		"move --joints-deg elbow":  "NAME=NUMBER",
		"teach":                    "name",
		"completion ksh":           "bash",
		"sequence no-such-file":    "no-such-file",
		"sequence " + huge:         "256 KiB",
		"--json move 1 2":          "X Y Z",
		"move --json --no-such":    "--no-such",
		"call robot.move {x:200}":  "not JSON",
		"grab --action release":    "--action",
		"status and something odd": "and",
	} {
		d.expect(line, exitMisused, says)
	}
	d.expect("move 1 2 --json", exitMisused, `"success":false`, "INVALID_PARAMS")
}

func TestWithNoDaemon(t *testing.T) {
	d := bareDesk(t)
	for _, line := range []string{"status", "stop", "move ready", "grab", "reset", "relax", "teach cup", "look", "status --json", "call robot.status"} {
		d.expect(line, exitFailed, "not running", "robotnode run")
	}
	d.expect("pair --gateway 2026.9.6", 0, "gateway.nodes.commands.allow", "robot.move")
	d.expect("doctor", 0, "with no daemon running", "[mock_hardware]", "[not_paired]", "Nothing failed")
}

func TestBadSettings(t *testing.T) {
	for _, setting := range []string{"ROBOT_SPEED=5", "ROBOT_ARM=so102", "ROBOT_HARDWARE=fake", "ROBOT_SENSORS=sonar", "NODE_COMMANDS=robot.fly", "NODE_LINK_TIMEOUT=3"} {
		t.Run(setting, func(t *testing.T) {
			name, _, _ := strings.Cut(setting, "=")
			d := bareDesk(t, setting)
			d.expect("run", exitSettings, name)
			d.expect("doctor --json", exitFailed, name, `"cause":"bad_settings"`, `"success":false`)
		})
	}
}

func TestRunTakesTheServicesFile(t *testing.T) {
	folder := t.TempDir()
	d := bareDesk(t, "CREDENTIALS_DIRECTORY="+folder, "ROBOT_ARM=so101")
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(folder, "robotnode.env"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("ROBOT_ARM mearm\n")
	d.expect("run", exitSettings, "line 1")

	write("export ROBOT_ARM=mearm\r\n")
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan typed)
	go func() { ended <- d.with(ctx, nil, "run") }()
	d.awaitDaemon()
	d.expect("describe", 0, "MeArm")
	if got := d.with(t.Context(), nil, "run"); got.code != exitFailed || !strings.Contains(got.stderr, "already running") {
		t.Errorf("a second daemon: %+v", got)
	}
	interrupt()
	if got := <-ended; got.code != 0 {
		t.Errorf("Ctrl-C: %+v", got)
	}
}

// Each of these finds the daemon by the environment. Their own packages test the rest.
func TestVerbsThatMakeFiles(t *testing.T) {
	d := newDesk(t, daemon.Options{})
	bareDesk(t, "ROBOT_STATE_DIR="+d.folders[0])
	out := t.TempDir()
	d.expect("look --max-width 160 "+filepath.Join(out, "a.jpg"), 0, "a.jpg")
	d.expect("plugin "+filepath.Join(out, "plugin"), 0)
	for _, name := range []string{"a.jpg", "plugin/index.js"} {
		if info, err := os.Stat(filepath.Join(out, name)); err != nil || info.Size() == 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}
