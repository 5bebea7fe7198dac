package robot

import (
	"context"
	"errors"
	"time"
)

// Hold is the arm in a person's charge, for set-up, teaching or calibration.
type Hold struct {
	r   *Robot
	ctx context.Context
	a   *action
}

// Hold keeps the arm for fn, so that every order is refused as busy with name. A
// stop or a latch ends fn's context, and fn must then return.
func (r *Robot) Hold(ctx context.Context, name string, received time.Time, fn func(context.Context, *Hold) error) error {
	a := &action{name: name}
	own, _, refusal := r.admit(ctx, a, received)
	if refusal != nil {
		return r.located(refusal)
	}
	defer r.release(a)
	a.acted = true
	err := fn(own, &Hold{r, own, a})
	if err != nil && own.Err() != nil {
		return r.located(interruption(own))
	}
	return err
}

// Do carries out steps, checked as an order's are.
func (h *Hold) Do(steps ...Step) (Result, error) {
	result, err := h.r.perform(h.ctx, h.a, Order{Steps: steps})
	return result, h.r.located(err)
}

// Lend gives fn the hardware: the control loop only watches the stop pin until fn
// returns, and then adopts whatever the servos are doing.
func (h *Hold) Lend(fn func() error) error {
	lend := func(lent bool) error {
		h.r.mu.Lock()
		if h.r.lent, h.r.intended = lent, nil; !h.r.traits.Feedback {
			h.r.latch.Away, h.r.atRest = true, false // fn may leave hobby servos anywhere.
		}
		h.r.mu.Unlock()
		// The tick under way may have begun before the change.
		t := task{job: tickOnce{}, ctx: h.ctx, regardless: true}
		_ = h.r.run(t)
		return errors.Join(h.r.run(t), h.r.saveLatch())
	}
	defer func() { _ = lend(false) }()
	if err := lend(true); err != nil {
		return err
	}
	return fn()
}
