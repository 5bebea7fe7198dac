package motion

import (
	"math"
	"sort"
)

// curve is a path through joint space: a cubic spline with a continuous second
// derivative, so that following it smoothly keeps jerk bounded.
type curve struct {
	at    []float64 // each knot's parameter, rising from 0
	knots []Joints
	bends []Joints // the second derivative at each knot
	// The largest first, second and third derivative of each joint.
	d1, d2, d3 Joints
}

// straight returns the straight line in joint space, with a parameter from 0 to 1.
func straight(a, b Joints) *curve {
	return newCurve([]float64{0, 1}, []Joints{a, b})
}

func newCurve(at []float64, knots []Joints) *curve {
	c := &curve{at: at, knots: knots, bends: make([]Joints, len(knots))}
	if len(knots) > 2 {
		c.solveBends()
	}
	for k := range len(knots) - 1 {
		h := at[k+1] - at[k]
		for j := range knots[k] {
			m0, m1 := c.bends[k][j], c.bends[k+1][j]
			chord := (knots[k+1][j] - knots[k][j]) / h
			first, last := chord-h*(2*m0+m1)/6, chord+h*(m0+2*m1)/6
			steepest := max(math.Abs(first), math.Abs(last))
			if m0*m1 < 0 {
				steepest = max(steepest, math.Abs(first+m0*m0*h/(2*(m0-m1))))
			}
			c.d1[j] = max(c.d1[j], steepest)
			c.d2[j] = max(c.d2[j], math.Abs(m0), math.Abs(m1))
			c.d3[j] = max(c.d3[j], math.Abs(m1-m0)/h)
		}
	}
	return c
}

// solveBends solves the spline's tridiagonal system. Each end bends as its
// neighbour does; forcing it straight would put a spike of jerk there.
func (c *curve) solveBends() {
	last := len(c.knots) - 1
	upper := make([]float64, last)
	upper[0] = -1
	for k := 1; k < last; k++ {
		before, after := c.at[k]-c.at[k-1], c.at[k+1]-c.at[k]
		pivot := 2*(before+after) - before*upper[k-1]
		if k == last-1 {
			pivot += after
		} else {
			upper[k] = after / pivot
		}
		for j := range c.knots[k] {
			turn := (c.knots[k+1][j]-c.knots[k][j])/after - (c.knots[k][j]-c.knots[k-1][j])/before
			c.bends[k][j] = (6*turn - before*c.bends[k-1][j]) / pivot
		}
	}
	c.bends[last] = c.bends[last-1]
	for k := last - 2; k >= 0; k-- {
		for j := range c.bends[k] {
			c.bends[k][j] -= upper[k] * c.bends[k+1][j]
		}
	}
}

func (c *curve) length() float64 { return c.at[len(c.at)-1] }

func (c *curve) end() Joints { return c.knots[len(c.knots)-1] }

// pose returns the joints at parameter s.
func (c *curve) pose(s float64) (q Joints) {
	k := max(0, min(sort.SearchFloat64s(c.at, s)-1, len(c.at)-2))
	h := c.at[k+1] - c.at[k]
	t := max(0, min(1, (s-c.at[k])/h))
	u := 1 - t
	w0, w1 := (u*u*u-u)*h*h/6, (t*t*t-t)*h*h/6
	for j := range q {
		q[j] = u*c.knots[k][j] + t*c.knots[k+1][j] + w0*c.bends[k][j] + w1*c.bends[k+1][j]
	}
	return q
}

// limits returns bounds on the curve's parameter that keep every joint within
// its own, at a rate of no more than top. On a straight line they are exact.
func (c *curve) limits(joints []Limits, top float64) Limits {
	l := Limits{Speed: top, Accel: math.Inf(1), Jerk: math.Inf(1)}
	// Bending may use half of a joint's acceleration and two thirds of its jerk.
	for j, own := range joints {
		l.Speed = min(l.Speed, own.Speed/c.d1[j], math.Sqrt(own.Accel/(2*c.d2[j])), math.Cbrt(own.Jerk/(3*c.d3[j])))
	}
	v := l.Speed
	for j, own := range joints {
		l.Accel = min(l.Accel, (own.Accel-c.d2[j]*v*v)/c.d1[j], own.Jerk/(9*c.d2[j]*v))
	}
	for j, own := range joints {
		l.Jerk = min(l.Jerk, (own.Jerk-c.d3[j]*v*v*v-3*c.d2[j]*v*l.Accel)/c.d1[j])
	}
	return l
}
