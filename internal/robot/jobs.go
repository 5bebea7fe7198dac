package robot

import (
	"errors"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
)

const (
	// Hobby servos are started this far apart, so that each has settled, and
	// drawn its surge of current, before the next.
	startGap = 250 * time.Millisecond
	// Torque is lowered over this time to let go, and ends below leastStrength.
	letGoTime     = 1200 * time.Millisecond
	leastStrength = 0.01
	// No gripper, and no joint that has sunk, needs longer than this.
	gripTimeout, engageTimeout = 6 * time.Second, 6 * time.Second
)

// engaged reports whether a joint is at full strength, or has only the one.
func engaged(s *servo.State) bool { return s.Powered && (s.Strength == 0 || s.Strength >= 1) }

// engage brings every joint to full strength.
type engage struct {
	ticks, wait int
}

func (e *engage) step(l *loop, halt bool) (done bool, err error) {
	if e.wait--; halt || e.wait > 0 {
		return halt, nil
	}
	done = true
	for j := 0; j < l.n && e.wait <= 0; j++ {
		if engaged(&l.now.joints[j]) {
			continue
		}
		if e.ticks > l.ticks(engageTimeout) {
			return true, Errorf(Hardware, "%s does not take power", l.joints()[j].Name)
		}
		if err := l.Arm.Engage(j, l.File.Model.Rest[j]); err != nil {
			return true, err
		}
		if done = false; !l.traits.Feedback {
			e.wait = l.ticks(startGap)
		}
	}
	e.ticks++
	return done, nil
}

// ramp lowers a strength from 1 to nothing over a time, however slow the bus. It
// falls by a steady ratio, because an arm gives way only near the bottom.
type ramp struct {
	strength float64
	over     time.Duration
	lowered  time.Time
}

func (r *ramp) lower() float64 {
	now := time.Now()
	if !r.lowered.IsZero() {
		// A starved loop must not drop the arm in one step.
		r.strength *= math.Pow(leastStrength, min(0.1, float64(now.Sub(r.lowered))/float64(r.over)))
	}
	if r.lowered = now; r.strength < leastStrength {
		r.strength = 0
	}
	return r.strength
}

// letGo lowers the arm's torque to nothing, and then the gripper's if asked. If it
// is halted on the way, the arm takes hold again where it is.
type letGo struct {
	ramp
	gripper bool
	regain  engage
}

func newLetGo(gripper bool) *letGo {
	return &letGo{ramp: ramp{strength: 1, over: letGoTime}, gripper: gripper}
}

func (g *letGo) step(l *loop, halt bool) (bool, error) {
	switch s := &l.now; {
	case g.strength == 0 || halt && (s.powered < l.n || s.sinking || s.fault != nil):
		return true, nil
	case halt && s.stale:
		return false, nil
	case halt:
		return g.regain.step(l, false)
	case !l.traits.Feedback || s.powered == 0 && s.fault == nil:
		g.strength = 0
	}
	// One servo that does not answer must not leave the others half let go.
	err := l.Arm.Weaken(g.lower())
	if g.strength > 0 {
		return false, nil
	}
	if g.gripper && l.Gripper != nil {
		err = errors.Join(err, l.Gripper.Weaken(0))
	}
	return err != nil, err
}

// grip opens or closes the gripper.
type grip struct {
	request gripper.Request
	ticks   int
	done    bool
}

func (g *grip) step(l *loop, halt bool) (done bool, err error) {
	// It ends a tick after the gripper does, so that the snapshot shows the result.
	if halt || g.done {
		return true, nil
	}
	if g.ticks++; g.ticks == 1 {
		l.Gripper.Begin(g.request)
	}
	g.done, err = l.Gripper.Step()
	switch {
	case errors.Is(err, gripper.ErrBlocked):
		return true, Errorf(Blocked, "the jaws were blocked at a width of %.0f mm; move clear, or open them less", l.now.grip.WidthMM)
	case err == nil && g.ticks > l.ticks(gripTimeout):
		return true, Errorf(Hardware, "the gripper did not come to rest within %v", gripTimeout)
	}
	return false, err
}

// tickOnce ends at the first tick, so that what was changed before it has been seen.
type tickOnce struct{}

func (tickOnce) step(*loop, bool) (bool, error) { return true, nil }
