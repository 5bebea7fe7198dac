package command

import (
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
)

// Spot is a point in the base frame or a direction, rounded to keep a frame small.
type Spot [3]float64

func spotOf(p robot.Vec) Spot { return Spot{motion.Round(p.X), motion.Round(p.Y), motion.Round(p.Z)} }

func axisOf(v robot.Vec) Spot {
	return Spot{math.Round(v.X*1000) / 1000, math.Round(v.Y*1000) / 1000, math.Round(v.Z*1000) / 1000}
}

// Shape is one of the planner's rounded boxes, in place.
type Shape struct {
	// Role is "base", "link", "hand" or "held", and Body counts the arm's rigid parts.
	Role   string  `json:"role"`
	Body   int     `json:"body"`
	Centre Spot    `json:"centre"`
	Axes   [3]Spot `json:"axes"`
	Half   Spot    `json:"half"`
	Radius float64 `json:"radius"`
}

// shapesAt returns the arm in a pose, with its jaws and their load as they now are.
func (s *Set) shapesAt(q robot.Joints) []Shape {
	scene, shapes := s.Robot.Scene(), make([]Shape, 0, motion.MaxBoxes)
	for body, boxes := range scene.Placed(q) {
		role := "link"
		switch {
		case body >= len(s.Robot.File.Model.Bodies):
			role = "held"
		case body >= s.Robot.File.Hand():
			role = "hand"
		case scene.Bodies[body].Link == motion.Base:
			role = "base"
		}
		for _, b := range boxes {
			shapes = append(shapes, Shape{role, body, spotOf(b.P), [3]Spot{axisOf(b.R.X), axisOf(b.R.Y), axisOf(b.R.Z)}, spotOf(b.Half), b.Radius})
		}
	}
	return shapes
}

// trace returns the line that the tool draws along paths.
func (s *Set) trace(paths ...*motion.Path) []Spot {
	line := []Spot{}
	for _, path := range paths {
		for _, q := range path.Poses() {
			line = append(line, spotOf(s.Robot.File.Model.Chain.Tool(q).P))
		}
	}
	return line
}

// swept outlines on the table what a span straight ahead covers as the base turns.
// If the first joint is no turntable, the outline is the span itself.
func swept(m *motion.Model, span *[2]float64) []Spot {
	outline := []Spot{}
	if span == nil {
		return outline
	}
	var frames [kinematics.MaxLinks]kinematics.Frame
	m.Chain.Frames(m.Ready, &frames)
	base := m.Chain.Joints[0]
	pivot, up := frames[base.Link].P, frames[base.Link].R.Apply(m.Chain.Links[base.Link].Axis).Z
	var from, to float64
	if base.Kind == kinematics.Revolute && math.Abs(up) > 0.999 {
		tool := m.Chain.Tool(m.Ready).P.Sub(pivot)
		facing := math.Atan2(tool.Y, tool.X)
		from, to = facing+up*(base.Min-m.Ready[0]), facing+up*(base.Max-m.Ready[0])
		if math.Abs(to-from) > 2*math.Pi {
			from, to = -math.Pi, math.Pi
		}
	}
	const steps = 64
	for _, x := range span {
		for step := range steps + 1 {
			turn := kinematics.About(kinematics.Upright.Z, from+(to-from)*float64(step)/steps)
			p := pivot.Add(turn.Apply(robot.Vec{X: x}.Sub(pivot)))
			outline = append(outline, spotOf(robot.Vec{X: p.X, Y: p.Y, Z: m.TableZ}))
		}
		from, to = to, from
	}
	return outline
}
