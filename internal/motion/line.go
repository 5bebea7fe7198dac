package motion

import "math"

const (
	// A step along a line is halved at most this often to keep the joints' steps short.
	mostHalvings = 7
	// How far a line may end from the pose asked for, in mm of the farthest part.
	samePose = 1.0
)

const lineAdvice = `; leave out path "line" to let the arm find a way round`

// line returns the path on which the tool goes straight from r.From to where it
// is at goal, turning evenly on the way.
func (s *Scene) line(room *corridor, r Request, goal Joints) (*Path, error) {
	from, to := s.Chain.Tool(r.From).P, s.Chain.Tool(goal).P
	pieces := max(s.knotsFor(straight(r.From, goal)), int(math.Ceil(from.Dist(to)/knotMM)))
	knots := append(make([]Joints, 0, pieces+1), r.From)
	for i := range pieces {
		var ok bool
		if knots, ok = s.trace(knots, r.From, goal, float64(i)/float64(pieces), float64(i+1)/float64(pieces), 0); !ok {
			stuck := s.Chain.Tool(knots[len(knots)-1]).P
			return nil, refuse(Unreachable, "the straight line there leaves the arm's reach after %s%s", Point(stuck), lineAdvice)
		}
	}
	if r.Target.Pose != nil {
		if s.Sweep(knots[len(knots)-1], goal) > samePose {
			return nil, refuse(Unreachable, "a straight line there would end with the arm bent another way%s", lineAdvice)
		}
		knots[len(knots)-1] = goal
	}
	path := s.paced(knots, r.Speed)
	if !(path.length() > 0) || math.IsNaN(s.Sweep(Joints{}, path.d3)) {
		return nil, refuse(Unreachable, "the tool is already there, with the arm bent another way%s", lineAdvice)
	}
	roomy, in, ok := room.sweep(path)
	if !ok {
		return nil, refuse(Collision, "on the straight line there, at %s, %s%s", Point(in.tool), s.describe(in.contact), lineAdvice)
	}
	return &Path{From: r.From, To: path.end(), Way: Line, legs: s.legs(path, roomy, r.Speed)}, nil
}

// trace adds knots for the part of the line from a to b between shares t0 and t1.
func (s *Scene) trace(knots []Joints, a, b Joints, t0, t1 float64, halvings int) ([]Joints, bool) {
	last := knots[len(knots)-1]
	next, ok := s.Chain.Track(s.Chain.Between(a, b, t1), last)
	ok = ok && s.within(next)
	for j, joint := range s.Chain.Joints {
		ok = ok && math.Abs(next[j]-last[j]) <= 1.5*knotStep(joint)
	}
	switch {
	case ok:
		return append(knots, next), true
	case halvings == mostHalvings:
		return knots, false
	}
	if knots, ok = s.trace(knots, a, b, t0, (t0+t1)/2, halvings+1); !ok {
		return knots, false
	}
	return s.trace(knots, a, b, (t0+t1)/2, t1, halvings+1)
}
