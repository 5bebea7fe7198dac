package kinematics

import (
	"math"
	"math/rand/v2"
)

// How nearly a goal is met, in millimetres and radians.
const (
	solveDistance, solveAngle = 5e-3, 5e-6
	trackDistance, trackAngle = 5e-5, 1e-7
)

const (
	// Starts that Solve makes before it gives up. Six joints and more have
	// many more dead ends than fewer do.
	simpleStarts, dextrousStarts = 96, 768
	// headingStarts are spent on keeping the tool's heading before it is let go.
	headingStarts = 32
	// nearby is a joint distance so short that no other solution is looked for.
	nearby = 1.0
	// secondLooks are the starts made for a nearer solution than one that is not.
	secondLooks = 3
	// headingWorth is the extra joint distance that keeping the heading may cost.
	// A flip of the elbow or the wrist costs more.
	headingWorth = 1.5
)

// The patience of most descents, of some, and of one that has no other start.
const (
	hasty, patient, steadfast = 1, 8, 32
)

// Track returns the pose that meets goal with the least change from seed, to
// 0.0001 mm. It never looks elsewhere, so it follows a path of close goals
// smoothly, and fails where a limit or the edge of reach cuts that path.
func (c *Chain) Track(goal Goal, seed Joints) (Joints, bool) {
	var d descent
	if !d.begin(c, goal, trackDistance, trackAngle) {
		return seed, false
	}
	start := seed
	d.confine(&start)
	if d.demand == pitched && c.dextrous {
		d.keepHeading(&start)
		if q := start; d.run(&q, steadfast) {
			return q, true
		}
		d.demand = pitched
	}
	if !d.run(&start, steadfast) {
		return seed, false
	}
	return start, true
}

// Solve returns a pose within limits that meets goal to 0.01 mm and 0.00001 rad,
// or seed and false. It prefers poses near seed, and gives the same answer to
// the same question. If accept is not nil, only a pose that it allows will do.
//
// An arm of six joints or more meets a pitch with the seed's heading, turned
// with the base, unless that takes much more movement than another heading.
func (c *Chain) Solve(goal Goal, seed Joints, accept func(Joints) bool) (Joints, bool) {
	var s search
	if !s.begin(c, goal, solveDistance, solveAngle) {
		return seed, false
	}
	s.seed, s.shortest = seed, math.Inf(1)
	s.confine(&s.seed)
	for j := range c.Joints {
		if c.periodic[j] && s.top[j]-s.low[j] >= 2*math.Pi {
			// Every angle is allowed, so the turn can be chosen afterwards.
			s.low[j], s.top[j], s.round[j] = math.Inf(-1), math.Inf(1), true
		}
	}
	starts := simpleStarts
	if len(c.Joints) >= 6 {
		starts = dextrousStarts
	}
	if s.demand == pitched && c.dextrous {
		s.keepHeading(&s.seed)
		s.explore(headingStarts, accept)
		if s.shortest -= headingWorth; s.shortest < 0 {
			return s.best, true
		}
		s.demand = pitched
	}
	if s.explore(starts, accept); !s.found() {
		return seed, false
	}
	return s.best, true
}

// search runs descents from many starts, and keeps the best arrival.
type search struct {
	descent
	seed     Joints
	round    [MaxJoints]bool // the joint has a whole turn or more
	random   rand.PCG
	best     Joints
	shortest float64 // from seed to best
	refused  [4]Joints
	refusals int
}

// explore starts at the seed and then ever further from it, until it has a
// solution that is near, or has looked a little longer for a nearer one.
func (s *search) explore(starts int, accept func(Joints) bool) {
	// Facing the goal first keeps the arm's shape, where a descent would reach
	// over backwards or fold through the middle. But a short move across the
	// base's axis is better made just that way.
	centre := s.facing(s.seed)
	if centre != s.seed && s.tool.P.Dist(s.goal.Position) < s.length {
		if q := s.seed; s.run(&q, patient) {
			s.consider(&q, accept)
		}
		if s.shortest < nearby {
			return
		}
	}
	more := secondLooks
	nearMiss, least := centre, math.Inf(1)
	for i := range starts {
		q, patience := centre, hasty
		if i > 0 {
			s.scatter(&q, 1+float64(i)/2, &s.random)
		}
		if i%8 == 0 {
			patience = patient
		}
		if s.roll >= 0 && s.demand != oriented && i < starts/2 {
			q[s.roll] = centre[s.roll] // a free roll seldom helps, and should stay put
		}
		if s.run(&q, patience) {
			s.consider(&q, accept)
		} else if s.cost < least {
			nearMiss, least = q, s.cost
		}
		if s.found() {
			if more == 0 || s.shortest < nearby || s.apart(&s.best, &centre) < nearby {
				return
			}
			more--
		}
	}
	// A goal at the very edge of reach needs a more careful descent.
	if !s.found() && least < 1e-3 {
		if s.settle(&nearMiss); s.run(&nearMiss, steadfast) {
			s.consider(&nearMiss, accept)
		}
	}
}

