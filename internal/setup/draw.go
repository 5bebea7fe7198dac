package setup

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
)

// canvas is a drawing in characters, each about twice as tall as it is wide.
type canvas [][]byte

func newCanvas(columns, rows int) canvas {
	c := make(canvas, rows)
	for row := range c {
		c[row] = bytes.Repeat([]byte(" "), columns)
	}
	return c
}

// put marks a point, in units of one row from the bottom left.
func (c canvas) put(x, y float64, mark byte) {
	if row, column := len(c)-1-int(math.Round(y)), int(math.Round(2*x)); row >= 0 && row < len(c) && column >= 0 && column < len(c[row]) {
		c[row][column] = mark
	}
}

func (c canvas) line(x0, y0, x1, y1 float64) {
	dx, dy := x1-x0, y1-y0
	mark := `-/|\`[int(math.Round(math.Atan2(dy, dx)/(45*degree)))&3]
	steps := math.Abs(math.Round(y1) - math.Round(y0))
	if mark == '-' {
		steps = math.Abs(math.Round(2*x1) - math.Round(2*x0))
	}
	for n := 1.0; n < steps; n++ {
		c.put(x0+dx*n/steps, y0+dy*n/steps, mark)
	}
}

func (c canvas) String() string {
	var text strings.Builder
	for _, row := range c {
		if line := bytes.TrimRight(row, " "); len(line) > 0 || text.Len() > 0 {
			fmt.Fprintf(&text, "    %s\n", line)
		}
	}
	return text.String()
}

// sideView draws the arm from its right, so that forwards is to the right.
func sideView(file *armfile.Arm, q kinematics.Joints) string {
	const columns, rows = 60, 11
	frames, table := framesAt(file.Model.Chain, q), file.Model.TableZ
	points := []kinematics.Vec{{X: frames[0].P.X, Z: table}}
	back, front, top := points[0].X, points[0].X, table+1
	for i, frame := range frames {
		// Only the joints that bend the arm show from the side.
		if axis := frame.R.Apply(file.Model.Chain.Links[i].Axis); math.Abs(axis.Y) > 0.9 || i == len(frames)-1 {
			points = append(points, frame.P)
			back, front, top = min(back, frame.P.X), max(front, frame.P.X), max(top, frame.P.Z)
		}
	}
	scale := min((rows-1)/(top-table), (columns/2-6)/max(1, front-back))
	place := func(p kinematics.Vec) (x, y float64) { return 3 + (p.X-back)*scale, (p.Z - table) * scale }
	c := newCanvas(columns, rows)
	for i, p := range points[1:] {
		x0, y0 := place(points[i])
		x1, y1 := place(p)
		c.line(x0, y0, x1, y1)
	}
	copy(c[rows-1], strings.Repeat("=", columns-14)+" forwards ->")
	for i, p := range points {
		x, y := place(p)
		switch i {
		case 0:
			c.put(x, y, '#')
		case len(points) - 1:
			c.put(x, y, '*')
		default:
			c.put(x, y, 'o')
		}
	}
	return c.String() + "    From the side: # base, o pivot, * fingertips\n"
}

// dial draws a direction that is some angle anticlockwise from up the screen.
func dial(angle float64, legend string) string {
	const radius = 5
	c := newCanvas(4*radius+1, radius+1)
	for y := 1.0; y <= radius; y++ {
		c.put(radius, y, ':')
	}
	x, y := radius-radius*math.Sin(angle), radius*math.Cos(angle)
	c.line(radius, 0, x, y)
	c.put(radius, 0, 'o')
	c.put(x, y, '*')
	return c.String() + "    " + legend + "\n"
}

// drawJoint draws the view in which a joint's angle shows.
func drawJoint(file *armfile.Arm, q kinematics.Joints, j int) string {
	switch chain := file.Model.Chain; {
	case swivels(chain, q, j):
		return dial(q[j]*axisOf(chain, q, j).Z, "From above: o base, : straight ahead, * the way the arm faces")
	case j == chain.RollJoint():
		return dial(-q[j]*axisOf(chain, q, j).Dot(chain.Tool(q).R.Z), "From the wrist: o its axis, : a finger before the twist, * that finger now")
	}
	return sideView(file, q)
}
