// Package camera takes still pictures: from USB cameras by V4L2, and from
// Raspberry Pi cameras by rpicam-still. Nothing is opened until a picture is
// asked for.
package camera

import (
	"context"
	"image"
)

// Camera is anything that takes pictures. Calls of Capture never overlap.
type Camera interface {
	// Capture returns a picture that was taken after the call began. After an
	// error, the next call starts afresh.
	Capture(ctx context.Context) (Picture, error)
}

// Picture is what a camera saw. It belongs to the caller, who may draw on it.
type Picture struct {
	Image image.Image
	// Device tells this camera from any other that might be put in its place. A
	// calibration is used only for the Device that it was made with.
	Device string
}
