package command

import (
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// Eyes is the robot's cameras.
type Eyes any

// Camera describes a camera.
type Camera struct {
	Name string `json:"name"`
}

func (c caller) lookCommands() []node.Command { return nil }

func (c caller) cameras() []Camera { return []Camera{} }

// pointAt returns the point, at the height z, that a pixel shows.
func (c caller) pointAt(string, Pixel, float64) (*robot.Vec, error) {
	return nil, robot.Errorf(robot.NotReady, "this robot has no camera, so give x, y and z")
}
