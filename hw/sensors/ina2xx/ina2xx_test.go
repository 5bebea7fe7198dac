package ina2xx_test

import (
	"testing"
	"testing/synctest"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/i2c/i2ctest"

	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/ina2xx"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
)

// TI's worked examples: 10 A through 2 milliohms, at 11.98 V.
func TestDataSheetVectors(t *testing.T) {
	for _, c := range []struct {
		build func(i2c.Dev, float64) sensors.Sensor
		reads []string
	}{
		{ina2xx.New219, []string{"00 399F", "02 5D9A", "01 07D0"}},
		{ina2xx.New226, []string{"FE 5449", "00 4127", "06 0008", "02 2570", "01 1F40"}},
	} {
		bus := &i2ctest.Playback{}
		for _, read := range c.reads {
			bytes := hwtest.Hex(read)
			bus.Ops = append(bus.Ops, i2ctest.IO{Addr: 0x41, W: bytes[:1], R: bytes[1:]})
		}
		values := sensortest.Read(t, c.build(i2c.Dev{Bus: bus, Addr: 0x41}, 0.002))
		sensortest.Near(t, values, "voltage", 11.98, 0, "V")
		sensortest.Near(t, values, "current", 10, 0, "A")
		sensortest.Near(t, values, "power", 119.8, 0, "W")
		if err := bus.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestReverseCurrentSaturationAndPowerDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			chip         *mock.INA2xx
			build, other func(i2c.Dev, float64) sensors.Sensor
			limit        string
		}{
			{mock.NewINA219(), ina2xx.New219, ina2xx.New226, "3.2 A"},
			{mock.NewINA226(), ina2xx.New226, ina2xx.New219, "0.819 A"},
		} {
			dev := sensortest.On(c.chip)
			sensor := c.build(dev, 0.1)
			set := func(shuntVolts float64) {
				c.chip.Set(7.4, shuntVolts)
				c.chip.Reset()
			}
			set(-0.05)
			sensortest.Near(t, sensortest.Read(t, sensor), "current", -0.5, 0, "A")
			for _, volts := range []float64{0.4, -0.4} {
				set(volts)
				sensortest.Fails(t, sensor, c.limit)
			}
			sensortest.Fails(t, c.other(dev, 0.1), "it may be an ina2")
			if c.chip.Writes() != 0 {
				t.Errorf("%d writes", c.chip.Writes())
			}
			_ = dev.Tx([]byte{0, 0x01, 0x20}, nil)
			sensortest.Fails(t, sensor, "powered down")
		}
	})
}
