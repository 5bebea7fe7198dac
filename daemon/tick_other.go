//go:build !linux

package daemon

import (
	"context"
	"time"
)

func (i *instance) runControlLoop(ctx context.Context) { i.robot.Run(ctx) }

var preciseSleep = time.Sleep
