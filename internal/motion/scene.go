// Package motion plans how an arm gets from one pose to another: which pose
// meets a target, a way there that touches nothing, and its timing within the
// joints' limits. It is pure: the same request always gives the same plan.
package motion

import (
	"math"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
)

type (
	// Joints is a pose.
	Joints = kinematics.Joints
	// Vec is a point or a direction.
	Vec = kinematics.Vec
)

// Model is an arm and the rules that it moves by.
type Model struct {
	Chain    *kinematics.Chain
	Limits   []Limits // for each joint
	Linkages []Linkage
	Bodies   []Body
	Pairs    [][2]int // the bodies that could touch each other
	TableZ   float64
	KeepOuts []KeepOut
	// Ready is a pose from which most others are easy to reach, and Rest is
	// where the arm can be let go.
	Ready, Rest Joints
}

// Linkage bounds a weighted sum of joints, as the rods of a parallel linkage do.
type Linkage struct {
	Name     string
	Weights  Joints
	Min, Max float64
}

// Base is the Link of a body that does not move.
const Base = -1

// Body is a rigid part of the arm, or something fixed to one.
type Body struct {
	Name  string
	Link  int   // the chain's link in whose frame it is given
	Boxes []Box // together they contain it
	// Hull, if given, is a tighter outline to check against the table.
	Hull []Vec
	// Sink is how far it may go into the table, or must stay out if negative.
	Sink float64
}

// Moved returns the body carried by a frame within its link's.
func (b Body) Moved(frame *kinematics.Frame) Body {
	b.Boxes, b.Hull = slices.Clone(b.Boxes), slices.Clone(b.Hull)
	for i := range b.Boxes {
		b.Boxes[i] = b.Boxes[i].In(frame)
	}
	for i := range b.Hull {
		b.Hull[i] = frame.Apply(b.Hull[i])
	}
	return b
}

// KeepOut is a place that no part of the arm may enter.
type KeepOut struct {
	Name string
	Box  Box
}

// Scene is a [Model] prepared for planning. It never changes, so it may be shared.
type Scene struct {
	Model
	parts []part
	// lever bounds how far any point of the arm moves for a unit of each joint,
	// and lift how far it moves up or down.
	lever, lift Joints
}

// part is what is worked out once about each body.
type part struct {
	centre Vec // with radius, a ball that holds it
	radius float64
	level  bool // it only ever turns about the vertical
	boxes  int  // how many boxes the bodies before it have
}

// MaxBoxes is the most boxes that the bodies of a model may have together.
const MaxBoxes = 48

// NewScene prepares m.
func NewScene(m Model) *Scene {
	s := &Scene{Model: m, parts: make([]part, len(m.Bodies))}
	level := m.levelLinks()
	boxes := 0
	for i, body := range m.Bodies {
		p := part{level: body.Link < level, boxes: boxes}
		for _, box := range body.Boxes {
			p.centre = p.centre.Add(box.P.Scale(1 / float64(len(body.Boxes))))
		}
		for _, box := range body.Boxes {
			p.radius = max(p.radius, box.P.Dist(p.centre)+box.bound())
		}
		s.parts[i], boxes = p, boxes+len(body.Boxes)
		s.addLevers(body.Link, p.centre.Len()+p.radius, level)
	}
	s.addLevers(len(m.Chain.Links)-1, 0, level)
	return s
}

// levelLinks returns how many links, from the base, never change height.
func (m *Model) levelLinks() int {
	var frames [kinematics.MaxLinks]kinematics.Frame
	m.Chain.Frames(Joints{}, &frames)
	for i, link := range m.Chain.Links {
		upright := math.Abs(frames[i].R.Apply(link.Axis).Z) > 1-1e-9
		if link.Kind == kinematics.Prismatic || link.Kind == kinematics.Revolute && !upright {
			return i
		}
	}
	return len(m.Chain.Links)
}

// addLevers widens the levers to cover a point at a distance from a link's origin.
func (s *Scene) addLevers(link int, distance float64, level int) {
	var lever, lift Joints
	for i := link; i >= 0; i-- {
		joint, scale := s.Chain.Drive(i)
		moved := math.Abs(scale) * distance
		if s.Chain.Links[i].Kind == kinematics.Prismatic {
			moved = math.Abs(scale)
		}
		lever[joint] += moved
		if i >= level {
			lift[joint] += moved
		}
		distance += stretch(s.Chain, i)
	}
	for j := range lever {
		s.lever[j], s.lift[j] = max(s.lever[j], lever[j]), max(s.lift[j], lift[j])
	}
}

// stretch returns the farthest that link i's origin can be from its parent's.
func stretch(c *kinematics.Chain, i int) float64 {
	link := &c.Links[i]
	length := link.Origin.P.Len()
	if link.Kind == kinematics.Prismatic {
		joint, scale := c.Drive(i)
		length += math.Abs(scale) * max(math.Abs(c.Joints[joint].Min), math.Abs(c.Joints[joint].Max))
		if link.Mimic != nil {
			length += math.Abs(link.Mimic.Offset)
		}
	}
	return length
}

// Sweep bounds how far any point of the arm travels on the straight line in
// joint space between two poses.
func (s *Scene) Sweep(a, b Joints) (mm float64) {
	for j := range s.Limits {
		// A joint that carries nothing off its axis still turns the tool.
		mm += math.Abs(b[j]-a[j]) * max(1, s.lever[j])
	}
	return mm
}
