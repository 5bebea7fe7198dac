package e2e

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
)

// carrier is the program on what it takes for real hardware, with a block in the air.
type carrier struct {
	*binary.Robot
	t   *testing.T
	arm *binary.Arm
}

func newCarrier(t *testing.T, env ...string) carrier {
	arm := binary.NewArm(t, "so101")
	arm.Add(mock.Object{Name: "block", X: 200, Width: 25, Height: 25})
	return carrier{binary.New(t, append(arm.Env(), env...)...), t, arm}
}

func (c carrier) lift() {
	c.t.Helper()
	c.Start()
	c.Do("pick", "200", "0", "10")
	c.Do("move", "220", "0", "120", "--speed", "150")
	if miss := c.arm.Distance(220, 0, 120); miss > 2 || !c.arm.Holds() {
		c.t.Fatalf("the arm is %.1f mm from its target, with %+v", miss, c.arm.Objects())
	}
	c.arm.Take()
}

// crawl starts a slow move from the command line, and returns once the arm moves.
func (c carrier) crawl() (caller *os.Process, wait func() (code int, output string)) {
	c.t.Helper()
	var out bytes.Buffer
	cmd := c.Command("move", "--dy", "110", "--speed", "2")
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.arm.AwaitMotion(c.t)
	return cmd.Process, func() (int, string) {
		_ = cmd.Wait() // the code says it
		return cmd.ProcessState.ExitCode(), out.String()
	}
}

// staysPut checks that the arm keeps its place and its block, with nothing
// written, through a change and for a hundred ticks after it.
func (c carrier) staysPut(change func(), state string) {
	c.t.Helper()
	x, y, z := c.arm.Tool()
	onlyArmGoals(c.t, c.arm, c.arm.Take())
	change()
	if events := c.arm.AwaitQuiet(c.t); len(events) > 0 {
		c.t.Errorf("%d writes were not asked for; the first is a %v", len(events), events[0].Kind)
	}
	if moved := c.arm.Distance(x, y, z); moved > 1 || !c.arm.Holds() {
		c.t.Errorf("the arm moved %.1f mm, with %+v", moved, c.arm.Objects())
	}
	if y > 90 {
		c.t.Errorf("a move that was to be cut short went on to y=%.0f", y)
	}
	var status command.StatusReply
	if c.JSON(&status, "status"); string(status.Arm.State) != state || status.Gripper != "holding" || status.Mock {
		c.t.Errorf("the arm is %s and the gripper %s; mock is %v", status.Arm.State, status.Gripper, status.Mock)
	}
}

// onlyArmGoals fails if anything touched the gripper or changed a joint's torque.
func onlyArmGoals(t *testing.T, arm *binary.Arm, events []mock.Event) {
	t.Helper()
	for _, e := range events {
		if e.Kind != mock.Goal || e.Motor == arm.Jaw {
			t.Fatalf("a %v of %.2f reached a servo (the gripper's: %v)", e.Kind, e.Value, e.Motor == arm.Jaw)
		}
	}
}

// carriesOn checks that the next move starts without a dip, and that the block can be put down.
func (c carrier) carriesOn() {
	c.t.Helper()
	_, _, height := c.arm.Tool()
	lowest, ended := height, make(chan error, 1)
	go func() { _, err := c.CLI("move", "--dz", "20"); ended <- err }()
	binary.Await(c.t, "the move to end", func() bool {
		_, _, z := c.arm.Tool()
		lowest = min(lowest, z)
		return len(ended) > 0
	})
	if err := <-ended; err != nil || height-lowest > 2 {
		c.t.Errorf("a move up dipped by %.1f mm: %v", height-lowest, err)
	}
	c.Do("place", "200", "-80", "0")
	if block := c.arm.Objects()[0]; block.Held || block.Y > -70 {
		c.t.Errorf("the block was not put down: %+v", block)
	}
}

