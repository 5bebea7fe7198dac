//go:build armguest

package arm

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"
)

// survives cuts the power once due has returned, and checks that the robot boots
// with every state file whole, and makes no move.
func (r *rig) survives(t *testing.T, due func()) {
	t.Helper()
	var untouched func()
	r.reboot(t, func() {
		due()
		r.cutPower(t)
		untouched = r.watchServos(t)
	})
	r.stateIsWhole(t)
	if _, err := r.gateway.Invoke(t.Context(), "robot.move", object{"pose": "ready"}); err == nil {
		t.Error("the arm took a move, though it may have fallen anywhere")
	}
	untouched()
}

func (r *rig) powerCutInMove(t *testing.T) {
	r.raise(t)
	ended := make(chan error, 1)
	r.survives(t, func() {
		from := r.pwm.PulseUS(0)
		go func() {
			_, err := r.gateway.Invoke(t.Context(), "robot.move", object{"pose": "clear", "speed": 15})
			ended <- err
		}()
		await(t, "the arm to move", func() bool { return math.Abs(r.pwm.PulseUS(0)-from) > 30 })
	})
	if <-ended == nil {
		t.Error("the move was reported as done")
	}
	contains(t, r.run(t, "sudo cat "+latchFile), `"away":true`)
}

func (r *rig) powerCutInWrite(t *testing.T) {
	r.raise(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	saved := make(chan string, 1000)
	var acknowledged []string
	r.survives(t, func() {
		// On so slow a disk, a loop that saves poses is nearly always inside a write.
		r.setDiskWrites(t, 10)
		go func() {
			for i := 0; ctx.Err() == nil; i++ {
				name := fmt.Sprint("spot", i)
				if _, err := r.gateway.Invoke(ctx, "robot.remember", object{"name": name}); err != nil {
					return
				}
				saved <- name
			}
		}()
		await(t, "five poses to be saved", func() bool { return len(saved) >= 5 })
		time.Sleep(300 * time.Millisecond)
	})
	for len(saved) > 0 {
		acknowledged = append(acknowledged, `"`+<-saved+`"`)
	}
	contains(t, r.run(t, "sudo cat "+posesFile), append(acknowledged, `"cup"`)...)
}

func (r *rig) powerCutInUpgrade(t *testing.T) {
	version := r.run(t, "robotnode version")
	deploy := r.laptop(faulty(t, migrate+"\nfor {}"), "deploy")
	must(t, deploy.Start())
	r.survives(t, func() {
		await(t, "the migration", func() bool {
			_, err := r.try(t, "sudo grep -q 99 "+stateDir+"/added.json && sync")
			return err == nil
		})
	})
	if deploy.Wait() == nil {
		t.Error("the deploy reported success")
	}
	contains(t, r.run(t, "robotnode version"), version)
}
