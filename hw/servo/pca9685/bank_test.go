package pca9685_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
)

var six = []int{0, 1, 2, 3, 4, 5}

func TestWireBytes(t *testing.T) {
	run(t, []int{0, 1, 2}, func(r *rig) {
		r.Must(r.Poll())
		r.wantPowered(false)
		r.wantWrites()
		r.Must(r.Engage(0, 0))
		r.wantWrites("00 30", "FE 79", "01 04", "FA 00 00 00 10", "00 20", "06 00 00 33 01")
		if len(r.events) != 2 || r.motors[1].Powered() {
			t.Errorf("more than one servo started: %v", r.events)
		}
		r.Must(r.Engage(0, 1))
		r.Must(r.Engage(1, 0))
		r.Must(r.Engage(2, 0))
		r.wantWrites("0A 00 00 33 01", "0E 00 00 33 01")
		r.Must(r.Move(0, []float64{-90 * degree, 0, 90 * degree})) // 102, 307 and 512 counts
		r.wantWrites("06 00 00 66 00 00 00 33 01 00 00 00 02")
		r.Must(r.Relax(1))
		r.wantWrites("0A 00 00 33 11")
		if r.motors[1].Powered() || r.State(1).Powered || !r.State(0).Powered {
			t.Error("the wrong servos are powered")
		}
	})
}

func TestAnyChannelsMoveInOneTransferAndOthersAreKept(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		order := random.Perm(16)
		run(t, order[:6], func(r *rig) {
			r.engageAll()
			for _, other := range order[6:] {
				r.chip.SetRegisters(6+4*other, byte(other), 1, 200, byte(random.IntN(32)))
			}
			before := r.chip.Registers(6, 64)
			r.Must(r.Poll())
			first := random.IntN(6)
			goals := make([]float64, 1+random.IntN(6-first))
			for i := range goals {
				goals[i] = (random.Float64() - 0.5) * math.Pi
			}
			transfers := r.bus.Transfers()
			r.Must(r.Move(first, goals))
			r.Near("the transfers", float64(r.bus.Transfers()-transfers), 1, 0)
			r.settle()
			r.Must(r.Poll())
			for i, goal := range goals {
				r.Near("the angle", r.motors[first+i].Angle(), goal, rounding+mock.HobbyServo.DeadBand)
				r.Near("the position", r.State(first+i).Position, goal, 0)
			}
			for n := range 16 {
				if !slices.Contains(order[first:first+len(goals)], n) && !slices.Equal(r.chip.Registers(6+4*n, 4), before[4*n:4*n+4]) {
					t.Errorf("channel %d changed", n)
				}
			}
		})
	}
}

func TestARestartAdoptsAndWritesNothing(t *testing.T) {
	run(t, six, func(r *rig) {
		r.wireOE()
		r.engageAll()
		goals := []float64{-90 * degree, 0.2, 0.3, 0.4, 0.5, 90 * degree}
		r.Must(r.Move(0, goals))
		r.writes, r.events = nil, nil
		r.restart()
		r.Must(r.Poll())
		r.wantPowered(true)
		for i := range goals {
			r.Must(r.Engage(i, 0))
			r.Near("the goal", r.State(i).Goal, goals[i], rounding)
			goals[i] = r.State(i).Goal
		}
		r.wantWrites()
		r.Near("the events", float64(len(r.events)), 0, 0)
		r.Must(r.Move(0, goals))
	})
}

func TestAnotherLibrarysServoPulsesAreAdopted(t *testing.T) {
	run(t, []int{0}, func(r *rig) {
		// A prescale of 122, all-call on, and a pulse that wraps round the frame's end.
		r.chip.SetRegisters(0xFE, 122)
		r.chip.SetRegisters(6, 0xA0, 0x0F, 0x00, 0x01)
		r.chip.SetRegisters(0, 0x21)
		r.Must(r.Poll())
		r.Near("the goal", r.State(0).Goal, (352*4.92-1500)*0.09*degree, 1e-9)
		r.Must(r.Move(0, []float64{0}))
		r.wantWrites("06 A0 0F D1 00")
	})
}

func TestAChipRunningAtAnotherRate(t *testing.T) {
	run(t, []int{0}, func(r *rig) {
		r.chip.SetRegisters(6+4*9, 0, 0, 0, 8)
		r.chip.SetRegisters(0, 0x01)
		r.Must(r.Poll())
		before := r.chip.PulseUS(9)
		r.WantError(r.Engage(0, 0), nil, "channel 9", "another program")
		r.Near("the other channel's pulse", r.chip.PulseUS(9), before, 0)
		r.chip.SetRegisters(6+4*9, 0, 0, 0, 0)
		r.Must(r.Engage(0, 0))
		r.Near("the pulse", r.chip.PulseUS(0), 1500, 2.5)
	})
}

