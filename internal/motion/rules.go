package motion

import (
	"fmt"
	"math"
	"strconv"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// A pose this little past a limit is at it, give or take rounding.
const limitSlack = 1e-6

// Unit returns what one of a joint's units for people is: a degree or a millimetre.
func Unit(joint kinematics.Joint) float64 {
	if joint.Kind == kinematics.Prismatic {
		return 1
	}
	return kinematics.Degree
}

// Round rounds to the tenths in which people are told of millimetres and degrees.
func Round(x float64) float64 { return math.Round(x*10)/10 + 0 } // adding 0 turns -0 into 0

// Number writes x to a tenth, with no trailing zero.
func Number(x float64) string { return strconv.FormatFloat(Round(x), 'g', 8, 64) }

// Point writes a point as every message does.
func Point(p Vec) string { return "x=" + Number(p.X) + " y=" + Number(p.Y) + " z=" + Number(p.Z) }

// eachBound calls visit for each joint and linkage, with its value at q, until
// that returns false.
func (m *Model) eachBound(q *Joints, visit func(name string, value, lo, hi, unit float64) bool) bool {
	for j, joint := range m.Chain.Joints {
		if !visit(joint.Name, q[j], joint.Min, joint.Max, Unit(joint)) {
			return false
		}
	}
	for i := range m.Linkages {
		linkage, sum := &m.Linkages[i], 0.0
		for j, weight := range linkage.Weights {
			sum += weight * q[j]
		}
		if !visit(linkage.Name, sum, linkage.Min, linkage.Max, kinematics.Degree) {
			return false
		}
	}
	return true
}

func inside(_ string, value, lo, hi, _ float64) bool {
	return value >= lo-limitSlack && value <= hi+limitSlack
}

func (m *Model) within(q Joints) bool { return m.eachBound(&q, inside) }

// beyond names the first limit that q breaks, or returns "".
func (m *Model) beyond(q Joints) (text string) {
	m.eachBound(&q, func(name string, value, lo, hi, unit float64) bool {
		if !inside(name, value, lo, hi, unit) {
			text = fmt.Sprintf("%s would be at %s, outside its limits of %s to %s", name, Number(value/unit),
				Number(math.Ceil(lo/unit*10)/10), Number(math.Floor(hi/unit*10)/10))
		}
		return text == ""
	})
	return text
}

// Legal reports whether q is within the limits and touches nothing.
func (s *Scene) Legal(q Joints) bool { return s.clearBy(q, 0) }

func (s *Scene) clearBy(q Joints, gap float64) bool {
	if !s.within(q) {
		return false
	}
	_, touches := s.touching(q, gap)
	return !touches
}

// Violation says which rule q breaks, or returns "" if it is legal.
func (s *Scene) Violation(q Joints) string {
	if text := s.beyond(q); text != "" {
		return text
	}
	if c, touches := s.touching(q, 0); touches {
		return s.describe(c)
	}
	return ""
}

// Clamp returns q with each joint brought within its limits.
func (m *Model) Clamp(q Joints) Joints {
	for j, joint := range m.Chain.Joints {
		q[j] = max(joint.Min, min(joint.Max, q[j]))
	}
	return q
}

// Cause is why a request cannot be planned.
type Cause int

// The causes.
const (
	Unreachable Cause = iota // no pose within the limits meets the target
	Collision                // the target, or every way to it, touches something
	Trapped                  // the arm breaks the rules where it is, and cannot safely leave
)

// Refusal is the error for a request that cannot be planned.
type Refusal struct {
	Cause  Cause
	Reason string // what is wrong, and what might work
	// Nearest is the nearest point that the arm could be at instead, if one is known.
	Nearest *Vec
}

func (r *Refusal) Error() string { return r.Reason }

func refuse(cause Cause, format string, args ...any) *Refusal {
	return &Refusal{Cause: cause, Reason: fmt.Sprintf(format, args...)}
}
