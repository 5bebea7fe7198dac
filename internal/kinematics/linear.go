package kinematics

// Every step of the solver passes through this file, and Go does not unroll
// loops, so the sums are written out.

// column holds three quantities for position, then up to three for orientation.
// Those that are not in use are 0.
type column [6]float64

func (a *column) dot(b *column) float64 {
	return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + (a[3]*b[3] + a[4]*b[4] + a[5]*b[5])
}

// add adds k times b to a.
func (a *column) add(b *column, k float64) {
	for i := range a {
		a[i] += b[i] * k
	}
}

// gram is the lower half of a sum of columns times their transposes.
type gram [6]column

// add adds k times c times its transpose. Only the first rows of c are in use.
func (g *gram) add(c *column, k float64, rows int) {
	c0 := c[0] * k
	g[0][0] += c0 * c[0]
	c1 := c[1] * k
	g[1][0], g[1][1] = g[1][0]+c1*c[0], g[1][1]+c1*c[1]
	c2 := c[2] * k
	g[2][0], g[2][1], g[2][2] = g[2][0]+c2*c[0], g[2][1]+c2*c[1], g[2][2]+c2*c[2]
	if rows == 3 {
		return
	}
	c3 := c[3] * k
	g[3][0], g[3][1], g[3][2], g[3][3] = g[3][0]+c3*c[0], g[3][1]+c3*c[1], g[3][2]+c3*c[2], g[3][3]+c3*c[3]
	c4 := c[4] * k
	g[4][0], g[4][1], g[4][2], g[4][3], g[4][4] = g[4][0]+c4*c[0], g[4][1]+c4*c[1], g[4][2]+c4*c[2], g[4][3]+c4*c[3], g[4][4]+c4*c[4]
	c5 := c[5] * k
	g[5][0], g[5][1], g[5][2], g[5][3], g[5][4], g[5][5] = g[5][0]+c5*c[0], g[5][1]+c5*c[1], g[5][2]+c5*c[2], g[5][3]+c5*c[3], g[5][4]+c5*c[4], g[5][5]+c5*c[5]
}

// solve sets x so that (g + damping I) x = b, by LDLᵀ factors. For each row i,
// lij is an entry of L, uij the same entry of LD, di the inverse of D's entry,
// and yi the entry of the solution of Ly = b.
func (g *gram) solve(x, b *column, damping float64, rows int) {
	d0 := 1 / (g[0][0] + damping)
	y0 := b[0]

	u10 := g[1][0]
	l10 := u10 * d0
	d1 := 1 / (g[1][1] + damping - u10*l10)
	y1 := b[1] - l10*y0

	u20 := g[2][0]
	u21 := g[2][1] - u20*l10
	l20, l21 := u20*d0, u21*d1
	d2 := 1 / (g[2][2] + damping - u20*l20 - u21*l21)
	y2 := b[2] - l20*y0 - l21*y1
	x0, x1, x2 := y0*d0, y1*d1, y2*d2

	var x3, x4, x5 float64
	if rows > 3 {
		u30 := g[3][0]
		u31 := g[3][1] - u30*l10
		u32 := g[3][2] - u30*l20 - u31*l21
		l30, l31, l32 := u30*d0, u31*d1, u32*d2
		d3 := 1 / (g[3][3] + damping - u30*l30 - u31*l31 - u32*l32)
		y3 := b[3] - l30*y0 - l31*y1 - l32*y2

		u40 := g[4][0]
		u41 := g[4][1] - u40*l10
		u42 := g[4][2] - u40*l20 - u41*l21
		u43 := g[4][3] - u40*l30 - u41*l31 - u42*l32
		l40, l41, l42, l43 := u40*d0, u41*d1, u42*d2, u43*d3
		d4 := 1 / (g[4][4] + damping - u40*l40 - u41*l41 - u42*l42 - u43*l43)
		y4 := b[4] - l40*y0 - l41*y1 - l42*y2 - l43*y3

		u50 := g[5][0]
		u51 := g[5][1] - u50*l10
		u52 := g[5][2] - u50*l20 - u51*l21
		u53 := g[5][3] - u50*l30 - u51*l31 - u52*l32
		u54 := g[5][4] - u50*l40 - u51*l41 - u52*l42 - u53*l43
		l50, l51, l52, l53, l54 := u50*d0, u51*d1, u52*d2, u53*d3, u54*d4
		d5 := 1 / (g[5][5] + damping - u50*l50 - u51*l51 - u52*l52 - u53*l53 - u54*l54)
		y5 := b[5] - l50*y0 - l51*y1 - l52*y2 - l53*y3 - l54*y4

		x5 = y5 * d5
		x4 = y4*d4 - l54*x5
		x3 = y3*d3 - l53*x5 - l43*x4
		x2 -= l52*x5 + l42*x4 + l32*x3
		x1 -= l51*x5 + l41*x4 + l31*x3
		x0 -= l50*x5 + l40*x4 + l30*x3
	}
	x1 -= l21 * x2
	x0 -= l20*x2 + l10*x1
	x[0], x[1], x[2], x[3], x[4], x[5] = x0, x1, x2, x3, x4, x5
}
