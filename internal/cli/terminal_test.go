package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
)

// console is a desk's keyboard and screen, as a pseudo-terminal.
type console struct {
	*desk
	person, program *os.File
}

func (d *desk) console() console {
	person, program, err := pty.Open()
	if err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() { _, _ = person.Close(), program.Close() })
	return console{d, person, program}
}

func (c console) press(keys string) {
	if _, err := c.person.WriteString(keys); err != nil {
		c.Fatal(err)
	}
}

// see reads the screen up to the end of a text, and returns what it read.
func (c console) see(text string) (screen string) {
	c.Helper()
	for next := make([]byte, 1); !strings.HasSuffix(screen, text); screen += string(next) {
		if _, err := c.person.Read(next); err != nil || strings.HasSuffix(screen, "[ended]") {
			c.Fatalf("%q did not appear (%v):\n%s", text, err, screen)
		}
	}
	return screen
}

// typeAhead types a line that nothing has asked for. Its echo shows that it is waiting.
func (c console) typeAhead(line string) {
	c.press(line + "\n")
	c.see(line + "\r\n")
}

// start runs a verb, after which the screen shows "[ended]".
func (c console) start(args ...string) {
	go func() {
		(&app{ctx: c.Context(), stdin: c.program, stdout: c.program, stderr: c.program, folders: c.folders}).main(args)
		_, _ = c.program.WriteString("[ended]")
	}()
}

func TestAYesTypedAheadDoesNotMoveTheArm(t *testing.T) {
	t.Parallel()
	c := newDesk(t, daemon.Options{}).console()
	c.typeAhead("y")
	c.start("setup", "move")
	c.see("Move it? [y/N] ")
	c.press("n\n")
	if screen := c.see("[ended]"); !strings.Contains(screen, "Done.") || strings.Contains(screen, "The tool went") || slices.ContainsFunc(c.robot.Joints, (*mock.Motor).Powered) {
		t.Errorf("the answer was no:\n%s", screen)
	}
}

func holdingDesk(t *testing.T) *desk {
	d := newDesk(t, daemon.Options{})
	d.expect("move --dy -2 --speed 150", 0)
	return d
}

func TestAnEnterTypedAheadDoesNotDropTheArm(t *testing.T) {
	t.Parallel()
	c := holdingDesk(t).console()
	c.typeAhead("")
	c.start("teach", "cup")
	c.see("Support it with a hand, then press Enter.")
	c.press("\x04") // Ctrl-D
	if screen := c.see("[ended]"); !strings.Contains(screen, "nothing was changed") || !c.robot.Joints[1].Powered() {
		t.Errorf("the warning was taken as answered:\n%s", screen)
	}
}

func TestTeachChecksTheNameBeforeTheArmGoesLimp(t *testing.T) {
	t.Parallel()
	d := holdingDesk(t)
	// A daemon that began to teach would wait for the pose without end.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for name, says := range map[string]string{"Ready": "built in", "a/b": "letters, digits"} {
		for _, args := range [][]string{{"teach", name}, {"call", "local.teach", `{"name":"` + name + `"}`}} {
			got := d.with(ctx, strings.NewReader("\n\n"), args...)
			if said := got.stdout + got.stderr; got.code != exitMisused || !strings.Contains(said, says) || strings.Contains(said, "go limp") || !d.robot.Joints[1].Powered() {
				t.Errorf("%q: %+v; powered: %v", args, got, d.robot.Joints[1].Powered())
			}
		}
	}
}
