package daemon

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// The least time slice that Linux lets a thread ask for.
	shortestSlice = 100 * time.Microsecond
	// The loop keeps one of Go's processors while it sleeps, and a plan or a picture may
	// have another. Even on a board with one core, a stop must find a third.
	leastProcessors = 3
)

// runControlLoop gives the loop a thread of its own, which the kernel wakes directly.
// The thread ends with the goroutine, so nothing else inherits its time slice.
func (i *instance) runControlLoop(ctx context.Context) {
	if i.options.Sleep == nil {
		runtime.GOMAXPROCS(max(leastProcessors, runtime.GOMAXPROCS(0)))
		runtime.LockOSThread()
		askShortSlice()
	}
	i.robot.Run(ctx)
}

// askShortSlice has this thread run as soon as it wakes, ahead of those that want
// long turns. Unlike a real-time priority, that needs no privilege and starves
// nothing. Linux before 6.12 ignores it, and the loop works without.
func askShortSlice() {
	if attr, err := unix.SchedGetAttr(0, 0); err == nil {
		attr.Runtime = uint64(shortestSlice)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}

// preciseSleep sleeps in the kernel, since Go's timers can be a millisecond late.
func preciseSleep(d time.Duration) {
	end := time.Now().Add(d)
	// Go takes a goroutine that only ever waits in the kernel for a runaway. It would
	// preempt the loop just as it woke, and watch it closely at thrice the loop's own cost.
	runtime.Gosched()
	for d = time.Until(end); d > 0; d = time.Until(end) {
		span := unix.NsecToTimespec(d.Nanoseconds())
		_ = unix.ClockNanosleep(unix.CLOCK_MONOTONIC, 0, &span, nil)
	}
}
