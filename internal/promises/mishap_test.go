package promises

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
)

func TestNoMoveEndsPushingAgainstSomething(t *testing.T) {
	t.Parallel()
	relaxed := func(r *rig) {
		r.t.Helper()
		time.Sleep(time.Second)
		before, load := r.tip(), r.status().Servos["shoulder_pan"].LoadPercent
		r.Joints[0].Unblock()
		time.Sleep(time.Second)
		r.check(math.Abs(load) <= 10 && r.tip().Dist(before) < 3, "it pushed at %g%%, and sprang %.1f mm", load, r.tip().Dist(before))
	}
	for _, short := range []float64{0.15, 0.3, 0.45, 0.6, 1.5} {
		running(t, "so101", func(r *rig) {
			r.do(command.Move, `{"x":300,"y":0,"z":120}`)
			r.Joints[0].Block(-1, (10-short)*degree)
			for range 2 {
				a := r.call(command.Move, r.swing(10))
				r.check(a.Code == "BLOCKED" || *r.must(a).ErrorMM <= 2, "%s", a.Raw)
			}
			relaxed(r)
		})
	}
	for wait := 400 * time.Millisecond; wait < 1400*time.Millisecond; wait += 150 * time.Millisecond {
		running(t, "so101", func(r *rig) {
			r.do(command.Move, `{"pose":"ready"}`)
			r.Joints[0].Block(-1, 2*degree)
			done := later(func() reply { return r.call(command.Move, `{"joints_deg":{"shoulder_pan":40},"speed":20}`) })
			time.Sleep(wait)
			r.do(command.Stop, "{}")
			<-done
			relaxed(r)
		})
	}
}

func TestTorqueLostDuringAWaitIsNotSwitchedBackOn(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		done := later(func() reply {
			return r.call(command.Sequence, `{"steps":[{"wait_ms":2000},{"command":"robot.move","params":{"pose":"ready"}}]}`)
		})
		time.Sleep(300 * time.Millisecond)
		r.Bus.Dip(100 * time.Millisecond)
		r.untouched("after the dip", func() { r.fails(<-done, "HARDWARE", "lost its torque") })
	})
}

func TestJawsThatLoseTheirTorqueFailThePlace(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.carrying()
		done := later(func() reply { return r.call(command.Place, `{"x":150,"y":150,"z":-2.4}`) })
		time.Sleep(400 * time.Millisecond)
		r.Servos[5].SetRegisters(40, 0)
		r.fails(<-done, "HARDWARE", "the gripper lost its torque")
		r.check(r.status().Gripper == "empty", "the gripper is %s", r.status().Gripper)
	})
}

func TestNeitherAGrabNorAStoppedReleaseLosesTrackOfTheLoad(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		r.carrying()
		r.do(command.Grab, `{"action":"grab","width_mm":40}`)
		r.stillCarrying()
		for wait := 5 * time.Millisecond; r.Objects()[0].Held; wait += 10 * time.Millisecond {
			r.fails(r.call(command.Park, "{}"), "NOT_READY", "drop")
			done := later(func() reply { return r.call(command.Grab, `{"action":"release"}`) })
			time.Sleep(wait)
			r.do(command.Stop, "{}")
			<-done
			time.Sleep(time.Second)
		}
	})
}

func TestJawsOnTheirWayAreNotHolding(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		r.do(command.Grab, `{"action":"release"}`)
		for done := later(func() reply { return r.call(command.Grab, `{"action":"grab"}`) }); len(done) == 0; time.Sleep(10 * time.Millisecond) {
			r.check(r.status().Gripper != "holding", "empty jaws are holding")
		}
	})
}

func TestAResetDoesNotStartTheIdlePark(t *testing.T) {
	scenario(t, "so101", func(r *rig) {
		r.config.IdlePark = time.Minute
		r.start()
		r.do(command.Move, `{"pose":"ready"}`)
		r.fails(r.call(command.Stop, `{"latch":"true","reason":"a hand"}`), "INVALID_PARAMS", "latched: true", "reason")
		r.untouched("a reset", func() {
			time.Sleep(70 * time.Second)
			r.must(r.local(command.Reset, "{}"))
			time.Sleep(50 * time.Second)
		})
	})
}

func TestHeatIsWatchedWhileAnotherServoIsSilent(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"x":300,"y":0,"z":200}`)
		r.Servos[5].SetSilent(true)
		time.Sleep(time.Second)
		r.Joints[1].SetTempC(69)
		time.Sleep(15 * time.Second)
		r.state("latched", "shoulder_lift reached")
		r.check(!r.Joints[1].Powered(), "the hot servo still holds")
	})
}

func TestAStopWhileLettingGoTakesHoldAgain(t *testing.T) {
	for wait := 100 * time.Millisecond; wait < time.Second; wait += 230 * time.Millisecond {
		running(t, "so101", func(r *rig) {
			r.do(command.Move, `{"x":300,"y":0,"z":200}`)
			done := later(func() reply { return r.local(command.Teach, `{"name":"a"}`) })
			time.Sleep(wait)
			r.taken()
			r.do(command.Stop, "{}")
			r.fails(<-done, "STOPPED")
			r.steady(r.taken(), map[*mock.Motor]float64{})
			time.Sleep(300 * time.Millisecond)
			r.holds()
			limit := r.Servos[1].Registers(48, 2)
			r.check(int(limit[0])+int(limit[1])<<8 == 1000, "the torque limit is %v", limit)
		})
	}
}

func TestASlowBusIsAllowedFor(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.Bus.SetFaults(mock.ServoFaults{Latency: 16 * time.Millisecond})
		time.Sleep(3 * time.Second)
		r.do(command.Move, `{"pose":"ready"}`)
		foreseen, took := r.do(command.Move, `{"dy":100,"speed":20,"dry_run":true}`).DurationMS, r.do(command.Move, `{"dy":100,"speed":20}`).DurationMS
		r.check(math.Abs(float64(took-foreseen)) < 500, "%d ms were foreseen, and it took %d", foreseen, took)

		r.Bus.SetFaults(mock.ServoFaults{})
		r.Servos[4].SetSilent(true)
		time.Sleep(time.Second)
		start := time.Now()
		a := r.local(command.Relax, "{}")
		r.check(time.Since(start) < 5*time.Second && !r.Joints[1].Powered() && strings.Contains(a.Message, "wrist_roll"), "after %v: %s", time.Since(start), a.Message)
	})
}
