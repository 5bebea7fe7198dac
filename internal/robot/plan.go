package robot

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/motion"
)

// What is allowed for the parts of an action that are not planned in detail.
const (
	settleAllowance = 250 * time.Millisecond
	passAllowance   = 50 * time.Millisecond
	gripAllowance   = 350 * time.Millisecond
)

// Step is one thing that the robot can do.
type Step interface {
	// plan adds the step's work to p, and moves nothing.
	plan(p *plan) *Error
}

// plan is one step, checked and broken into operations.
type plan struct {
	*Robot
	ctx    context.Context
	action *action
	// situation is the robot as the operations so far will leave it.
	situation
	leastSpeed float64

	operations []func() error
	slowest    float64 // the least speed that any move asks for
	moves      bool
	outcome    Outcome
}

func (p *plan) make(step Step) *Error {
	p.slowest = math.Inf(1)
	switch step.(type) {
	case Place, Release, Park, Wait, Limp:
	default:
		if p.hot != "" {
			return Errorf(Overheated, "%s is at %.0f °C; until it is below %d °C the arm takes only stop, place, release and park, so put down what it holds and park it",
				p.hot, p.hotTempC, HotC)
		}
	}
	err := step.plan(p)
	p.outcome.Pose, p.outcome.Gripper = *p.poseAt(p.pose), p.grip
	return err
}

// then adds an operation, which should take about so long.
func (p *plan) then(takes time.Duration, operation func() error) {
	p.operations = append(p.operations, operation)
	p.outcome.Duration += takes
}

func (p *plan) do(j job) error { return p.run(task{job: j, ctx: p.ctx}) }

// execute runs the operations, and replaces what was foreseen by what was measured.
func (p *plan) execute() *Error {
	start, laden := time.Now(), p.Status().Gripper.State == gripper.Holding
	for _, operation := range p.operations {
		if p.ctx.Err() != nil {
			return interruption(p.ctx)
		}
		if err := operation(); err != nil {
			return asError(err)
		}
	}
	status := p.Status()
	// A step that writes no goals would not notice, and the next must not power the arm again.
	if j := slices.IndexFunc(status.Servos, func(s servo.State) bool { return !s.Powered }); p.engaged && j >= 0 {
		return powerLost(p.joints()[j].Name)
	} else if p.engaged && status.Cause != nil {
		return asError(status.Cause)
	}
	if status.Pose != nil {
		p.outcome.ErrorMM = status.Pose.Position.Dist(p.outcome.Pose.Position)
		p.outcome.Pose = *status.Pose
	}
	if laden && p.grip.Laden && p.moves && status.Gripper.State == gripper.Empty {
		p.outcome.Notes = append(p.outcome.Notes, lostNote)
	}
	p.outcome.Gripper, p.outcome.Duration = status.Gripper, time.Since(start)
	if p.moves {
		p.mu.Lock()
		p.blocked = 0
		p.mu.Unlock()
	}
	return nil
}

// route plans a move in a scene, without adding it.
func (p *plan) route(scene *motion.Scene, from Joints, target motion.Target, speed float64, line bool) (*motion.Path, *Error) {
	p.slowest = min(p.slowest, speed)
	speed = min(max(speed, p.leastSpeed), p.File.MaxSpeed)
	path, err := scene.Plan(p.ctx, motion.Request{From: from, Target: target, Speed: speed, Line: line})
	refusal, refused := errors.AsType[*motion.Refusal](err)
	switch {
	case err == nil:
		return path, nil
	case !refused:
		return nil, interruption(p.ctx)
	}
	e := Errorf(Collision, "%s", refusal.Reason)
	if refusal.Cause == motion.Unreachable {
		e.Code = Unreachable
	}
	if refusal.Nearest != nil {
		e.ending = "The nearest point that would be accepted is " + motion.Point(*refusal.Nearest)
	}
	return nil, e
}

// engage adds powering the arm, if it needs that.
func (p *plan) engage() {
	if p.engaged {
		return
	}
	takes := 5 * p.traits.Period
	if !p.traits.Feedback {
		takes += startGap * time.Duration(len(p.joints()))
	}
	p.engaged = true
	p.then(takes, func() error {
		if !p.traits.Feedback {
			if err := p.setAway(true); err != nil {
				return err
			}
		}
		return p.do(&engage{})
	})
}

// setAway stores whether hobby servos may be away from rest.
func (p *plan) setAway(away bool) error {
	p.mu.Lock()
	if p.latch.Away = away; !away {
		p.atRest = p.File.StaysPut
	}
	p.mu.Unlock()
	p.notify()
	return p.saveLatch()
}

// follow adds a path. At the end of one that is passing, the arm need not settle.
func (p *plan) follow(path *motion.Path, passing bool) {
	p.engage()
	takes := settleAllowance
	if passing {
		takes = passAllowance
	}
	takes += time.Duration(float64(path.Duration()) * (1 + p.lag))
	p.pose, p.moves = path.To, true
	p.outcome.Way, p.outcome.Paths = path.Way, append(p.outcome.Paths, path)
	p.then(takes, func() error { return p.followNow(path, passing) })
}

func (p *plan) followNow(path *motion.Path, passing bool) error {
	f := &follow{path: path, passing: passing}
	p.mu.Lock()
	p.path = path
	p.mu.Unlock()
	err := p.do(f)
	p.mu.Lock()
	if p.path = nil; f.begun {
		p.intended = &f.plan
	}
	p.mu.Unlock()
	if f.failure != nil && f.failure.Code == Blocked && errors.Is(err, f.failure) {
		return p.countBlocked(f.failure)
	}
	return err
}

// work adds opening or closing the gripper, which is to end at about a width.
func (p *plan) work(request gripper.Request, width float64) {
	takes := gripAllowance
	if g := &p.File.Gripper; g.Kind == armfile.Jaws {
		turn := math.Abs(g.Gaps.Angle(width) - g.Gaps.Angle(p.grip.WidthMM))
		takes += time.Duration(turn / gripper.JawSpeed * float64(time.Second))
		p.grip.WidthMM = width
	}
	p.grip.State, p.grip.Laden, p.load = gripper.Open, request.Close, nil
	if request.Close {
		if p.grip.State = gripper.Unknown; p.grip.Measured {
			p.grip.State = gripper.Holding
		}
		p.load = p.guessLoad(width)
	}
	p.then(takes, func() error { return p.workNow(request) })
}

func (p *plan) workNow(request gripper.Request) error {
	err := p.do(&grip{request: request})
	status := p.Status().Gripper
	p.mu.Lock()
	defer p.mu.Unlock()
	if !status.Laden {
		p.carried = nil
	} else if p.carried == nil {
		p.carried = p.guessLoad(status.WidthMM)
	}
	return err
}

// note adds a remark to the outcome.
func (p *plan) note(text string) { p.outcome.Notes = append(p.outcome.Notes, text) }
