package kinematics

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// askew is how far axes may be from parallel or square and still count as
	// such. Real files write a right angle as 1.5708, or even 1.57.
	askew = 5e-3
	// surveyPoses is how many random poses stand for all of them.
	surveyPoses = 8
)

// traits is what kind of arm a chain is, found by looking at how it moves, so
// that it does not matter how its file lays out the frames.
type traits struct {
	length   float64         // the distance that counts as much as a radian
	unit     Joints          // a joint's travel that counts as much as a radian
	periodic [MaxJoints]bool // a whole turn of the joint changes nothing
	reach    float64         // the tool is never further than this from the first joint
	swivel   float64         // the arm's turn about +Z for a unit of joint 0; else 0
	hinge    int             // a stage whose axis is square to the tool's vertical plane, or -1
	hingeWay float64         // 1 if turning about that axis pitches the tool down, else -1
	roll     int
	hasPitch bool
	plane    *plane
	dextrous bool // any small change of the tool's frame is possible
}

// sample is a pose of the survey.
type sample struct {
	posture
	twists [MaxJoints]twist
}

// HasPitch reports whether the tool's pitch can be chosen apart from its position.
func (c *Chain) HasPitch() bool { return c.hasPitch }

// RollJoint returns the last driven joint if it turns about an axis parallel to
// the tool's +Z, else -1. A joint that the arm needs to place the tool point,
// such as the elbow of a SCARA with no wrist, is not a roll joint.
func (c *Chain) RollJoint() int { return c.roll }

// Pitch returns the angle of the tool's +Z below horizontal. If that axis stays
// in a vertical plane that turns with the base, the angle runs on to ±180° as
// the tool points backwards; on other arms it is within ±90°.
func (c *Chain) Pitch(q Joints) float64 {
	var p posture
	c.forward(&q, &p.tool, &p.axes)
	pitch, _ := c.pitchAt(&p)
	return pitch
}

// pitchAt returns the pitch, and the axis about which the tool turns to add to it.
func (c *Chain) pitchAt(p *posture) (pitch float64, axis Vec) {
	z := p.tool.R.Z
	if c.hinge >= 0 {
		axis = p.axes[c.hinge].direction.Scale(c.hingeWay)
		return math.Atan2(-z.Z, z.X*axis.Y-z.Y*axis.X), axis
	}
	level := math.Sqrt(z.X*z.X + z.Y*z.Y)
	axis = p.tool.R.Y
	if level > 1e-12 {
		axis = Vec{-z.Y / level, z.X / level, 0}
	}
	return math.Atan2(-z.Z, level), axis
}

func (c *Chain) survey() {
	c.measure()
	var random rand.PCG
	samples := make([]sample, surveyPoses)
	for i := range samples {
		var q Joints
		for j := range c.Joints {
			q[j] = c.unit[j] * math.Pi * (2*uniform(&random) - 1)
		}
		c.forward(&q, &samples[i].tool, &samples[i].axes)
		c.twists(&samples[i].posture, &samples[i].twists)
	}
	always := func(holds func(*sample) bool) bool {
		return !slices.ContainsFunc(samples, func(s sample) bool { return !holds(&s) })
	}
	position := func(_ *sample, t twist) column {
		v := t.linear.Scale(1 / c.length)
		return column{v.X, v.Y, v.Z}
	}
	withPitch := func(s *sample, t twist) column {
		col := position(s, t)
		col[3] = t.angular.Cross(s.tool.R.Z).Z
		return col
	}
	whole := func(s *sample, t twist) column {
		col := position(s, t)
		col[3], col[4], col[5] = t.angular.X, t.angular.Y, t.angular.Z
		return col
	}

	n := len(c.Joints)
	c.dextrous = c.rank(samples, n, whole) == len(column{})
	c.roll = -1
	if c.rank(samples, n-1, position) == c.rank(samples, n, position) && always(func(s *sample) bool {
		turn := s.twists[n-1].angular
		return turn.Len() > askew && turn.Cross(s.tool.R.Z).Len() < askew
	}) {
		n--
		c.roll = n
	}
	c.hasPitch = c.rank(samples, n, withPitch) > c.rank(samples, n, position)

	c.hinge = -1
	for i, stage := range c.stages {
		if !stage.slides && always(func(s *sample) bool {
			axis := s.axes[i].direction
			return math.Abs(axis.Z) < askew && math.Abs(axis.Dot(s.tool.R.Z)) < askew
		}) {
			c.hinge, c.hingeWay = i, c.forwardWay(i)
			break
		}
	}
	if first := &c.stages[0]; !first.slides && first.joint == 0 && first.scale == 1 && math.Abs(first.origin.R.Z.Z) > 1-askew*askew &&
		!slices.ContainsFunc(c.stages[1:], func(s stage) bool { return s.joint == 0 }) {
		c.swivel = math.Copysign(1, first.origin.R.Z.Z)
	}
	c.plane = c.sideView()
}

// measure finds the arm's size, and which joints come round on themselves.
func (c *Chain) measure() {
	for j, joint := range c.Joints {
		c.periodic[j] = joint.Kind == Revolute
	}
	c.reach = c.mount.P.Len()
	size := c.reach
	for i, s := range c.stages {
		if s.slides || s.scale != math.Round(s.scale) {
			c.periodic[s.joint] = false
		}
		span := 0.0
		if i > 0 {
			span = s.origin.P.Len()
		}
		size += span
		if s.slides && s.scale != 0 {
			joint := c.Joints[s.joint]
			travel := math.Abs(s.scale)*max(-joint.Min, joint.Max) + math.Abs(s.offset)
			span += travel
			if !math.IsInf(travel, 0) {
				size += travel
			}
		} else if s.slides {
			span += math.Abs(s.offset)
		}
		c.reach += span
	}
	c.length = max(size/4, 1)
	for j, joint := range c.Joints {
		c.unit[j] = 1
		if joint.Kind == Prismatic {
			c.unit[j] = c.length
		}
	}
}

// forwardWay decides which side of a hinge is the arm's front: the side that it
// leans to in the middle of its travel or, if it stands upright there, +X.
func (c *Chain) forwardWay(hinge int) float64 {
	var middle Joints
	for j, joint := range c.Joints {
		if !math.IsInf(joint.Max-joint.Min, 0) {
			middle[j] = (joint.Min + joint.Max) / 2
		}
	}
	middle = c.clamp(middle)
	var p posture
	c.forward(&middle, &p.tool, &p.axes)
	front := p.axes[hinge].direction.Cross(Upright.Z)
	if lean := front.Dot(p.tool.P.Sub(p.axes[hinge].point)); math.Abs(lean) > c.length {
		return math.Copysign(1, lean)
	}
	return math.Copysign(1, front.X+front.Y/10)
}

// rank returns in how many independent ways the first n joints can change the
// quantities that describe picks from a twist.
func (c *Chain) rank(samples []sample, n int, describe func(*sample, twist) column) (most int) {
	for i := range samples {
		var basis []column
		for j, t := range samples[i].twists[:n] {
			col := describe(&samples[i], twist{t.linear.Scale(c.unit[j]), t.angular.Scale(c.unit[j])})
			for k := range basis {
				col.add(&basis[k], -col.dot(&basis[k]))
			}
			if size := math.Sqrt(col.dot(&col)); size > 4*askew {
				var unit column
				unit.add(&col, 1/size)
				basis = append(basis, unit)
			}
		}
		most = max(most, len(basis))
	}
	return most
}

// uniform returns a number from 0 up to 1.
func uniform(random *rand.PCG) float64 { return float64(int64(random.Uint64()>>11)) / (1 << 53) }
