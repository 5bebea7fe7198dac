package promises

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestEverythingThatEndsAMoveBrakesAndHolds(t *testing.T) {
	t.Parallel()
	ends := map[string]struct {
		end  func(*rig)
		code string
	}{
		"stop":                {func(r *rig) { r.do(command.Stop, "{}") }, "STOPPED"},
		"a stop at the robot": {func(r *rig) { r.must(r.local(command.Stop, "{}")) }, "STOPPED"},
		"a misspelt stop":     {func(r *rig) { r.fails(r.call(command.Stop, `{"now":true}`), "INVALID_PARAMS", "has stopped") }, "STOPPED"},
		"a latched stop":      {func(r *rig) { r.do(command.Stop, `{"latch":true}`) }, "STOPPED"},
		"the stop pin":        {func(r *rig) { r.Board.Pin(stopPin).Release() }, "LATCHED"},
		"a broken stop pin":   {func(r *rig) { r.Board.Pin(stopPin).Fail(errors.New("input/output error")) }, "NOT_READY"},
		"shutting down":       {func(r *rig) { r.end() }, "STOPPED"},
	}
	for name, c := range ends {
		t.Run(name, func(t *testing.T) {
			everyArm(t, func(r *rig) {
				r.carrying()
				done := r.swinging()
				at := r.Joints[0].Angle()
				r.taken()
				c.end(r)
				r.fails(<-done, c.code, "The arm is at x=")
				r.steady(r.taken(), map[*mock.Motor]float64{})
				r.check(r.Joints[0].Angle()-at < 4*degree, "it ran on by %.1f degrees", (r.Joints[0].Angle()-at)/degree)
				r.holds()
				r.stillCarrying()
			})
		})
	}
}

func TestACancelEndsOnlyItsOwnMove(t *testing.T) {
	running(t, "so101", func(r *rig) {
		done := r.swinging()
		gone, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		defer cancel()
		r.fails(parse(r.gateway.Invoke(gone, command.Move, `{"dz":10}`)), "BUSY", "robot.move")
		r.must(<-done)

		ctx, cancel := context.WithCancel(context.Background())
		done = later(func() reply {
			return parse(r.client.Do(ctx, local.Request{Command: command.Move, Params: json.RawMessage(r.swing(-70))}))
		})
		time.Sleep(time.Second)
		cancel()
		r.fails(<-done, "STOPPED", "cancelled")
		r.holds()
	})
}

func TestADeadlineThatPassesInMidMoveStopsIt(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.gateway.Restart(nodetest.Options{Version: nodetest.May}) // which sends no cancels
		time.Sleep(10 * time.Second)
		done := r.swinging(nodetest.WithTimeout(7 * time.Second))
		r.starve <- 4 * time.Second
		<-done
		time.Sleep(time.Second)
		r.holds()
		r.check(r.Joints[0].Angle() < 60*degree, "it went on to the end")
		recent := r.status().Recent
		r.check(recent[len(recent)-1].Outcome == "DEADLINE", "%+v", recent)
	})
}

func TestAMoveAndAStopBackToBackEndStill(t *testing.T) {
	t.Parallel()
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		for i := range cases(200) {
			done := later(func() reply { return r.call(command.Move, r.swing(70)) })
			time.Sleep(time.Duration(1+i%25*i) * time.Microsecond)
			r.do(command.Stop, "{}")
			r.fails(<-done, "STOPPED")
		}
		r.holds()
		r.check(r.Joints[0].Angle() < 2*degree, "the arm has moved %.1f degrees", r.Joints[0].Angle()/degree)
	})
}

func TestACutLinkBrakesAndARetryDoesNotResume(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		slow := strings.Replace(r.swing(70), `"speed":60`, `"speed":20`, 1)
		done := later(func() reply { return r.call(command.Move, slow, nodetest.WithKey("k")) })
		time.Sleep(time.Second)
		r.gateway.Cut()
		time.Sleep(3400 * time.Millisecond)
		r.state("holding")
		r.untouched("reconnecting and retrying", func() {
			r.gateway.Restore()
			r.gateway.DropStale()
			<-done
			time.Sleep(15 * time.Second)
			r.fails(r.call(command.Move, slow, nodetest.WithKey("k")), "STOPPED", "repeated", "link")
		})
		r.holds()
	})
}

func TestARetryDoesNotMoveTwice(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		key, start := nodetest.WithKey("call_1"), r.tip()
		first := later(func() reply { return r.call(command.Move, `{"dz":20}`, key) })
		time.Sleep(100 * time.Millisecond)
		r.check(r.must(r.call(command.Move, `{"dz":"20"}`, key)).Repeated && !r.must(<-first).Repeated, "the retry in mid-move is not marked")
		r.untouched("a retry", func() {
			r.fails(r.call(command.Move, `{"dz":2000}`), "UNREACHABLE")
			r.status()
			r.check(r.must(r.call(command.Move, `{ "dz": 20 }`, key)).Repeated, "the retry is not marked")
		})
		// The same key is a new call with other parameters, after another action, or a minute on.
		r.check(!r.must(r.call(command.Move, `{"dz":10}`, key)).Repeated && !r.must(r.call(command.Move, `{"dz":20}`, key)).Repeated, "a new call was taken for a retry")
		time.Sleep(61 * time.Second)
		r.must(r.call(command.Move, `{"dz":20}`, key))
		r.check(math.Abs(r.tip().Z-start.Z-70) < 1, "it rose %.1f mm", r.tip().Z-start.Z)
	})
}

