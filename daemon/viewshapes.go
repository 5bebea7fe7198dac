package daemon

import (
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
)

// spot is a point in the base frame or a direction, rounded to keep a frame small.
type spot [3]float64

func spotOf(p robot.Vec) spot { return spot{motion.Round(p.X), motion.Round(p.Y), motion.Round(p.Z)} }

func axisOf(v robot.Vec) spot {
	return spot{math.Round(v.X*1000) / 1000, math.Round(v.Y*1000) / 1000, math.Round(v.Z*1000) / 1000}
}

// shape is one of the planner's rounded boxes, in place.
type shape struct {
	// Role is "base", "link", "hand" or "held", and Body counts the arm's rigid parts.
	Role   string  `json:"role"`
	Body   int     `json:"body"`
	Centre spot    `json:"centre"`
	Axes   [3]spot `json:"axes"`
	Half   spot    `json:"half"`
	Radius float64 `json:"radius"`
}

// shapesAt returns the arm in a pose, with its jaws and their load as they now are.
func (i *instance) shapesAt(q robot.Joints) []shape {
	scene, shapes := i.robot.Scene(), make([]shape, 0, motion.MaxBoxes)
	for body, boxes := range scene.Placed(q) {
		role := "link"
		switch {
		case body >= len(i.file.Model.Bodies):
			role = "held"
		case body >= i.file.Hand():
			role = "hand"
		case scene.Bodies[body].Link == motion.Base:
			role = "base"
		}
		for _, b := range boxes {
			shapes = append(shapes, shape{role, body, spotOf(b.P), [3]spot{axisOf(b.R.X), axisOf(b.R.Y), axisOf(b.R.Z)}, spotOf(b.Half), b.Radius})
		}
	}
	return shapes
}

// trace returns the line that the tool draws along paths.
func (i *instance) trace(paths ...*motion.Path) []spot {
	line := []spot{}
	for _, path := range paths {
		for _, q := range path.Poses() {
			line = append(line, spotOf(i.file.Model.Chain.Tool(q).P))
		}
	}
	return line
}

// swept outlines on the table what a span straight ahead covers as the base turns.
// If the first joint is no turntable, the outline is the span itself.
func swept(m *motion.Model, span *[2]float64) []spot {
	outline := []spot{}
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
