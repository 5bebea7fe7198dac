package ads1115_test

import (
	"bytes"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/i2c/i2ctest"

	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/ads1115"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
)

func TestDataSheetVector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewADS1115()
		chip.Set(0, 2.048)
		dev := sensortest.On(chip)
		record := &i2ctest.Record{Bus: dev.Bus}
		dev.Bus = record
		input, _ := ads1115.New(dev).Input("0", 4.096)
		sensortest.Near(t, sensortest.Read(t, input), "voltage", 2.048, 0, "V")
		started := slices.ContainsFunc(record.Ops, func(op i2ctest.IO) bool { return bytes.Equal(op.W, hwtest.Hex("01 C3 83")) })
		if !started || !bytes.Equal(record.Ops[len(record.Ops)-1].R, hwtest.Hex("40 00")) {
			t.Errorf("transfers: %x", record.Ops)
		}
	})
}

func TestInputsReadAtOnceDoNotMix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewADS1115()
		for i, volts := range []float64{0.5, 1, 2, 3.25} {
			chip.Set(i, volts)
		}
		// Another program left it converting input 3, slowly and without end.
		_ = chip.Tx(hwtest.Hex("01 72 03"), nil)
		dev := ads1115.New(sensortest.On(chip))
		var group sync.WaitGroup
		for channel, want := range map[string]float64{"0": 0.5, "1": 1, "2": 2, "3": 3.25, "0-1": -0.5, "0-3": -2.75, "1-3": -2.25, "2-3": -1.25} {
			input, _ := dev.Input(channel, 4.096)
			group.Go(func() {
				values, _ := input.Read(t.Context())
				sensortest.Near(t, values, "voltage", want, 0, "V")
			})
		}
		group.Wait()
	})
}

func TestSaturationAndResetAreErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewADS1115()
		input, _ := ads1115.New(sensortest.On(chip)).Input("1", 1.024)
		sensortest.Fails(t, input, "beyond the range of 1.024 V")
		time.AfterFunc(time.Millisecond, chip.Reset)
		sensortest.Fails(t, input, "was reset")
	})
}
