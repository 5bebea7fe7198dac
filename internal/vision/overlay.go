package vision

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// Overlay is what is drawn over a calibrated camera's picture.
type Overlay struct {
	TableZ float64
	// The grid has a line every Step mm, out to Extent from the base.
	Step, Extent float64
	// Reach is the outline, on the table, of where the tool can go.
	Reach []Vec
	// Tool is nil if it is not known.
	Tool *Vec
}

// Lines are faint, so that what lies under them keeps its colour.
var (
	minorInk = color.NRGBA{R: 255, G: 255, B: 255, A: 50}
	majorInk = color.NRGBA{R: 255, G: 255, B: 255, A: 100}
	reachInk = color.NRGBA{R: 60, G: 255, B: 220, A: 210}
	toolInk  = color.NRGBA{R: 255, G: 40, B: 255, A: 255}
	shadeInk = color.NRGBA{A: 110}
)

// Legend says in words what Draw draws.
func (o *Overlay) Legend() string {
	return fmt.Sprintf("The grid lies on the table, with a line every %g mm. The cyan outline is the arm's reach, and the magenta cross its tip.", o.Step)
}

// Draw draws the overlay on a picture that has the projection's size.
func (o *Overlay) Draw(picture *image.RGBA, p Projection) {
	c := canvas{RGBA: picture, projection: p}
	lines := int(math.Ceil(o.Extent / o.Step))
	at := func(i, j int) Vec { return Vec{X: float64(i) * o.Step, Y: float64(j) * o.Step, Z: o.TableZ} }
	for i := -lines; i <= lines; i++ {
		ink := []color.NRGBA{majorInk, minorInk}[i&1]
		// Square by square, since a lens bends a long line.
		for j := -lines; j < lines; j++ {
			c.edge(at(i, j), at(i, j+1), ink)
			c.edge(at(j, i), at(j+1, i), ink)
		}
	}
	for i, point := range o.Reach {
		c.edge(point, o.Reach[(i+1)%len(o.Reach)], reachInk)
	}
	// Labels go at the ends of the lines, where they hide the least.
	for i := -lines &^ 1; i <= lines; i += 2 {
		for _, end := range []int{-lines, lines} {
			c.label(fmt.Sprintf("x=%g", at(i, 0).X), at(i, end), at(i, 0))
			c.label(fmt.Sprintf("y=%g", at(0, i).Y), at(end, i), at(0, i))
		}
	}
	if o.Tool != nil {
		c.cross(*o.Tool, o.TableZ)
	}
}

type canvas struct {
	*image.RGBA
	projection Projection
	labels     []image.Rectangle
}

// edge draws the line between two points.
func (c *canvas) edge(a, b Vec, ink color.NRGBA) {
	u0, v0, seen0 := c.projection.Pixel(a)
	u1, v1, seen1 := c.projection.Pixel(b)
	if seen0 && seen1 {
		c.line(u0, v0, u1, v1, ink)
	}
}

// line draws a smooth line, one pixel wide, by sharing each step between two pixels.
func (c *canvas) line(u0, v0, u1, v1 float64, ink color.NRGBA) {
	size, steep := c.Rect.Max, math.Abs(v1-v0) > math.Abs(u1-u0)
	if steep {
		u0, v0, u1, v1, size = v0, u0, v1, u1, image.Pt(size.Y, size.X)
	}
	for u := math.Round(max(min(u0, u1), 0)); u+0.5 < min(max(u0, u1), float64(size.X)); u++ {
		v := v0 + (v1-v0)*(u+0.5-u0)/(u1-u0) - 0.5
		if !(v > -1 && v < float64(size.Y)) {
			continue
		}
		for _, row := range [2]float64{math.Floor(v), math.Floor(v) + 1} {
			x, y := int(u), int(row)
			if steep {
				x, y = y, x
			}
			share, under := (1-math.Abs(v-row))*float64(ink.A)/255, c.RGBAAt(x, y)
			mix := func(under, over uint8) uint8 { return uint8(float64(under)*(1-share) + float64(over)*share) }
			c.SetRGBA(x, y, color.RGBA{mix(under.R, ink.R), mix(under.G, ink.G), mix(under.B, ink.B), 255})
		}
	}
}

// label writes text on the line between two points, as near to the first as there is room.
func (c *canvas) label(text string, from, to Vec) {
	const tries = 100
	face := basicfont.Face7x13
	half := image.Pt(len(text)*face.Advance/2+2, face.Height/2+2)
	for try := range tries {
		u, v, seen := c.projection.Pixel(from.Lerp(to, float64(try)/tries))
		if !seen || !Within(u, v, c.Rect.Max) {
			continue
		}
		place := image.Rectangle{Min: half.Mul(-1), Max: half}.Add(image.Pt(int(u), int(v)))
		if !place.In(c.Rect) {
			continue
		}
		if slices.ContainsFunc(c.labels, place.Overlaps) {
			return // Further in, it would be among the objects.
		}
		c.labels = append(c.labels, place)
		draw.Draw(c.RGBA, place, image.NewUniform(shadeInk), image.Point{}, draw.Over)
		writer := font.Drawer{Dst: c.RGBA, Src: image.White, Face: face, Dot: fixed.P(place.Min.X+2, place.Min.Y+1+face.Ascent)}
		writer.DrawString(text)
		return
	}
}

// cross marks the tool, with a plumb line that shows which part of the table it is over.
func (c *canvas) cross(tool Vec, tableZ float64) {
	const arm = 7
	plumb := toolInk
	plumb.A /= 2
	c.edge(tool, Vec{X: tool.X, Y: tool.Y, Z: tableZ}, plumb)
	if u, v, seen := c.projection.Pixel(tool); seen {
		for _, aside := range []float64{-0.5, 0.5} {
			c.line(u-arm, v+aside, u+arm, v+aside, toolInk)
			c.line(u+aside, v-arm, u+aside, v+arm, toolInk)
		}
	}
}
