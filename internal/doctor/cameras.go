package doctor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/node"
)

// Longer than a driver waits for a picture, since the driver's own error says more.
const cameraPatience = 15 * time.Second

// cameras takes a picture with each camera that the settings name, and touches no
// other. They are tried together, so that several dead ones take no longer than one.
func (c *checkup) cameras(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cameraPatience)
	defer cancel()
	specs, _ := camera.Parse(c.Config.Camera) // The robot was built from them.
	faults := make([]error, len(specs))
	var snaps sync.WaitGroup
	for i, spec := range specs {
		snaps.Go(func() { faults[i] = c.Snap(ctx, spec.Name) })
	}
	snaps.Wait()
	for i, spec := range specs {
		check := "camera " + spec.Name
		if fault, ok := errors.AsType[*node.Error](faults[i]); ok {
			c.Fail(check, Camera, "%s", fault.Message)
		} else if faults[i] != nil {
			c.Fail(check, Camera, "%s gave no picture in %v: %v", spec.Source, cameraPatience, faults[i])
		} else {
			c.Pass(check, "%s takes pictures", spec.Source)
		}
	}
}
