package motion

import (
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
)

const (
	// CloseSpeed is the most that the tool moves, in mm/s, while the arm is
	// within its margin of anything.
	CloseSpeed = 50.0
	// The joints keep to this share of their speed there, and to the second while
	// the arm leaves a pose that breaks the rules.
	closeShare  = 0.5
	escapeShare = 0.25

	// The most that the tool, and any joint, moves between a curve's knots.
	knotMM    = 10.0
	knotAngle = 3 * kinematics.Degree
	// Less movement than this, in mm of the farthest part, is none.
	noMove = 1e-3
)

// paced returns the curve through knots whose parameter is about the time that
// the tool at speed, or else the slowest joint, needs. So a steady rate along it
// slows down only where a joint must, as near a singularity.
func (s *Scene) paced(knots []Joints, speed float64) *curve {
	at := make([]float64, len(knots))
	before := s.Chain.Tool(knots[0]).P
	for k := 1; k < len(knots); k++ {
		here := s.Chain.Tool(knots[k]).P
		// The fourth-power norm is a maximum with its corners smoothed away.
		sum := fourth(here.Dist(before) / speed)
		for j, limits := range s.Limits {
			sum += fourth((knots[k][j] - knots[k-1][j]) / limits.Speed)
		}
		at[k], before = at[k-1]+math.Sqrt(math.Sqrt(sum)), here
	}
	return newCurve(at, knots)
}

func fourth(x float64) float64 { return x * x * x * x }

// arc returns the straight line in joint space, paced in whichever way is quicker.
func (s *Scene) arc(a, b Joints, speed float64) *curve {
	even := straight(a, b)
	knots := make([]Joints, s.knotsFor(even)+1)
	for k := range knots {
		knots[k] = a.Lerp(b, float64(k)/float64(len(knots)-1))
	}
	paced := s.paced(knots, speed)
	if seconds(s.whole(paced, speed, 1)) < seconds(s.whole(even, speed, 1)) {
		return paced
	}
	return even
}

// knotsFor returns into how many even pieces c must be cut for each to be short.
func (s *Scene) knotsFor(c *curve) int {
	pieces := 4.0
	for j, joint := range s.Chain.Joints {
		pieces = max(pieces, c.d1[j]*c.length()/knotStep(joint))
	}
	return int(math.Ceil(pieces))
}

func knotStep(joint kinematics.Joint) float64 {
	if joint.Kind == kinematics.Prismatic {
		return knotMM
	}
	return knotAngle
}

// toolRate returns the most that the tool moves for a unit of c's parameter.
func (s *Scene) toolRate(c *curve) float64 {
	// Covers the peaks that fall between samples.
	const headroom = 1.01
	samples := 2 * max(s.knotsFor(c), len(c.knots))
	step := c.length() / float64(samples)
	farthest, before := 0.0, s.Chain.Tool(c.knots[0]).P
	for i := range samples {
		here := s.Chain.Tool(c.pose(float64(i+1) * step)).P
		farthest, before = max(farthest, here.Dist(before)), here
	}
	return headroom * farthest / step
}

// whole returns all of c as one leg, with the tool at no more than speed and the
// joints at no more than a share of their own.
func (s *Scene) whole(c *curve, speed, share float64) []leg {
	top := speed / s.toolRate(c)
	for j, limits := range s.Limits {
		top = min(top, share*limits.Speed/c.d1[j])
	}
	return []leg{{c, 0, c.length(), c.limits(s.Limits, top)}}
}

// legs times c, going slowly outside the stretch that is clear of everything.
func (s *Scene) legs(c *curve, roomy span, speed float64) []leg {
	fast := s.whole(c, speed, 1)
	if roomy == (span{0, c.length()}) {
		return fast
	}
	slow := s.whole(c, min(speed, CloseSpeed), closeShare)
	if roomy.from >= roomy.to {
		return slow
	}
	var mixed []leg
	for _, l := range []leg{
		{c, 0, roomy.from, slow[0].limits},
		{c, roomy.from, roomy.to, fast[0].limits},
		{c, roomy.to, c.length(), slow[0].limits},
	} {
		if l.from < l.to {
			mixed = append(mixed, l)
		}
	}
	if seconds(mixed) < seconds(slow) {
		return mixed
	}
	return slow
}
