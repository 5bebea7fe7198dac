package feetech_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

func TestMovesArriveOnABadBus(t *testing.T) {
	for name, faults := range map[string]mock.ServoFaults{
		"lost":          {Loss: 0.05},
		"corrupt":       {Corruption: 0.05},
		"late":          {Late: 0.05, LateBy: 10 * time.Millisecond},
		"lost requests": {RequestLoss: 0.05},
		"all at once":   {Loss: 0.02, Corruption: 0.02, Late: 0.01, LateBy: 4 * time.Millisecond, RequestLoss: 0.01, Echo: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, nil, func(r *rig) {
				r.world.Record(nil)
				r.bus.SetFaults(faults)
				r.engageAll()
				random := rand.New(rand.NewPCG(1, 2))
				const moves, ticks = 200, 20
				var stale int
				var busy time.Duration
				for range moves {
					goal := random.Float64() * 10 * degree
					for range ticks {
						start := time.Now()
						r.Must(r.Poll())
						busy += time.Since(start)
						if r.stale() {
							stale++
						} else if r.State(0).Goal != goal {
							r.Must(r.Move(0, all(goal)))
						}
						time.Sleep(period - time.Since(start))
					}
					for _, m := range r.motors {
						r.Near("the angle", m.Angle(), goal, 3*tick)
					}
				}
				t.Logf("%d of %d ticks stale, %d errors, %v a poll", stale, moves*ticks, r.Errors(), busy/(moves*ticks))
				r.Near("the stale ticks", float64(stale), 0, moves*ticks/200)
				if sabotaged := r.bus.Traffic().Sabotaged; r.Errors() < uint64(sabotaged*9/10) {
					t.Errorf("%d errors are counted, of %d", r.Errors(), sabotaged)
				}
			})
		})
	}
}

func TestALateReplyIsNeverTakenForANewOne(t *testing.T) {
	for late := 2 * time.Millisecond; late < 30*time.Millisecond; late += 700 * time.Microsecond {
		run(t, nil, func(r *rig) {
			r.Must(r.Poll())
			r.bus.SetFaults(mock.ServoFaults{Seed: uint64(late), Late: 0.05, LateBy: late})
			for n := range 100 {
				angle := float64(n) * degree
				for _, m := range r.motors {
					m.Turn(angle)
				}
				r.Must(r.Poll())
				for i := range names {
					if s := r.State(i); !s.Stale {
						r.Near("the position", s.Position, angle, tick)
					}
				}
			}
		})
	}
}

func TestSilenceIsNamedAfter200ms(t *testing.T) {
	for _, stalls := range []bool{false, true} {
		run(t, nil, func(r *rig) {
			r.engageAll()
			r.bus.SetFaults(mock.ServoFaults{SyncReadStalls: stalls})
			time.Sleep(time.Minute)
			r.chips[2].SetSilent(true)
			r.events = nil
			start := time.Now()
			r.Must(r.Poll())
			if !r.State(2).Stale || r.State(3).Stale {
				t.Error("the wrong servos are stale")
			}
			for _, err := range []error{r.pollFor(time.Second), nil} {
				if err != nil {
					r.Near("the silence", time.Since(start).Seconds(), 0.2, 0.015)
				} else {
					err = r.pollAgain()
				}
				r.WantError(err, feetech.ErrSilent, "elbow_flex (servo id 3)", "cable")
				if strings.Contains(err.Error(), "wrist") {
					t.Errorf("%q blames another servo", err)
				}
			}
			r.chips[2].SetSilent(false)
			r.Must(r.pollAgain())
			r.wantNoEvents()
		})
	}
}

func TestGarbledSyncReadsGiveWayToSingleReads(t *testing.T) {
	run(t, func(_ int, c *mock.ServoConfig) { c.GarblesSyncRead = true }, func(r *rig) {
		r.Must(r.pollFor(time.Second))
		before := r.bus.Traffic()
		r.Must(r.Poll())
		if after := r.bus.Traffic(); after.SyncReads != before.SyncReads || after.Reads != before.Reads+6 || r.stale() {
			t.Errorf("traffic went from %+v to %+v", before, after)
		}
		if got := r.Info()[0].Firmware; got != "3.9" {
			t.Errorf("the firmware is %q", got)
		}
	})
}

