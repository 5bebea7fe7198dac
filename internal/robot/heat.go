package robot

import (
	"fmt"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/servo"
)

// The temperatures at which a servo is warned of, takes only the actions that
// relieve it, and is let down.
const (
	warmC    = 55
	hotC     = 60
	tooHotC  = 65
	sinkTime = 10 * time.Second
	// A single reading can be a damaged packet that passed its checksum.
	tooHotFor = 100 * time.Millisecond
)

// hottest returns the name and temperature of the hottest servo.
func (r *Robot) hottest(s *reading) (name string, tempC float64) {
	name, tempC = "gripper", s.grip.Servo.TempC
	for j, joint := range r.joints() {
		if s.joints[j].TempC > tempC {
			name, tempC = joint.Name, s.joints[j].TempC
		}
	}
	return name, tempC
}

// heatGuard lowers the torque of whichever has overheated, the arm or the gripper,
// so gradually that it sinks and does not fall.
type heatGuard struct {
	arm, gripper sinker
	tripped      string // a new cause for the latch
}

type sinker struct {
	hotTicks int
	strength float64 // above 0 while it is being lowered
}

// cool does a tick's work, and reports whether anything is being lowered.
func (h *heatGuard) cool(l *loop) bool {
	if l.now.fault != nil {
		return false
	}
	for j, joint := range l.now.joints[:l.n] {
		if joint.TempC >= tooHotC || j == l.n-1 {
			if h.arm.watch(l, joint, l.now.powered > 0) {
				h.tripped = fmt.Sprintf("%s reached %.0f °C", l.joints()[j].Name, joint.TempC)
			}
			break
		}
	}
	if jaws := l.now.grip.Servo; h.gripper.watch(l, jaws, jaws.Powered) {
		h.tripped = fmt.Sprintf("the gripper reached %.0f °C", jaws.TempC)
	}
	// A failed write is made good by the next tick's, or by tripping again.
	if h.arm.lower(l) {
		_ = l.Arm.Weaken(h.arm.strength)
	}
	if h.gripper.lower(l) {
		_ = l.Gripper.Weaken(h.gripper.strength)
	}
	return h.arm.strength > 0 || h.gripper.strength > 0
}

// watch reports whether a servo has just been found too hot.
func (s *sinker) watch(l *loop, hottest servo.State, powered bool) bool {
	if s.hotTicks++; hottest.TempC < tooHotC {
		s.hotTicks = 0
	}
	need := l.ticks(tooHotFor)
	if s.hotTicks >= need && powered && s.strength == 0 {
		// Torque that it is not using can go at once.
		s.strength = max(min(hottest.Strength, 0.5+math.Abs(hottest.Load)), leastStrength)
		return true
	}
	return s.hotTicks == need
}

func (s *sinker) lower(l *loop) bool {
	if s.strength == 0 {
		return false
	}
	s.strength = weaker(s.strength, l.ticks(sinkTime))
	return true
}
