package command

import (
	"cmp"
	"context"
	"encoding/json"
	"image"
	"time"

	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/vision"
	"github.com/robotnode/robotnode/node"
)

// The commands that take a picture. Snap is OpenClaw's own, for any node's camera.
const (
	Look = "robot.look"
	Snap = "camera.snap"
)

const (
	// Models shrink what is much wider than this, and would then count pixels otherwise than we do.
	usualWidth   = 1024
	usualQuality = 85
	longestDelay = 10 * time.Second
)

// Both are Unlisted, since a node's own tool would hand the model the picture as text.
func (c caller) lookCommands() []node.Command {
	return []node.Command{
		node.Typed(node.Command{
			Name: Look, Label: "Look at the table", Timeout: 20 * time.Second, ReadOnly: true, Unlisted: true,
			Description: `Take a picture of the table. Takes {}. To act on something in it, give robot_pick or robot_place its pixel:{u,v}, counted from the top left of the latest picture. ` +
				`A calibrated camera's picture has a grid in mm, the arm's reach and its tip drawn on it. If the arm hides something, first move to {"pose":"clear"}. Moves nothing.`,
		}, c.look),
		{
			Name: Snap, Label: "Take a plain picture", Timeout: 30 * time.Second, ReadOnly: true, Unlisted: true, Schema: schema[snapParams](), Handler: c.snap,
			Description: "Take a picture with nothing drawn on it, for `openclaw nodes camera snap`. Its pixels are not targets.",
		},
	}
}

type lookParams struct {
	Camera   string `json:"camera,omitempty" jsonschema:"A camera's name, if there are several. The default is the first fixed one"`
	Grid     *bool  `json:"grid" jsonschema:"false leaves out the grid, the reach and the tip's mark"`
	MaxWidth int    `json:"max_width,omitempty" min:"64" max:"4096" jsonschema:"The most pixels across. The default is 1024"`
}

// LookReply is a picture, and the arm as it was then.
type LookReply struct {
	Reply
	Camera string `json:"camera"`
	// Calibrated means that the picture's pixels can be targets.
	Calibrated bool      `json:"calibrated"`
	Arm        ArmStatus `json:"arm"`
	// Note says what is drawn on the picture, or why its pixels cannot be targets.
	Note string `json:"note,omitempty"`
	Image
}

func (c caller) look(ctx context.Context, _ node.Call, p lookParams) (LookReply, error) {
	eye, err := c.Eyes.find(p.Camera)
	if err != nil {
		return LookReply{}, err
	}
	reply := LookReply{Reply: c.ok(), Camera: eye.Name}
	reply.Image, err = eye.take(ctx, cmp.Or(p.MaxWidth, usualWidth), usualQuality, func(s sight, picture *image.RGBA) {
		now := c.Robot.Status()
		reply.Arm = ArmStatus{now.State, now.Action, c.pose(now.Pose)}
		c.seen.remember(s)
		projection, err := s.projection()
		if reply.Calibrated = err == nil; err != nil {
			reply.Note = err.Error()
		} else if p.Grid == nil || *p.Grid {
			lowest := c.lowestReach()
			overlay := vision.NewOverlay(c.Robot.Scene(), lowest.ZMM, lowest.XMM)
			if now.Pose != nil {
				overlay.Tool = &now.Pose.Position
			}
			overlay.Draw(picture, projection)
			reply.Note = overlay.Legend()
		}
	})
	return reply, err
}

type snapParams struct {
	DeviceID string  `json:"deviceId,omitempty" jsonschema:"A camera's name"`
	MaxWidth float64 `json:"maxWidth,omitempty" jsonschema:"The most pixels across. The default is 1024"`
	Quality  float64 `json:"quality,omitempty" jsonschema:"The JPEG's quality, up to 1. The default is 0.85"`
	DelayMS  float64 `json:"delayMs,omitempty" jsonschema:"How long to wait first, up to 10000"`
}

type snapReply struct {
	Reply
	Image
}

// snap passes over fields that it does not know, since gateways send those of a phone's camera.
func (c caller) snap(ctx context.Context, call node.Call) (any, error) {
	var p snapParams
	if err := json.Unmarshal(call.Params, &p); err != nil && len(call.Params) > 0 {
		return nil, invalid("deviceId must be a camera's name, and maxWidth, quality and delayMs numbers: %v", err)
	}
	width, quality := cmp.Or(p.MaxWidth, usualWidth), cmp.Or(100*p.Quality, usualQuality)
	if width < 1 || quality < 0 || quality > 100 || p.DelayMS < 0 || p.DelayMS > float64(longestDelay.Milliseconds()) {
		return nil, invalid("maxWidth must be 1 or more, quality from 0 to 1, and delayMs from 0 to %d", longestDelay.Milliseconds())
	}
	eye, err := c.Eyes.find(p.DeviceID)
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Duration(p.DelayMS) * time.Millisecond):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	picture, err := eye.take(ctx, int(min(width, 1<<16)), int(quality), nil)
	return snapReply{c.ok(), picture}, err
}

// Camera describes a camera.
type Camera struct {
	Name  string `json:"name"`
	Wrist bool   `json:"wrist,omitempty"`
	// Calibrated is as of the latest picture, if there has been one, and ErrorMM is
	// what the calibration measured.
	Calibrated bool    `json:"calibrated"`
	ErrorMM    float64 `json:"error_mm,omitempty"`
}

func (c caller) cameras() []Camera {
	cameras := []Camera{}
	for _, eye := range c.Eyes.all {
		described := Camera{Name: eye.Name, Wrist: eye.Wrist}
		calibration, err := eye.calibration()
		if s, seen := c.seen.latest(eye); seen && err == nil {
			err = calibration.Check(s.device, s.taken)
		}
		if err == nil && !eye.Wrist {
			described.Calibrated, described.ErrorMM = true, calibration.ErrorMM
		}
		cameras = append(cameras, described)
	}
	return cameras
}

// pointAt returns the point, at the height z, that a pixel shows in the caller's
// latest picture from a camera, or for "" from any.
func (c caller) pointAt(name string, pixel Pixel, z float64) (*robot.Vec, error) {
	eye, err := c.Eyes.find(name)
	if err != nil {
		return nil, err
	}
	if name == "" {
		eye = nil
	}
	s, seen := c.seen.latest(eye)
	if !seen {
		return nil, robot.Errorf(robot.NotReady, "there is no picture for that pixel to be in; call robot.look first, and take the pixel from its picture")
	}
	projection, err := s.projection()
	switch {
	case err != nil:
		return nil, err
	case !vision.Within(pixel.U, pixel.V, s.shown):
		return nil, outside(pixel, s.shown)
	case pixel.U > 0 && pixel.U < 1 && pixel.V > 0 && pixel.V < 1:
		return nil, invalid("u and v count pixels; if u=%g v=%g were shares of the picture, send u=%.0f v=%.0f", pixel.U, pixel.V, pixel.U*float64(s.shown.X), pixel.V*float64(s.shown.Y))
	}
	point, ok := projection.Point(pixel.U, pixel.V, z)
	if !ok || point.Len() > farthest {
		return nil, invalid("the pixel u=%g v=%g shows nothing at z=%s: it is above the horizon, or height_mm is above the camera", pixel.U, pixel.V, motion.Number(z))
	}
	return &point, nil
}

func outside(pixel Pixel, size image.Point) error {
	return invalid("the pixel u=%g v=%g is outside the latest picture, which is %d wide and %d high", pixel.U, pixel.V, size.X, size.Y)
}
