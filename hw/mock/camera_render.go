package mock

import (
	"image"
	"image/color"
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
)

const (
	// A ray has met a curved surface once it is this near, in mm, and has missed it
	// if it has not after this many steps.
	touching, mostSteps = 0.1, 48
	// A face that is turned from the light is this bright.
	ambient = 0.55
)

var (
	light      = kinematics.Vec{X: 0.35, Y: 0.25, Z: 1}.Unit()
	tableColor = color.RGBA{R: 150, G: 140, B: 126, A: 255}
	wallColor  = color.RGBA{R: 200, G: 204, B: 210, A: 255}
)

// lens is a pinhole. Its frame has X to the picture's right, Y down and Z ahead.
type lens struct {
	kinematics.Frame
	size  image.Point
	focal float64 // in pixels
}

func (l *lens) pixel(p kinematics.Vec) (u, v float64) {
	if p = l.Unapply(p); p.Z <= 0 {
		return math.NaN(), math.NaN()
	}
	return float64(l.size.X)/2 + l.focal*p.X/p.Z, float64(l.size.Y)/2 + l.focal*p.Y/p.Z
}

// ray returns the direction, in the lens's frame, through the middle of a pixel.
func (l *lens) ray(x, y int) kinematics.Vec {
	return kinematics.Vec{X: float64(x) + 0.5 - float64(l.size.X)/2, Y: float64(y) + 0.5 - float64(l.size.Y)/2, Z: l.focal}
}

// solid is a box, or a shape within one.
type solid struct {
	kinematics.Frame
	half kinematics.Vec
	// distance, if set, is how far a point in its frame is from the shape, at least.
	distance func(kinematics.Vec) float64
	paint    color.RGBA
}

// render casts a ray through each pixel.
func (l *lens) render(tableZ float64, solids []solid) *image.RGBA {
	picture := image.NewRGBA(image.Rectangle{Max: l.size})
	// Depths are in lengths of each pixel's ray.
	depths := make([]float32, l.size.X*l.size.Y)
	up := l.R.Unapply(kinematics.Upright.Z)
	for y := range l.size.Y {
		for x := range l.size.X {
			depth, paint := (tableZ-l.P.Z)/l.ray(x, y).Dot(up), tableColor
			if depth <= 0 {
				depth, paint = math.Inf(1), wallColor
			}
			depths[y*l.size.X+x] = float32(depth)
			picture.SetRGBA(x, y, paint)
		}
	}
	for _, s := range solids {
		eye, lit, within := s.Relative(&l.Frame), s.R.Unapply(light), l.outline(&s)
		for y := within.Min.Y; y < within.Max.Y; y++ {
			for x := within.Min.X; x < within.Max.X; x++ {
				nearest := &depths[y*l.size.X+x]
				if depth, normal, ok := s.meet(eye.P, eye.R.Apply(l.ray(x, y)), float64(*nearest)); ok {
					shade := func(c uint8) uint8 { return uint8(float64(c) * (ambient + (1-ambient)*max(normal.Dot(lit), 0))) }
					*nearest = float32(depth)
					picture.SetRGBA(x, y, color.RGBA{shade(s.paint.R), shade(s.paint.G), shade(s.paint.B), 255})
				}
			}
		}
	}
	return picture
}

// outline returns the pixels that a solid may cover.
func (l *lens) outline(s *solid) (covered image.Rectangle) {
	whole, behind := image.Rectangle{Max: l.size}, 0
	for corner := range 8 {
		sign := func(bit int) float64 { return float64(corner>>bit&1*2 - 1) }
		u, v := l.pixel(s.Apply(kinematics.Vec{X: sign(0) * s.half.X, Y: sign(1) * s.half.Y, Z: sign(2) * s.half.Z}))
		if math.IsNaN(u) {
			behind++
			continue
		}
		x, y := int(min(max(u, 0), float64(l.size.X))), int(min(max(v, 0), float64(l.size.Y)))
		covered = covered.Union(image.Rect(x, y, x+1, y+1))
	}
	if behind > 0 && behind < 8 {
		return whole
	}
	return covered.Intersect(whole)
}

// meet returns where a ray, in the solid's frame, first meets it short of a depth.
func (s *solid) meet(from, along kinematics.Vec, short float64) (depth float64, normal kinematics.Vec, ok bool) {
	leave := short
	between := func(from, along, half float64, axis kinematics.Vec) bool {
		side := math.Copysign(1, along)
		if enter := (-side*half - from) / along; enter > depth {
			depth, normal = enter, axis.Scale(-side)
		}
		if exit := (side*half - from) / along; exit < leave {
			leave = exit
		}
		return depth < leave
	}
	if !between(from.X, along.X, s.half.X, kinematics.Upright.X) || !between(from.Y, along.Y, s.half.Y, kinematics.Upright.Y) ||
		!between(from.Z, along.Z, s.half.Z, kinematics.Upright.Z) || depth == 0 {
		return 0, normal, false
	}
	if s.distance == nil {
		return depth, normal, true
	}
	for step, length := 0, along.Len(); step < mostSteps && depth < leave; step++ {
		p := from.Add(along.Scale(depth))
		gap := s.distance(p)
		if gap < touching {
			slope := func(axis kinematics.Vec) float64 { return s.distance(p.Add(axis.Scale(touching))) - gap }
			return depth, kinematics.Vec{X: slope(kinematics.Upright.X), Y: slope(kinematics.Upright.Y), Z: slope(kinematics.Upright.Z)}.Unit(), true
		}
		depth += max(gap, 4*touching) / length
	}
	return 0, normal, false
}
