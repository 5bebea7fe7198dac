package setup

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
)

// Poses are put into words and drawings from the arm's geometry, so that any arm
// file has them. Left and right are as seen from behind the base.

func framesAt(chain *kinematics.Chain, q kinematics.Joints) []kinematics.Frame {
	var frames [kinematics.MaxLinks]kinematics.Frame
	chain.Frames(q, &frames)
	return frames[:len(chain.Links)]
}

// axisOf returns a joint's axis in the base frame.
func axisOf(chain *kinematics.Chain, q kinematics.Joints, j int) kinematics.Vec {
	link := chain.Joints[j].Link
	return framesAt(chain, q)[link].R.Apply(chain.Links[link].Axis)
}

// swivels reports whether a joint turns the whole arm about the upright.
func swivels(chain *kinematics.Chain, q kinematics.Joints, j int) bool {
	return j == 0 && math.Abs(axisOf(chain, q, j).Z) > 0.9
}

// senses says how the hand moves as a joint's angle rises, and as it falls.
func senses(chain *kinematics.Chain, q kinematics.Joints, j int) (rising, falling string) {
	tool, moved := chain.Tool(q), q
	moved[j] += degree
	d := chain.Tool(moved).P.Sub(tool.P)
	var sign float64
	switch most := max(math.Abs(d.X), math.Abs(d.Y), math.Abs(d.Z)); {
	case j == chain.RollJoint():
		sign, rising, falling = axisOf(chain, q, j).Dot(tool.R.Z), "clockwise", "anticlockwise"
	case math.Abs(d.Y) == most:
		sign, rising, falling = d.Y, "left", "right"
	case math.Abs(d.Z) == most:
		sign, rising, falling = d.Z, "up", "down"
	default:
		sign, rising, falling = d.X, "forwards", "backwards"
	}
	if sign < 0 {
		return falling, rising
	}
	return rising, falling
}

// describeJoint says how the part that a joint carries lies.
func describeJoint(file *armfile.Arm, q kinematics.Joints, j int) string {
	chain := file.Model.Chain
	link := chain.Joints[j].Link
	switch {
	case swivels(chain, q, j):
		heading := math.Round(q[j] * axisOf(chain, q, j).Z / degree)
		if heading == 0 {
			return "the arm faces straight ahead"
		}
		return fmt.Sprintf("the arm faces %.0f degrees to the %s of straight ahead, seen from behind the base", math.Abs(heading), pick(heading > 0, "left", "right"))
	case j == chain.RollJoint():
		unrolled := q
		unrolled[j] = 0
		across := chain.Tool(unrolled).R.X
		jaws := "the jaws open sideways"
		if math.Abs(across.Y) < 0.7 {
			jaws = "the jaws open in the plane in which the arm bends"
			if file.Gripper.FixedFinger && math.Abs(across.Z) > 0.7 {
				jaws = "the moving jaw is " + pick(across.Z < 0, "above", "below") + " the fixed one"
			}
		}
		if q[j] == 0 {
			return jaws
		}
		rising, falling := senses(chain, q, j)
		return fmt.Sprintf("the hand is twisted %.0f degrees %s, looking from the wrist to the fingers, from where %s", math.Abs(q[j])/degree, pick(q[j] > 0, rising, falling), jaws)
	}
	// The part runs from this joint to the next that bends the arm, or to the tool.
	frames := framesAt(chain, q)
	along := frames[len(frames)-1].P.Sub(frames[link].P)
	for next := link + 1; next < len(frames); next++ {
		if d := frames[next].P.Sub(frames[link].P); math.Hypot(d.X, d.Z) > 1 {
			along = d
			break
		}
	}
	if j == len(chain.Joints)-1 || j+1 == chain.RollJoint() {
		if tool := chain.Tool(q).R.Z; tool.Dot(along.Unit()) > 0.95 {
			along = tool
		}
	}
	part := strings.ReplaceAll(strings.TrimSuffix(chain.Links[link].Name, "_link"), "_", " ")
	slope, way := math.Round(math.Atan2(along.Z, math.Abs(along.X))/degree), pick(along.X > 0, "forwards", "backwards")
	switch {
	case math.Abs(slope) == 90:
		return fmt.Sprintf("the %s points straight %s", part, pick(slope > 0, "up", "down"))
	case slope == 0:
		return fmt.Sprintf("the %s points %s, level", part, way)
	}
	return fmt.Sprintf("the %s points %s, %.0f degrees %s level", part, way, math.Abs(slope), pick(slope > 0, "above", "below"))
}

func pick(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// describePose lists how every part lies, with the jaws closed.
func describePose(file *armfile.Arm, q kinematics.Joints) string {
	text := "The pose, by eye, with each part taken from its pivot to the next:"
	for j := range file.Model.Chain.Joints {
		text += "\n  - " + describeJoint(file, q, j)
	}
	if file.Gripper.Kind == armfile.Jaws {
		text += "\n  - the jaws are closed"
	}
	return text
}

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