func TestKilledWhileCarrying(t *testing.T) {
	t.Parallel()
	c := newCarrier(t)
	c.lift()
	_, wait := c.crawl()
	c.Stop(syscall.SIGKILL)
	if code, out := wait(); code != 1 || !strings.Contains(out, "lost") {
		t.Errorf("the caller ended with %d: %s", code, out)
	}
	c.staysPut(c.Start, "holding")
	c.carriesOn()
}

func TestTerminatedWhileCarrying(t *testing.T) {
	t.Parallel()
	c := newCarrier(t)
	terminate := func() {
		if code := c.Stop(syscall.SIGTERM); code != 0 {
			t.Errorf("SIGTERM ended the program with %d", code)
		}
	}
	c.lift()
	c.staysPut(func() { terminate(); c.Start() }, "holding")

	_, wait := c.crawl()
	terminate()
	if code, out := wait(); code != 1 || !strings.Contains(out, "STOPPED") {
		t.Errorf("the caller ended with %d: %s", code, out)
	}
	c.staysPut(c.Start, "holding")
	c.carriesOn()
}

func TestCallerEndedInMidMove(t *testing.T) {
	t.Parallel()
	c := newCarrier(t)
	c.lift()
	caller, wait := c.crawl()
	_ = caller.Signal(os.Interrupt)
	if code, out := wait(); code != 1 || !strings.Contains(out, "STOPPED") || !strings.Contains(out, "The arm is at x=") {
		t.Errorf("Ctrl-C ended the caller with %d: %s", code, out)
	}
	c.staysPut(func() {}, "holding")

	// A caller that is killed sends no cancel.
	caller, wait = c.crawl()
	_ = caller.Kill()
	wait()
	onlyArmGoals(t, c.arm, c.arm.AwaitQuiet(t))
	c.staysPut(func() {}, "holding")
}

func TestLatchSurvivesARestartOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := binary.NewDisk(t)
	c := newCarrier(t)
	c.Dir = disk.Dir
	c.lift()
	disk.Fill()
	if _, err := c.CLI("remember", "here"); !strings.Contains(fmt.Sprint(err), "no space left") {
		t.Errorf("remembering a pose on a full disk: %v", err)
	}
	c.Do("stop", "--latch")
	c.staysPut(func() {
		c.Stop(syscall.SIGKILL)
		c.Start()
		if _, err := c.CLI("move", "--dz", "20"); !strings.Contains(fmt.Sprint(err), "LATCHED") {
			t.Errorf("a move after the restart: %v", err)
		}
	}, "latched")
	c.staysPut(func() {
		c.Do("reset")
		c.Stop(syscall.SIGKILL)
		c.Start()
	}, "holding")
	c.carriesOn()
}

func TestLinkCutInMidMove(t *testing.T) {
	t.Parallel()
	binary.Path(t)
	version := gateway.Versions()[0]
	if !gateway.Isolate(t, version) {
		return
	}
	gw := gateway.Start(t, version, gateway.Options{Allow: []string{command.Move, command.Status}, Config: map[string]any{"gateway.bind": "lan"}})
	gw.URL = fmt.Sprintf("ws://%s:%d", gateway.LANAddress, gw.Port)
	c := newCarrier(t, gw.Env()...)
	c.lift()
	gw.Admit(command.Move)
	crawlThrough(t, gw, c.arm)
	mend := binary.Cut(t, gateway.LANAddress)
	onlyArmGoals(t, c.arm, c.arm.AwaitQuiet(t))
	// The slower wait for a pong would have stopped the arm too.
	if !strings.Contains(c.Log(), "the link is cut") {
		t.Error("the cut was not noticed as one")
	}
	c.staysPut(func() {
		mend()
		binary.Await(t, "the robot to return", func() bool {
			_, err := gw.Invoke(t.Context(), command.Status, nil)
			return err == nil
		})
	}, "holding")
}
