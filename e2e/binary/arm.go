package binary

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/robotnode/robotnode/hw/mock"
)

// Arm is a mock robot on bus servos, behind a pseudo-terminal, which the program
// takes for real hardware. It keeps a record of all that reaches its motors.
type Arm struct {
	*mock.Robot
	// Port is the terminal's path.
	Port string

	mu     sync.Mutex
	events []mock.Event
}

// NewArm serves a built-in arm, or the one in an arm file, until the test ends.
func NewArm(t testing.TB, name string) *Arm {
	t.Helper()
	robot, err := mock.NewRobot(name, mock.RobotOptions{})
	if err != nil {
		t.Fatal(err)
	}
	a := &Arm{Robot: robot}
	robot.Record(func(e mock.Event) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.events = append(a.events, e)
	})
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- robot.Bus.ServePTY(t.Context(), func(path string) { ready <- path }) }()
	select {
	case a.Port = <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Errorf("the servos' terminal: %v", err)
		}
	})
	return a
}

// Env returns the variables that make the program drive this arm. Any arm but the
// SO-101 needs ROBOT_ARM as well.
func (a *Arm) Env() []string { return []string{"ROBOT_HARDWARE=real", "ROBOT_SERVO_PORT=" + a.Port} }

// Take returns the events since it was last called.
func (a *Arm) Take() []mock.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	events := slices.Clip(a.events)
	a.events = nil
	return events
}

// Distance returns how far the tool truly is from a point, in millimetres.
func (a *Arm) Distance(x, y, z float64) float64 {
	toolX, toolY, toolZ := a.Tool()
	return math.Hypot(math.Hypot(toolX-x, toolY-y), toolZ-z)
}

// Holds reports whether an object is truly in the gripper.
func (a *Arm) Holds() bool {
	return slices.ContainsFunc(a.Objects(), func(o mock.Object) bool { return o.Held })
}

// AwaitMotion waits until the tool is 2 mm from where it is now.
func (a *Arm) AwaitMotion(t testing.TB) {
	t.Helper()
	x, y, z := a.Tool()
	Await(t, "the arm to move", func() bool { return a.Distance(x, y, z) > 2 })
}

// AwaitQuiet waits until a hundred polls in a row have come with no write, and
// returns the events until then. Counting polls, and not time, keeps a busy
// machine from passing for a still arm.
func (a *Arm) AwaitQuiet(t testing.TB) []mock.Event {
	t.Helper()
	since := a.Bus.Traffic()
	Await(t, "the writes to end", func() bool {
		now := a.Bus.Traffic()
		if now.Writes != since.Writes {
			since = now
		}
		return now.SyncReads+now.Reads/len(a.Servos)-since.SyncReads-since.Reads/len(a.Servos) >= 100
	})
	return a.Take()
}
