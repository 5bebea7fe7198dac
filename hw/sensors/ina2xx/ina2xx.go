// Package ina2xx reads Texas Instruments' INA219 and INA226 power monitors. Both
// give voltage (V, on the load's side), current (A) and power (W).
//
// It writes no register. A load spike can reset these chips, which zeroes their
// calibration and with it their own current and power, so it works those out from
// the shunt's voltage.
package ina2xx

import (
	"context"
	"math"
	"time"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/internal/chip"
)

const (
	regConfig = 0x00
	regShunt  = 0x01
	regBus    = 0x02
	regFlags  = 0x06 // INA226
	regMaker  = 0xFE // INA226
	regDie    = 0xFF // INA226

	continuous = 0x0007 // in regConfig: both voltages, without end
	only226    = 0x4000 // in regConfig: always set on an INA226, never on an INA219
	reset219   = 0x399F
	ready219   = 0x0002 // in regBus
	ready226   = 0x0008 // in regFlags
	makerTI    = 0x5449
	die226     = 0x226

	pollStep = 3 * time.Millisecond
)

// New219 returns an INA219 that measures across a shunt of so many ohms.
func New219(dev i2c.Dev, shuntOhms float64) sensors.Sensor {
	return sensors.Func(func(ctx context.Context) (sensors.Values, error) {
		t := chip.Begin(ctx, dev)
		config := t.Word(regConfig)
		if config&only226 != 0 {
			t.Failf("not an INA219 (configuration %#04x): it may be an ina226", config)
		}
		requireContinuous(t, config)
		// Just after a reset both voltages read 0, and only this flag says so.
		var bus uint16
		t.Await("a conversion", pollStep, func() bool {
			bus = t.Word(regBus)
			return bus&ready219 != 0
		})
		fullScale := 4000 << (config >> 11 & 3)
		return measure(t, float64(bus>>3)*4e-3, 10e-6, fullScale, shuntOhms)
	})
}

// New226 returns an INA226 that measures across a shunt of so many ohms.
func New226(dev i2c.Dev, shuntOhms float64) sensors.Sensor {
	return sensors.Func(func(ctx context.Context) (sensors.Values, error) {
		t := chip.Begin(ctx, dev)
		if maker := t.Word(regMaker); maker != makerTI {
			t.Failf("not an INA226 (maker %#04x): it may be an ina219", maker)
		}
		requireContinuous(t, t.Word(regConfig))
		t.Await("a conversion", pollStep, func() bool { return t.Word(regFlags)&ready226 != 0 })
		return measure(t, float64(t.Word(regBus))*1.25e-3, 2.5e-6, math.MaxInt16, shuntOhms)
	})
}

func requireContinuous(t *chip.Talk, config uint16) {
	if config&continuous != continuous {
		t.Failf("not measuring (configuration %#04x): either this is another chip, or a program left it powered down and its power needs cycling", config)
	}
}

// measure reads the shunt, whose counts are of step volts and end at fullScale.
func measure(t *chip.Talk, volts, step float64, fullScale int, ohms float64) (sensors.Values, error) {
	counts := int(int16(t.Word(regShunt)))
	if counts >= fullScale || counts <= -fullScale {
		t.Failf("the current is beyond the %.3g A that a %g ohm shunt can measure: fit a smaller shunt", float64(fullScale)*step/ohms, ohms)
	}
	if t.Err() != nil {
		return nil, t.Err()
	}
	amps := float64(counts) * step / ohms
	return sensors.Values{
		"voltage": sensors.Rounded(volts, 3, "V"),
		"current": sensors.Rounded(amps, 6, "A"),
		"power":   sensors.Rounded(volts*amps, 4, "W"),
	}, nil
}

// Is219 reports whether dev looks like an INA219. The chip has no identity, so
// one that another program has configured is not recognised.
func Is219(dev i2c.Dev) bool {
	return chip.Begin(context.Background(), dev).Word(regConfig) == reset219
}

// Is226 reports whether dev is an INA226.
func Is226(dev i2c.Dev) bool {
	t := chip.Begin(context.Background(), dev)
	return t.Word(regMaker) == makerTI && t.Word(regDie)>>4 == die226
}
