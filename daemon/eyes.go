package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/vision"
)

// openEyes gives the commands the cameras that the settings name, and then the
// program's own. It touches none of them.
func (i *instance) openEyes() error {
	eyes, err := i.namedEyes()
	for _, name := range slices.Sorted(maps.Keys(i.options.Cameras)) {
		// Close is hidden, since the program's cameras are its own to close.
		eyes = append(eyes, command.Eye{Name: name, Camera: struct{ camera.Camera }{i.options.Cameras[name]}, Wrist: name == camera.Wrist})
	}
	for _, eye := range eyes {
		eye.Path = filepath.Join(i.config.Folder(i.file.ID), "camera-"+eye.Name+".json")
		err = cmp.Or(err, i.commands.Eyes.Add(eye))
	}
	if err != nil {
		return fmt.Errorf("ROBOT_CAMERA: %w", err)
	}
	return nil
}

func (i *instance) namedEyes() (eyes []command.Eye, err error) {
	list := i.config.Camera
	if i.mock != nil && len(i.options.Cameras) == 0 {
		list = cmp.Or(list, camera.Mock)
	}
	specs, err := camera.Parse(list)
	for _, spec := range specs {
		switch {
		case spec.Source != camera.Mock:
			eyes = append(eyes, command.Eye{Name: spec.Name, Camera: camera.New(spec), Wrist: spec.Wrist})
		case i.mock == nil:
			return nil, errors.New("a mock camera sees only the mock robot; name a real one, or set ROBOT_HARDWARE=mock")
		default:
			eyes = append(eyes, mockEye(i.mock, spec))
		}
	}
	return eyes, err
}

// mockEye returns a mock camera. A fixed one comes calibrated.
func mockEye(robot *mock.Robot, spec camera.Spec) command.Eye {
	view := robot.TableView()
	if spec.Wrist {
		view = mock.WristView()
	}
	view.Size = cmp.Or(spec.Size, view.Size)
	lens := robot.Camera(view)
	eye := command.Eye{Name: spec.Name, Camera: lens, Wrist: spec.Wrist}
	if !spec.Wrist {
		vec := func(v [3]float64) vision.Vec { return vision.Vec{X: v[0], Y: v[1], Z: v[2]} }
		frame := vision.Facing(vec(view.From), vec(view.At), vec(view.Up))
		eye.Preset = &vision.Calibration{Device: lens.Device(), Projection: vision.Projection{Eye: frame, Focal: view.Focal, Size: view.Size}}
	}
	return eye
}
