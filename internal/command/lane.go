package command

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Most of a longer call is likely to be a wait for a camera, which costs nothing.
const longestRest = 50 * time.Millisecond

// lane runs costly work that moves nothing, one call at a time. While calls are
// queueing, it rests after each for as long again, so that a flood of them leaves
// the processor to the control loop and the stop.
type lane struct {
	once    sync.Once
	turn    chan struct{}
	waiting atomic.Int32
}

// enter waits for a turn, which leave ends. It fails only if ctx ends first.
func (l *lane) enter(ctx context.Context) (leave func(), err error) {
	l.once.Do(func() { l.turn = make(chan struct{}, 1) })
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	start, free := time.Now(), func() { <-l.turn }
	return func() {
		if l.waiting.Load() == 0 {
			free()
			return
		}
		time.AfterFunc(min(time.Since(start), longestRest), free)
	}, nil
}
