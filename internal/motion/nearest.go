package motion

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// explain says why no legal pose meets goal, and what would.
func (s *Scene) explain(goal kinematics.Goal, present, seed Joints) *Refusal {
	refusal := refuse(Unreachable, "it is out of reach")
	for _, attempt := range []kinematics.Goal{s.keeping(goal, present), goal} {
		if q, ok := s.Chain.Solve(attempt, seed, s.within); ok {
			refusal = refuse(Collision, "%s", s.Violation(q))
			break
		}
	}
	free := goal
	free.Pitch = math.NaN()
	if !math.IsNaN(goal.Pitch) {
		refusal.Reason += " at pitch_deg " + Number(goal.Pitch/kinematics.Degree)
		if q, ok := s.Steer(free, goal.Pitch, seed); ok {
			// Rounded away from the pitch that failed, so that it still works.
			pitch := s.Chain.Pitch(q) / kinematics.Degree
			pitch = math.Round(pitch + math.Copysign(0.5, pitch-goal.Pitch/kinematics.Degree))
			refusal.Reason += fmt.Sprintf("; pitch_deg %s, or none, would work", Number(pitch))
		}
	}
	for _, unit := range []struct {
		name string
		mm   float64
	}{{"metres", 1000}, {"centimetres", 10}, {"inches", 25.4}} {
		meant := goal.Position.Scale(unit.mm)
		if _, ok := s.Chain.Solve(kinematics.At(meant), seed, s.Legal); ok {
			refusal.Reason += fmt.Sprintf("; positions are in millimetres, so if those were %s, send %s", unit.name, Point(meant))
			break
		}
	}
	if refusal.Nearest = s.nearestPoint(goal, present, seed); refusal.Nearest == nil && !math.IsNaN(goal.Pitch) {
		refusal.Reason += "; no point nearby allows that pitch, so leave it out"
		refusal.Nearest = s.nearestPoint(free, present, seed)
	}
	return refusal
}

// nearestPoint returns the point nearest to goal's, in tenths of a millimetre, at
// which its pitch and roll would be accepted, or nil if none is found.
func (s *Scene) nearestPoint(goal kinematics.Goal, present, seed Joints) *Vec {
	want := goal.Position
	// A little room keeps the point acceptable from other starting poses too.
	accept := func(q Joints) bool { return s.clearBy(q, 1) }
	at := func(p Vec) kinematics.Goal {
		moved := goal
		moved.Position = p
		return moved
	}
	distance := func(q Joints) float64 { return s.Chain.Tool(q).P.Dist(want) }

	// Start from the nearest of some legal poses, then creep towards the goal.
	random := rand.New(rand.NewPCG(1, 2))
	closest := s.Chain.Closest(goal, seed)
	starts := []Joints{seed, s.Ready}
	for i := range 10 {
		starts = append(starts, closest.Lerp(s.facing(s.Ready, closest), float64(i)/10))
	}
	for range 200 {
		starts = append(starts, s.Random(random))
	}
	var trail []Joints
	for _, q := range starts {
		if len(trail) > 0 && distance(q) >= distance(trail[0]) {
			continue
		}
		if q, ok := s.Chain.Track(at(s.Chain.Tool(q).P), q); ok && accept(q) {
			trail = []Joints{q}
		}
	}
	if trail == nil {
		return nil
	}
	for step, misses := 32.0, 0; step > 0.2; {
		best := trail[len(trail)-1]
		here := s.Chain.Tool(best).P
		// Straight on first, then more and more to the side, to slide along an edge.
		aside := Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()}
		way := want.Sub(here).Scale(1 / max(step, want.Dist(here))).Add(aside.Scale(float64(misses) / 4))
		q, ok := s.Chain.Track(at(here.Add(way.Scale(step/max(1, way.Len())))), best)
		if ok && distance(q) < distance(best)-0.02 && accept(q) {
			trail, misses = append(trail, q), 0
		} else if misses++; misses > 24 {
			step, misses = step/2, 0
		}
	}
	// The very edge is hard to solve for again, so step back from it until it is.
	edge, inner := s.Chain.Tool(trail[len(trail)-1]).P, s.Chain.Tool(s.facing(s.Ready, trail[0])).P
	for _, back := range []float64{0.3, 1, 2, 4, 8, 16, 32} {
		for _, away := range []Vec{edge.Sub(want), inner.Sub(edge)} {
			p := edge.Add(away.Scale(back / max(away.Len(), 1e-9)))
			p = Vec{X: Round(p.X), Y: Round(p.Y), Z: Round(p.Z)}
			if _, ok := s.Reach(at(p), present, seed); ok {
				return &p
			}
		}
	}
	return nil
}

// Span returns the longest stretch of x, in whole millimetres, over which the tool
// can be straight ahead at a height and a pitch (NaN for any), or nil if there is none.
func (s *Scene) Span(z, pitch float64) *[2]float64 {
	reaches := func(x float64) bool {
		goal := kinematics.At(Vec{X: x, Z: z})
		goal.Pitch = pitch
		_, ok := s.Chain.Solve(goal, s.Ready, func(q Joints) bool { return s.faces(q) && s.clearBy(q, 1) })
		return ok
	}
	step := math.Ceil(Length(s.Chain) / 40)
	var longest *[2]float64
	for x, from := step, math.NaN(); x <= 41*step; x += step {
		switch {
		case !reaches(x):
			from = math.NaN()
		case math.IsNaN(from):
			from = x
		}
		if longest == nil && from == x || longest != nil && x-from > longest[1]-longest[0] {
			longest = &[2]float64{from, x}
		}
	}
	for end, way := range []float64{-1, 1} {
		for stride := math.Ceil(step / 2); longest != nil && stride >= 1; stride = math.Floor(stride / 2) {
			if reaches(longest[end] + way*stride) {
				longest[end] += way * stride
			}
		}
	}
	return longest
}
