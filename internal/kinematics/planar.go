package kinematics

import (
	"math"
	"math/cmplx"
)

// plane is the side view of the commonest kind of arm: a base that swivels, a
// row of parallel hinges, and perhaps a roll joint. It shows at a glance that
// most unreachable goals are so, where a search must first try all its starts.
// Points are complex numbers: forward from the base's axis, and i times up.
type plane struct {
	facing   float64    // the heading of forward, with the base joint at 0
	shoulder complex128 // the first hinge
	span     float64    // the most that the last hinge can be from the first
	hand     complex128 // from the last hinge to the roll axis beside the tool, at pitch 0
	slack    float64    // how far the tool can be from where this view puts it
	aside    float64    // how far the tool can be out of the plane
}

// sideView returns the chain's plane, or nil if it is another kind of arm.
func (c *Chain) sideView() *plane {
	if c.swivel == 0 || c.hinge != 1 {
		return nil
	}
	var p posture
	c.forward(&Joints{}, &p.tool, &p.axes)
	pitch, across := c.pitchAt(&p)
	base, front := p.axes[0].point, across.Cross(Upright.Z)
	flat := func(v Vec) complex128 { return complex(front.Dot(v.Sub(base)), v.Z) }

	wrist, centre := len(c.stages)-1, p.tool.P
	if axis := p.axes[wrist]; !c.stages[wrist].slides && axis.direction.Cross(p.tool.R.Z).Len() < askew {
		centre = axis.point.Add(axis.direction.Scale(axis.direction.Dot(p.tool.P.Sub(axis.point))))
		wrist--
	}
	view := plane{facing: math.Atan2(front.Y, front.X), shoulder: flat(p.axes[1].point)}
	for i := 2; i <= wrist; i++ {
		if c.stages[i].slides || p.axes[i].direction.Cross(across).Len() > askew {
			return nil
		}
		view.span += cmplx.Abs(flat(p.axes[i].point) - flat(p.axes[i-1].point))
	}
	view.hand = (flat(centre) - flat(p.axes[wrist].point)) * cmplx.Rect(1, pitch)
	view.slack = centre.Dist(p.tool.P) + 3*askew*c.reach
	view.aside = math.Abs(across.Dot(centre.Sub(base))) + view.slack
	return &view
}

// mayReach reports false only if the tool cannot be at p with that pitch, which
// is NaN for any.
func (c *Chain) mayReach(p Vec, pitch float64) bool {
	from := p.Sub(c.stages[0].origin.P)
	if !(from.Len() <= c.reach+solveDistance) {
		return false
	}
	view, radius := c.plane, math.Sqrt(from.X*from.X+from.Y*from.Y)
	if view == nil || radius <= view.aside {
		return true
	}
	// Being out of the plane takes up some of the radius, and of the bearing.
	span := view.span + view.slack + view.aside*view.aside/radius
	swing := (c.Joints[0].Max-c.Joints[0].Min)/2 + view.aside/radius*math.Pi/2
	bearing := 0.0
	if swing < math.Pi {
		bearing = math.Atan2(from.Y, from.X) - view.facing - c.swivel*(c.Joints[0].Min+c.Joints[0].Max)/2
	}
	var hand complex128
	if math.IsNaN(pitch) {
		span += cmplx.Abs(view.hand)
	} else {
		hand = view.hand * cmplx.Rect(1, -pitch)
	}
	reaches := func(forward, turn float64) bool {
		return math.Abs(wrap(turn)) <= swing && cmplx.Abs(complex(forward, p.Z)-hand-view.shoulder) <= span
	}
	return reaches(radius, bearing) || reaches(-radius, bearing+math.Pi)
}
