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

// weaker returns the next strength on a way down that takes at most ticks. It
// falls by a steady ratio, because an arm gives way only near the bottom.
func weaker(strength float64, ticks int) float64 {
	if strength *= math.Pow(leastStrength, 1/float64(ticks)); strength < leastStrength {
		return 0
	}
	return strength
}

// letGo lowers the torque of the arm, and of the gripper if asked, to nothing.
type letGo struct {
	strength float64
	gripper  bool
}

func (g *letGo) step(l *loop, halt bool) (bool, error) {
	if halt || g.strength == 0 {
		return true, nil
	}
	if g.strength = weaker(g.strength, l.ticks(letGoTime)); !l.traits.Feedback || l.now.powered == 0 && l.now.fault == nil {
		g.strength = 0
	}
	err := l.Arm.Weaken(g.strength)
	if g.gripper && l.Gripper != nil {
		err = errors.Join(err, l.Gripper.Weaken(g.strength))
	}
	// One servo that does not answer must not leave the others half let go.
	if g.strength > 0 {
		return false, nil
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
