package motion

import (
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// Box is every point within Radius of a box. With no thickness it is a capsule,
// and with no size a ball.
type Box struct {
	kinematics.Frame     // its centre and axes
	Half             Vec // half its size along each axis
	Radius           float64
}

// Capsule returns every point within radius of the line from a to b.
func Capsule(a, b Vec, radius float64) Box {
	box := Box{Frame: kinematics.Frame{R: kinematics.Upright, P: a.Lerp(b, 0.5)}, Radius: radius}
	if length := a.Dist(b); length > 0 {
		box.R, box.Half.Z = kinematics.Along(b.Sub(a).Unit()), length/2
	}
	return box
}

// Block returns the upright box between two corners.
func Block(lo, hi Vec) Box {
	return Box{Frame: kinematics.Frame{R: kinematics.Upright, P: lo.Lerp(hi, 0.5)}, Half: hi.Sub(lo).Scale(0.5)}
}

// In returns the box, which is given within frame, in that frame's parent.
func (b *Box) In(frame *kinematics.Frame) Box {
	return Box{frame.Mul(&b.Frame), b.Half, b.Radius}
}

// bound returns the radius of the ball that holds the box.
func (b *Box) bound() float64 { return b.Half.Len() + b.Radius }

// extent returns how far the box reaches from its centre along a unit direction.
func (b *Box) extent(along Vec) float64 {
	return b.Radius + b.Half.X*math.Abs(along.Dot(b.R.X)) + b.Half.Y*math.Abs(along.Dot(b.R.Y)) + b.Half.Z*math.Abs(along.Dot(b.R.Z))
}

// nearest returns the point of the box, less its rounding, that is nearest to p.
func (b *Box) nearest(p Vec) Vec {
	p = b.Unapply(p)
	return b.Apply(Vec{X: clamp(p.X, b.Half.X), Y: clamp(p.Y, b.Half.Y), Z: clamp(p.Z, b.Half.Z)})
}

func clamp(x, bound float64) float64 {
	switch {
	case x > bound:
		return bound
	case x < -bound:
		return -bound
	}
	return x
}

// Gap returns a lower bound on the distance between two boxes, or how deeply
// they overlap as a negative number. It stops looking once it has shown enough.
func (b *Box) Gap(other *Box, enough float64) float64 {
	// The gap along any direction is a lower bound. The direction between nearly
	// closest points is best when they are apart, and the fifteen separating axes
	// settle the rest.
	between := other.P.Sub(b.P)
	gap := math.Inf(-1)
	shown := func(axis Vec) bool {
		if length := axis.Len(); length > 1e-6 {
			axis = axis.Scale(1 / length)
			if along := math.Abs(between.Dot(axis)) - b.extent(axis) - other.extent(axis); along > gap {
				gap = along
			}
		}
		return gap >= enough
	}
	if shown(between) {
		return gap
	}
	p, q := b.P, other.P
	for range 3 {
		p = b.nearest(q)
		q = other.nearest(p)
	}
	if shown(q.Sub(p)) {
		return gap
	}
	mine, theirs := [3]Vec{b.R.X, b.R.Y, b.R.Z}, [3]Vec{other.R.X, other.R.Y, other.R.Z}
	for i := range mine {
		if shown(mine[i]) || shown(theirs[i]) {
			return gap
		}
	}
	for _, u := range mine {
		for _, v := range theirs {
			if shown(u.Cross(v)) {
				return gap
			}
		}
	}
	return gap
}
