package command

import (
	"context"
	"sync"
	"time"
)

// lane runs costly work that moves nothing, one call at a time. After a call that had
// to queue, it rests for as long again, so that a flood of them takes at most half
// a core from the control loop and the stop. A lone caller never waits.
type lane struct {
	once sync.Once
	turn chan struct{}
}

// enter waits for a turn, which leave ends. It fails only if ctx ends first.
func (l *lane) enter(ctx context.Context) (leave func(), err error) {
	l.once.Do(func() { l.turn = make(chan struct{}, 1) })
	free := func() { <-l.turn }
	select {
	case l.turn <- struct{}{}:
		return free, nil
	default:
	}
	select {
	case l.turn <- struct{}{}:
		start := time.Now()
		return func() { time.AfterFunc(time.Since(start), free) }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
