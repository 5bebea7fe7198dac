package feetech_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

func TestAnglesAgreeWithLeRobots(t *testing.T) {
	run(t, func(i int, c *mock.ServoConfig) {
		switch i {
		case 1:
			c.Min, c.Max, c.EncoderZero = 823, 3205, 2014-985
		case jaw:
			c.Min, c.Max, c.EncoderZero = 2020, 3439, 2020+1131
		}
	}, func(r *rig) {
		r.motors[1].Turn((2500 - 2014) * tick)
		r.motors[jaw].Turn(-10*degree + (2730-2020)*tick)
		r.Must(r.Poll())
		if got := r.Info()[1]; got != (feetech.Info{Name: "shoulder_lift", ID: 2, Firmware: "3.10", Range: feetech.Range{HomingOffset: -985, Min: 823, Max: 3205}}) {
			t.Errorf("got %+v", got)
		}
		// LeRobot divides a turn by 4095, and the encoder by 4096.
		r.Near("shoulder_lift", r.State(1).Position/degree, 42.725*4095/4096, 0.001)
		s := r.State(jaw)
		r.Near("the gripper's percentage", 100*(s.Position-s.Min)/(s.Max-s.Min), 50.04, 0.005)
	})
}

func TestAnyMountingReadsTrueAndKeepsItsRawUnit(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		zero, reversed, offset := 1+random.IntN(4096), seed%2 == 0, random.Float64()-0.5
		run(t, func(_ int, c *mock.ServoConfig) {
			if !c.FromMin {
				c.EncoderZero, c.Reversed, c.Offset = zero, reversed, offset
			}
		}, func(r *rig) {
			r.config.Servos[0].Reverse, r.config.Servos[0].Offset = reversed, offset
			r.restart()
			r.engageAll()
			goal := (random.Float64() - 0.5) * 190 * degree
			r.Must(r.Move(0, []float64{goal}))
			r.Must(r.pollFor(80 * period))
			s := r.State(0)
			r.Near("the angle", r.motors[0].Angle(), goal, 3*tick)
			r.Near("the position", s.Position, r.motors[0].Angle(), 2*tick)
			r.Must(r.Close())
			facts, err := r.rawBus().Facts(1)
			r.Must(err)
			r.Near("raw less the encoder", math.Remainder(s.RawZero+s.Position*s.RawScale-float64(facts.Encoder()), 4096), 0, 1e-6)
		})
	}
}

func TestRecalibration(t *testing.T) {
	run(t, func(_ int, c *mock.ServoConfig) { c.ZeroError = 5 * degree }, func(r *rig) {
		if r.Info() != nil {
			t.Error("there is info before connecting")
		}
		r.Must(r.Poll())
		r.Near("the untrimmed position", r.State(0).Position, 10*degree, tick)
		r.config.Servos[0].TrimFor, r.config.Servos[0].Trim = &r.Info()[0].Range, -5*degree
		r.restart()
		r.engageAll()
		before := r.State(0)
		r.Near("the trimmed position", before.Position, 5*degree, tick)
		if info := r.Info(); !info[0].Trimmed || info[1].Trimmed {
			t.Errorf("got %+v", info)
		}

		r.bus.Unplug()
		r.WantError(r.Poll(), board.ErrMissing)
		r.chips[0].SetRegisters(9, 0, 2)
		r.bus.Plug()
		r.events = nil
		for range 2 {
			r.WantError(r.pollAgain(), feetech.ErrAnotherArm, "shoulder_pan", "torque is on")
			r.WantError(r.Move(0, all(0)), feetech.ErrAnotherArm)
			r.WantError(r.Relax(0), feetech.ErrAnotherArm)
		}
		r.wantNoEvents()

		r.bus.Dip(period)
		r.Must(r.pollAgain())
		after := r.State(0)
		if r.Info()[0].Trimmed || after.Calibration == before.Calibration {
			t.Errorf("the new calibration does not show: %+v", after)
		}
		r.Near("the raw position", after.RawZero+after.Position*after.RawScale, before.RawZero+before.Position*before.RawScale, 1e-6)
	})
}

