package motion

import (
	"math"
	"math/rand/v2"

	"github.com/robotnode/robotnode/internal/kinematics"
)

const (
	// An arm leaving a pose that breaks the rules stops once it is this clear.
	freed = 6.0
	// The gaps between rounded boxes waver by this much as parts slide past.
	waver = 0.5
	// The step between samples, in mm of the fastest part.
	escapeStep = 1.0
	// A keep-out this near, in mm, may be what blocks the way out.
	hemmedIn = 30.0
	// Past this, a joint's reading is more likely wrong than the joint.
	farBeyond = 20
)

// Escape returns a slow path from a pose that breaks the rules to one that does
// not, on which no violation is added or deepened.
func (s *Scene) Escape(from Joints, speed float64) (*Path, error) {
	sane := s.eachBound(&from, func(_ string, value, lo, hi, unit float64) bool {
		return value > lo-farBeyond*unit && value < hi+farBeyond*unit
	})
	for _, towards := range s.exits(from) {
		if !sane {
			break
		}
		if to, ok := s.leave(from, towards); ok {
			legs := s.whole(straight(from, to), min(speed, CloseSpeed), escapeShare)
			return &Path{From: from, To: to, legs: legs}, nil
		}
	}
	return nil, refuse(Trapped, "the arm is outside its rules where it is (%s), and has no safe way out; ask a person to move it clear by hand", s.trap(from))
}

// trap says what holds the arm at q. A parked arm breaks a limit or two in any case,
// so a keep-out that is near is the likelier cause.
func (s *Scene) trap(q Joints) string {
	p, text := posed{Scene: s}, s.Violation(q)
	p.set(q)
	if c := p.nearest(keepOut, hemmedIn); c.gap < hemmedIn && s.describe(c) != text {
		return s.describe(c) + ", and " + text
	}
	return text
}

// exits lists poses to leave towards, the likeliest first.
func (s *Scene) exits(from Joints) []Joints {
	inside := s.Clamp(from)
	rest, up := s.facing(s.Rest, from), s.raised(inside, 30)
	exits := []Joints{up, rest}
	if _, touches := s.touching(from, 0); !touches {
		exits = []Joints{inside, up, rest}
	} else if s.clearances(from)[itself] < 0 {
		exits = []Joints{rest, up}
	}
	exits = append(exits, s.facing(s.Ready, from))
	random := rand.New(rand.NewPCG(1, 2))
	for try := range 300 {
		q := from
		for j, joint := range s.Chain.Joints {
			q[j] += (2*random.Float64() - 1) * float64(5+try/5) * Unit(joint)
		}
		exits = append(exits, s.Clamp(q))
	}
	return exits
}

// leave follows the straight line from one pose towards another until it is free.
func (s *Scene) leave(from, towards Joints) (Joints, bool) {
	steps := math.Ceil(s.Sweep(from, towards) / escapeStep)
	if steps == 0 || !s.Legal(towards) {
		return from, false
	}
	p := &posed{Scene: s}
	floors := p.allGaps(from, nil)
	for i, gap := range floors {
		floors[i] = 0
		if gap < waver {
			floors[i] = gap - waver
		}
	}
	var gaps []float64
	for step := 1.0; step < steps; step++ {
		q, free := from.Lerp(towards, step/steps), true
		gaps = p.allGaps(q, gaps[:0])
		for i, gap := range gaps {
			if gap < floors[i] {
				return from, false
			}
			free = free && gap >= freed
		}
		// Limits are linear, so on a line to a legal pose they only get better.
		if free && s.within(q) && s.roomInLimits(q) {
			return q, true
		}
	}
	return towards, true
}

// allGaps appends the gap to each thing that the arm could touch at q.
func (p *posed) allGaps(q Joints, gaps []float64) []float64 {
	p.set(q)
	for h := range hazards {
		p.each(h, freed, func(c contact) float64 {
			gaps = append(gaps, c.gap)
			return freed
		})
	}
	return gaps
}

// roomInLimits reports whether every joint of q can give a degree either way.
func (s *Scene) roomInLimits(q Joints) bool {
	return s.eachBound(&q, func(_ string, value, lo, hi, _ float64) bool {
		return value > lo+kinematics.Degree && value < hi-kinematics.Degree
	})
}