func TestAbsenceAndReturn(t *testing.T) {
	run(t, six, func(r *rig) {
		r.chip.SetSupply(false)
		r.WantError(r.Poll(), pca9685.ErrAbsent, "0x40", "/dev/i2c-1", "VCC", "SDA", "jumpers")
		r.WantError(r.Engage(0, 0), board.ErrNoAnswer)
		r.chip.SetSupply(true)
		r.engageAll()

		r.bus.Detach(0x40)
		for range 4 {
			r.Must(r.Poll())
			if s := r.State(0); !s.Stale || !s.Powered {
				t.Fatalf("after a brief silence it is %+v", s)
			}
		}
		r.WantError(r.Poll(), pca9685.ErrAbsent)
		r.WantError(r.Move(0, []float64{0}), pca9685.ErrAbsent)
		r.wantPowered(false)
		r.bus.Attach(0x40, r)
		r.Must(r.Poll())
		r.wantPowered(true)
		r.wantWrites()
		if r.Errors() == 0 || r.State(0).Stale {
			t.Errorf("%d errors, and %+v", r.Errors(), r.State(0))
		}
	})
}

func TestAChangeBehindItsBackIsAnErrorOnce(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*mock.PCA9685)
		cause  error
	}{
		"brown-out": {(*mock.PCA9685).BrownOut, pca9685.ErrReset},
		"channel":   {func(p *mock.PCA9685) { p.SetRegisters(6+4*2+2, 0x77) }, pca9685.ErrMismatch},
		"prescale":  {func(p *mock.PCA9685) { p.SetRegisters(0xFE, 120) }, pca9685.ErrMismatch},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, six, func(r *rig) {
				r.engageAll()
				c.change(r.chip)
				r.Must(r.Move(0, []float64{0.1}))
				r.writes = nil
				r.WantError(r.Poll(), c.cause, "position is unknown")
				r.wantPowered(false)
				r.Must(r.Poll())
				r.wantPowered(false)
				r.WantError(r.Move(0, []float64{0}), nil, "joint0", "pulses off")
				r.wantWrites()
				r.Must(r.Engage(0, 0))
				r.Must(r.Poll())
				r.Near("the pulse", r.chip.PulseUS(0), 1500, 2.5)
				r.Must(r.Relax(2))
				r.Near("the relaxed pulse", r.chip.PulseUS(2), 0, 0)
			})
		})
	}
}

func TestAFailedWriteMayHaveArrived(t *testing.T) {
	run(t, six, func(r *rig) {
		r.engageAll()
		r.ackLost = true
		r.WantError(r.Move(0, []float64{0.5}), pca9685.ErrAbsent)
		r.Must(r.Poll())
		r.wantPowered(true)
		r.Near("the goal", r.State(0).Goal, 0.5, rounding)
	})
}

func TestOscillator(t *testing.T) {
	for hz, want := range map[float64]float64{23e6: 1630, 27e6: 1389} {
		run(t, []int{0}, func(r *rig) {
			r.chip.SetOscillator(hz)
			r.engageAll()
			r.Near("a nominal 1500 us", r.chip.PulseUS(0), want, 3)
			r.chip.BrownOut()
			r.config.OscillatorHz = hz
			r.restart()
			r.engageAll()
			r.Near("a corrected 1500 us", r.chip.PulseUS(0), 1500, 2.5)
		})
	}
}

func TestTwoPointsAbsorbAFastOscillator(t *testing.T) {
	run(t, []int{3}, func(r *rig) {
		r.chip.SetOscillator(27e6)
		for i, pulse := range []float64{1000, 2200} {
			r.Must(r.Pulse(0, pulse))
			r.settle()
			r.config.Servos[0].Points[i] = pca9685.Point{Angle: r.motors[0].Angle(), PulseUS: pulse}
		}
		r.restart()
		r.Must(r.Poll())
		for goal := -85 * degree; goal < 70*degree; goal += 7 * degree {
			r.Must(r.Move(0, []float64{goal}))
			r.settle()
			r.Near("the angle", r.motors[0].Angle(), goal, degree)
		}
	})
}

func TestOE(t *testing.T) {
	run(t, []int{0, 1}, func(r *rig) {
		pin := r.wireOE()
		line, err := r.board.Output("GPIO17")
		r.Must(err)
		r.Must(line.Set(gpio.High))
		r.WantError(r.Poll(), board.ErrBusy, "OE pin")
		r.Must(line.Close())

		// An earlier run left pulses that OE hides.
		r.chip.SetRegisters(0xFE, 121)
		r.chip.SetRegisters(6, 0, 0, 200, 0, 0, 0, 200, 0)
		r.chip.SetRegisters(0, 0x20)
		r.Must(r.Poll())
		r.wantPowered(false)
		r.Must(r.Engage(0, 0))
		for _, e := range r.events {
			if e.Motor != r.motors[0] || math.Abs(e.Value) > rounding {
				t.Errorf("an old pulse got out: %+v", e)
			}
		}
		r.Must(r.Engage(1, 0))
		r.Must(r.Relax(0))
		if pin.Level() != gpio.Low || !r.motors[1].Powered() {
			t.Error("relaxing one servo stopped the other")
		}
		r.Must(r.Relax(1))
		if pin.Level() != gpio.High {
			t.Error("OE is low with every pulse off")
		}

		r.Must(r.Engage(0, 0))
		r.chip.SetRegisters(6+4*12, 0, 0, 0, 8)
		r.Must(r.Relax(0))
		if r.chip.PulseUS(12) == 0 {
			t.Error("OE stopped another program's channel")
		}
	})
}

