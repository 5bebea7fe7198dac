package motion

import (
	"math/rand/v2"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// Length returns the length of a chain, laid out straight.
func Length(c *kinematics.Chain) (mm float64) {
	for i := range c.Links {
		mm += stretch(c, i)
	}
	return mm
}

// Capsules returns bodies for an arm that has no shapes: a capsule from each
// joint to the next. The last narrows and ends at the tool point, so that the
// tool can come down to the table.
func (m *Model) Capsules(radius float64) []Body {
	links := m.Chain.Links
	last := len(links) - 1
	for last > 0 && stretch(m.Chain, last) == 0 {
		last--
	}
	var frames [kinematics.MaxLinks]kinematics.Frame
	m.Chain.Frames(Joints{}, &frames)
	level := m.levelLinks()

	var bodies []Body
	for i, link := range links[:last+1] {
		body := Body{Name: "base", Link: i - 1}
		if i > 0 {
			body.Name = links[i-1].Name
		}
		r, end := radius, link.Origin.P
		if i > 0 && i-1 <= level && level < len(links) && links[level].Kind == kinematics.Revolute {
			// The shoulder is always at this height, so it cannot be thicker than that.
			r = max(1, min(r, frames[level].P.Z-m.TableZ-margins[table]-1))
		}
		length := end.Len()
		switch {
		case length == 0:
		case i == last:
			r = min(r, length/3)
			body.Boxes = []Box{Capsule(Vec{}, end.Scale(1.0/3), r), Capsule(Vec{}, end.Scale(1-r/3/length), r/3)}
		default:
			body.Boxes = []Box{Capsule(Vec{}, end, r)}
		}
		if link.Kind == kinematics.Prismatic && link.Mimic == nil {
			// A slide is a rail, as long as its travel, or else a rod that it pushes out.
			if i < last {
				body.Boxes = append(body.Boxes, Capsule(link.Origin.Apply(link.Axis.Scale(link.Min)), link.Origin.Apply(link.Axis.Scale(link.Max)), r/2))
			} else {
				bodies = append(bodies, Body{Name: link.Name, Link: i, Boxes: []Box{Capsule(Vec{}, Vec{}, 0)}})
			}
		}
		if body.Boxes != nil {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

// LikelyPairs returns the pairs of m's bodies that are worth checking against
// each other: those that are apart in most poses. The others are neighbours, whose
// rough shapes overlap where the real parts are made to fit.
func (m Model) LikelyPairs() (pairs [][2]int) {
	const poses = 60
	p := &posed{Scene: NewScene(m)}
	random := rand.New(rand.NewPCG(1, 2))
	apart := map[[2]int]int{}
	for range poses {
		p.set(m.Random(random))
		for b := range m.Bodies {
			for a := range b {
				if p.gapBetween(a, b, margins[itself]) >= margins[itself] {
					apart[[2]int{a, b}]++
				}
			}
		}
	}
	for b := range m.Bodies {
		for a := range b {
			if apart[[2]int{a, b}] > poses*2/3 && m.Bodies[a].Link != m.Bodies[b].Link {
				pairs = append(pairs, [2]int{a, b})
			}
		}
	}
	return pairs
}

// Roomy returns a legal pose for an arm that names none: with the tool pointing
// down in front of it if that can be, else the one farthest from everything.
func (s *Scene) Roomy() (Joints, bool) {
	var middle Joints
	middle = s.Clamp(middle)
	length := Length(s.Chain)
	goal := s.keeping(kinematics.At(Vec{X: 0.35 * length, Z: s.TableZ + 0.3*length}), middle)
	if s.Chain.HasPitch() {
		goal.Pitch = 90 * kinematics.Degree
	}
	roomy := func(q Joints) bool { return s.clearBy(q, margins[table]) && s.roomInLimits(q) }
	for _, goal := range []kinematics.Goal{goal, kinematics.At(goal.Position)} {
		if q, ok := s.Chain.Solve(goal, middle, roomy); ok {
			return q, true
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	best, room := middle, -1.0
	for range 500 {
		if q := s.Random(random); s.within(q) && s.roomInLimits(q) && s.Clearance(q) > room {
			best, room = q, s.Clearance(q)
		}
	}
	return best, room >= 0
}
