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
	// In a crowd, only the last has nobody to rest for.
	for callers, want := range map[int]time.Duration{1: 20 * work, 20: (2*20 - 1) * work} {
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

func TestALaneForgetsACollision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lane
		capture := func() {
			leave, _ := l.enter(context.Background())
			time.Sleep(time.Second)
			leave()
		}
		start := time.Now()
		go capture()
		synctest.Wait()
		for range 10 {
			capture()
		}
		if took := time.Since(start); took != 11*time.Second+longestRest {
			t.Errorf("eleven captures took %v of fake time", took)
		}
	})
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
