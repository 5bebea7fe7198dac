package robot

import (
	"math"
	"time"

	"github.com/robotnode/robotnode/internal/motion"
)

// Angles here are in each joint's unit for people: degrees, or millimetres.
const (
	// A servo trails a moving goal by about this long.
	servoLag = 0.04
	// How quickly, a second, an error is taken into the correction for sag, and the
	// most that correction may be. Smaller errors than the encoder's step are left.
	correctionGain = 6.0
	mostCorrection = 5.0
	leftAlone      = 0.07

	// A joint is blocked once it has been this far behind its goal for blockedTime.
	// A slower servo than servoLag allows for is given slackLag more.
	blockedAngle = 6.0
	blockedTime  = 30 * time.Millisecond
	slackLag     = 0.05
	// A correction that has grown by this much since its joint last answered to it is
	// pushing against something, and no move ends with it.
	pushAngle = 0.5
	// An arm this far from where a plan starts was moved while it was being made.
	movedAngle = 5.0

	// A move has arrived once the tool and every joint are this close, and still.
	// After settleTime it is accepted within the looser bounds, and otherwise fails.
	closeMM, closeAngle   = 0.7, 0.3
	enoughMM, enoughAngle = 2.0, 1.0
	settleTime            = 1500 * time.Millisecond
	stillAngle            = 0.1
	stillTime             = 50 * time.Millisecond
	// Servos without feedback are given this long to get there.
	blindSettle = 100 * time.Millisecond

	// After a pause of this many periods the arm has stopped, so it starts again from rest.
	longPause = 4
)

// follow moves the arm along a path. Each goal is the plan plus a correction,
// which starts as whatever the goals already hold against sag, and so is never given away.
type follow struct {
	path   *motion.Path
	cursor motion.Cursor
	// passing means that the end is a waypoint, where the arm need not settle.
	passing bool

	begun      bool
	plan       Joints // where the arm should be
	expected   Joints // and would be, but for sag, given the servos' lag
	correction Joints
	calm       Joints // each correction when its joint last moved, or was where it should be
	calmAt     Joints // and where that was
	goals      Joints // as last written
	next       Joints // as they are being written
	rested     Joints // the pose when it last moved
	still      int    // ticks since then
	ended      int    // ticks since the plan ended
	behind     int    // ticks for which a joint has been behind
	laden      bool   // the jaws were gripping when it began
	// While easing, the goals go back to eased. The job then ends with failure.
	easing  bool
	eased   Joints
	failure *Error
}

func (f *follow) step(l *loop, halt bool) (bool, error) {
	for j := range l.n {
		if !l.now.joints[j].Powered {
			return true, powerLost(l.joints()[j].Name)
		}
	}
	at := l.now.pose(l.n)
	if !f.begun {
		if err := f.begin(l, at); halt || err != nil {
			return true, err
		}
	}
	if f.still++; l.farthest(at, f.rested) > stillAngle {
		f.rested, f.still = at, 0
	}
	if f.easing {
		return f.ease(l)
	}
	if f.laden && !l.now.grip.Servo.Powered && f.failure == nil {
		f.failure = powerLost("the gripper")
	}
	halt = halt || f.failure != nil
	if l.paused > longPause*l.traits.Period && f.plan != f.path.From {
		f.cursor.Restart()
	}
	if halt {
		f.cursor.Brake()
	}
	if f.cursor.Done() {
		if f.finish(l, at, halt) {
			if !f.easing && l.farthest(f.correction, f.calm) < pushAngle {
				return true, f.outcome()
			}
			f.letUp(l, at)
			return false, nil
		}
	}
	before := f.plan
	f.plan = f.cursor.Advance(l.dt)
	if l.traits.Feedback {
		f.correct(l, at, before)
	}
	var want Joints
	for j := range l.n {
		want[j] = f.plan[j] + f.correction[j]
	}
	return false, f.write(l, want)
}

func (f *follow) outcome() error {
	if f.failure != nil {
		return f.failure
	}
	return nil
}

func (f *follow) begin(l *loop, at Joints) error {
	f.begun, f.cursor = true, f.path.Follow()
	f.plan, f.expected, f.rested = f.path.From, f.path.From, at
	for j := range l.n {
		f.goals[j] = l.now.joints[j].Goal
		if l.traits.Feedback {
			f.correction[j] = f.goals[j] - f.plan[j]
		}
	}
	f.calm, f.calmAt, f.laden = f.correction, at, l.now.grip.Laden && l.now.grip.Servo.Powered
	if l.farthest(at, f.plan) > movedAngle {
		return Errorf(NotReady, "the arm moved while the move was being planned; try again once it is still")
	}
	return nil
}

