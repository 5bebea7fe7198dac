// Package vision relates a fixed camera's pixels to the arm's millimetres: it fits
// a projection to clicks, stores it, and draws the table on a picture.
package vision

import (
	"image"
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// Vec is a point in the arm's base frame.
type Vec = kinematics.Vec

// Projection is a camera with square pixels and a lens centred on them. Pixels are
// counted from the picture's top left corner.
type Projection struct {
	// Eye has X to the picture's right, Y down and Z ahead.
	Eye kinematics.Frame `json:"eye"`
	// Focal is the focal length, as a share of the picture's width.
	Focal float64 `json:"focal"`
	// Bend is the lens's distortion, in the one-term division model. It is below 0
	// for a wide lens, which bows straight lines outwards.
	Bend float64 `json:"bend"`
	// Size is the picture's. Change it for the same picture at another scale.
	Size image.Point `json:"size"`
}

// Facing returns the frame of an eye that looks from one point at another, with a
// direction that appears upright.
func Facing(from, at, up Vec) kinematics.Frame {
	ahead := at.Sub(from).Unit()
	right := ahead.Cross(up).Unit()
	return kinematics.Frame{R: kinematics.Rotation{X: right, Y: ahead.Cross(right), Z: ahead}, P: from}
}

// Pixel returns where a point appears, which may be outside the picture. It
// reports false for a point that the lens cannot see at all.
func (p *Projection) Pixel(point Vec) (u, v float64, ok bool) {
	seen := p.Eye.Unapply(point)
	x, y := seen.X/seen.Z, seen.Y/seen.Z
	root := 1 - 4*p.Bend*(x*x+y*y)
	if seen.Z <= 0 || root < 0 {
		return 0, 0, false
	}
	scale := p.Focal * float64(p.Size.X) * 2 / (1 + math.Sqrt(root))
	return float64(p.Size.X)/2 + scale*x, float64(p.Size.Y)/2 + scale*y, true
}

// Point returns the point at the height z that a pixel shows. It reports false if
// the pixel's ray never comes to that height.
func (p *Projection) Point(u, v, z float64) (Vec, bool) {
	focal := p.Focal * float64(p.Size.X)
	x, y := (u-float64(p.Size.X)/2)/focal, (v-float64(p.Size.Y)/2)/focal
	ray := p.Eye.R.Apply(Vec{X: x, Y: y, Z: 1 + p.Bend*(x*x+y*y)})
	along := (z - p.Eye.P.Z) / ray.Z
	point := p.Eye.P.Add(ray.Scale(along))
	point.Z = z
	return point, along > 0 && !math.IsInf(along, 0)
}

// Within reports whether a pixel is in a picture of a size.
func Within(u, v float64, size image.Point) bool {
	return u >= 0 && v >= 0 && u <= float64(size.X) && v <= float64(size.Y)
}
