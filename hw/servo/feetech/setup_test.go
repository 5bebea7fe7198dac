package feetech_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

func (r *rig) rawBus() *feetech.Bus {
	r.Helper()
	port, err := r.bus.Open()
	r.Must(err)
	r.config.Open = func() (board.Port, error) { return port, nil }
	return feetech.NewBus(port)
}

func TestAFreshArmIsSetUpAsLeRobotWould(t *testing.T) {
	for _, newTable := range []bool{false, true} {
		run(t, func(_ int, c *mock.ServoConfig) { c.ID, c.Fresh, c.NewTable, c.EncoderZero = 1, true, newTable, 4000 }, func(r *rig) {
			want := newRig(r.TB, func(_ int, c *mock.ServoConfig) { c.EncoderZero = 4000 })
			want.Must(want.Poll())
			bus := r.rawBus()
			r.bus.SetFaults(mock.ServoFaults{Loss: 0.03, RequestLoss: 0.03, Echo: true})
			for _, chip := range r.chips {
				chip.SetSilent(true)
				chip.SetRegisters(18, 0x1C)
			}
			for i, chip := range slices.Backward(r.chips) {
				chip.SetSilent(false)
				r.Must(bus.SetID(1, byte(i+1)))
			}
			setUp := func() {
				for i, info := range want.Info() {
					r.Must(bus.WriteFollowerSettings(info.ID, i == jaw))
					r.Must(bus.WriteRange(info.ID, info.Range))
				}
			}
			setUp()
			r.events = nil
			setUp()
			r.wantNoEvents()

			r.bus.Dip(period)
			r.restart()
			r.Must(r.pollAgain())
			for i, chip := range r.chips {
				r.Near("the position", r.State(i).Position, r.motors[i].Angle(), tick)
				if got, want := chip.Registers(0, 40), want.chips[i].Registers(0, 40); !newTable && !bytes.Equal(got, want) {
					t.Errorf("servo %d holds\n% X, want\n% X", i, got, want)
				}
			}
		})
	}
}

func TestScan(t *testing.T) {
	run(t, func(i int, c *mock.ServoConfig) { c.ID = []byte{0, 2, 7, 7, 9, 252}[i] }, func(r *rig) {
		r.bus.SetFaults(mock.ServoFaults{Echo: true})
		found, shared, err := r.rawBus().Scan(0, 255)
		r.Must(err)
		var ids []byte
		for _, facts := range found {
			ids = append(ids, facts.ID)
		}
		if !slices.Equal(ids, []byte{0, 2, 9, 252}) || !slices.Equal(shared, []byte{7}) {
			t.Errorf("found %v, and %v shared", ids, shared)
		}
	})
}

func TestFactsWaitsOutABusyHost(t *testing.T) {
	run(t, nil, func(r *rig) {
		bus := r.rawBus()
		_, err := bus.Facts(1) // from which the bus learns that replies are quick
		r.Must(err)
		r.bus.SetFaults(mock.ServoFaults{Latency: 80 * time.Millisecond})
		_, err = bus.Facts(2)
		r.Must(err)
	})
}

func TestSetUpRefuses(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.chips[0].SetRegisters(40, 1)
		r.chips[1].SetRegisters(3, 5, 5)
		r.events = nil
		bus, good := r.rawBus(), feetech.Range{HomingOffset: 5, Min: 1000, Max: 3000}
		r.WantError(bus.WriteRange(1, good), nil, "servo id 1", "torque on")
		r.WantError(bus.WriteFollowerSettings(2, false), feetech.ErrModel)
		r.WantError(bus.WriteRange(3, feetech.Range{HomingOffset: 2048, Max: 10}), nil, "within 2047")
		r.WantError(bus.WriteRange(3, feetech.Range{Min: 3000, Max: 1000}), nil, "Min < Max")
		r.WantError(bus.WriteRange(9, good), feetech.ErrSilent)
		r.WantError(bus.SetID(3, 4), nil, "in use")
		r.WantError(bus.SetID(3, 254), nil, "0 to 252")
		r.WantError(bus.TorqueOff(254), nil, "0 to 252")
		r.wantNoEvents()
		r.Must(bus.TorqueOff(1))
		r.Must(bus.WriteRange(1, good))
	})
}
