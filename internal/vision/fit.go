package vision

import (
	"errors"
	"fmt"
	"image"
	"math"
	"math/cmplx"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// MinClicks is the fewest clicks that leave enough over to check a fit with.
const MinClicks = 7

const (
	// A careful click is this far off, as a share of the picture's width: 2 pixels in 640.
	clickNoise = 2.0 / 640
	// A click is bad if it misses by this many times both that and the usual miss.
	badMiss = 4.0
	// What is expected of a lens, and how firmly. It decides only what the clicks leave open.
	usualFocal, focalSpread, bendSpread = 0.9, 0.7, 0.1
	// A pixel that shows no point at its height is counted as this far off, in mm.
	hopeless = 1000.0
)

// Click is the pixel at which a known point was seen.
type Click struct {
	Point Vec
	U, V  float64
}

// Result is a projection and how well it explains the clicks.
type Result struct {
	Projection
	// ErrorMM is the mean, and WorstMM the largest, of the level distances between
	// each point and where its click puts it by a fit to the other clicks alone.
	ErrorMM, WorstMM float64
	// Bad is the index of the worst click if that is far out of line, or else -1.
	Bad int
}

// Fit finds the camera that best explains clicks in a picture of a size. A few bad
// clicks hardly pull on it.
func Fit(clicks []Click, size image.Point) (Result, error) {
	if len(clicks) < MinClicks {
		return Result{}, fmt.Errorf("there are %d good clicks, and %d are needed", len(clicks), MinClicks)
	}
	var centre Vec
	for _, c := range clicks {
		centre = centre.Add(c.Point.Scale(1 / float64(len(clicks))))
	}
	// A click's pull fades beyond `trust` times the noise. It starts wide, so that all are heard.
	wide, narrow := problem{clicks, centre, 30}, problem{clicks, centre, 3}
	result, least := Result{Bad: -1}, math.Inf(1)
	for _, start := range wide.starts(size) {
		rough, _ := wide.refine(start)
		if fine, cost := narrow.refine(rough); cost < least {
			result.Projection, least = fine, cost
		}
	}
	if math.IsInf(least, 1) {
		return Result{}, fmt.Errorf("no camera explains the %d clicks", len(clicks))
	}
	// Seen from beneath, the points are their own mirror image.
	if !slices.ContainsFunc(clicks, func(c Click) bool { return c.Point.Z < result.Eye.P.Z }) {
		return Result{}, errors.New("the clicks fit only a camera under the table, as they do if the picture is mirrored")
	}
	misses := make([]float64, len(clicks))
	for i, c := range clicks {
		misses[i] = cmplx.Abs(result.miss(c))
		others := narrow
		others.clicks = slices.Concat(clicks[:i], clicks[i+1:])
		without, _ := others.refine(result.Projection)
		off := hopeless
		if point, ok := without.Point(c.U, c.V, c.Point.Z); ok {
			off = min(off, point.Dist(c.Point))
		}
		result.ErrorMM, result.WorstMM = result.ErrorMM+off/float64(len(clicks)), max(result.WorstMM, off)
	}
	usual := slices.Sorted(slices.Values(misses))[len(misses)/2]
	if worst := slices.Max(misses); worst > badMiss*max(1, usual) {
		result.Bad = slices.Index(misses, worst)
	}
	return result, nil
}

// miss returns how far across and down a click is from its point, in units of a click's noise.
func (p *Projection) miss(c Click) complex128 {
	u, v, ok := p.Pixel(c.Point)
	if !ok {
		return 10 / clickNoise
	}
	noise := clickNoise * float64(p.Size.X)
	return complex((u-c.U)/noise, (v-c.V)/noise)
}

// problem is a robust least-squares fit.
type problem struct {
	clicks []Click
	centre Vec // of the points
	trust  float64
}

// starts returns cameras all round the points, each turned and set back so that it
// sees them at about the angle and the size that they were clicked at.
func (f *problem) starts(size image.Point) (starts []Projection) {
	var middle complex128
	for _, c := range f.clicks {
		middle += complex(c.U, c.V) / complex(float64(len(f.clicks)), 0)
	}
	const bearings = 8
	for i := range 2 * bearings {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / bearings)
		back := Vec{X: cos, Y: sin, Z: []float64{0.5, 2}[i/bearings]}.Unit()
		eye := Facing(f.centre.Add(back), f.centre, Vec{Z: 1})
		var match complex128
		spread := 0.0
		for _, c := range f.clicks {
			p := eye.Unapply(c.Point)
			match += (complex(c.U, c.V) - middle) * complex(p.X, -p.Y)
			spread += p.X*p.X + p.Y*p.Y
		}
		roll := kinematics.About(Vec{Z: 1}, -cmplx.Phase(match))
		distance := usualFocal * float64(size.X) * spread / cmplx.Abs(match)
		starts = append(starts, Projection{Eye: kinematics.Frame{R: eye.R.Mul(&roll), P: f.centre.Add(back.Scale(distance))}, Focal: usualFocal, Size: size})
	}
	return starts
}

