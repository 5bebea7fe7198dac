package robot

import (
	"context"
	"time"

	"github.com/robotnode/robotnode/internal/motion"
)

const (
	// A repeat of the latest action gets its outcome for this long after it ended.
	repeatWindow = time.Minute
	// A terminal that has not come back after a restart in this time has gone.
	reserveTime = 10 * time.Second
)

// Order is an action that a caller asks for.
type Order struct {
	Name  string // such as "robot.move", for messages
	Steps []Step
	// Sequence has failures say which steps were done.
	Sequence bool
	DryRun   bool
	// Received is when the call arrived: a stop ends every order received before it.
	Received time.Time
	// Key is the same for a retry of a call with the same parameters, or else "".
	Key string
	// Local means that it comes from a person at the robot.
	Local bool
}

// Result is what an action did, or in a dry run would do.
type Result struct {
	Steps    []Outcome
	Repeated bool // it is that of an earlier call, and nothing was done again
}

// action is whatever has the arm: an order, or a person.
type action struct {
	name, key    string
	whileLatched bool
	cancel       context.CancelCauseFunc
	done         chan struct{}

	// These are set before done is closed.
	acted  bool // it got past planning
	result Result
	err    *Error
	ended  time.Time
}

// Do carries out an order, and returns once the arm is still. All of it is checked
// before any of it moves. If ctx ends, the arm brakes and holds. Every error is an [*Error].
func (r *Robot) Do(ctx context.Context, o Order) (Result, error) {
	a := &action{name: o.Name, key: o.Key}
	if len(o.Steps) == 1 && o.Local {
		_, a.whileLatched = o.Steps[0].(Release)
	}
	if o.DryRun {
		r.mu.Lock()
		err := r.refusalLocked(a)
		r.mu.Unlock()
		var result Result
		if err == nil {
			result, err = r.perform(ctx, a, o)
		}
		return result, r.located(err)
	}
	own, first, err := r.admit(ctx, a, o.Received)
	switch {
	case err != nil:
		return Result{}, r.located(err)
	case first != nil:
		return r.repeat(ctx, first)
	}
	defer r.release(a)
	a.result, a.err = r.perform(own, a, o)
	return a.result, r.located(a.err)
}

// admit gives the arm to a, or else returns the action that a repeats.
func (r *Robot) admit(ctx context.Context, a *action, received time.Time) (own context.Context, first *action, err *Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first = r.latest; r.current != nil {
		first = r.current
	}
	if first != nil && a.key != "" && first.key == a.key && first.name == a.name && (first == r.current || time.Since(first.ended) <= repeatWindow) {
		return nil, first, nil
	}
	if err := r.refusalLocked(a); err != nil {
		return nil, nil, err
	}
	own, a.cancel = context.WithCancelCause(ctx)
	a.done, r.current = make(chan struct{}), a
	if a.name == r.Reserved && time.Now().Before(r.reservedUntil) {
		received, r.reservedUntil = time.Time{}, time.Time{} // It began before any stop that this robot has had.
	}
	if received.Before(r.stoppedAt) {
		a.cancel(errStopped)
	}
	return own, nil, nil
}

func (r *Robot) refusalLocked(a *action) *Error {
	switch {
	case r.closing:
		return errClosing
	case r.latch.Reason != "" && !a.whileLatched:
		return latchedError(r.latch.Reason)
	case r.current != nil:
		return busy(r.current.name)
	case a.name != r.Reserved && r.stoppedAt.IsZero() && time.Now().Before(r.reservedUntil):
		return busy(r.Reserved)
	}
	return nil
}

func busy(with string) *Error {
	return Errorf(Busy, "the arm is busy with %s, and does one thing at a time; wait for that to end, or stop it", with)
}

// release takes the arm back from a.
func (r *Robot) release(a *action) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a.ended, r.current, r.path = time.Now(), nil, nil
	// A refusal changed nothing, so its repeat is judged afresh. What was stopped
	// stays stopped.
	if a.acted || a.err != nil && a.err.Code == Stopped {
		r.latest, r.idleSince = a, a.ended
	}
	a.cancel(nil)
	close(a.done)
}

func (r *Robot) repeat(ctx context.Context, first *action) (Result, error) {
	select {
	case <-first.done:
	case <-ctx.Done():
		// The caller of the retry is the caller of the action.
		first.cancel(interruption(ctx))
		<-first.done
	}
	if first.err != nil {
		return Result{Repeated: true}, r.located(first.err.prefixed("repeated call, so nothing was done again; the first ended: "))
	}
	return Result{Steps: first.result.Steps, Repeated: true}, nil
}

// located completes an error's message with where the arm is.
func (r *Robot) located(e *Error) error {
	if e == nil {
		return nil
	}
	message := e.Message + "."
	if status := r.Status(); status.Pose != nil {
		message += " The arm is at " + motion.Point(status.Pose.Position) + "."
	}
	if e.ending != "" {
		message += " " + e.ending
	}
	return &Error{Code: e.Code, Message: message}
}
