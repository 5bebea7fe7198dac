package robot

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// The temperatures at which a servo is warned of, takes only the actions that
// relieve it, and is let down.
const (
	WarmC    = 55
	HotC     = 60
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
	ramp     ramp // its strength is above 0 while it is being lowered
}

// cool does a tick's work, and reports whether anything is being lowered. It goes
// on during a fault, since the servos that still answer may still be holding.
func (h *heatGuard) cool(l *loop) bool {
	hottest, load, strength := 0, 0.0, 0.0
	for j := range l.n {
		s := &l.now.joints[j]
		if load, strength = max(load, math.Abs(s.Load)), max(strength, s.Strength); s.TempC > l.now.joints[hottest].TempC {
			hottest = j
		}
	}
	// Torque that no joint is using can go at once.
	if tempC := l.now.joints[hottest].TempC; h.arm.watch(l, tempC, l.now.powered > 0, min(cmp.Or(strength, 1), 0.5+load)) {
		h.tripped = fmt.Sprintf("%s reached %.0f °C", l.joints()[hottest].Name, tempC)
	}
	if jaws := &l.now.grip.Servo; h.gripper.watch(l, jaws.TempC, jaws.Powered, cmp.Or(jaws.Strength, 1)) {
		h.tripped = fmt.Sprintf("the gripper reached %.0f °C", jaws.TempC)
	}
	// A failed write is made good by the next tick's, or by tripping again.
	if h.arm.ramp.strength > 0 {
		_ = l.Arm.Weaken(h.arm.ramp.lower())
	}
	if h.gripper.ramp.strength > 0 {
		_ = l.Gripper.Weaken(h.gripper.ramp.lower())
	}
	return h.arm.ramp.strength > 0 || h.gripper.ramp.strength > 0
}

// watch reports whether a servo has just been found too hot, and then starts
// lowering the torque from a strength.
func (s *sinker) watch(l *loop, tempC float64, powered bool, strength float64) bool {
	if s.hotTicks++; tempC < tooHotC {
		s.hotTicks = 0
	}
	need := l.ticks(tooHotFor)
	if s.hotTicks >= need && powered && s.ramp.strength == 0 {
		s.ramp = ramp{strength: strength, over: sinkTime}
		return true
	}
	return s.hotTicks == need
}