func TestFiftyStopsAndRestartsLoseNoHeightAndNoGrip(t *testing.T) {
	t.Parallel()
	running(t, "so101", func(r *rig) {
		r.SetWeight(0.35)
		r.carrying()
		r.do(command.Move, `{"x":280,"y":0,"z":120}`)
		height, squeeze := r.tip().Z, r.status().Servos["gripper"].LoadPercent
		for i := range 50 {
			done := later(func() reply { return r.call(command.Move, []string{`{"dy":60}`, `{"dy":-60}`}[i%2]) })
			time.Sleep(400 * time.Millisecond)
			r.do(command.Stop, "{}")
			<-done
			if i%5 == 0 {
				r.untouched("a restart", r.restart)
			}
		}
		r.stillCarrying()
		status := r.status()
		r.check(math.Abs(height-r.tip().Z) < 1 && status.Gripper == "holding" && status.Servos["gripper"].LoadPercent == squeeze,
			"it lost %.2f mm; the grip is %s at %g%%, from %g%%", height-r.tip().Z, status.Gripper, status.Servos["gripper"].LoadPercent, squeeze)
	})
}

func TestOnlyAPersonClearsALatch(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		r.carrying()
		r.Board.Pin(stopPin).Release()
		time.Sleep(50 * time.Millisecond)
		r.untouched("being latched", func() {
			r.fails(r.local(command.Reset, "{}"), "LATCHED", "still open")
			r.Board.Pin(stopPin).Drive(gpio.High)
			r.restart()
			r.state("latched", "stop button")
			for name, params := range map[string]string{command.Move: `{"dz":5}`, command.Grab: `{"action":"release"}`, command.Park: "{}"} {
				a := r.fails(r.call(name, params), "LATCHED", "person")
				r.check(!strings.Contains(a.Message, "reset"), "the model is told the command: %s", a.Message)
			}
			r.fails(r.local(command.Move, `{"dz":5}`), "LATCHED")
			r.fails(r.call(command.Reset, "{}"), "GATEWAY")
			for name, code := range map[string]string{command.Reset: "UNKNOWN_COMMAND", command.Relax: "UNKNOWN_COMMAND", command.Grab: "LATCHED"} {
				r.fails(parse(r.client.Do(context.Background(), local.Request{Command: name, Params: json.RawMessage(`{"action":"release"}`), Role: local.Agent})), code)
			}
			r.do(command.Stop, "{}")
		})
		r.must(r.local(command.Grab, `{"action":"release"}`))
		r.check(!r.Objects()[0].Held, "a person could not release")
		r.untouched("a reset", func() {
			r.must(r.local(command.Reset, "{}"))
			r.restart()
		})
		r.do(command.Move, `{"dz":-5}`)

		r.must(r.local(command.Relax, "{}"))
		r.state("latched", "relaxed")
		r.check(!r.Joints[1].Powered() && !r.Jaw.Powered(), "it is not relaxed")
	})
}

func TestAStopPinThatCannotBeReadRefusesMoves(t *testing.T) {
	scenario(t, "so101", func(r *rig) {
		r.Board.Refuse(stopPin, errors.New("permission denied"))
		r.untouched("no stop pin", func() {
			r.start()
			r.fails(r.call(command.Move, `{"pose":"ready"}`), "NOT_READY", "stop pin")
			r.Board.Refuse(stopPin, nil)
		})
		r.do(command.Move, `{"pose":"ready"}`)
	})
}

func TestTeachingHoldsTheArm(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		done := later(func() reply { return r.local(command.Teach, `{"name":"Over the Cup"}`) })
		time.Sleep(3 * time.Second)
		for j, angle := range []float64{30, -10, 20, 60, 15} {
			r.Joints[j].Turn(angle * degree)
		}
		taught := r.tip()
		r.untouched("teaching", func() { r.fails(r.call(command.Move, `{"pose":"ready"}`), "BUSY", "teaching") })
		r.must(r.local(command.Taught, "{}"))
		r.must(<-done)
		r.do(command.Move, `{"pose":"ready"}`)

		// LeRobot calibrates it again, with another zero and range for the shoulder.
		r.do(command.Park, "{}")
		r.end()
		limits := r.Servos[1].Registers(9, 2)
		r.Servos[1].SetRegisters(9, byte((int(limits[0])+int(limits[1])<<8-60)&0xff), byte((int(limits[0])+int(limits[1])<<8-60)>>8))
		r.start()
		r.do(command.Move, `{"pose":"over the cup"}`)
		r.check(r.tip().Dist(taught) < 2, "the pose is %.1f mm from where it was taught", r.tip().Dist(taught))

		r.fails(r.call(command.Remember, `{"name":"Ready"}`), "INVALID_PARAMS", "built in")
		r.fails(r.call(command.Remember, `{"name":"a\nb\u001b"}`), "INVALID_PARAMS")
		r.check(len(r.do(command.Remember, `{"name":"over the cup","forget":true}`).Poses) == 3, "it was not forgotten")
		r.fails(r.call(command.Remember, `{"name":"over the cup","forget":true}`), "INVALID_PARAMS", "ready, rest")
	})
}