func (s *search) found() bool { return !math.IsInf(s.shortest, 1) }

// facing returns q with its base turned as far towards the goal as it can be. If
// that changes anything, it leaves s.tool at the q that it was given.
func (s *search) facing(q Joints) Joints {
	if s.swivel == 0 {
		return q
	}
	turn, _ := s.bearing(&q)
	q[0] += turn * s.swivel
	if q[0] < s.low[0] || q[0] > s.top[0] {
		middle := (s.low[0] + s.top[0]) / 2
		q[0] = middle + wrap(q[0]-middle)
	}
	s.confine(&q)
	return q
}

// consider keeps the solution q if it is the nearest yet and is accepted.
func (s *search) consider(q *Joints, accept func(Joints) bool) {
	for j := range s.Joints {
		if !s.round[j] {
			continue
		}
		q[j] = s.seed[j] + wrap(q[j]-s.seed[j])
		if q[j] > s.Joints[j].Max {
			q[j] = max(q[j]-2*math.Pi, s.Joints[j].Min)
		} else if q[j] < s.Joints[j].Min {
			q[j] = min(q[j]+2*math.Pi, s.Joints[j].Max)
		}
	}
	const same = 1e-3
	distance := s.apart(q, &s.seed)
	if distance > s.shortest-same {
		return
	}
	for i := range min(s.refusals, len(s.refused)) {
		if s.apart(q, &s.refused[i]) < same {
			return
		}
	}
	if accept != nil && !accept(*q) {
		s.refused[s.refusals%len(s.refused)] = *q
		s.refusals++
		return
	}
	s.best, s.shortest = *q, distance
}

// apart returns the distance between two poses, in radians or their like.
func (c *Chain) apart(a, b *Joints) float64 {
	sum := 0.0
	for j := range c.Joints {
		change := (a[j] - b[j]) / c.unit[j]
		sum += change * change
	}
	return math.Sqrt(sum)
}

// scatter moves each joint of q at random, by up to radius and within limits.
func (d *descent) scatter(q *Joints, radius float64, random *rand.PCG) {
	for j := range d.Joints {
		span := radius * d.unit[j]
		low, top := max(d.low[j], q[j]-span), min(d.top[j], q[j]+span)
		q[j] = low + (top-low)*uniform(random)
	}
}

// bearing returns the turn about the base that brings the tool at q round to the
// goal, and the level line from the base to the goal. It leaves d.tool at q.
func (d *descent) bearing(q *Joints) (turn float64, outward Vec) {
	d.forward(q, &d.tool, nil)
	base := d.stages[0].origin.P
	from, to := d.tool.P.Sub(base), d.goal.Position.Sub(base)
	from.Z, to.Z = 0, 0
	if min(from.Len(), to.Len()) < d.length/20 {
		return 0, to // over the base, a bearing means little
	}
	return math.Atan2(from.Cross(to).Z, from.Dot(to)), to
}

// keepHeading narrows a pitch to a direction: the tool's heading at seed, turned
// with the base, or away from the base if the tool is vertical and has none.
func (d *descent) keepHeading(seed *Joints) {
	turn, outward := d.bearing(seed)
	z := d.tool.R.Z
	heading := math.Atan2(z.Y, z.X) + turn*math.Abs(d.swivel)
	if math.Hypot(z.X, z.Y) < Degree {
		heading = math.Atan2(outward.Y, outward.X)
	}
	down, level := math.Sincos(d.goal.Pitch)
	d.demand, d.aim = aimed, Vec{level * math.Cos(heading), level * math.Sin(heading), -down}
}
