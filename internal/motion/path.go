package motion

import (
	"math"
	"time"
)

// Way says what sort of path a plan takes.
type Way string

// The ways, from the most direct.
const (
	Line   Way = "line"   // the tool goes straight
	Arc    Way = "arc"    // the joints turn together, so the tool curves
	Around Way = "around" // a detour by waypoints
)

// Path is a checked and timed motion from rest to rest.
type Path struct {
	From, To Joints
	Way      Way
	legs     []leg
}

// leg is a stretch of a curve, with a rest at each end.
type leg struct {
	curve    *curve
	from, to float64
	limits   Limits
}

func (l *leg) seconds() float64 {
	profile := Travel(l.from, l.to, l.limits)
	return profile.Seconds()
}

func seconds(legs []leg) (total float64) {
	for i := range legs {
		total += legs[i].seconds()
	}
	return total
}

// Duration returns how long following the path takes.
func (p *Path) Duration() time.Duration {
	return time.Duration(seconds(p.legs) * float64(time.Second))
}

// Then returns p followed by next, which starts where p ends.
func (p *Path) Then(next *Path) *Path {
	return &Path{From: p.From, To: next.To, Way: next.Way, legs: append(p.legs[:len(p.legs):len(p.legs)], next.legs...)}
}

// Poses returns poses along the path, for drawing it.
func (p *Path) Poses() []Joints {
	const perLeg = 16
	poses := []Joints{p.From}
	for _, l := range p.legs {
		for i := range perLeg {
			poses = append(poses, l.curve.pose(l.from+(l.to-l.from)*float64(i+1)/perLeg))
		}
	}
	return poses
}

// Cursor follows a [Path] in steps of time. It does not allocate.
type Cursor struct {
	legs    []leg
	profile Profile
	t       float64
	pose    Joints
	braking bool
}

// Follow returns a cursor at the start of the path.
func (p *Path) Follow() Cursor {
	c := Cursor{legs: p.legs, pose: p.From}
	c.beginLeg()
	return c
}

func (c *Cursor) beginLeg() {
	if len(c.legs) > 0 {
		c.profile, c.t = Travel(c.legs[0].from, c.legs[0].to, c.legs[0].limits), 0
	}
}

// Done reports whether the motion has come to its end, or has braked to rest.
func (c *Cursor) Done() bool { return len(c.legs) == 0 }

// Advance moves on by dt seconds, and returns the pose there.
func (c *Cursor) Advance(dt float64) Joints {
	if c.Done() {
		return c.pose
	}
	c.t += dt
	c.pose = c.legs[0].curve.pose(math.Min(c.profile.At(c.t).Pos, c.legs[0].to))
	if c.t >= c.profile.Seconds() {
		c.legs = c.legs[1:]
		if c.braking {
			c.legs = nil
		}
		c.beginLeg()
	}
	return c.pose
}

// Brake makes the motion come to rest as soon as the limits allow, on the path.
func (c *Cursor) Brake() {
	if !c.Done() && !c.braking {
		c.profile, c.t, c.braking = Brake(c.profile.At(c.t), c.legs[0].limits), 0, true
	}
}

// Restart makes the motion go on from rest at the present pose. It is for when
// the steps have paused for so long that the arm has stopped.
func (c *Cursor) Restart() {
	switch {
	case c.braking:
		c.legs = nil
	case !c.Done():
		c.profile, c.t = Travel(c.profile.At(c.t).Pos, c.legs[0].to, c.legs[0].limits), 0
	}
}
