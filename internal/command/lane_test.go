package command

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestALaneGivesACrowdHalfTheTime(t *testing.T) {
	const work = 10 * time.Millisecond
	// In a crowd, the first did not queue and the last has not rested yet.
	for callers, want := range map[int]time.Duration{1: 20 * work, 20: (2*20 - 2) * work} {
		synctest.Test(t, func(t *testing.T) {
			var l lane
			var crowd sync.WaitGroup
			start := time.Now()
			for range callers {
				crowd.Go(func() {
					for range 20 / callers {
						leave, err := l.enter(t.Context())
						if err != nil {
							t.Error(err)
							return
						}
						time.Sleep(work)
						leave()
					}
				})
			}
			if crowd.Wait(); time.Since(start) != want {
				t.Errorf("%d callers took %v of fake time, not %v", callers, time.Since(start), want)
			}
		})
	}
}

func TestACallLeavesTheQueueWhenItEnds(t *testing.T) {
	var l lane
	if _, err := l.enter(t.Context()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.enter(ctx); err == nil {
		t.Error("two calls are in one lane")
	}
}