func TestWhatIsWrongIsToldApart(t *testing.T) {
	only := func(n int, change func(*mock.ServoConfig)) tweak {
		return func(i int, c *mock.ServoConfig) {
			if n < 0 || i == n {
				change(c)
			}
		}
	}
	set := func(reg int, data ...byte) func(*rig) {
		return func(r *rig) { r.chips[2].SetRegisters(reg, data...) }
	}
	for name, c := range map[string]struct {
		change tweak
		spoil  func(*rig)
		cause  error
		words  []string
	}{
		"port in use":       {spoil: func(r *rig) { r.rawBus() }, cause: board.ErrBusy},
		"no supply":         {spoil: func(r *rig) { r.bus.SetSupply(false); r.bus.SetFaults(mock.ServoFaults{Echo: true}) }, cause: feetech.ErrNoReply},
		"one id missing":    {change: only(2, func(c *mock.ServoConfig) { c.ID = 9 }), cause: feetech.ErrSilent, words: []string{"elbow_flex (servo id 3)"}},
		"another speed":     {spoil: set(6, 4), cause: feetech.ErrSilent},
		"two on one id":     {change: only(0, func(c *mock.ServoConfig) { c.ID = 4 }), cause: feetech.ErrSharedID, words: []string{"servo id 4"}},
		"out of the box":    {change: only(-1, func(c *mock.ServoConfig) { c.ID, c.Fresh = 1, true }), cause: feetech.ErrSharedID, words: []string{"robotnode setup"}},
		"uncalibrated":      {change: only(-1, func(c *mock.ServoConfig) { c.Fresh = true }), cause: servo.ErrUncalibrated, words: []string{"robotnode setup"}},
		"one new servo":     {change: only(3, func(c *mock.ServoConfig) { c.Fresh = true }), cause: servo.ErrUncalibrated, words: []string{": wrist_flex (servo id 4);"}},
		"homed, not swept":  {change: only(-1, func(c *mock.ServoConfig) { c.Max = 4095 }), cause: servo.ErrUncalibrated, words: []string{"shoulder_pan"}},
		"multi-turn limits": {spoil: set(9, 0, 0, 0, 0), cause: servo.ErrUncalibrated},
		"leader":            {change: only(-1, func(c *mock.ServoConfig) { c.Leader = true }), cause: feetech.ErrLeader},
		"wheel mode":        {spoil: set(33, 1), cause: feetech.ErrMode, words: []string{"elbow_flex", "mode 1"}},
		"another model":     {spoil: set(3, 0x09, 0x0B), cause: feetech.ErrModel, words: []string{"2825"}},
		"no torque":         {spoil: set(16, 0, 0), words: []string{"maximum torque"}},
		"counting turns": {
			change: only(2, func(c *mock.ServoConfig) { c.EncoderZero = 4000 }), spoil: set(18, 0x1C),
			cause: feetech.ErrPosition, words: []string{"elbow_flex", "-1878"},
		},
		"an id listed twice": {spoil: func(r *rig) { r.config.Servos[1].ID = 1; r.restart() }, words: []string{"both listed"}},
		"the broadcast id":   {spoil: func(r *rig) { r.config.Servos[1].ID = 254; r.restart() }, words: []string{"0 to 252"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, c.change, func(r *rig) {
				if c.spoil != nil {
					c.spoil(r)
				}
				r.WantError(r.Poll(), c.cause, c.words...)
				r.WantError(r.Engage(0, 0), c.cause, c.words...)
				r.WantError(r.Move(0, all(0)), c.cause, c.words...)
				r.Near("the writes", float64(r.bus.Traffic().Writes), 0, 0)
			})
		})
	}
}

func TestOneJointMayHaveAWholeTurn(t *testing.T) {
	run(t, func(i int, c *mock.ServoConfig) {
		if i == 4 {
			c.Max = 4095
		}
	}, func(r *rig) {
		r.engageAll()
		// Its lowest goal must not pass for the 0 of a servo that has restarted.
		r.Must(r.Move(4, []float64{r.State(4).Min}))
		r.Must(r.Poll())
		r.Near("the goal", r.State(4).Goal, r.State(4).Min, 0)
	})
}
