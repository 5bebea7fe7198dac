// Package robot is the state machine and the control loop: the one owner of the
// actuators.
//
// A caller's goroutine admits an action, plans all of it from the latest
// snapshot, and then hands the loop one job at a time. The loop reads the
// hardware each tick, guards it, and steps the job. Everything that ends an action
// early does so by ending its context, which the loop answers by braking.
//
//	           an action                  it ends, or is stopped
//	limp ────────────────────▶ moving ◀──────────────────────────▶ holding
//	  ▲        park               │
//	  └───────────────────────────┘
//	any state ──▶ latched, until Reset;  any state ──▶ not_ready, until the hardware is back
package robot

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/robotnode/robotnode/hw/arm"
	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/store"
)

type (
	// Joints is a pose.
	Joints = kinematics.Joints
	// Vec is a point in the base frame.
	Vec = kinematics.Vec
)

// Config is what a robot is made of.
type Config struct {
	File    *armfile.Arm
	Arm     arm.Arm
	Gripper gripper.Gripper // nil if there is none
	// StopPin reports whether the stop circuit is open. It is nil if there is none.
	StopPin func() (open bool, err error)
	// Folder keeps the latch and the poses of this arm on this kind of hardware.
	Folder string
	// IdlePark, if not 0, is how long an empty arm holds still before it parks.
	IdlePark time.Duration
	// Reserved, if set, names a [Robot.Hold] that goes on from before a restart. The
	// arm is kept for it for a few seconds, unless a stop ends it.
	Reserved string
	Log      *slog.Logger

	// Sleep waits for the next tick. The default is time.Sleep, which fake time can drive.
	Sleep func(time.Duration)
	// OnTick, if set, is told by the control loop how late each tick began.
	OnTick func(late time.Duration)
	// OnFault, if set, is told of each new fault or latch, and with "" that it has
	// gone, away from the control loop.
	OnFault func(text string)
}

// Robot is one arm with its gripper. Its methods are safe for concurrent use.
type Robot struct {
	Config
	traits    servo.Traits
	latchFile *store.LatchFile
	poses     *store.Poses
	started   chan struct{}
	// changed wakes the goroutine that stores and reports what the loop must not wait for.
	changed chan struct{}

	mu            sync.Mutex
	seen          reading
	latch         store.Latch
	atRest        bool    // hobby servos may be started, since the arm is known to be at rest
	current       *action // the action that has the arm
	latest        *action // the last that was not refused
	task          *task   // the job that the loop is to step
	stoppedAt     time.Time
	reservedUntil time.Time
	closing       bool
	lent          bool // the hardware is in other hands
	blocked       int  // blocked moves in a row
	idleSince     time.Time
	intended      *Joints      // where the last move meant to end
	carried       *load        // what the gripper last took hold of
	path          *motion.Path // what is being followed
	limits        narrowed
}

// New reads the robot's stored state. It touches no hardware.
func New(config Config) (*Robot, error) {
	r := &Robot{
		Config: config, traits: config.Arm.Traits(),
		started: make(chan struct{}), changed: make(chan struct{}, 1), idleSince: time.Now(),
	}
	if r.Reserved != "" {
		r.reservedUntil = time.Now().Add(reserveTime)
	}
	if r.Sleep == nil {
		r.Sleep = time.Sleep
	}
	if r.Log == nil {
		r.Log = slog.Default()
	}
	var err error
	if r.latchFile, r.latch, err = store.OpenLatch(filepath.Join(config.Folder, "latch.json")); err != nil {
		return nil, err
	}
	r.atRest = config.File.StaysPut && !r.latch.Away
	r.seen.fault = errStarting
	r.poses, err = store.OpenPoses(filepath.Join(config.Folder, "poses.json"))
	return r, err
}

// Run runs the control loop until ctx ends. It then stops any action, and returns
// with the arm still and holding. It may be called once.
func (r *Robot) Run(ctx context.Context) {
	var background sync.WaitGroup
	quit := make(chan struct{})
	background.Go(func() { r.keepHouse(ctx, quit) })
	newLoop(r).run(ctx)
	close(quit)
	background.Wait()
}

// Started is closed once the hardware has been looked at for the first time.
func (r *Robot) Started() <-chan struct{} { return r.started }

// Feedback reports whether the arm's positions are measured.
func (r *Robot) Feedback() bool { return r.traits.Feedback }

func (r *Robot) joints() []kinematics.Joint { return r.File.Model.Chain.Joints }

func (r *Robot) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// keepHouse stores the latch, logs faults once each, and parks an idle arm.
func (r *Robot) keepHouse(ctx context.Context, quit <-chan struct{}) {
	var idle <-chan time.Time
	if r.IdlePark > 0 {
		ticker := time.NewTicker(min(r.IdlePark, time.Second))
		defer ticker.Stop()
		idle = ticker.C
	}
	var parking sync.WaitGroup
	defer parking.Wait()
	for reported := ""; ; {
		select {
		case <-quit:
			_ = r.saveLatch()
			return
		case <-idle:
			if r.idleTooLong() {
				parking.Go(func() {
					_, err := r.Do(ctx, Order{Name: "idle park", Received: time.Now(), Steps: []Step{Park{}}})
					r.Log.Info("parking the idle arm", "error", err)
				})
			}
		case <-r.changed:
			_ = r.saveLatch()
			status := r.Status()
			switch {
			case status.Fault == reported:
			case status.Fault == "":
				r.Log.Info("the arm is ready")
			case status.State == StateLatched:
				r.Log.Warn("the stop is latched; once its cause is gone, run `robotnode reset`", "cause", status.Latch)
			default:
				r.Log.Warn("the arm cannot move", "cause", status.Fault)
			}
			if status.Fault != reported && r.OnFault != nil {
				r.OnFault(status.Fault)
			}
			reported = status.Fault
		}
	}
}

func (r *Robot) idleTooLong() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	idle := r.stateLocked() == StateHolding && r.current == nil && !r.seen.grip.Laden
	if idle && time.Since(r.idleSince) < r.IdlePark {
		return false
	}
	r.idleSince = time.Now()
	return idle
}
