package motion

import "math"

const (
	// How far from a move's ends, in mm of the tool, it may depart and approach
	// closer than the margins.
	approachMM = 40.0
	// Gaps are worked out up to this, which also bounds the step between samples.
	lookAhead = 50.0
	// The least step between samples, in mm of the fastest part. Within one, a
	// part can dip half as far, which the shapes' own slack covers.
	leastStep = 0.4
)

// corridor is the room that one move must keep: the margins, except near an end
// that is itself closer than them.
type corridor struct {
	posed
	ends [2]struct {
		tool Vec
		need clearances
	}
	near float64
}

func (s *Scene) corridor(from, to Joints, near float64) *corridor {
	c := &corridor{posed: posed{Scene: s}, near: near}
	for i, q := range [2]Joints{from, to} {
		c.ends[i].tool = s.Chain.Tool(q).P
		for h, gap := range s.clearances(q) {
			c.ends[i].need[h] = max(0, gap/2)
		}
	}
	return c
}

// need returns the gap that the arm, as it is now set, must keep from a hazard.
func (c *corridor) need(h hazard) float64 {
	need := margins[h]
	for i := range c.ends {
		if end := &c.ends[i]; end.need[h] < need && end.tool.Dist(c.tool()) <= c.near {
			need = end.need[h]
		}
	}
	return need
}

// admits reports whether a move may pass through q.
func (c *corridor) admits(q Joints) bool {
	if !c.within(q) {
		return false
	}
	c.set(q)
	for h := range hazards {
		if need := c.need(h); c.nearest(h, need).gap < need {
			return false
		}
	}
	return true
}

// span is a stretch of a curve's parameter.
type span struct{ from, to float64 }

// obstruction is where a curve leaves its corridor.
type obstruction struct {
	contact
	tool Vec
}

// sweep checks all of a curve. It returns the longest stretch that keeps the full
// margins, or else what is in the way.
//
// No part moves faster than its lever allows, so a sample with room to spare
// vouches for the curve up to the next, and nothing can slip between two.
func (c *corridor) sweep(path *curve) (roomy span, in obstruction, ok bool) {
	roomy = span{0, path.length()}
	for h := range hazards {
		levers, rate := &c.lever, 0.0
		if h == table {
			levers = &c.lift
		} else if h == keepOut && len(c.KeepOuts) == 0 {
			continue
		}
		for j, d1 := range path.d1 {
			rate += d1 * levers[j]
		}
		longest, open := span{}, math.Inf(1)
		for s, last := 0.0, false; !last; {
			last = s >= path.length()
			c.set(path.pose(s))
			nearest, need := c.nearest(h, lookAhead), c.need(h)
			if nearest.gap < need {
				return span{}, obstruction{nearest, c.tool()}, false
			}
			if nearest.gap < margins[h] {
				open = math.Inf(1)
			} else if open = min(open, s); s-open > longest.to-longest.from {
				longest = span{open, s}
			}
			// Between samples the gap may fall a little short, and no further.
			floor := need / 2
			if nearest.gap >= margins[h] {
				floor = margins[h] * 0.8
			}
			s = min(path.length(), s+max(leastStep, nearest.gap-floor)/rate)
		}
		roomy = span{max(roomy.from, longest.from), min(roomy.to, longest.to)}
	}
	return roomy, obstruction{}, true
}

// joins reports whether the straight line in joint space from a to b is clear.
func (c *corridor) joins(a, b Joints) bool {
	// A look at the middle turns down most lines that fail, at little cost.
	if !c.admits(a.Lerp(b, 0.5)) {
		return false
	}
	_, _, ok := c.sweep(straight(a, b))
	return ok
}
