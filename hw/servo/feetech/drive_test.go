package feetech_test

import (
	"math"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

func TestEngageMoveRelaxOnEveryKindOfServo(t *testing.T) {
	for name, kind := range map[string]struct {
		change    tweak
		registers map[int][]byte
		faults    mock.ServoFaults
	}{
		"plain":                    {},
		"newer table":              {change: func(_ int, c *mock.ServoConfig) { c.NewTable = true }},
		"goal leaves torque":       {change: func(_ int, c *mock.ServoConfig) { c.GoalLeavesTorque = true }},
		"powers up holding":        {change: func(_ int, c *mock.ServoConfig) { c.PowersUpHolding = true }},
		"garbles sync reads":       {change: func(_ int, c *mock.ServoConfig) { c.GarblesSyncRead = true }},
		"speed in fifties, 0 stop": {registers: map[int][]byte{18: {0}}},
		"speed 0 stops":            {registers: map[int][]byte{18: {4}}},
		"long reply delay":         {registers: map[int][]byte{7: {250}}},
		"no write replies":         {registers: map[int][]byte{8: {0}}},
		"leftover settings":        {registers: map[int][]byte{41: {1}, 46: {5, 0, 20, 0}}},
		"adopted with leftovers":   {registers: map[int][]byte{41: {1}, 46: {5, 0}}, change: func(_ int, c *mock.ServoConfig) { c.PowersUpHolding = true }},
		"echo":                     {faults: mock.ServoFaults{Echo: true}},
		"slow adapter with echo":   {faults: mock.ServoFaults{Echo: true, Latency: 16 * time.Millisecond}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, kind.change, func(r *rig) {
				for _, chip := range r.chips {
					for reg, data := range kind.registers {
						chip.SetRegisters(reg, data...)
					}
				}
				r.bus.SetFaults(kind.faults)
				r.events = nil
				r.engageAll()
				r.Must(r.pollFor(200 * time.Millisecond))
				for i, m := range r.motors {
					r.Near("the angle after engaging", m.Angle(), float64(i+1)*5*degree, tick)
					r.Near("the goal", r.State(i).Goal, m.Angle(), tick)
					r.Near("the strength", r.State(i).Strength, 1, 0)
				}
				r.Must(r.Move(0, all(1)))
				r.Must(r.pollFor(400 * time.Millisecond))
				for i, m := range r.motors {
					r.Near("the angle", m.Angle(), 1, 2*tick)
					r.Near("the position", r.State(i).Position, m.Angle(), tick)
					r.Near("the goal", r.State(i).Goal, 1, 0)
					r.Must(r.Relax(i))
					if m.Powered() || r.State(i).Powered {
						t.Errorf("servo %d is still powered", i)
					}
				}
				for _, e := range r.events {
					if e.Kind == mock.EEPROM {
						t.Errorf("register %v of EEPROM was written", e.Value)
					}
				}
				if got := r.bus.Traffic().Disallowed; got > 0 || r.Errors() > 0 && name != "garbles sync reads" {
					t.Errorf("%d disallowed instructions, %d errors", got, r.Errors())
				}
			})
		})
	}
}

func TestEngageNeverHeadsForAnOldGoal(t *testing.T) {
	for seed := range uint64(100) {
		run(t, func(_ int, c *mock.ServoConfig) { c.GoalLeavesTorque = seed%2 == 0 }, func(r *rig) {
			r.Must(r.Poll())
			r.motors[2].Turn(-1)
			r.bus.SetFaults(mock.ServoFaults{Seed: seed, RequestLoss: 0.15, Loss: 0.05})
			r.Must(r.Engage(2, 0))
			for _, e := range r.events {
				if e.Kind == mock.PowerOn || e.Kind == mock.Goal {
					r.Near("where it heads", e.Value, -1, tick)
				}
			}
			if !r.motors[2].Powered() {
				t.Error("it is not powered")
			}
		})
	}
}

func TestEngageRefuses(t *testing.T) {
	run(t, func(_ int, c *mock.ServoConfig) { c.Min, c.Max = 1547, 2547 }, func(r *rig) {
		r.WantError(r.Engage(0, 0), nil, "not connected")
		r.Must(r.Poll())
		r.chips[0].SetSilent(true)
		r.WantError(r.Engage(0, 0), feetech.ErrSilent, "shoulder_pan")
		r.motors[1].Turn(60 * degree)
		r.WantError(r.Engage(1, 0), nil, "shoulder_lift", "16.1 degrees outside", "by hand")
		r.wantNoEvents()

		r.motors[1].Turn(45 * degree)
		r.Must(r.Engage(1, 0))
		r.Near("the goal", r.State(1).Goal, r.State(1).Max, 0)
	})
}

