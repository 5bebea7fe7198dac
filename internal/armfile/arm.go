// Package armfile reads the TOML files that describe arms: geometry, limits,
// servos, the gripper and what the arm must keep clear of.
package armfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

const degree = kinematics.Degree

// Arm is a checked arm file. It never changes, so it may be shared.
type Arm struct {
	// Name is for people. ID names the folder of the arm's stored state: a file
	// that extends a built-in arm is that arm still.
	Name, ID string
	// Model has the moving jaw, if it has a shape, at angle 0 of its hinge and not
	// yet in place. Use Scene to plan.
	Model    motion.Model
	MaxSpeed float64 // of the tool, in mm/s
	StaysPut bool    // it stays at rest without power
	// Clear is out of a camera's view, and Parked is how it lies when limp.
	Clear, Parked kinematics.Joints
	Servos        Servos
	// Wiring is for each driven joint, and then for the jaws if there are any.
	Wiring  []Servo
	Gripper Gripper

	hand int // the body that the gripper is part of
	jaw  int // the body that swings on hinge; 0 for none
}

// The kinds of gripper.
const (
	Jaws      = "jaws"
	Switch    = "switch"
	NoGripper = "none"
)

// Gripper is the arm's gripper. Jaws open along the tool's X axis.
type Gripper struct {
	Kind   string
	Gaps   gripper.Gaps
	OpenMM float64
	// FixedFinger means that the tool point is on a finger that does not move,
	// and the other opens towards -X. Otherwise it is midway between the two.
	FixedFinger bool
	Pin         string
	ActiveLow   bool
	hinge       kinematics.Frame
}

// Centre returns where, in the tool's frame, the centre of a held object is.
func (g *Gripper) Centre(width, height float64) kinematics.Vec {
	switch {
	case g.Kind == Switch:
		return kinematics.Vec{Z: height / 2}
	case g.FixedFinger:
		return kinematics.Vec{X: -width / 2}
	}
	return kinematics.Vec{}
}

// Load reads a built-in arm by its name, or else the arm file at a path.
func Load(name string) (*Arm, error) {
	f, err := read(name)
	if err == nil {
		id, known := builtin(cmp.Or(f.Extends, name))
		if !known {
			id = "file-" + strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
		}
		var a *Arm
		if a, err = f.build(id); err == nil {
			return a, nil
		}
	}
	return nil, fmt.Errorf("arm file %q: %w", name, err)
}

func or[T any](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}

// checker gathers the first thing that is wrong, so that building reads straight through.
type checker struct{ err error }

func (c *checker) require(ok bool, format string, args ...any) bool {
	if !ok && c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	return ok
}

func (c *checker) vec(key string, numbers []float64, otherwise kinematics.Vec) kinematics.Vec {
	if numbers == nil || !c.require(len(numbers) == 3, "%s has %d numbers, and needs 3 (write decimals with a point)", key, len(numbers)) {
		return otherwise
	}
	return kinematics.Vec{X: numbers[0], Y: numbers[1], Z: numbers[2]}
}

func (c *checker) between(key string, given *float64, otherwise, lo, hi float64) float64 {
	value := or(given, otherwise)
	c.require(value >= lo && value <= hi, "%s = %v: it must be from %v to %v", key, value, lo, hi)
	return value
}

func (f *File) build(id string) (*Arm, error) {
	a := &Arm{Name: cmp.Or(f.Name, strings.TrimPrefix(id, "file-")), ID: id, Servos: f.Servos, StaysPut: or(f.StaysPut, false)}
	c := &checker{}
	a.Model.TableZ = or(f.TableZMM, 0)
	a.MaxSpeed = c.between("max_speed_mm_s", f.MaxSpeedMMS, 300, 1, 2000)
	for _, part := range []func(*checker, *Arm){f.chain, f.guards, f.gripper, f.wiring, f.bodies, f.poses} {
		if part(c, a); c.err != nil {
			return nil, c.err
		}
	}
	return a, nil
}

func (f *File) guards(c *checker, a *Arm) {
	c.require(len(f.Linkages) <= maxLinkages, "there are %d linkages; the limit is %d", len(f.Linkages), maxLinkages)
	for _, l := range f.Linkages {
		linkage := motion.Linkage{Name: cmp.Or(l.Name, "a linkage"), Min: or(l.MinDeg, math.Inf(-1)) * degree, Max: or(l.MaxDeg, math.Inf(1)) * degree}
		c.require(len(l.Weights) > 0 && (l.MinDeg != nil || l.MaxDeg != nil) && linkage.Min < linkage.Max,
			"linkage %q needs weights, and a min_deg below its max_deg", l.Name)
		for name, weight := range l.Weights {
			if j := a.Model.Chain.Index(name); c.require(j >= 0, "linkage %q: there is no joint %.80q", l.Name, name) {
				linkage.Weights[j] = weight
			}
		}
		a.Model.Linkages = append(a.Model.Linkages, linkage)
	}
	c.require(len(f.KeepOuts) <= maxKeepOuts, "there are %d keep-outs; the limit is %d", len(f.KeepOuts), maxKeepOuts)
	for i, k := range f.KeepOuts {
		name := cmp.Or(k.Name, fmt.Sprint("box ", i+1))
		lo := c.vec(fmt.Sprintf("keep_out %q: min_mm", name), k.MinMM, kinematics.Vec{})
		hi := c.vec(fmt.Sprintf("keep_out %q: max_mm", name), k.MaxMM, kinematics.Vec{})
		c.require(k.MinMM != nil && k.MaxMM != nil && lo.X < hi.X && lo.Y < hi.Y && lo.Z < hi.Z,
			"keep_out %q needs min_mm and max_mm, each [x, y, z], with every minimum below its maximum", name)
		size := hi.Sub(lo)
		c.require(max(size.X, size.Y, size.Z) > 2, "keep_out %q is no more than 2 mm across, and would guard nothing: its corners are in millimetres, not metres", name)
		a.Model.KeepOuts = append(a.Model.KeepOuts, motion.KeepOut{Name: name, Box: motion.Block(lo, hi)})
	}
}

