package kinematics

import "math"

// Degree is one degree in radians.
const Degree = math.Pi / 180

// Vec is a point or a direction. Points are in millimetres.
type Vec struct{ X, Y, Z float64 }

// Add returns a+b.
func (a Vec) Add(b Vec) Vec { return Vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }

// Sub returns a-b.
func (a Vec) Sub(b Vec) Vec { return Vec{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }

// Scale returns a*k.
func (a Vec) Scale(k float64) Vec { return Vec{a.X * k, a.Y * k, a.Z * k} }

// Dot returns the scalar product.
func (a Vec) Dot(b Vec) float64 { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }

// Cross returns the vector product.
func (a Vec) Cross(b Vec) Vec {
	return Vec{a.Y*b.Z - a.Z*b.Y, a.Z*b.X - a.X*b.Z, a.X*b.Y - a.Y*b.X}
}

// Len returns the length.
func (a Vec) Len() float64 { return math.Sqrt(a.Dot(a)) }

// Dist returns the distance between two points.
func (a Vec) Dist(b Vec) float64 { return a.Sub(b).Len() }

// Unit returns a at length 1.
func (a Vec) Unit() Vec { return a.Scale(1 / a.Len()) }

// Lerp returns the point a share t of the way from a to b.
func (a Vec) Lerp(b Vec, t float64) Vec { return a.Add(b.Sub(a).Scale(t)) }

// Rotation holds the three axes of a frame, as seen from its parent.
type Rotation struct{ X, Y, Z Vec }

// Upright is the rotation that changes nothing.
var Upright = Rotation{Vec{X: 1}, Vec{Y: 1}, Vec{Z: 1}}

// Apply takes a direction from the frame to its parent.
func (r *Rotation) Apply(v Vec) Vec {
	return Vec{
		r.X.X*v.X + r.Y.X*v.Y + r.Z.X*v.Z,
		r.X.Y*v.X + r.Y.Y*v.Y + r.Z.Y*v.Z,
		r.X.Z*v.X + r.Y.Z*v.Y + r.Z.Z*v.Z,
	}
}

// Unapply takes a direction from the parent into the frame.
func (r *Rotation) Unapply(v Vec) Vec { return Vec{r.X.Dot(v), r.Y.Dot(v), r.Z.Dot(v)} }

// Mul returns r followed, within r's frame, by s.
func (r *Rotation) Mul(s *Rotation) Rotation {
	return Rotation{r.Apply(s.X), r.Apply(s.Y), r.Apply(s.Z)}
}

// About returns the rotation by angle round a unit axis.
func About(axis Vec, angle float64) Rotation {
	sin, cos := math.Sincos(angle)
	turn := func(v Vec) Vec {
		return v.Scale(cos).Add(axis.Cross(v).Scale(sin)).Add(axis.Scale(axis.Dot(v) * (1 - cos)))
	}
	return Rotation{turn(Upright.X), turn(Upright.Y), turn(Upright.Z)}
}

// RPY returns Rz(yaw) Ry(pitch) Rx(roll), which is how URDF writes rotations.
func RPY(roll, pitch, yaw float64) Rotation {
	x, y, z := About(Upright.X, roll), About(Upright.Y, pitch), About(Upright.Z, yaw)
	zy := z.Mul(&y)
	return zy.Mul(&x)
}

// Along returns a rotation whose Z is the given unit vector.
func Along(z Vec) Rotation {
	across := Upright.X
	if math.Abs(z.X) > 0.9 {
		across = Upright.Y
	}
	y := z.Cross(across).Unit()
	return Rotation{y.Cross(z), y, z}
}

// Frame is a position and an orientation within a parent frame.
type Frame struct {
	R Rotation
	P Vec
}

// Identity is the frame that equals its parent.
var Identity = Frame{R: Upright}

// Apply takes a point from the frame to its parent.
func (f *Frame) Apply(p Vec) Vec { return f.R.Apply(p).Add(f.P) }

// Unapply takes a point from the parent into the frame.
func (f *Frame) Unapply(p Vec) Vec { return f.R.Unapply(p.Sub(f.P)) }

// Mul places g, which is given within f, in f's parent.
func (f *Frame) Mul(g *Frame) Frame { return Frame{f.R.Mul(&g.R), f.Apply(g.P)} }

// Relative expresses g, which shares f's parent, within f.
func (f *Frame) Relative(g *Frame) Frame {
	return Frame{Rotation{f.R.Unapply(g.R.X), f.R.Unapply(g.R.Y), f.R.Unapply(g.R.Z)}, f.Unapply(g.P)}
}
