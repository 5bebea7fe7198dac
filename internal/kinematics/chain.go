// Package kinematics relates the joints of any serial arm to where its tool is.
// Lengths are millimetres and angles radians. Nothing here keeps state, so a
// Chain may be shared between goroutines.
package kinematics

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// The most joints that a chain may drive, and the most links that it may have.
const (
	MaxJoints = 12
	MaxLinks  = 32
)

// Joints holds a value for each driven joint, base first; the rest are 0. It is
// an array so that poses are passed round without allocating.
type Joints [MaxJoints]float64

// Lerp returns the pose a share t of the way from q to r.
func (q Joints) Lerp(r Joints, t float64) Joints {
	for i := range q {
		q[i] += (r[i] - q[i]) * t
	}
	return q
}

// Kind is the way in which a link moves on its parent.
type Kind uint8

// The kinds of joint. A continuous joint is Revolute with infinite limits.
const (
	Fixed Kind = iota
	Revolute
	Prismatic
)

// Link is one rigid body, with the joint that carries it on the link before.
type Link struct {
	Name     string
	Joint    string
	Kind     Kind
	Origin   Frame // the link's frame in its parent's, with the joint at 0
	Axis     Vec   // in the link's frame
	Min, Max float64
	Speed    float64 // the maker's limit, a second; 0 when unknown
	Mimic    *Mimic  // set when another joint drives this one
}

// Mimic makes a joint's value Multiplier times that of Joint, plus Offset.
type Mimic struct {
	Joint              string
	Multiplier, Offset float64
}

// Joint is a driven joint: one entry of [Joints].
type Joint struct {
	Name     string
	Kind     Kind
	Min, Max float64
	Speed    float64
	Link     int // the index of the link that it carries
}

// Chain is a serial arm. The frame of its last link is the tool's: the origin is
// the tool point, and +Z points out of the tool.
type Chain struct {
	Links  []Link
	Joints []Joint
	drives []drive
	stages []stage // the moving links
	mount  Frame   // the tool's frame in that of the last stage
	traits
}

// drive gives a link's joint value from the driven joints.
type drive struct {
	joint         int
	scale, offset float64
}

// NewChain checks links, which run from the base to the tool, and joins them.
func NewChain(links []Link) (*Chain, error) {
	if len(links) > MaxLinks {
		return nil, fmt.Errorf("the arm has %d links; the limit is %d", len(links), MaxLinks)
	}
	c := &Chain{Links: slices.Clone(links), drives: make([]drive, len(links))}
	for i := range c.Links {
		if err := c.addJoint(i); err != nil {
			return nil, fmt.Errorf("joint %q: %w", links[i].Joint, err)
		}
	}
	if n := len(c.Joints); n == 0 || n > MaxJoints {
		return nil, fmt.Errorf("the arm has %d moving joints; it needs 1 to %d", n, MaxJoints)
	}
	for i, link := range c.Links {
		if link.Kind == Fixed || link.Mimic == nil {
			continue
		}
		leader := c.Index(link.Mimic.Joint)
		if leader < 0 {
			return nil, fmt.Errorf("joint %q mimics %q, which is not a driven joint of the arm", link.Joint, link.Mimic.Joint)
		}
		c.drives[i] = drive{leader, link.Mimic.Multiplier, link.Mimic.Offset}
	}
	c.fold()
	c.survey()
	return c, nil
}

func (c *Chain) addJoint(i int) error {
	link := &c.Links[i]
	if link.Kind == Fixed {
		return nil
	}
	if length := link.Axis.Len(); !(length > 0) || math.IsInf(length, 0) {
		return errors.New("its axis has no direction")
	}
	link.Axis = link.Axis.Unit()
	switch {
	case link.Mimic != nil:
		return nil
	case !(link.Min < link.Max):
		return errors.New("its lower limit is not below its upper limit")
	case c.Index(link.Joint) >= 0:
		return errors.New("the name is used twice")
	}
	c.drives[i] = drive{joint: len(c.Joints), scale: 1}
	c.Joints = append(c.Joints, Joint{link.Joint, link.Kind, link.Min, link.Max, link.Speed, i})
	return nil
}

// Index returns the place of the named joint in [Joints], or -1.
func (c *Chain) Index(name string) int {
	return slices.IndexFunc(c.Joints, func(j Joint) bool { return j.Name == name })
}

// Drive returns the driven joint that moves link i, and by how much a unit. The
// scale is 0 for a fixed link.
func (c *Chain) Drive(i int) (joint int, scale float64) {
	return c.drives[i].joint, c.drives[i].scale
}

// Within reports whether every joint of q is inside its limits.
func (c *Chain) Within(q Joints) bool {
	for i := range c.Joints {
		if joint := &c.Joints[i]; !(q[i] >= joint.Min && q[i] <= joint.Max) {
			return false
		}
	}
	return true
}

// clamp returns the nearest pose to q that is within limits.
func (c *Chain) clamp(q Joints) (inside Joints) {
	for i := range c.Joints {
		inside[i] = min(max(q[i], c.Joints[i].Min), c.Joints[i].Max)
	}
	return inside
}
