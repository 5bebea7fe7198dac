package motion

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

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
			refusal.Cause = Unreachable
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
	// The reach has several lobes, so the search starts from several legal poses.
	const samples, searches = 400, 6
	c := creeper{s, goal, rand.New(rand.NewPCG(1, 2))}
	closest := s.Chain.Closest(goal, seed)
	starts := []Joints{seed}
	for i := range 11 {
		starts = append(starts, closest.Lerp(s.facing(s.Ready, closest), float64(i)/10))
	}
	var others []Joints
	for range samples {
		if q := s.Random(c.random); s.Chain.Tool(q).P.Z > s.TableZ {
			others = append(others, q)
		}
	}
	var edges []Joints
	for _, group := range []struct {
		poses []Joints
		count int
	}{{starts, 1}, {others, searches}} {
		c.sort(group.poses)
		for _, q := range group.poses {
			// Few random poses are low down, where an arm can point most steeply.
			p := s.Chain.Tool(q).P
			for _, z := range []float64{p.Z, s.TableZ + (p.Z-s.TableZ)/8} {
				if q, ok := s.Chain.Solve(c.at(Vec{X: p.X, Y: p.Y, Z: z}), q, c.accept); ok {
					edges = append(edges, c.creep(q))
					break
				}
			}
			if len(edges) == group.count {
				break
			}
		}
	}
	c.sort(edges)
	// The very edge is hard to solve for again, so step back from it until it is.
	for _, q := range edges {
		edge, inner := s.Chain.Tool(q).P, s.Chain.Tool(s.facing(s.Ready, q)).P
		for _, back := range []float64{0.3, 1, 2, 4} {
			for _, away := range []Vec{edge.Sub(goal.Position), inner.Sub(edge), c.anyWay(), c.anyWay(), c.anyWay()} {
				p := edge.Add(away.Scale(back / max(away.Len(), 1e-9)))
				p = Vec{X: Round(p.X), Y: Round(p.Y), Z: Round(p.Z)}
				if _, ok := s.Reach(c.at(p), present, seed); ok {
					return &p
				}
			}
		}
	}
	return nil
}

// creeper moves legal poses towards a goal that none meets.
type creeper struct {
	*Scene
	goal   kinematics.Goal
	random *rand.Rand
}

// accept wants a little room, which keeps a point acceptable from other starting poses.
func (c *creeper) accept(q Joints) bool { return c.clearBy(q, 1) }

func (c *creeper) at(p Vec) kinematics.Goal {
	moved := c.goal
	moved.Position = p
	return moved
}

func (c *creeper) distance(q Joints) float64 { return c.Chain.Tool(q).P.Dist(c.goal.Position) }

func (c *creeper) anyWay() Vec {
	return Vec{X: c.random.NormFloat64(), Y: c.random.NormFloat64(), Z: c.random.NormFloat64()}
}

func (c *creeper) sort(poses []Joints) {
	slices.SortStableFunc(poses, func(a, b Joints) int { return cmp.Compare(c.distance(a), c.distance(b)) })
}

func (c *creeper) creep(best Joints) Joints {
	for step, misses := 32.0, 0; step > 0.2; {
		here := c.Chain.Tool(best).P
		// Straight on first, then more and more to the side, to slide along an edge.
		way := c.goal.Position.Sub(here).Scale(1 / max(step, c.distance(best))).Add(c.anyWay().Scale(float64(misses) / 4))
		q, ok := c.Chain.Track(c.at(here.Add(way.Scale(step/max(1, way.Len())))), best)
		if ok && c.distance(q) < c.distance(best)-0.02 && c.accept(q) {
			best, misses = q, 0
		} else if misses++; misses > 24 {
			step, misses = step/2, 0
		}
	}
	return best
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