func TestAlarmsAreStateAndNoError(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		r.chips[0].SetAlarms(mock.ServoAlarmEncoder | mock.ServoAlarmCurrent)
		r.motors[1].SetTempC(80)
		r.motors[jaw].Block(25*degree, 2)
		r.Must(r.Move(jaw, []float64{0}))
		r.Must(r.pollFor(2500 * time.Millisecond))
		for i, want := range []servo.Alarms{servo.AlarmEncoder | servo.AlarmCurrent, servo.AlarmTemperature, 0, 0, 0, servo.AlarmOverload} {
			if got := r.State(i).Alarms; got != want {
				t.Errorf("servo %d has %v, want %v", i, got.Names(), want.Names())
			}
		}
		r.Near("the temperature", r.State(1).TempC, 80, 1)
		r.Near("the tripped load", r.State(jaw).Load, -0.2, 1e-9)
		r.bus.SetVolts(12)
		r.Must(r.Poll())
		if s := r.State(2); s.Volts != 12 || s.Alarms != servo.AlarmVoltage {
			t.Errorf("at 12 V it is %+v", s)
		}
	})
}

func TestReplugging(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		r.events = nil
		r.bus.Unplug()
		for range 500 {
			r.WantError(r.Poll(), board.ErrMissing)
			time.Sleep(period)
		}
		r.Near("the tries at opening", float64(r.bus.Traffic().Opens), 10, 1)
		r.WantError(r.Move(0, all(0)), board.ErrMissing)
		r.WantError(r.Relax(0), board.ErrMissing)
		r.bus.Plug()
		r.Must(r.pollAgain())
		r.wantNoEvents()
		r.Must(r.Move(0, all(0)))
	})
}

func TestADeadBusDoesNotBlockForLong(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.bus.SetSupply(false)
		start := time.Now()
		r.WantError(r.Poll(), feetech.ErrNoReply, "supply")
		r.Near("the fake time taken", time.Since(start).Seconds(), 0, 0.06)
		r.bus.SetSupply(true)
		r.Must(r.pollAgain())
	})
}

// The least that a tick can put on the wire: torque enable (40) to temperature (63)
// from six servos in one sync read, and six goals in one sync write. Reading the two
// ends of that span apart would take 234 bytes.
const leastTickBytes = (8 + 6) + 6*(6+24) + (8 + 6*3)

func tickOnce(r *rig, goals []float64) {
	if err := r.Poll(); err != nil {
		r.Fatal(err)
	}
	if r.stale() {
		return
	}
	if err := r.Move(0, goals); err != nil {
		r.Fatal(err)
	}
}

func TestATickIsOneReadAndOneWriteAndDoesNotAllocate(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		r.world.Record(nil)
		goals, want := all(0.1), r.bus.Traffic()
		tickOnce(r, goals)
		want.SyncReads, want.Writes, want.Bytes = want.SyncReads+1, want.Writes+1, want.Bytes+leastTickBytes
		if got := r.bus.Traffic(); got != want {
			t.Errorf("traffic is %+v, want %+v", got, want)
		}
		r.Near("the allocations", testing.AllocsPerRun(100, func() {
			tickOnce(r, goals)
			r.Must(r.Limit(0, goals[0]))
			goals[0] += 0.002
		}), 0, 0)
	})
}

// BenchmarkTick times the driver and the mock with no wire between them, and counts
// the bytes, which take 10 µs each. x-least is both together over the least wire time.
func BenchmarkTick(b *testing.B) {
	r := newRig(b, nil)
	r.bus.SetWireTime(false)
	r.engageAll()
	r.world.Record(nil)
	benchmarkTicks(b, r)
}

func benchmarkTicks(b *testing.B, r *rig) {
	goals, before := all(0.1), r.bus.Traffic().Bytes
	b.ReportAllocs()
	for b.Loop() {
		tickOnce(r, goals)
	}
	wireUS := 10 * float64(r.bus.Traffic().Bytes-before) / float64(b.N)
	b.ReportMetric(wireUS, "wire-us/op")
	b.ReportMetric((wireUS+float64(b.Elapsed().Microseconds())/float64(b.N))/(10*leastTickBytes), "x-least")
}
