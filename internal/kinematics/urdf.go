package kinematics

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

const millimetresPerMetre = 1000

// ReadURDF returns the links of a URDF that follow base, up to and including tip,
// in millimetres. An empty base means the root, and an empty tip the end of the
// arm; if there are several, the error lists them. A file may be up to 8 MiB.
func ReadURDF(r io.Reader, base, tip string) ([]Link, error) {
	robot, err := readRobot(r)
	if err != nil {
		return nil, err
	}
	t, err := newTree(robot)
	if err != nil {
		return nil, err
	}
	if base, tip, err = t.ends(base, tip); err != nil {
		return nil, err
	}
	var links []Link
	for name := tip; name != base; {
		joint := t.carrier[name]
		if joint == nil {
			return nil, fmt.Errorf("link %q does not hang from link %q; check base and tip, and their order", tip, base)
		}
		if len(links) == MaxLinks {
			return nil, fmt.Errorf("there are more than %d links from %q to %q, which is the limit", MaxLinks, base, tip)
		}
		link, err := t.link(joint)
		if err != nil {
			return nil, joint.fault(err)
		}
		links, name = append(links, link), joint.Parent.Link
	}
	if len(links) == 0 {
		return nil, fmt.Errorf("link %q is both base and tip, which leaves no arm", base)
	}
	slices.Reverse(links)
	return links, nil
}

// tree is how a URDF's links hang together.
type tree struct {
	links    []string
	children map[string][]string   // has an entry for every link
	carrier  map[string]*urdfJoint // by child link
	joints   map[string]*urdfJoint // by name
}

func newTree(robot *urdfRobot) (*tree, error) {
	t := &tree{children: map[string][]string{}, carrier: map[string]*urdfJoint{}, joints: map[string]*urdfJoint{}}
	for _, name := range robot.links {
		if _, seen := t.children[name]; !seen {
			t.links, t.children[name] = append(t.links, name), nil
		}
	}
	if len(t.links) == 0 {
		return nil, errors.New("the robot has no links")
	}
	for _, joint := range robot.joints {
		if err := t.add(joint); err != nil {
			return nil, joint.fault(err)
		}
	}
	// No link has two parents, so one that no root leads to hangs from a loop.
	rooted := map[string]bool{}
	for _, name := range t.below(t.roots()...) {
		rooted[name] = true
	}
	for _, name := range t.links {
		if rooted[name] {
			continue
		}
		for range t.links {
			name = t.carrier[name].Parent.Link
		}
		return nil, t.carrier[name].fault(errors.New("it is part of a loop of links; a URDF must be a tree"))
	}
	return t, nil
}

func (t *tree) add(joint *urdfJoint) error {
	parent, child := joint.Parent.Link, joint.Child.Link
	switch {
	case joint.Name == "":
		return errors.New("it has no name")
	case t.joints[joint.Name] != nil:
		return fmt.Errorf("the name is already used on line %d", t.joints[joint.Name].line)
	case parent == "" || child == "":
		return errors.New(`it needs both <parent link="..."/> and <child link="..."/>`)
	case t.carrier[child] != nil:
		return fmt.Errorf("it closes a loop, as joint %q already carries link %q; a URDF must be a tree", t.carrier[child].Name, child)
	}
	for _, name := range []string{parent, child} {
		if _, known := t.children[name]; !known {
			return fmt.Errorf("there is no link %q", name)
		}
	}
	t.joints[joint.Name], t.carrier[child] = joint, joint
	t.children[parent] = append(t.children[parent], child)
	return nil
}

func (t *tree) roots() []string {
	return slices.DeleteFunc(slices.Clone(t.links), func(name string) bool { return t.carrier[name] != nil })
}

// below returns the given links and all that hang from them.
func (t *tree) below(names ...string) []string {
	for i := 0; i < len(names); i++ {
		names = append(names, t.children[names[i]]...)
	}
	return names
}

// ends checks base and tip, and fills in whichever is empty.
func (t *tree) ends(base, tip string) (string, string, error) {
	for _, name := range []string{base, tip} {
		if _, known := t.children[name]; name != "" && !known {
			return "", "", fmt.Errorf("there is no link %q; the links are %s", name, quoteList(t.links))
		}
	}
	if base == "" && tip != "" {
		for base = tip; t.carrier[base] != nil; {
			base = t.carrier[base].Parent.Link
		}
	}
	if base == "" {
		roots := t.roots()
		if len(roots) > 1 {
			return "", "", fmt.Errorf("several links could be the base; set base to one of %s", quoteList(roots))
		}
		base = roots[0]
	}
	if tip == "" {
		leaves := slices.DeleteFunc(t.below(base), func(name string) bool { return len(t.children[name]) > 0 })
		if len(leaves) > 1 {
			return "", "", fmt.Errorf("several links could be the tip; set tip to one of %s", quoteList(leaves))
		}
		tip = leaves[0]
	}
	return base, tip, nil
}

func quoteList(names []string) string {
	const most = 40
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// link converts a joint and the link that it carries.
func (t *tree) link(joint *urdfJoint) (Link, error) {
	var read numberReader
	rpy := read.vec("origin rpy", joint.Origin.RPY, Vec{})
	link := Link{Name: joint.Child.Link, Joint: joint.Name, Origin: Frame{
		R: RPY(rpy.X, rpy.Y, rpy.Z),
		P: read.vec("origin xyz", joint.Origin.XYZ, Vec{}).Scale(millimetresPerMetre),
	}}
	switch joint.Type {
	case "fixed":
		return link, read.err
	case "revolute", "continuous":
		link.Kind = Revolute
	case "prismatic":
		link.Kind = Prismatic
	default:
		return link, fmt.Errorf("its type is %q; an arm's joints must be revolute, continuous, prismatic or fixed, so change it or set base to a link after it", joint.Type)
	}
	link.Axis = read.vec("axis xyz", joint.Axis.XYZ, Upright.X)
	link.Min = read.number("limit lower", joint.Limit.Lower, 0) * joint.unit()
	link.Max = read.number("limit upper", joint.Limit.Upper, 0) * joint.unit()
	link.Speed = max(read.number("limit velocity", joint.Limit.Velocity, 0), 0) * joint.unit()
	if joint.Type == "continuous" {
		link.Min, link.Max = math.Inf(-1), math.Inf(1)
	}
	var err error
	switch {
	case read.err != nil:
		err = read.err
	case link.Axis.Len() == 0:
		err = errors.New("its axis has no direction")
	case joint.Mimic != nil:
		link.Mimic, err = t.mimic(joint)
	case !(link.Min < link.Max):
		err = errors.New(`it needs <limit lower="..." upper="..."/> with lower below upper, or the type continuous or fixed`)
	}
	return link, err
}

// mimic follows a joint's leaders back to the one that is driven.
func (t *tree) mimic(joint *urdfJoint) (*Mimic, error) {
	var read numberReader
	multiplier, offset := joint.unit(), 0.0
	for range MaxLinks {
		offset += multiplier * read.number("mimic offset", joint.Mimic.Offset, 0)
		multiplier *= read.number("mimic multiplier", joint.Mimic.Multiplier, 1)
		leader := t.joints[joint.Mimic.Joint]
		if leader == nil {
			return nil, fmt.Errorf("it mimics %q, and there is no such joint", joint.Mimic.Joint)
		}
		if leader.Mimic == nil {
			return &Mimic{leader.Name, multiplier / leader.unit(), offset}, read.err
		}
		joint = leader
	}
	return nil, errors.New("its mimic joints form a loop, with none that is driven")
}