func TestGoalsAreRefusedAndNeverClamped(t *testing.T) {
	run(t, six, func(r *rig) {
		r.WantError(r.Move(0, []float64{0}), nil, "not connected")
		r.WantError(r.Engage(0, 2), nil, "joint0", "500 to 2500")
		r.Near("the events", float64(len(r.events)), 0, 0)
		r.engageAll()
		for _, goal := range []float64{91 * degree, -91 * degree, math.NaN(), math.Inf(-1), 1e300} {
			r.WantError(r.Move(0, []float64{0, goal}), nil, "joint1", "-90.0 to 90.0")
			r.WantError(r.Pulse(0, goal), nil, "300 to 3000")
		}
		r.WantError(r.Move(5, []float64{0, 0}), nil, "do not fit")
		r.wantWrites()
	})
}

func TestBadConfigs(t *testing.T) {
	for words, change := range map[string]func(*pca9685.Config){
		"an I2C bus":        func(c *pca9685.Config) { c.Bus = nil },
		"at least one":      func(c *pca9685.Config) { c.Servos = nil },
		"own address":       func(c *pca9685.Config) { c.Address = 0x70 },
		"Hz, not 25":        func(c *pca9685.Config) { c.OscillatorHz = 25 },
		"on channel 16":     func(c *pca9685.Config) { c.Servos[1].Channel = 16 },
		"both on channel 0": func(c *pca9685.Config) { c.Servos[1].Channel = 0 },
		"two calibration":   func(c *pca9685.Config) { c.Servos[1].Points[1].Angle = 0 },
		"range of pulses":   func(c *pca9685.Config) { c.Servos[1].MaxUS = 0 },
	} {
		run(t, six, func(r *rig) {
			change(&r.config)
			r.restart()
			r.WantError(r.Poll(), nil, words)
			r.wantWrites()
		})
	}
}

func TestAWrongAddressIsToldFromAWrongChip(t *testing.T) {
	run(t, six, func(r *rig) {
		monitor := mock.NewINA219()
		r.bus.Attach(0x41, monitor)
		engageAt := func(address uint16) error {
			r.config.Address = address
			r.restart()
			return r.Engage(0, 0)
		}
		r.WantError(engageAt(0x41), pca9685.ErrOtherChip, "INA219")
		r.WantError(engageAt(0x42), pca9685.ErrAbsent, "0x42")
		r.Near("the writes to the other chip", float64(monitor.Writes()), 0, 0)
		r.wantWrites()
	})
}

func TestATickDoesNotAllocate(t *testing.T) {
	run(t, six, func(r *rig) {
		r.wireOE()
		r.engageAll()
		r.bus.Attach(0x40, r.chip)
		r.world.Record(nil)
		goals := make([]float64, 6)
		r.Near("the allocations", testing.AllocsPerRun(100, func() {
			r.Must(r.Poll())
			r.Must(r.Move(0, goals))
		}), 0, 0)
	})
}

func BenchmarkMoveSixChannels(b *testing.B) {
	r := newRig(b, six...)
	r.engageAll()
	r.bus.Attach(0x40, r.chip)
	r.world.Record(nil)
	goals, before := make([]float64, 6), r.bus.Transfers()
	b.ReportAllocs()
	for b.Loop() {
		if err := r.Move(0, goals); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(r.bus.Transfers()-before)/float64(b.N), "transfers/op")
}

// garbler damages the next read of the channels.
type garbler struct {
	*rig
	done bool
}

func (g *garbler) Tx(w, r []byte) error {
	err := g.rig.Tx(w, r)
	if len(r) > 4 && !g.done {
		r[2], g.done = r[2]^0x80, true
	}
	return err
}

func TestOneDamagedReadDoesNotLoseThePosition(t *testing.T) {
	run(t, []int{0, 1, 2}, func(r *rig) {
		r.engageAll()
		r.bus.Attach(0x40, &garbler{rig: r})
		r.Must(r.Poll())
		r.wantPowered(true)
		if r.Errors() != 1 {
			t.Errorf("%d errors were counted", r.Errors())
		}
	})
}

func TestOEStaysHighWhileItHidesAnotherChannel(t *testing.T) {
	run(t, []int{0, 1}, func(r *rig) {
		r.wireOE()
		r.engageAll()
		r.Must(r.Relax(0))
		r.Must(r.Relax(1))
		r.chip.SetRegisters(6+4*8, 0, 0, 0x33, 1)
		err := r.Engage(0, 0)
		if r.settle(); err == nil || r.chip.PulseUS(8) != 0 {
			t.Errorf("%v; channel 8 has %g us", err, r.chip.PulseUS(8))
		}
	})
}
