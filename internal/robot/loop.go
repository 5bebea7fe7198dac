package robot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/kinematics"
)

// reading is the hardware at one tick.
type reading struct {
	joints [kinematics.MaxJoints]servo.State
	grip   gripper.Status
	// fault is why the hardware cannot be used, and pinFault why the stop pin cannot be read.
	fault, pinFault error
	pinOpen         bool
	powered         int  // how many joints are
	stale           bool // a servo missed this tick's read
	sinking         bool // the torque of an overheated arm is being lowered
	busErrors       uint64
	// lag is by what share ticks have lately been longer than their period, as on a slow bus.
	lag float64
}

var errStarting = errors.New("the robot is starting")

func (s *reading) pose(joints int) (q Joints) {
	for j := range joints {
		q[j] = s.joints[j].Position
	}
	return q
}

// job is work that the loop does a tick at a time.
type job interface {
	// step does one tick's work. With halt, it comes to rest as soon as it can.
	step(l *loop, halt bool) (done bool, err error)
}

// task is a job in the loop's hands.
type task struct {
	job
	ctx context.Context
	// regardless is for a job that must be tried even while the hardware is at fault.
	regardless bool
	done       chan error
}

// run has the loop do a job, and waits for it. If ctx ends the job halts, and run
// still waits, so that the arm is at rest when it returns.
func (r *Robot) run(t task) error {
	t.done = make(chan error, 1)
	r.mu.Lock()
	r.task = &t
	r.mu.Unlock()
	if err := <-t.done; err != nil {
		return err
	}
	if t.ctx.Err() != nil {
		return interruption(t.ctx)
	}
	return nil
}

// loop is the state that only the control loop's goroutine touches.
type loop struct {
	*Robot
	now  reading
	n    int     // the number of joints
	dt   float64 // the period in seconds
	heat heatGuard
	// paused is how long the job has gone without a step. Time in which the loop was
	// starved, or a servo silent, does not count towards a motion.
	paused  time.Duration
	stepped time.Time
}

func newLoop(r *Robot) *loop {
	return &loop{Robot: r, n: len(r.joints()), dt: r.traits.Period.Seconds()}
}

func (l *loop) run(ctx context.Context) {
	period := l.traits.Period
	l.tick()
	close(l.started)
	l.notify()
	for due := time.Now().Add(period); ctx.Err() == nil || !l.close(); due = due.Add(period) {
		l.Sleep(time.Until(due))
		late := time.Since(due)
		if l.OnTick != nil {
			l.OnTick(late)
		}
		// Missed ticks are dropped, never made up for.
		if late <= period/4 {
			late = 0
		}
		due = due.Add(late)
		if l.now.fault == nil {
			l.now.lag += (min(2, float64(late)/float64(period)) - l.now.lag) / 50
		}
		l.tick()
	}
}

// close ends any action, and reports whether the loop may now end too.
func (l *loop) close() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = true
	if l.current != nil {
		l.current.cancel(errClosing)
	}
	return l.current == nil
}

var errClosing = Errorf(Stopped, "stopped, because the robot's program is shutting down; the arm holds where it is")

func (l *loop) tick() {
	l.mu.Lock()
	lent := l.lent
	l.mu.Unlock()
	before := l.now
	if !lent {
		l.read()
		l.now.sinking = l.heat.cool(l)
	}
	// The pin is read last, so that it is fresh when the goals are written.
	if l.StopPin != nil {
		l.now.pinOpen, l.now.pinFault = l.StopPin()
	}
	t := l.guard(&before)
	if t == nil {
		return
	}
	if done, err := l.step(t); done || err != nil {
		l.mu.Lock()
		l.task = nil
		l.mu.Unlock()
		t.done <- err
	}
}

func (l *loop) read() {
	s := &l.now
	s.fault, s.busErrors = l.Arm.Read(s.joints[:l.n]), l.Arm.Errors()
	if l.Gripper != nil {
		var err error
		if s.grip, err = l.Gripper.Read(); s.fault == nil {
			s.fault = err
		}
	}
	s.powered, s.stale = 0, s.grip.Servo.Stale
	for j, joint := range s.joints[:l.n] {
		if s.stale = s.stale || joint.Stale; joint.Powered {
			s.powered++
		}
		if s.fault == nil && joint.Alarms&servo.AlarmEncoder != 0 {
			s.fault = fmt.Errorf("%s has an %v", l.joints()[j].Name, joint.Alarms)
		}
	}
}

// guard publishes the reading, acts on what must stop the arm, and returns the task.
func (l *loop) guard(before *reading) *task {
	s := &l.now
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = *s
	switch {
	case s.pinFault != nil:
		if l.current != nil && !l.current.whileLatched {
			l.current.cancel(pinError(s.pinFault))
		}
	case s.pinOpen && (!before.pinOpen || l.latch.Reason == ""):
		l.latchLocked("the stop button was pressed, or its wire is cut")
	}
	if hot := l.heat.tripped; hot != "" {
		l.heat.tripped = ""
		l.latchLocked(hot)
	}
	if !l.traits.Feedback && (s.fault != nil && l.latch.Away || s.powered < before.powered) {
		l.atRest = false
	}
	if differ(s.fault, before.fault) || differ(s.pinFault, before.pinFault) || s.powered != before.powered {
		l.notify()
	}
	return l.task
}

func differ(a, b error) bool { return (a == nil) != (b == nil) || a != nil && !errors.Is(a, b) }

func pinError(err error) *Error {
	return Errorf(NotReady, "the stop pin cannot be read, so the arm will not move: %v", err)
}

func (l *loop) step(t *task) (done bool, err error) {
	halt := t.ctx.Err() != nil
	switch {
	case t.regardless:
	case l.now.fault != nil:
		return true, Errorf(Hardware, "%v", l.now.fault)
	case l.now.stale:
		// A silent servo may have lost power, and a goal would revive it with a leap.
		// The silence either ends or becomes a fault.
		return false, nil
	}
	now := time.Now()
	l.paused, l.stepped = now.Sub(l.stepped), now
	if done, err = t.step(l, halt); errors.Is(err, servo.ErrStale) {
		return false, nil
	}
	return done, err
}

// ticks returns how many ticks make up d, rounded up.
func (l *loop) ticks(d time.Duration) int {
	return int((d + l.traits.Period - 1) / l.traits.Period)
}
