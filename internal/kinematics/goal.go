package kinematics

import "math"

// Goal is where the tool should be. Start from [At], since a zero Pitch or Roll
// asks for that angle.
type Goal struct {
	Position Vec
	Pitch    float64   // as [Chain.Pitch] gives it; NaN leaves it free
	Roll     float64   // the value of [Chain.RollJoint], if there is one; NaN leaves it free
	Rotation *Rotation // the whole orientation; overrides Pitch and Roll
}

// At returns the goal of reaching p with any orientation.
func At(p Vec) Goal { return Goal{Position: p, Pitch: math.NaN(), Roll: math.NaN()} }

// Between returns the goal a share t along the straight line from the tool's
// place at a to its place at b. Whatever orientation the arm can control changes
// evenly on the way: all of it given six joints, else pitch and roll.
func (c *Chain) Between(a, b Joints, t float64) Goal {
	var from, to posture
	c.forward(&a, &from.tool, &from.axes)
	c.forward(&b, &to.tool, &to.axes)
	goal := At(from.tool.P.Lerp(to.tool.P, t))
	if c.dextrous {
		rotation := from.tool.R
		if turn := turnBetween(&from.tool.R, &to.tool.R); turn.Len() > 0 {
			by := About(turn.Unit(), turn.Len()*t)
			rotation = by.Mul(&rotation)
		}
		goal.Rotation = &rotation
		return goal
	}
	if c.roll >= 0 {
		goal.Roll = a[c.roll] + (b[c.roll]-a[c.roll])*t
		if t == 1 {
			goal.Roll = b[c.roll] // rounding must not carry it past a limit
		}
	}
	if c.hasPitch {
		start, axis := c.pitchAt(&from)
		end, _ := c.pitchAt(&to)
		change := end - start
		if c.hinge >= 0 {
			// Go round the way that the joints do, which may be the long way.
			var twists [MaxJoints]twist
			c.twists(&from, &twists)
			byJoints := 0.0
			for j := range c.Joints {
				byJoints += twists[j].angular.Dot(axis) * (b[j] - a[j])
			}
			change = byJoints + wrap(change-byJoints)
		}
		goal.Pitch = wrap(start + change*t)
	}
	return goal
}

// wrap returns the angle within ±180° that points the same way.
func wrap(angle float64) float64 {
	if math.Abs(angle) <= math.Pi {
		return angle
	}
	return angle - 2*math.Pi*math.Round(angle/(2*math.Pi))
}

// turnBetween returns the shortest turn from a to b, in their parent's frame,
// as its axis times its angle.
func turnBetween(a, b *Rotation) Vec {
	axis := a.X.Cross(b.X).Add(a.Y.Cross(b.Y)).Add(a.Z.Cross(b.Z)).Scale(0.5)
	sin, cos := axis.Len(), (a.X.Dot(b.X)+a.Y.Dot(b.Y)+a.Z.Dot(b.Z)-1)/2
	switch {
	case cos > 0 && sin < 1e-3:
		return axis.Scale(1 + sin*sin/6)
	case sin > 1e-6:
		return axis.Scale(math.Atan2(sin, cos) / sin)
	}
	// Half a turn: the axis lies midway between any direction and its image.
	middle := a.X.Add(b.X)
	for _, other := range [...]Vec{a.Y.Add(b.Y), a.Z.Add(b.Z)} {
		if other.Len() > middle.Len() {
			middle = other
		}
	}
	return middle.Unit().Scale(math.Copysign(math.Atan2(sin, cos), middle.Dot(axis)))
}
