package promises

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/kinematics"
)

// Random commands meet random stops, link losses, restarts and bus faults.
func TestThePromisesHoldWhateverHappens(t *testing.T) {
	t.Parallel()
	for i, arm := range armfile.Builtins {
		t.Run(arm, func(t *testing.T) {
			t.Parallel()
			running(t, arm, func(r *rig) {
				c := &chaos{rig: r, random: rand.New(rand.NewPCG(uint64(i), 7)), goals: r.angles(), outcomes: map[string]int{}}
				for range cases(100) {
					c.round()
				}
				t.Log(c.outcomes)
				r.check(brief() || c.outcomes[""] > 15 && c.outcomes["STOPPED"] > 5 && c.outcomes["HARDWARE"] > 0, "too little happened")
			})
		})
	}
}

type chaos struct {
	*rig
	random   *rand.Rand
	goals    map[*mock.Motor]float64
	outcomes map[string]int
}

func (c *chaos) command() (name, params string) {
	scene := c.file.Scene(c.file.Model.Chain, 0, nil)
	p := scene.Chain.Tool(scene.Random(c.random)).P
	switch c.random.IntN(8) {
	case 0:
		return command.Grab, fmt.Sprintf(`{"action":%q}`, []string{"grab", "release"}[c.random.IntN(2)])
	case 1:
		return command.Park, "{}"
	case 2:
		return command.Move, `{"pose":"ready"}`
	case 3:
		return command.Move, fmt.Sprintf(`{"dz":%.0f,"path":"line"}`, 40*c.random.NormFloat64())
	}
	return command.Move, fmt.Sprintf(`{"x":%.0f,"y":%.0f,"z":%.0f,"speed":%g}`, p.X, p.Y, p.Z, c.file.MaxSpeed)
}

// mishap does something to the robot, and returns what undoes it. With cutsPower,
// the motors lose their torque through no fault of the robot's.
func (c *chaos) mishap() (mend func(), cutsPower bool) {
	switch c.random.IntN(10) {
	case 0:
		c.must(c.local(command.Stop, "{}"))
	case 1:
		c.Board.Pin(stopPin).Release()
		return func() { c.Board.Pin(stopPin).Drive(gpio.High) }, false
	case 2:
		c.gateway.Cut()
		time.Sleep(4 * time.Second)
		c.gateway.Restore()
		c.gateway.DropStale()
		return func() { time.Sleep(10 * time.Second) }, false
	case 3:
		c.restart()
	case 4:
		c.starve <- 300 * time.Millisecond
	case 5:
		if c.PWM != nil {
			c.PWM.BrownOut()
		} else {
			c.Bus.Dip(100 * time.Millisecond)
		}
		return func() {}, true
	case 6:
		if c.PWM != nil {
			c.Board.Bus("").Unplug()
			return c.Board.Bus("").Plug, false
		}
		servo := c.Servos[c.random.IntN(len(c.Servos))]
		servo.SetSilent(true)
		return func() { servo.SetSilent(false) }, false
	case 7:
		if c.Bus != nil {
			c.Bus.SetFaults(mock.ServoFaults{Seed: c.random.Uint64(), Loss: 0.05, Corruption: 0.05, Late: 0.02, LateBy: 5 * time.Millisecond})
			return func() { c.Bus.SetFaults(mock.ServoFaults{}) }, false
		}
	}
	return func() {}, false
}

func (c *chaos) round() {
	name, params := c.command()
	for m, angle := range c.angles() {
		if !m.Powered() {
			c.goals[m] = angle
		}
	}
	scene := c.file.Scene(c.file.Model.Chain, 0, nil)
	clearance := func() float64 {
		var q kinematics.Joints
		copy(q[:], c.Angles())
		return scene.Clearance(q)
	}
	start, least := clearance(), 0.0
	// The mock's table does not bear a powered joint, so a limp arm sags into it on waking.
	limp := !c.Joints[1].Powered()
	done := later(func() reply { return c.call(name, params) })
	for range 1 + c.random.IntN(40) {
		time.Sleep(50 * time.Millisecond)
		least = min(least, clearance())
	}
	mend, cutsPower := c.mishap()
	a := <-done
	c.outcomes[a.Code]++
	time.Sleep(700 * time.Millisecond)
	what := fmt.Sprintf("%s %s, which ended %s %s", name, params, a.Code, a.Message)

	events := c.taken()
	c.steady(events, c.goals)
	dropped := slices.ContainsFunc(events, func(e mock.Event) bool { return e.Kind == mock.PowerOff })
	c.check(!dropped || cutsPower || name == command.Park, "%s: a motor was let go", what)
	switch a.Code {
	case "UNREACHABLE", "COLLISION", "INVALID_PARAMS", "DEADLINE":
		c.check(cutsPower || len(events) == 0, "%s: a refusal reached the motors", what)
	case "":
		if name == command.Move && !cutsPower && a.Measured {
			told := vec{X: a.Position.X, Y: a.Position.Y, Z: a.Position.Z}
			c.check(told.Dist(c.tip()) < 1.5 && *a.ErrorMM <= 2, "%s: the reply is %.1f mm from the truth", what, told.Dist(c.tip()))
		}
	}
	if name != command.Park && !cutsPower && !limp {
		c.check(min(least, clearance()) > min(start, 0)-4, "%s: it went %.1f mm into something, from %.1f", what, min(least, clearance()), start)
	}
	c.untouched("recovering from "+what, func() {
		mend()
		time.Sleep(time.Second)
		c.must(c.local(command.Reset, "{}"))
	})
	// A person lays a hobby-servo arm at rest before confirming that it is.
	for j, m := range c.Joints {
		if c.PWM != nil && !m.Powered() {
			m.Turn(c.file.Model.Rest[j])
		}
	}
}
