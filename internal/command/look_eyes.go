package command

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/vision"
)

// Eye is one of the robot's cameras.
type Eye struct {
	Name   string
	Camera camera.Camera
	// Wrist means that it moves with the arm, so that its pixels name no fixed place.
	Wrist bool
	// Path is the file of its calibration, and Preset the one to use while there is none.
	Path   string
	Preset *vision.Calibration

	// lane is held from a capture to the end of the work on its picture, so that a
	// flood of calls has only one picture in memory.
	lane *lane
}

// Eyes is the robot's cameras. The zero value has none.
type Eyes struct{ all []*Eye }

// sight is what is remembered of a picture.
type sight struct {
	eye    *Eye
	device string
	// taken is the size that the camera gave, and shown the size that the caller got.
	taken, shown image.Point
}

// Add adds a camera, before any command runs. The first fixed one is the default.
func (e *Eyes) Add(eye Eye) error {
	if slices.ContainsFunc(e.all, func(other *Eye) bool { return other.Name == eye.Name }) {
		return fmt.Errorf("two cameras are named %s", eye.Name)
	}
	eye.lane = &lane{}
	e.all = append(e.all, &eye)
	return camera.CheckName(eye.Name)
}

// Close lets go of the cameras.
func (e *Eyes) Close() {
	for _, eye := range e.all {
		if closer, ok := eye.Camera.(io.Closer); ok {
			_ = closer.Close() // Nothing is written to a camera, so nothing can be lost.
		}
	}
}

// find returns the camera with a name, or for "" the default.
func (e *Eyes) find(name string) (*Eye, error) {
	if len(e.all) == 0 {
		return nil, robot.Errorf(robot.NotReady, "this robot has no camera, so work from x, y and z or from named poses; its owner can name one in ROBOT_CAMERA")
	}
	var names []string
	for _, eye := range e.all {
		if strings.EqualFold(eye.Name, strings.TrimSpace(name)) || name == "" && !eye.Wrist {
			return eye, nil
		}
		names = append(names, eye.Name)
	}
	if name == "" {
		return e.all[0], nil
	}
	return nil, invalid("there is no camera %.40q; the cameras are %s", name, strings.Join(names, ", "))
}

// sights is one caller's latest picture from each camera, the newest last.
type sights struct {
	mu  sync.Mutex
	all []sight
}

func (seen *sights) remember(s sight) {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	seen.all = append(slices.DeleteFunc(seen.all, func(old sight) bool { return old.eye == s.eye }), s)
}

// latest returns the latest picture from a camera, or for nil from any.
func (seen *sights) latest(eye *Eye) (sight, bool) {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	for _, s := range slices.Backward(seen.all) {
		if eye == nil || s.eye == eye {
			return s, true
		}
	}
	return sight{}, false
}

// Image is a picture in a reply.
type Image struct {
	Format string `json:"format"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	// JPEG is base64 in JSON.
	JPEG []byte `json:"base64"`
}

// take takes a picture, shrinks it and encodes it. Before that last step it calls
// taken, unless that is nil, which may draw on it.
func (e *Eye) take(ctx context.Context, maxWidth, quality int, taken func(sight, *image.RGBA)) (Image, error) {
	leave, err := e.lane.enter(ctx)
	if err != nil {
		return Image{}, err
	}
	defer leave()
	picture, err := e.Camera.Capture(ctx)
	if err == nil {
		err = camera.CheckSize(picture.Image.Bounds().Size())
	}
	if ctx.Err() != nil {
		return Image{}, ctx.Err()
	} else if err != nil {
		return Image{}, robot.Errorf(robot.Hardware, "the camera %s took no picture: %v", e.Name, err)
	}
	canvas := vision.Shrink(picture.Image, maxWidth)
	if taken != nil {
		taken(sight{e, picture.Device, picture.Image.Bounds().Size(), canvas.Rect.Max}, canvas)
	}
	data, err := vision.JPEG(canvas, quality)
	return Image{"jpg", canvas.Rect.Dx(), canvas.Rect.Dy(), data}, err
}

var errUncalibrated = errors.New("it is not calibrated")

func (e *Eye) calibration() (*vision.Calibration, error) {
	stored, err := vision.Load(e.Path)
	switch {
	case stored != nil || err != nil:
		return stored, err
	case e.Preset == nil:
		return nil, errUncalibrated
	}
	return e.Preset, nil
}

// projection returns what the pixels of a picture mean, or why that is not known.
func (s sight) projection() (vision.Projection, error) {
	if s.eye.Wrist {
		return vision.Projection{}, invalid("the camera %s moves with the arm, so its pixels cannot be targets; look through a fixed camera, or give x, y and z", s.eye.Name)
	}
	calibration, err := s.eye.calibration()
	if err == nil {
		err = calibration.Check(s.device, s.taken)
	}
	if err != nil {
		return vision.Projection{}, robot.Errorf(robot.NotReady,
			"the pixels of the camera %s cannot be targets, because %v; give x, y and z, or ask a person to calibrate it in `robotnode view`", s.eye.Name, err)
	}
	projection := calibration.Projection
	projection.Size = s.shown
	return projection, nil
}
