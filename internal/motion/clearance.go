package motion

import (
	"fmt"
	"math"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// hazard is a kind of thing that the arm must not touch.
type hazard int

const (
	table hazard = iota
	keepOut
	itself
	hazards
)

// clearances holds a distance for each hazard.
type clearances [hazards]float64

// margins is how clear travel keeps, since real arms have a degree of backlash.
// The arm's shapes already overstate it by a few millimetres on each side.
var margins = clearances{table: 10, keepOut: 10, itself: 5}

// contact is how near a body comes to one thing: a keep-out or another body, by
// index, or the table.
type contact struct {
	hazard      hazard
	body, other int
	gap         float64
}

// describe says what touches what, or nearly does.
func (s *Scene) describe(c contact) string {
	other := "the table (z=" + Number(s.TableZ) + ")"
	switch c.hazard {
	case keepOut:
		other = fmt.Sprintf("the keep-out %q", s.KeepOuts[c.other].Name)
	case itself:
		other = "the arm's own " + s.Bodies[c.other].Name
	default:
	}
	if c.gap > 0 {
		return fmt.Sprintf("the %s would pass only %s mm from %s", s.Bodies[c.body].Name, Number(c.gap), other)
	}
	return fmt.Sprintf("the %s would hit %s", s.Bodies[c.body].Name, other)
}

// posed is the arm at one pose. Each body's boxes are placed when first needed.
type posed struct {
	*Scene
	frames  [kinematics.MaxLinks]kinematics.Frame
	centres [MaxBoxes]Vec
	boxes   [MaxBoxes]Box
	placed  uint64
}

func (p *posed) set(q Joints) {
	p.Chain.Frames(q, &p.frames)
	p.placed = 0
	for i := range p.parts {
		p.centres[i] = p.frame(i).Apply(p.parts[i].centre)
	}
}

func (p *posed) tool() Vec { return p.frames[len(p.Chain.Links)-1].P }

func (p *posed) frame(body int) *kinematics.Frame {
	if link := p.Bodies[body].Link; link != Base {
		return &p.frames[link]
	}
	return &kinematics.Identity
}

func (p *posed) boxesOf(body int) []Box {
	own := p.Bodies[body].Boxes
	placed := p.boxes[p.parts[body].boxes:][:len(own)]
	if p.placed&(1<<body) == 0 {
		p.placed |= 1 << body
		for i := range own {
			placed[i] = own[i].In(p.frame(body))
		}
	}
	return placed
}

// each calls visit for everything of one hazard that the arm could touch. Gaps
// above what the last visit returned, at first enough, may be understated down to it.
func (p *posed) each(h hazard, enough float64, visit func(contact) (enough float64)) {
	switch h {
	case table:
		for i := range p.Bodies {
			if !p.parts[i].level {
				enough = visit(contact{h, i, 0, p.height(i, enough)})
			}
		}
	case keepOut:
		for i := range p.Bodies {
			for k := 0; k < len(p.KeepOuts) && p.Bodies[i].Link != Base; k++ {
				enough = visit(contact{h, i, k, p.gapTo(i, &p.KeepOuts[k].Box, enough)})
			}
		}
	default:
		for _, pair := range p.Pairs {
			enough = visit(contact{h, pair[1], pair[0], p.gapBetween(pair[0], pair[1], enough)})
		}
	}
}

func (p *posed) height(body int, enough float64) float64 {
	b, frame := &p.Bodies[body], p.frame(body)
	floor := p.TableZ - b.Sink
	if p.centres[body].Z-p.parts[body].radius-floor >= enough {
		return enough
	}
	lowest := math.Inf(1)
	up := frame.R.Unapply(Vec{Z: 1})
	for _, corner := range b.Hull {
		if z := corner.Dot(up); z < lowest {
			lowest = z
		}
	}
	for i := 0; i < len(b.Boxes) && len(b.Hull) == 0; i++ {
		lowest = min(lowest, b.Boxes[i].P.Dot(up)-b.Boxes[i].extent(up))
	}
	return min(enough, frame.P.Z+lowest-floor)
}

func (p *posed) gapTo(body int, other *Box, enough float64) float64 {
	centre := p.centres[body]
	if other.nearest(centre).Dist(centre)-other.Radius-p.parts[body].radius >= enough {
		return enough
	}
	boxes := p.boxesOf(body)
	for i := range boxes {
		if gap := boxes[i].Gap(other, enough); gap < enough {
			enough = gap
		}
	}
	return enough
}

func (p *posed) gapBetween(a, b int, enough float64) float64 {
	if p.centres[a].Dist(p.centres[b])-p.parts[a].radius-p.parts[b].radius >= enough {
		return enough
	}
	boxes := p.boxesOf(a)
	for i := range boxes {
		enough = p.gapTo(b, &boxes[i], enough)
	}
	return enough
}

// nearest returns the closest contact of one hazard, with a gap of at most enough.
func (p *posed) nearest(h hazard, enough float64) contact {
	best := contact{hazard: h, gap: enough}
	p.each(h, enough, func(c contact) float64 {
		if c.gap < best.gap {
			best = c
		}
		return best.gap
	})
	return best
}

// clearances returns the gap to each hazard, up to twice its margin.
func (s *Scene) clearances(q Joints) (gaps clearances) {
	p := posed{Scene: s}
	p.set(q)
	for h := range hazards {
		gaps[h] = p.nearest(h, 2*margins[h]).gap
	}
	return gaps
}

// Clearance returns the least distance between the arm and anything that it
// must not touch, up to a few millimetres. It is negative in a collision.
func (s *Scene) Clearance(q Joints) float64 {
	gaps := s.clearances(q)
	return min(gaps[table], gaps[keepOut], gaps[itself])
}

// touching returns a contact closer than gap, if q has one.
func (s *Scene) touching(q Joints, gap float64) (contact, bool) {
	p := posed{Scene: s}
	p.set(q)
	for h := range hazards {
		if c := p.nearest(h, gap); c.gap < gap {
			return c, true
		}
	}
	return contact{}, false
}

// Placed returns the boxes of each body at q, in the base frame.
func (s *Scene) Placed(q Joints) [][]Box {
	p := &posed{Scene: s}
	p.set(q)
	placed := make([][]Box, len(s.Bodies))
	for i := range placed {
		placed[i] = p.boxesOf(i)
	}
	return placed
}

// Aloft returns the scene in which the bodies from first on must stay as high
// above the table, less dip, as the lowest of them is in any of the poses.
func (s *Scene) Aloft(first int, dip float64, poses ...Joints) *Scene {
	p := posed{Scene: s}
	lowest := math.Inf(1)
	for _, q := range poses {
		p.set(q)
		for body := first; body < len(s.Bodies); body++ {
			lowest = p.height(body, lowest)
		}
	}
	aloft := *s
	aloft.Bodies = slices.Clone(s.Bodies)
	for body := first; body < len(s.Bodies); body++ {
		aloft.Bodies[body].Sink -= max(0, lowest-dip-margins[table])
	}
	return &aloft
}