func TestMoveRefusesAndWritesNothing(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		r.Must(r.Relax(3))
		r.events = nil
		r.WantError(r.Move(0, all(0)), nil, "wrist_flex", "torque off")
		for _, goal := range []float64{101 * degree, -101 * degree, math.NaN(), math.Inf(1), 1e300} {
			r.WantError(r.Move(0, []float64{0, goal}), nil, "shoulder_lift", "-100.0 to 100.0")
		}
		r.WantError(r.Move(1, all(0)), nil, "do not fit")
		r.chips[0].SetSilent(true)
		r.Must(r.Poll())
		r.WantError(r.Move(0, []float64{0}), nil, "missed the latest poll")
		r.wantNoEvents()
		r.Must(r.Move(1, []float64{r.State(1).Min, r.State(2).Max}))
	})
}

func TestALostGoalShowsAtTheNextPoll(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		before := r.State(0).Goal
		r.bus.SetFaults(mock.ServoFaults{RequestLoss: 1})
		r.Must(r.Move(0, all(0.5)))
		r.Near("the goal as given", r.State(0).Goal, 0.5, 0)
		r.bus.SetFaults(mock.ServoFaults{})
		r.Must(r.Poll())
		r.Near("the goal as read", r.State(0).Goal, before, 0)
	})
}

func TestASupplyDipEndsTheGoals(t *testing.T) {
	for _, holding := range []bool{false, true} {
		for _, polled := range []bool{false, true} {
			run(t, func(_ int, c *mock.ServoConfig) { c.PowersUpHolding = holding }, func(r *rig) {
				r.engageAll()
				r.Must(r.Move(0, all(1)))
				r.Must(r.pollFor(50 * time.Millisecond))
				r.bus.Dip(100 * time.Millisecond)
				r.motors[1].Turn(-1)
				r.events = nil
				if !polled {
					time.Sleep(110 * time.Millisecond)
				}
				for range 30 {
					if polled && r.Poll() != nil {
						break
					}
					if r.Move(0, all(1)) == nil {
						t.Fatal("a goal was accepted")
					}
					time.Sleep(period)
				}
				r.Must(r.pollAgain())
				r.Near("the fallen joint", r.motors[1].Angle(), -1, tick)
				if s := r.State(1); s.Powered != holding || holding && math.Abs(s.Goal+1) > tick {
					t.Errorf("the fallen joint is %+v", s)
				}
				for _, e := range r.events {
					if e.Kind == mock.Goal {
						t.Fatal("a goal reached a servo")
					}
				}
			})
		}
	}
}

func TestARestartAdoptsGoalAndStrengthAndWritesNothing(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		r.motors[jaw].Block(20*degree, 2)
		r.Must(r.Limit(jaw, 0.3))
		r.Must(r.Move(jaw, []float64{10 * degree}))
		r.Must(r.pollFor(time.Second))
		writes := r.bus.Traffic().Writes
		r.restart()
		r.engageAll()
		r.Must(r.pollFor(5 * time.Second))
		s := r.State(jaw)
		r.Near("the goal", s.Goal, 10*degree, tick)
		r.Near("the position", s.Position, 20*degree, tick)
		r.Near("the strength", s.Strength, 0.3, 1e-9)
		r.Near("the load, of which LeRobot allows half", s.Load, -0.15, 1e-9)
		r.Near("the writes", float64(r.bus.Traffic().Writes), float64(writes), 0)
	})
}

func TestLimitAndRelaxAreConfirmed(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		for _, strength := range []float64{0, -1, 1.01, math.NaN()} {
			r.WantError(r.Limit(0, strength), nil, "above 0 and at most 1")
		}
		r.bus.SetFaults(mock.ServoFaults{Seed: 1, RequestLoss: 0.15, Corruption: 0.05})
		for i, chip := range r.chips[:jaw] {
			for limit := 250; limit > 0; limit -= 10 {
				r.Must(r.Limit(i, float64(limit)/1000))
				r.Near("the torque limit", float64(chip.Registers(48, 1)[0]), float64(limit), 0)
			}
			r.Must(r.Relax(i))
			// LeRobot must find the servo limp, and at full strength when it wants it.
			if got := chip.Registers(40, 10); got[0] != 0 || int(got[8])|int(got[9])<<8 != 1000 {
				t.Errorf("servo %d is left with % X", i, got)
			}
		}
	})
}

func TestTheOthersCanBeRelaxedWhileOneIsSilent(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.engageAll()
		r.chips[4].SetSilent(true)
		r.WantError(r.pollFor(time.Second), feetech.ErrSilent)
		r.Must(r.Limit(0, 0.5))
		r.Must(r.Relax(0))
		r.WantError(r.Relax(4), feetech.ErrSilent, "wrist_roll")
		if r.motors[0].Powered() {
			t.Error("it is still powered")
		}
	})
}

func TestAllServosAreEngagedLimitedOrRelaxedWithinATick(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.Must(r.Poll())
		for _, call := range []func(int) error{
			func(i int) error { return r.Engage(i, 0) },
			func(i int) error { return r.Limit(i, 0.5) },
			r.Relax,
		} {
			start := time.Now()
			for i := range names {
				r.Must(call(i))
			}
			r.Near("the fake time taken", time.Since(start).Seconds(), 0, period.Seconds())
		}
	})
}
