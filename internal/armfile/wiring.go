package armfile

import (
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// Servo is how one joint, or the jaws, is driven. Angles are radians.
type Servo struct {
	Name string

	// For a bus servo: its id, and the angle at the middle of its calibrated
	// range, or with FromMin at the minimum.
	ID      byte
	Reverse bool
	Offset  float64
	FromMin bool

	// For a hobby servo: its channel, two angles with their pulses, and the
	// pulses that it can take.
	Channel      int
	Points       [2]Pulse
	MinUS, MaxUS float64
}

// Pulse is an angle, and the pulse in microseconds that gives it.
type Pulse struct{ Angle, US float64 }

func (f *File) wiring(c *checker, a *Arm) {
	kind := f.Servos.Kind
	c.require(kind == "" || kind == Feetech || kind == PCA9685, `servos kind = %q: it must be "feetech" or "pca9685"`, kind)
	c.require(kind == PCA9685 || f.Servos == Servos{Kind: kind}, `address, oscillator_hz and oe_pin need servos kind = "pca9685"`)
	if kind == PCA9685 {
		if a.Servos.Address == 0 {
			a.Servos.Address = 0x40
		}
		c.require(a.Servos.Address >= 0x40 && a.Servos.Address <= 0x7f, "servos address = %#x: it must be from 0x40 to 0x7f", a.Servos.Address)
		if hz := f.Servos.OscillatorHz; hz != 0 {
			c.between("oscillator_hz", &hz, 0, 20e6, 30e6)
		}
	}
	for _, joint := range a.Model.Chain.Joints {
		var given Wiring
		if i := slices.IndexFunc(f.Joints, func(e JointEntry) bool { return e.Name == joint.Name }); i >= 0 {
			given = f.Joints[i].Wiring
		}
		c.require(kind != Feetech || joint.Kind == kinematics.Revolute, "joint %q: a bus servo cannot drive a prismatic joint", joint.Name)
		a.addServo(c, joint.Name, given, motion.Unit(joint))
	}
	if a.Gripper.Kind == Jaws {
		a.addServo(c, "gripper", f.Gripper.Wiring, degree)
		jaws := &a.Wiring[len(a.Wiring)-1]
		jaws.FromMin, jaws.Offset = true, a.Gripper.Gaps[0].Angle
		c.require(!jaws.Reverse, "[gripper]: a bus servo must open the jaws as its position rises, so it takes no reverse")
	}
}

func (a *Arm) addServo(c *checker, name string, w Wiring, unit float64) {
	s := Servo{Name: name}
	switch a.Servos.Kind {
	case Feetech:
		id := or(w.ID, -1)
		c.require(id >= 0 && id <= 252, "%s needs a servo id from 0 to 252", name)
		s.ID, s.Reverse, s.Offset = byte(id), or(w.Reverse, false), or(w.OffsetDeg, 0)*degree
		c.require(!slices.ContainsFunc(a.Wiring, func(o Servo) bool { return o.ID == s.ID }), "%s: servo id %d is used twice", name, id)
	case PCA9685:
		s.Channel = or(w.Channel, -1)
		c.require(s.Channel >= 0 && s.Channel <= 15, "%s needs a channel from 0 to 15", name)
		c.require(!slices.ContainsFunc(a.Wiring, func(o Servo) bool { return o.Channel == s.Channel }), "%s: channel %d is used twice", name, s.Channel)
		c.require(w.Reverse == nil && w.OffsetDeg == nil, "%s: a hobby servo's direction and zero come from points_deg_us, not reverse or offset_deg", name)
		s.MinUS = c.between(name+": min_us", w.MinUS, 500, 300, 3000)
		s.MaxUS = c.between(name+": max_us", w.MaxUS, 2500, s.MinUS+1, 3000)
		p := w.PointsDegUS
		if c.require(len(p) == 2 && len(p[0]) == 2 && len(p[1]) == 2 && p[0][0] != p[1][0] && p[0][1] != p[1][1],
			"%s needs points_deg_us: two different [angle, pulse] pairs, such as [[-90, 500], [90, 2500]]", name) {
			s.Points = [2]Pulse{{p[0][0] * unit, p[0][1]}, {p[1][0] * unit, p[1][1]}}
		}
	}
	a.Wiring = append(a.Wiring, s)
}
