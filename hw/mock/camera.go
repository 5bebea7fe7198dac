package mock

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"sync/atomic"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// View is where a mock camera is, and what it takes in.
type View struct {
	// It looks From one point At another, as x, y and z in millimetres. Up is a
	// direction that appears upright.
	From, At, Up [3]float64
	// OnTool puts those in the tool's frame, so that it moves with the arm.
	OnTool bool
	// Size is the picture's, and Focal the focal length as a share of its width.
	Size  image.Point
	Focal float64
}

// TableView returns the view from a stand that faces the arm and looks down at the table.
func (r *Robot) TableView() View {
	// A small arm's camera stands back far enough to see the default objects.
	length, z := max(motion.Length(r.arm.Model.Chain), 450), r.arm.Model.TableZ
	return View{
		From: [3]float64{0.85 * length, 0, z + length}, At: [3]float64{0.3 * length, 0, z}, Up: [3]float64{0, 0, 1},
		Size: image.Pt(640, 480), Focal: 0.85,
	}
}

// WristView returns the view from beside the hand, past the fingers.
func WristView() View {
	return View{From: [3]float64{0, 60, -70}, At: [3]float64{0, 0, 40}, Up: [3]float64{0, 1, 0}, OnTool: true, Size: image.Pt(640, 480), Focal: 0.6}
}

// Camera is a pinhole camera in a mock robot's world, as a [camera.Camera].
type Camera struct {
	robot     *Robot
	view      View
	unplugged atomic.Bool
}

// Camera returns a camera with a view.
func (r *Robot) Camera(view View) *Camera { return &Camera{robot: r, view: view} }

// SetPlugged pulls the camera's plug, or puts it back.
func (c *Camera) SetPlugged(plugged bool) { c.unplugged.Store(!plugged) }

// Device returns the name that its pictures carry, which differs for each place.
func (c *Camera) Device() string { return fmt.Sprintf("mock camera at %.0f", c.view.From) }

// lens returns the camera as it is placed when the tool has a frame.
func (c *Camera) lens(tool *kinematics.Frame) lens {
	vec := func(v [3]float64) kinematics.Vec { return kinematics.Vec{X: v[0], Y: v[1], Z: v[2]} }
	eye := kinematics.Frame{P: vec(c.view.From)}
	eye.R.Z = vec(c.view.At).Sub(eye.P).Unit()
	eye.R.X = eye.R.Z.Cross(vec(c.view.Up)).Unit()
	eye.R.Y = eye.R.Z.Cross(eye.R.X)
	if c.view.OnTool {
		eye = tool.Mul(&eye)
	}
	return lens{eye, c.view.Size, c.view.Focal * float64(c.view.Size.X)}
}

// Pixel returns where in the picture a point truly is, hidden or not. It is NaN
// for a point behind the camera.
func (c *Camera) Pixel(x, y, z float64) (u, v float64) {
	defer c.robot.lock()()
	l := c.lens(c.robot.tool())
	return l.pixel(kinematics.Vec{X: x, Y: y, Z: z})
}

// Capture draws the table, the arm and the objects as they now are.
func (c *Camera) Capture(context.Context) (camera.Picture, error) {
	if c.unplugged.Load() {
		return camera.Picture{}, errors.New("the mock camera is not plugged in; once it is, try again")
	}
	// The control loop needs the world too, so it is held only to be copied.
	r := c.robot
	unlock := r.lock()
	r.step()
	pose, tool, gap := r.pose, *r.tool(), r.gap()
	unlock()

	var solids []solid
	for body, boxes := range r.arm.Scene(r.arm.Model.Chain, gap, nil).Placed(pose) {
		paint := armColors[body%len(armColors)]
		for _, box := range boxes {
			solids = append(solids, roundedBox(box, paint))
		}
	}
	for _, o := range r.Objects() {
		solids = append(solids, o.solid())
	}
	l := c.lens(&tool)
	return camera.Picture{Image: l.render(r.arm.Model.TableZ, solids), Device: c.Device()}, nil
}

// The arm is grey, so that only objects have colour.
var armColors = []color.RGBA{{R: 96, G: 98, B: 104}, {R: 232, G: 232, B: 228}}

func roundedBox(box motion.Box, paint color.RGBA) solid {
	s := solid{Frame: box.Frame, half: box.Half.Add(kinematics.Vec{X: box.Radius, Y: box.Radius, Z: box.Radius}), paint: paint}
	if box.Radius > 0 {
		s.distance = func(p kinematics.Vec) float64 {
			beyond := kinematics.Vec{X: max(math.Abs(p.X)-box.Half.X, 0), Y: max(math.Abs(p.Y)-box.Half.Y, 0), Z: max(math.Abs(p.Z)-box.Half.Z, 0)}
			return beyond.Len() - box.Radius
		}
	}
	return s
}

func (o Object) solid() solid {
	s := solid{Frame: kinematics.Frame{R: kinematics.Upright, P: o.centre()}, half: kinematics.Vec{X: o.Width / 2, Y: o.Width / 2, Z: o.Height / 2}}
	_, _ = fmt.Sscanf(o.Color, "#%02x%02x%02x", &s.paint.R, &s.paint.G, &s.paint.B) // one with no colour is black
	if o.Cup {
		s.distance = func(p kinematics.Vec) float64 {
			out := math.Sqrt(p.X*p.X+p.Y*p.Y) - o.Width/2
			whole, hollow := max(out, math.Abs(p.Z)-o.Height/2), max(out+cupWall, cupWall-o.Height/2-p.Z)
			return max(whole, -hollow)
		}
	}
	return s
}
