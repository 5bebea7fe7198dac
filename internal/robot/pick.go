package robot

import (
	"cmp"
	"math"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

const (
	// The jaws are opened for an object this wide when its width is not given.
	usualWidth = 40.0
	// The gap that each finger leaves beside an object when it comes down, and when it leaves.
	approachGap, leaveGap = 5.0, 3.0
	// An object is let go this far above its surface, so that it is never pressed into it.
	dropGap = 1.0
)

// Site is where an object is picked or placed, and how.
type Site struct {
	// Position is the object's centre for a pick, and the surface for a place. Without
	// one, the gripper goes to Pose.
	Position *Vec
	Pose     string
	// Yaw is the direction on the table in which the jaws close.
	Yaw *float64
	// These are 0 for their defaults.
	ClearanceMM, Speed float64
}

// Pick comes down on an object, grips it and lifts it.
type Pick struct {
	Site
	Force float64 // above 0 and up to 1
	// WidthMM is the object's between the jaws. Each is 0 if it is not known.
	WidthMM, HeightMM float64
}

func (k Pick) plan(p *plan) *Error {
	hand := &p.File.Gripper
	if err := p.checkGripper(k.WidthMM); err != nil {
		return err
	}
	switch {
	case p.grip.Laden:
		return Errorf(NotReady, "the gripper holds something, or may; place or release it first")
	case k.WidthMM == 0 && hand.Kind == armfile.Jaws && !p.grip.Measured:
		return Errorf(InvalidParams, "width_mm is needed, because this gripper cannot feel the object; give its width between the jaws")
	}
	width := cmp.Or(k.WidthMM, min(usualWidth, p.widest()-2*approachGap))
	opening := min(width+2*approachGap, p.widest())
	v, err := p.visit(k.Site, hand.Centre(width, cmp.Or(k.HeightMM, width)))
	if err != nil {
		return err
	}
	v.verb, v.point = "pick at", v.centre
	// With no height given, an object is taken to stand on the table, unless it is
	// high enough to be a cube on top of something.
	above := v.centre.Z - p.File.Model.TableZ
	height := k.HeightMM
	if height == 0 {
		if height = max(2*above, 1); above > 1.25*width {
			height = width
		}
	}
	v.lifted, v.grasp = height/2, hand.Centre(opening, height)
	if err := v.solve(opening, nil); err != nil {
		return err
	}
	if err := v.approach(func() { p.work(gripper.Request{WidthMM: opening}, opening) }, opening); err != nil {
		return err
	}

	// A miss lifts the open jaws along the way that they came down.
	retreat, err := v.lift(opening, nil)
	if err != nil {
		return err
	}
	p.work(gripper.Request{Close: true, Force: k.Force, WidthMM: k.WidthMM}, width)
	tool := p.chain.Tool(v.low)
	object := func(width float64) *load {
		centre := hand.Centre(width, height)
		centre.Z = tool.Unapply(v.centre).Z
		upright := kinematics.Frame{R: kinematics.About(Vec{Z: 1}, math.Atan2(tool.R.X.Y, tool.R.X.X)), P: tool.Apply(centre)}
		box := motion.Box{Frame: tool.Relative(&upright), Half: Vec{X: width / 2, Y: width / 2, Z: height / 2}}
		return &load{box, p.poseAt(v.low)}
	}
	p.load = object(width)
	p.then(0, func() error {
		status := p.Status().Gripper
		if status.State == gripper.Empty {
			return p.missed(v, opening, retreat)
		}
		held := object(width)
		if status.Measured {
			held = object(status.WidthMM)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.carried = held
		return nil
	})
	lift, err := v.lift(width, p.load)
	if err != nil {
		return err
	}
	p.follow(lift, false)
	p.then(0, func() error { return p.stillHeld("as it was lifted from " + motion.Point(v.point)) })
	if !p.grip.Measured {
		p.note("the grip is unverified, because this gripper has no feedback")
	}
	return nil
}

// missed reopens the jaws and lifts the arm, so that another try can follow.
func (p *plan) missed(v *visit, opening float64, retreat *motion.Path) error {
	if err := p.workNow(gripper.Request{WidthMM: opening}); err != nil {
		return err
	}
	if err := p.followNow(retreat, false); err != nil {
		return err
	}
	return Errorf(NothingGrasped, "the jaws closed on nothing at %s; they are open again and the arm is lifted. Find where the object is (with robot.look, if there is a camera), then pick again", motion.Point(v.point))
}

func (p *plan) stillHeld(when string) error {
	if p.Status().Gripper.State == gripper.Empty {
		return Errorf(NothingGrasped, "the object slipped out of the gripper %s; find it and pick it again", when)
	}
	return nil
}

// Place carries the held object to a surface, lets go and lifts.
type Place struct{ Site }

func (k Place) plan(p *plan) *Error {
	if err := p.checkGripper(0); err != nil {
		return err
	}
	if !p.grip.Laden {
		return Errorf(NothingGrasped, "there is nothing in the gripper to place; pick something first")
	}
	held, width := *p.load, p.grip.WidthMM
	v, err := p.visit(k.Site, held.box.P)
	if err != nil {
		return err
	}
	v.verb, v.point, v.lifted = "place at", v.centre, held.box.Half.Z+held.box.Radius
	if k.Position == nil {
		v.point.Z -= v.lifted
	} else {
		v.centre.Z += v.lifted + dropGap
		if held.upright != nil {
			v.pitch, v.roll = held.upright.Pitch, held.upright.Roll
		}
		if below := p.File.Model.TableZ - v.point.Z; below > dropGap {
			return Errorf(Collision, "cannot place at %s: that is below the table, which is at z=%s", motion.Point(v.point), motion.Number(p.File.Model.TableZ))
		}
	}
	if err := v.solve(width, &held); err != nil {
		return err
	}
	check := func() {
		p.then(0, func() error { return p.stillHeld("on the way to " + motion.Point(v.point)) })
	}
	if err := v.approach(check, width); err != nil {
		return err
	}
	check()
	opening := min(width+2*leaveGap, p.widest())
	if !p.grip.Measured {
		opening = min(opening+2*leaveGap, p.widest())
	}
	if err := p.checkJaws(opening); err != nil {
		return v.refused(err)
	}
	p.work(gripper.Request{WidthMM: opening}, opening)
	if p.File.Gripper.FixedFinger {
		v.backOff(opening)
	}
	lift, err := v.lift(opening, nil)
	if err != nil {
		return err
	}
	p.follow(lift, false)
	return nil
}
