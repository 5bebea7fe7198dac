package daemon

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// runControlLoop gives the loop a thread of its own, which the kernel wakes directly.
func (i *instance) runControlLoop(ctx context.Context) {
	if i.options.Sleep == nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	i.robot.Run(ctx)
}

// preciseSleep sleeps in the kernel, since Go's timers can be a millisecond late.
func preciseSleep(d time.Duration) {
	for end := time.Now().Add(d); d > 0; d = time.Until(end) {
		span := unix.NsecToTimespec(d.Nanoseconds())
		_ = unix.ClockNanosleep(unix.CLOCK_MONOTONIC, 0, &span, nil)
	}
}