// farthest returns the most by which any joint differs between two poses.
func (r *Robot) farthest(a, b Joints) (most float64) {
	for j, joint := range r.joints() {
		most = max(most, math.Abs(a[j]-b[j])/motion.Unit(joint))
	}
	return most
}

// correct learns the sag from the encoders, and notices a joint that is held back.
func (f *follow) correct(l *loop, at, before Joints) {
	f.expected = f.expected.Lerp(before, l.dt/(servoLag+l.dt/2))
	worst, most := 0, 0.0
	for j, joint := range l.joints() {
		unit := motion.Unit(joint)
		miss := f.expected[j] - at[j]
		if math.Abs(miss) <= leftAlone*unit || math.Abs(at[j]-f.calmAt[j]) > stillAngle*unit {
			f.calm[j], f.calmAt[j] = f.correction[j], at[j]
		}
		if math.Abs(miss) > leftAlone*unit {
			f.correction[j] += correctionGain * l.dt * miss
		}
		f.correction[j] = max(-mostCorrection*unit, min(mostCorrection*unit, f.correction[j]))
		slack := slackLag * math.Abs(before[j]-f.expected[j]) / servoLag
		if push := (math.Abs(miss+f.correction[j]) - slack) / unit; push > most {
			worst, most = j, push
		}
	}
	if f.behind++; most < blockedAngle {
		f.behind = 0
	} else if f.behind >= l.ticks(blockedTime) {
		f.block(l, at, worst)
	}
}

// block ends the move where the arm is.
func (f *follow) block(l *loop, at Joints, joint int) {
	name, unit := l.joints()[joint].Name, motion.Unit(l.joints()[joint])
	f.failure = Errorf(Blocked, "%s is held back at %s when it should be at %s, so something is in the way or too heavy; the arm has stopped pushing",
		name, motion.Number(at[joint]/unit), motion.Number(f.plan[joint]/unit))
	f.letUp(l, at)
}

// letUp starts taking the push out of the goals, and keeps the sag in them.
func (f *follow) letUp(l *loop, at Joints) {
	for j := range l.n {
		f.eased[j] = l.inRange(j, at[j]+f.calm[j])
	}
	f.easing, f.ended = true, 0
}

func (f *follow) ease(l *loop) (bool, error) {
	if f.ended++; f.ended > l.ticks(settleTime) || f.goals == f.eased && f.delivered(l) && f.still >= l.ticks(stillTime) {
		return true, f.outcome()
	}
	return false, f.write(l, f.eased)
}

// finish reports whether a move whose plan has ended is over.
func (f *follow) finish(l *loop, at Joints, halted bool) bool {
	f.ended++
	if !l.traits.Feedback {
		return f.passing || f.ended > l.ticks(blindSettle)
	}
	chain := l.File.Model.Chain
	mm, angle := chain.Tool(at).P.Dist(chain.Tool(f.plan).P), l.farthest(at, f.plan)
	still := f.still >= l.ticks(stillTime) && f.delivered(l)
	// One step of a longer arm's encoders is more millimetres.
	mm /= max(1, motion.Length(chain)/550)
	switch {
	case f.passing && !halted && angle < enoughAngle:
		return true
	case still && mm <= closeMM && angle <= closeAngle:
		return true
	case halted:
		return still && f.ended >= 4*l.ticks(stillTime) || f.ended >= l.ticks(settleTime)
	case f.ended < l.ticks(settleTime):
		return false
	case mm <= enoughMM && angle <= enoughAngle:
		return true
	}
	worst := 0
	for j := range l.n {
		if math.Abs(at[j]-f.plan[j]) > math.Abs(at[worst]-f.plan[worst]) {
			worst = j
		}
	}
	f.block(l, at, worst)
	return true
}

// delivered reports whether the servos hold the goals last written, which nothing
// else confirms.
func (f *follow) delivered(l *loop) bool {
	var held Joints
	for j := range l.n {
		held[j] = l.now.joints[j].Goal
	}
	return l.farthest(held, f.goals) < stillAngle
}

// write moves each goal towards want, by no more than the joint's speed allows.
func (f *follow) write(l *loop, want Joints) error {
	for j, limits := range l.File.Model.Limits {
		goal, step := l.inRange(j, want[j]), limits.Speed*l.dt
		if left := goal - f.goals[j]; math.Abs(left) > step {
			goal = f.goals[j] + math.Copysign(step, left)
		}
		f.next[j] = goal
	}
	err := l.Arm.Move(f.next[:l.n])
	if err == nil {
		f.goals = f.next
	}
	return err
}

// inRange keeps a goal within a servo's travel, which a correction could leave.
func (l *loop) inRange(j int, goal float64) float64 {
	if s := &l.now.joints[j]; s.Min < s.Max {
		return max(s.Min, min(s.Max, goal))
	}
	return goal
}