// residuals returns numbers whose squares add up to the cost: Cauchy's for each
// click, and then the lens's distance from a usual one.
func (f *problem) residuals(p Projection) []float64 {
	all := make([]float64, 0, 2*len(f.clicks)+2)
	for _, c := range f.clicks {
		miss := p.miss(c)
		squared := (real(miss)*real(miss)+imag(miss)*imag(miss))/(f.trust*f.trust) + 1e-12
		fade := math.Sqrt(math.Log1p(squared) / squared)
		all = append(all, fade*real(miss), fade*imag(miss))
	}
	return append(all, math.Log(p.Focal/usualFocal)/focalSpread, p.Bend/bendSpread)
}

// The unknowns are three turns, three shifts, the focal length and the bend.
const unknowns = 8

// moved returns p changed by a step. The camera turns about the points and backs
// away as it zooms, which keeps the unknowns nearly independent of each other.
func (f *problem) moved(p Projection, step [unknowns]float64) Projection {
	seen := p.Eye.Unapply(f.centre)
	seen = Vec{X: seen.X + step[3]*seen.Z, Y: seen.Y + step[4]*seen.Z, Z: seen.Z * math.Exp(step[5]+step[6])}
	turn := kinematics.RPY(step[0], step[1], step[2])
	p.Eye.R = p.Eye.R.Mul(&turn)
	p.Eye.P = f.centre.Sub(p.Eye.R.Apply(seen))
	p.Focal, p.Bend = p.Focal*math.Exp(step[6]), p.Bend+step[7]
	return p
}

// refine lowers the cost by the method of Levenberg and Marquardt.
func (f *problem) refine(p Projection) (_ Projection, cost float64) {
	const nudge, rounds, settled = 1e-6, 60, 1e-4
	now := f.residuals(p)
	for round, damping := 0, 1e-2; round < rounds; round++ {
		var slopes [unknowns][]float64
		for i := range slopes {
			var step [unknowns]float64
			step[i] = nudge
			slopes[i] = f.residuals(f.moved(p, step))
			for k := range now {
				slopes[i][k] = (slopes[i][k] - now[k]) / nudge
			}
		}
		next := f.moved(p, descent(&slopes, now, damping))
		then := f.residuals(next)
		if gain := dot(now, now) - dot(then, then); gain > settled {
			p, now, damping = next, then, damping/5
		} else if gain > -settled {
			break
		} else {
			damping *= 10
		}
	}
	return p, dot(now, now)
}

// descent solves the damped normal equations, which are positive definite and so need no pivots.
func descent(slopes *[unknowns][]float64, residuals []float64, damping float64) (step [unknowns]float64) {
	var rows [unknowns][unknowns + 1]float64
	for i := range rows {
		for j := range slopes {
			rows[i][j] = dot(slopes[i], slopes[j])
		}
		rows[i][i] *= 1 + damping
		rows[i][unknowns] = -dot(slopes[i], residuals)
	}
	for i := range rows {
		for j := range rows {
			if share := rows[j][i] / rows[i][i]; j != i {
				for k := range rows[j] {
					rows[j][k] -= share * rows[i][k]
				}
			}
		}
	}
	for i := range step {
		step[i] = rows[i][unknowns] / rows[i][i]
	}
	return step
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