func (f *File) gripper(c *checker, a *Arm) {
	entry, g := f.Gripper, &a.Gripper
	*g = Gripper{Kind: entry.Kind, FixedFinger: or(entry.FixedFinger, false), Pin: entry.Pin, ActiveLow: or(entry.ActiveLow, false)}
	if g.Kind == "" && f.Servos.Kind == "" && entry.GapsDegMM == nil {
		// Geometry alone makes a whole mock robot, with plain jaws.
		g.Kind, entry.GapsDegMM = Jaws, [][]float64{{0, 0}, {60, 80}}
	}
	switch g.Kind {
	case "", NoGripper:
		c.require(g.Kind != "" || entry.GapsDegMM == nil && entry.Pin == "" && entry.ID == nil && entry.Channel == nil,
			`[gripper] needs kind = "jaws", "switch" or "none"`)
		g.Kind = NoGripper
	case Switch:
		c.require(g.Pin != "", `a "switch" gripper needs a pin, such as "GPIO22"`)
	case Jaws:
		const rule = "gaps_deg_mm needs two or more [angle, gap] pairs, from closed to open, with both numbers rising"
		for i, pair := range entry.GapsDegMM {
			if !c.require(len(pair) == 2 && pair[1] >= 0 && (i == 0 || pair[0]*degree > g.Gaps[i-1].Angle && pair[1] > g.Gaps[i-1].MM), rule) {
				return
			}
			g.Gaps = append(g.Gaps, gripper.Gap{Angle: pair[0] * degree, MM: pair[1]})
		}
		if c.require(len(g.Gaps) >= 2, rule) {
			g.OpenMM = c.between("open_mm", entry.OpenMM, g.Gaps.Widest(), 1, g.Gaps.Widest())
		}
	default:
		c.require(false, `gripper kind = %q: it must be "jaws", "switch" or "none"`, g.Kind)
	}
	rpy := c.vec("hinge_rpy_rad", entry.HingeRPYRad, kinematics.Vec{})
	g.hinge = kinematics.Frame{R: kinematics.RPY(rpy.X, rpy.Y, rpy.Z), P: c.vec("hinge_xyz_mm", entry.HingeXYZMM, kinematics.Vec{})}
}

func (f *File) poses(c *checker, a *Arm) {
	joints := a.Model.Chain.Joints
	scene := a.Scene(a.Model.Chain, 0, nil)
	pose := func(name string, numbers []float64, otherwise kinematics.Joints) kinematics.Joints {
		if numbers == nil || !c.require(len(numbers) == len(joints), "pose %s has %d numbers, and the arm %d joints", name, len(numbers), len(joints)) {
			return otherwise
		}
		var q kinematics.Joints
		for j, joint := range joints {
			q[j] = numbers[j] * motion.Unit(joint)
		}
		return q
	}
	if f.Poses.Ready == nil {
		var found bool
		if a.Model.Ready, found = scene.Roomy(); !found {
			c.err = errors.New("no pose was found that touches nothing: check table_z_mm, link_radius_mm and the keep-outs")
		}
	}
	a.Model.Ready = pose("ready", f.Poses.Ready, a.Model.Ready)
	a.Model.Rest = pose("rest", f.Poses.Rest, a.Model.Ready)
	a.Clear = pose("clear", f.Poses.Clear, a.Model.Rest)
	a.Parked = pose("parked", f.Poses.Parked, a.Model.Rest)
	// Hobby servos start at rest with no way to check, so it must be a pose they can take.
	if text := scene.Violation(a.Model.Rest); a.Servos.Kind == PCA9685 {
		c.require(text == "", "in the rest pose, %s; give [poses] a rest that is clear", text)
	}
}

// Scene returns the arm ready for planning, with the limits and the tool point of
// chain, the jaws open by jawMM and, unless it is nil, an object in the tool's frame.
func (a *Arm) Scene(chain *kinematics.Chain, jawMM float64, held *motion.Box) *motion.Scene {
	m := a.Model
	m.Chain, m.Bodies = chain, slices.Clone(m.Bodies)
	if a.jaw != 0 {
		swing := kinematics.Frame{R: kinematics.About(kinematics.Upright.Z, a.Gripper.Gaps.Angle(jawMM))}
		swing = a.Gripper.hinge.Mul(&swing)
		m.Bodies[a.jaw] = m.Bodies[a.jaw].Moved(&swing)
	}
	if held != nil {
		// An object's size is a guess, and it starts and ends resting on the table.
		const sink = 2
		m.Pairs = slices.Clone(m.Pairs)
		a.carry(&m, motion.Body{Name: "held object", Link: len(a.Model.Chain.Links) - 1, Boxes: []motion.Box{*held}, Sink: sink})
	}
	return motion.NewScene(m)
}

// carry adds a body to m, which is to keep clear of whatever the hand does.
func (a *Arm) carry(m *motion.Model, body motion.Body) {
	for _, pair := range m.Pairs {
		if pair[1] == a.hand {
			m.Pairs = append(m.Pairs, [2]int{pair[0], len(m.Bodies)})
		}
	}
	m.Bodies = append(m.Bodies, body)
}

// Hand returns the index of the first body that is part of the hand. The rest of
// a scene's bodies move with it.
func (a *Arm) Hand() int { return a.hand }
