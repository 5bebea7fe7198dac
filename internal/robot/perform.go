package robot

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/internal/motion"
)

// Outcome is what one step did, or in a dry run would do.
type Outcome struct {
	Pose Pose
	// ErrorMM is the distance from the tool to where it should be, by the encoders.
	ErrorMM  float64
	Duration time.Duration
	Way      motion.Way
	Gripper  gripper.Status
	// Point is where a pick or a place put the object's centre, or its underside.
	Point *Vec
	// Notes holds what else the caller should know.
	Notes []string
	// Paths is what the arm follows.
	Paths []*motion.Path
}

// perform checks every step of an order, and then carries them out.
func (r *Robot) perform(ctx context.Context, a *action, o Order) (Result, *Error) {
	if ctx.Err() != nil {
		return Result{}, interruption(ctx)
	}
	now, err := r.situation(a)
	if err != nil {
		return Result{}, err
	}
	plans, err := r.planAll(ctx, a, o, now, 0)
	if err == nil {
		err = r.checkDeadline(ctx, a, o, now, plans)
	}
	if err != nil {
		return Result{}, err
	}
	var result Result
	for i, p := range plans {
		if !o.DryRun {
			// The steps before may have left things otherwise than foreseen.
			if i > 0 {
				p, err = r.replan(ctx, a, o.Steps[i])
			}
			if a.acted = true; err == nil {
				err = p.execute()
			}
		}
		if err != nil && o.Sequence {
			err = err.prefixed("%s; step %d of %d failed: ", stepsDone(i), i+1, len(plans))
		}
		if err != nil {
			return result, err
		}
		result.Steps = append(result.Steps, p.outcome)
	}
	return result, nil
}

func stepsDone(n int) string {
	switch n {
	case 0:
		return "no step was done"
	case 1:
		return "step 1 was done"
	}
	return fmt.Sprintf("steps 1 to %d were done", n)
}

// planAll plans each step from where the one before would leave the robot, with
// no move slower than leastSpeed.
func (r *Robot) planAll(ctx context.Context, a *action, o Order, now situation, leastSpeed float64) ([]*plan, *Error) {
	plans := make([]*plan, len(o.Steps))
	for i, step := range o.Steps {
		p := &plan{Robot: r, ctx: ctx, action: a, situation: now, leastSpeed: leastSpeed}
		if err := p.make(step); err != nil && o.Sequence && ctx.Err() == nil {
			return nil, err.prefixed("nothing moved, because step %d of %d would fail: ", i+1, len(o.Steps))
		} else if err != nil {
			return nil, err
		}
		plans[i], now = p, p.situation
	}
	return plans, nil
}

func (r *Robot) replan(ctx context.Context, a *action, step Step) (*plan, *Error) {
	now, err := r.situation(a)
	if err != nil {
		return nil, err
	}
	p := &plan{Robot: r, ctx: ctx, action: a, situation: now}
	return p, p.make(step)
}

// fitting returns how many plans fit in a time, and how long they all take.
func fitting(plans []*plan, allowed time.Duration) (fit int, total time.Duration) {
	for _, p := range plans {
		if total += p.outcome.Duration; total <= allowed {
			fit++
		}
	}
	return fit, total
}

// checkDeadline refuses plans that would not end in time, and says what would.
func (r *Robot) checkDeadline(ctx context.Context, a *action, o Order, now situation, plans []*plan) *Error {
	deadline, limited := ctx.Deadline()
	allowed := time.Until(deadline)
	fit, total := fitting(plans, allowed)
	if !limited || fit == len(plans) {
		return nil
	}
	slowest, advice := math.Inf(1), "split it into shorter calls"
	for _, p := range plans {
		slowest = min(slowest, p.slowest)
	}
	// Advice is tried before it is given, with a tenth of the time to spare.
	for speed := slowest * total.Seconds() / max(allowed.Seconds(), 0.001); speed < r.File.MaxSpeed; {
		speed = min(r.File.MaxSpeed, math.Ceil(speed*1.2))
		faster, err := r.planAll(ctx, a, o, now, speed)
		if all, _ := fitting(faster, allowed*9/10); err == nil && all == len(plans) {
			advice = fmt.Sprintf("speed %.0f would fit", speed)
			break
		}
	}
	if fit > 0 {
		advice += fmt.Sprintf("; the first %d of the %d steps fit as they are, so they can go in one call and the rest in the next", fit, len(plans))
	}
	return Errorf(Deadline, "nothing moved: this needs %.1f s and the call allows %.1f s; %s", total.Seconds(), allowed.Seconds(), advice)
}
