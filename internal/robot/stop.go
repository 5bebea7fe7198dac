package robot

import (
	"context"
	"time"

	"github.com/robotnode/robotnode/internal/store"
)

// This many blocked moves in a row latch the stop.
const blockedLimit = 3

var errStopped = Errorf(Stopped, "stopped by a stop command; nothing resumes by itself")

// Stop ends every action received before the given time, started or not, and
// returns once the arm is still. A reason latches the stop as well.
func (r *Robot) Stop(received time.Time, latchReason string) error {
	r.mu.Lock()
	if received.After(r.stoppedAt) {
		r.stoppedAt = received
	}
	current := r.current
	if current != nil {
		current.cancel(errStopped)
	}
	if latchReason != "" {
		r.latchLocked(latchReason)
	}
	r.mu.Unlock()
	var err error
	if latchReason != "" {
		err = r.saveLatch()
	}
	if current != nil {
		<-current.done
	}
	return err
}

// latchLocked latches the stop, keeping the first reason, and ends any action.
func (r *Robot) latchLocked(reason string) {
	if r.latch.Reason == "" {
		r.latch.Reason = reason
	}
	if r.current != nil {
		r.current.cancel(latchedError(r.latch.Reason))
	}
	r.notify()
}

func (r *Robot) saveLatch() error {
	err := r.latchFile.Save(func() store.Latch {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.latch
	})
	if err != nil {
		r.Log.Error("the latch could not be stored, so a restart may forget it; check the disk", "error", err)
		return Errorf(Hardware, "the arm is still, but its latch could not be stored: %v", err)
	}
	return nil
}

// Reset clears the latch, once its cause is gone. For hobby servos whose pulses
// are off, it is also a person's word that the arm lies at rest. Nothing moves.
func (r *Robot) Reset() error {
	r.mu.Lock()
	err := r.resetLocked()
	r.mu.Unlock()
	if err != nil {
		return r.located(err)
	}
	r.notify()
	return r.saveLatch()
}

func (r *Robot) resetLocked() *Error {
	s := &r.seen
	switch name, tempC := r.hottest(s); {
	case r.current != nil:
		return Errorf(Busy, "the arm is busy with %s; stop it first", r.current.name)
	case s.pinFault != nil:
		return pinError(s.pinFault)
	case s.pinOpen:
		return Errorf(Latched, "the stop circuit is still open; release the button, or mend its wire")
	case s.sinking || tempC >= HotC && s.fault == nil:
		return Errorf(Overheated, "%s is at %.0f °C; let it cool below %d °C first", name, tempC, HotC)
	}
	r.latch.Reason, r.blocked, r.idleSince = "", 0, time.Now()
	if !r.traits.Feedback && s.fault == nil && s.powered < len(r.joints()) {
		r.atRest, r.latch.Away = true, s.powered > 0
	}
	return nil
}

// Relax stops the arm, latches the stop, and lets go gently of the arm and of
// whatever it holds.
func (r *Robot) Relax(ctx context.Context, received time.Time) error {
	stored := r.Stop(received, "the arm was relaxed")
	a := &action{name: "relax", whileLatched: true}
	own, _, err := r.admit(ctx, a, received)
	if err != nil {
		return r.located(err)
	}
	defer r.release(a)
	a.acted = true
	if err := r.run(task{job: newLetGo(true), ctx: own, regardless: true}); err != nil {
		return r.located(asError(err))
	}
	return stored
}

// countBlocked counts a blocked move, and says what that leads to.
func (r *Robot) countBlocked(e *Error) *Error {
	r.mu.Lock()
	r.blocked++
	left := blockedLimit - r.blocked
	if left <= 0 {
		r.latchLocked("three moves in a row were blocked")
	}
	r.mu.Unlock()
	if left > 0 {
		return Errorf(Blocked, "%s. Move away from it; %d more blocked in a row will latch the stop", e.Message, left)
	}
	_ = r.saveLatch()
	return Errorf(Blocked, "%s. That is %d in a row, so the stop is latched; ask a person to look", e.Message, blockedLimit)
}
