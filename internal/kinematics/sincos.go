package kinematics

import "math"

const (
	compassPoints = 256
	compassStep   = 2 * math.Pi / compassPoints
)

// compass holds the sine and cosine of evenly spaced angles.
var compass = func() (table [compassPoints]struct{ sin, cos float64 }) {
	for i := range table {
		table[i].sin, table[i].cos = math.Sincos(float64(i) * compassStep)
	}
	return table
}()

// sincos is [math.Sincos] to about 1e-15 for the angles of joints, and several
// times as quick: it turns the nearest compass point by a short series, and has
// no branches on the quadrant for the processor to guess wrongly.
func sincos(angle float64) (sin, cos float64) {
	if math.Abs(angle) > 1e6 {
		return math.Sincos(angle)
	}
	// Adding this rounds to a whole number, which lands in the low bits.
	const rounder = 3 << 51
	shifted := angle*(1/compassStep) + rounder
	point := &compass[math.Float64bits(shifted)%compassPoints]
	x := angle - (shifted-rounder)*compassStep
	xx := x * x
	s := x + x*xx*(-1.0/6+xx*(1.0/120))
	c := 1 + xx*(-1.0/2+xx*(1.0/24-xx*(1.0/720)))
	return point.sin*c + point.cos*s, point.cos*c - point.sin*s
}
