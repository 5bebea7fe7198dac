package vision

import (
	"fmt"
	"image"
	"math"

	"github.com/robotnode/robotnode/internal/store"
)

const calibrationVersion = 1

// Calibration is a projection, and the camera that it was fitted for.
type Calibration struct {
	Device string `json:"device"`
	Projection
	ErrorMM float64 `json:"error_mm"`
}

type calibrationRecord struct {
	Version int `json:"version"`
	Calibration
}

// Load reads the calibration at path. It returns nil if there is no file.
func Load(path string) (*Calibration, error) {
	var record calibrationRecord
	if err := store.Load(path, calibrationVersion, &record); err != nil || record.Version == 0 {
		return nil, err
	}
	axes := &record.Eye.R
	skew := axes.X.Cross(axes.Y).Dist(axes.Z) + math.Abs(axes.X.Len()-1) + math.Abs(axes.Y.Len()-1) + math.Abs(axes.Z.Len()-1)
	if !(skew < 1e-3) || record.Focal <= 0 || min(record.Size.X, record.Size.Y) <= 0 {
		return nil, fmt.Errorf("%s is damaged: its numbers describe no camera", path)
	}
	return &record.Calibration, nil
}

// Save replaces the file at path.
func (c *Calibration) Save(path string) error {
	return store.Save(path, calibrationRecord{calibrationVersion, *c})
}

// Check says why the calibration does not hold for a device's pictures of a size, or returns nil.
func (c *Calibration) Check(device string, size image.Point) error {
	switch {
	case device != c.Device:
		return fmt.Errorf("its calibration was made with %q, and it is now %q", c.Device, device)
	case size != c.Size:
		return fmt.Errorf("its calibration was made at %dx%d, and it now takes %dx%d", c.Size.X, c.Size.Y, size.X, size.Y)
	}
	return nil
}
