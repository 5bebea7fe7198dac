package robot

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/rig"
)

// mockRobot returns a robot on the real drivers, over mock chips. Package promises
// tests its behaviour; here is only what cannot be seen from outside.
func mockRobot(t testing.TB, arm string) (*Robot, *mock.Robot) {
	t.Helper()
	file, err := armfile.Load(arm)
	if err != nil {
		t.Fatal(err)
	}
	world, _ := mock.NewRobot(arm, mock.RobotOptions{})
	world.Board.Pin("17").Drive(gpio.High)
	hardware, err := rig.Open(rig.Wiring{Board: world.Board, File: file, StopPin: "17"})
	if err != nil {
		t.Fatal(err)
	}
	r, err := New(Config{File: file, Arm: hardware.Arm, Gripper: hardware.Gripper, StopPin: hardware.StopPin, Folder: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return r, world
}

func TestATickInMidMoveAllocatesNothingAndMakesOneReadAndOneWrite(t *testing.T) {
	for _, arm := range armfile.Builtins {
		synctest.Test(t, func(t *testing.T) {
			r, world := mockRobot(t, arm)
			l := newLoop(r)
			tick := func() {
				time.Sleep(r.traits.Period)
				l.tick()
			}
			tick()
			if err := r.Reset(); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			done := make(chan error, 1)
			go func() {
				_, err := r.Do(ctx, Order{Received: time.Now(), Steps: []Step{Move{Pose: "ready", Speed: 5}}})
				done <- err
			}()
			for range 200 {
				tick()
			}
			var before mock.ServoTraffic
			if world.Bus != nil {
				before = world.Bus.Traffic()
			}
			if allocations := testing.AllocsPerRun(99, tick); allocations > 0 || r.Status().State != StateMoving {
				t.Errorf("%s: %g allocations a tick while %s", arm, allocations, r.Status().State)
			}
			if world.Bus != nil {
				if now := world.Bus.Traffic(); now.SyncReads-before.SyncReads != 100 || now.Writes-before.Writes != 100 || now.Reads != before.Reads {
					t.Errorf("%s: from %+v to %+v in 100 ticks", arm, before, now)
				}
			}
			for cancel(); len(done) == 0; {
				tick()
			}
		})
	}
}

// Handlers run concurrently, so a move can reach the robot after the stop that followed it.
func TestAStopEndsAnOrderThatWasReceivedBeforeItAndStartsAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, world := mockRobot(t, "so101")
		go r.Run(t.Context())
		<-r.Started()
		order := Order{Received: time.Now(), Steps: []Step{Move{Pose: "ready"}}}
		if err := r.Stop(order.Received.Add(time.Nanosecond), ""); err != nil {
			t.Fatal(err)
		}
		_, err := r.Do(t.Context(), order)
		if e, _ := errors.AsType[*Error](err); e == nil || e.Code != Stopped || world.Joints[0].Powered() {
			t.Errorf("%v; powered: %v", err, world.Joints[0].Powered())
		}
		t.Cleanup(func() { time.Sleep(time.Second) })
	})
}
