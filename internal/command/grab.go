package command

import (
	"cmp"
	"context"
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

const (
	usualForce = 50
	// An object that is pointed at in a picture is taken to be this tall, in mm, if
	// neither its height nor its width is given.
	usualHeight = 25.0
)

type grabParams struct {
	Action  string  `json:"action" enum:"grab,release" jsonschema:"grab closes the gripper, and release opens it"`
	Force   float64 `json:"force,omitempty" min:"1" max:"100" jsonschema:"How hard to squeeze. The default is 50"`
	WidthMM float64 `json:"width_mm,omitempty" min:"1" max:"1000" jsonschema:"For release, how far to open. For grab, the object's width, which a gripper with no feedback needs"`
	DryRun  bool    `json:"dry_run,omitempty" jsonschema:"Check, and move nothing"`
}

func (c caller) grab(ctx context.Context, call node.Call, p grabParams) (ActionReply, error) {
	return c.act(ctx, call, p)
}

func (p grabParams) step(caller) (robot.Step, bool, error) {
	if p.Action == "release" {
		return robot.Release{WidthMM: p.WidthMM}, p.DryRun, nil
	}
	return robot.Grab{Force: cmp.Or(p.Force, usualForce) / 100, WidthMM: p.WidthMM}, p.DryRun, nil
}

// Pixel is a place in a picture that robot.look returned.
type Pixel struct {
	U float64 `json:"u" jsonschema:"Pixels from the picture's left edge"`
	V float64 `json:"v" jsonschema:"Pixels from its top edge"`
}

type siteParams struct {
	X           *float64 `json:"x" jsonschema:"mm forward of the base. Give x, y and z together"`
	Y           *float64 `json:"y" jsonschema:"mm to the left of the base"`
	Z           *float64 `json:"z" jsonschema:"mm up: for a pick, the object's centre; for a place, the surface that it will rest on"`
	Pose        string   `json:"pose,omitempty" jsonschema:"A remembered pose, with the gripper round the object"`
	Pixel       *Pixel   `json:"pixel" jsonschema:"A place in the picture from robot_look: the middle of the object's top, or of the surface"`
	Camera      string   `json:"camera,omitempty" jsonschema:"The camera that took that picture, if there are several"`
	HeightMM    *float64 `json:"height_mm" min:"0" max:"2000" jsonschema:"With pixel, the height above the table of what it shows: a block's top, or a cup's rim. For a pick at x, y, z, the object's height"`
	WidthMM     float64  `json:"width_mm,omitempty" min:"1" max:"1000" jsonschema:"For a pick, the object's width between the jaws. Needed if it is over 40"`
	YawDeg      *float64 `json:"yaw_deg" min:"-360" max:"360" jsonschema:"The direction on the table in which the jaws close: 0 along x, 90 along y"`
	ClearanceMM float64  `json:"clearance_mm,omitempty" min:"1" max:"2000" jsonschema:"How high above the table to carry. The default is 90"`
	Force       float64  `json:"force,omitempty" min:"1" max:"100" jsonschema:"For a pick, how hard to squeeze. The default is 50"`
	Speed       *float64 `json:"speed" jsonschema:"mm/s at the tip. The default is 150"`
	DryRun      bool     `json:"dry_run,omitempty" jsonschema:"Check and plan, and move nothing"`
}

// site returns where to go. What a pixel shows is at a height above the table.
func (p siteParams) site(c caller, height float64) (site robot.Site, err error) {
	site = robot.Site{Pose: p.Pose, ClearanceMM: p.ClearanceMM}
	err = oneTarget(`give one target: x, y and z in mm (+x forward, +y left, +z up); or pose, a name; or pixel, {"u":320,"v":240} in the picture from robot.look`,
		target{"x, y, z", p.X != nil || p.Y != nil || p.Z != nil}, target{"pose", p.Pose != ""}, target{"pixel", p.Pixel != nil})
	switch {
	case err != nil:
	case p.Pixel != nil:
		site.Position, err = c.pointAt(p.Camera, *p.Pixel, c.Robot.File.Model.TableZ+height)
	case p.Pose == "":
		site.Position, err = position(p.X, p.Y, p.Z)
	}
	if err != nil {
		return site, err
	}
	if p.YawDeg != nil {
		if c.chain().RollJoint() < 0 {
			return site, invalid("this arm has no joint to set yaw_deg with; leave it out")
		}
		site.Yaw = new(*p.YawDeg * kinematics.Degree)
	}
	site.Speed, err = c.speed(p.Speed)
	return site, err
}

type pickParams struct{ siteParams }

func (c caller) pick(ctx context.Context, call node.Call, p pickParams) (ActionReply, error) {
	return c.act(ctx, call, p)
}

func (p pickParams) step(c caller) (robot.Step, bool, error) {
	pick := robot.Pick{Force: cmp.Or(p.Force, usualForce) / 100, WidthMM: p.WidthMM, HeightMM: *orZero(p.HeightMM)}
	top, cube := pick.HeightMM, cmp.Or(p.WidthMM, usualHeight)
	if p.Pixel != nil && p.HeightMM == nil {
		top = cube
	}
	var err error
	if pick.Site, err = p.site(c, top); err == nil && p.Pixel != nil {
		// A top that is a whole number of widths up is that of the highest cube of a stack.
		if pick.HeightMM = top; top > 1.5*cube && math.Abs(math.Remainder(top, cube)) < cube/8 {
			pick.HeightMM = cube
		}
		pick.Position.Z -= pick.HeightMM / 2
	}
	return pick, p.DryRun, err
}

type placeParams struct{ siteParams }

func (c caller) place(ctx context.Context, call node.Call, p placeParams) (ActionReply, error) {
	return c.act(ctx, call, p)
}

func (p placeParams) step(c caller) (robot.Step, bool, error) {
	if p.HeightMM != nil && p.Pixel == nil {
		return nil, false, invalid("in a place, height_mm goes only with pixel; z is the height of the surface")
	}
	site, err := p.site(c, *orZero(p.HeightMM))
	return robot.Place{Site: site}, p.DryRun, err
}
