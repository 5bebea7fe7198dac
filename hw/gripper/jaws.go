package gripper

import (
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/servo"
)

const (
	degree = math.Pi / 180
	// JawSpeed is how fast the jaws' servo is turned, in radians a second.
	JawSpeed = 120 * degree

	// The squeeze at the least and the most force, as a share of full drive. An
	// STS3215 that LeRobot set up trips its overload guard at 25%.
	leastLoad, mostLoad = 0.08, 0.23
	// The goal runs no further than this ahead of jaws that have met something,
	// and then backs off to squeeze, which keeps hold of an object that gives a little.
	lead, squeeze = 8 * degree, 4 * degree
	// Jaws that are held this far open of their goal, and push, have something.
	heldOpen, leastPush = 1.2 * degree, 0.03
	// Jaws that moved less than stillAngle for stillTime have stopped.
	stillAngle, stillTime = 0.2 * degree, 60 * time.Millisecond
	// Jaws that stop this short of opening are blocked.
	shortOfOpen = 3 * degree

	// Jaws with no feedback close this much past the object's width.
	blindSqueezeMM = 2.0
	// Jaws with less gap than this are closed.
	closedMM = 3.0
)

type jaws struct {
	bank     servo.Bank
	index    int
	gaps     Gaps
	feedback bool
	period   time.Duration

	request Request
	last    State // Open or Empty: what the latest request makes of idle jaws
	phase   phase
	target  float64
	freeAt  float64       // jaws without feedback have let go once they are this open
	waited  time.Duration // since the goal last took a whole step
	goal    [1]float64

	seen    bool
	rested  float64       // where they last moved to
	still   time.Duration // how long they have been there
	holding bool
}

type phase int

const (
	starting phase = iota
	travelling
	easing
)

// NewJaws returns the gripper on a bank's servo. It does not poll the bank: the
// arm's Read does.
//
// With feedback it closes until contact and then squeezes with a bounded torque.
// Without, it closes only a little past the width that it is given, so that it
// never stalls at full force.
func NewJaws(bank servo.Bank, index int, gaps Gaps) Gripper {
	traits := bank.Traits()
	return &jaws{bank: bank, index: index, gaps: gaps, feedback: traits.Feedback, period: traits.Period}
}

// Read takes the state from the servo, so that it is right after
// a restart, and changes at once when an object slips out.
func (j *jaws) Read() (Status, error) {
	s := j.bank.State(j.index)
	if j.still = min(stillTime, j.still+j.period); !j.seen {
		j.seen, j.rested, j.still = !s.Stale, s.Position, stillTime
	} else if math.Abs(s.Position-j.rested) > stillAngle {
		j.rested, j.still = s.Position, 0
	}
	// Jaws that are only trailing their goal have not stopped.
	pushing := j.feedback && s.Powered && s.Position-s.Goal > heldOpen && math.Abs(s.Load) > leastPush
	// What was gripped is still there while the jaws have not budged, however lightly they press.
	unmoved := j.holding && s.Powered && j.still >= stillTime && s.Goal < s.Position
	if j.holding = unmoved || pushing && (j.holding || j.still >= stillTime); j.holding && j.last == "" {
		j.last = Empty
	}
	status := Status{State: j.last, WidthMM: j.gaps.Width(s.Position), Measured: j.feedback, Servo: s}
	switch {
	case !j.feedback && !s.Powered:
		status.State, status.WidthMM = Unknown, j.gaps.Widest()
	case !j.feedback:
		// After a restart, any jaws short of wide open may be round something.
		status.Laden = j.last == Empty || j.last == "" && status.WidthMM < j.gaps.Widest()-blindSqueezeMM
		if status.State = Open; status.Laden {
			status.State = Unknown
		}
	case j.holding:
		status.State, status.Laden = Holding, true
	case status.WidthMM < closedMM:
		status.State = Empty
	case j.last == "":
		status.State = Open
	}
	return status, nil
}

func (j *jaws) Begin(r Request) { j.request, j.phase = r, starting }

func (j *jaws) Step() (bool, error) {
	if j.phase == starting {
		return false, j.start()
	}
	s := j.bank.State(j.index)
	if j.waited += j.period; !j.request.Close && (j.feedback || s.Position >= j.freeAt-stillAngle) {
		j.last = Open
	}
	want := j.target
	if j.feedback && j.phase == travelling {
		want = max(s.Position-lead, min(s.Position+lead, want))
		// A grip that is already tighter is kept.
		if j.request.Close {
			want = min(want, s.Goal)
		}
	}
	if left, step := want-s.Goal, JawSpeed*j.period.Seconds(); math.Abs(left) > stillAngle/4 {
		j.goal[0] = s.Goal + max(-step, min(step, left))
		if math.Abs(left) > step {
			j.waited = 0
		}
		return false, j.bank.Move(j.index, j.goal[:])
	}
	switch {
	case j.still < stillTime || j.waited < stillTime:
		return false, nil
	case j.phase == easing && !j.request.Close:
		return false, ErrBlocked
	case j.phase == easing || !j.feedback:
		return true, nil
	}
	return j.stopped(s)
}

func (j *jaws) start() error {
	s, r := j.bank.State(j.index), j.request
	if err := j.bank.Engage(j.index, j.gaps.Angle(j.gaps.Widest())); err != nil {
		return err
	}
	width, load := r.WidthMM, mostLoad
	if r.Close {
		j.last, load = Empty, j.load()
		if width -= blindSqueezeMM; j.feedback {
			width = 0
		}
	}
	j.target = withinTravel(s, j.gaps.Angle(width))
	if r.Close && s.Powered {
		j.target = min(j.target, s.Goal) // A grab never loosens a grip.
	}
	j.phase, j.freeAt, j.waited = travelling, min(j.target, s.Position+lead), 0
	// Full strength is half of full drive on a gripper that LeRobot set up. On any
	// other, the load that is measured on contact corrects this.
	return j.bank.Limit(j.index, 2*load)
}

// withinTravel returns the nearest angle that the servo's calibration, if any, allows.
func withinTravel(s servo.State, angle float64) float64 {
	if s.Min < s.Max {
		return max(s.Min, min(s.Max, angle))
	}
	return angle
}

func (j *jaws) load() float64 { return leastLoad + (mostLoad-leastLoad)*j.request.Force }

// stopped decides what it means that the jaws have come to rest.
func (j *jaws) stopped(s servo.State) (done bool, err error) {
	short := math.Abs(s.Position - j.target)
	switch {
	case j.request.Close && short > heldOpen && j.gaps.Width(s.Position) >= closedMM:
		j.target = max(j.target, s.Position-squeeze)
		if load := math.Abs(s.Load); load > j.load() {
			err = j.bank.Limit(j.index, s.Strength*j.load()/load)
		}
	case j.request.Close || short > shortOfOpen:
		j.target = withinTravel(s, s.Position)
	default:
		return true, nil
	}
	j.phase, j.waited = easing, 0
	return false, err
}

func (j *jaws) Weaken(strength float64) error {
	switch s := j.bank.State(j.index); {
	case strength <= 0:
		j.last = ""
		return j.bank.Relax(j.index)
	case s.Powered && strength < s.Strength:
		return j.bank.Limit(j.index, strength)
	}
	return nil
}
