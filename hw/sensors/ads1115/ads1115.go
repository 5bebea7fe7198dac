// Package ads1115 reads Texas Instruments' ADS1115 converter. Each input gives voltage (V).
package ads1115

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/internal/chip"
)

const (
	regResult = 0x00
	regConfig = 0x01
	regLow    = 0x02
	regHigh   = 0x03

	start = 0x8000 // reads back as "idle"
	// One shot, at 128 a second, with the comparator off.
	oneShot = 0x0100 | 4<<5 | 0x0003

	conversion = 9 * time.Millisecond // 7.8 ms, by a clock that may be 10% slow
)

// In the order of their codes.
var (
	channels = []string{"0-1", "0-3", "1-3", "2-3", "0", "1", "2", "3"}
	ranges   = []float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256}
)

// Dev is one chip. Its inputs share one converter, so they must share one Dev.
type Dev struct {
	dev  i2c.Dev
	turn chan struct{} // held for a whole conversion
}

// New returns the chip at dev, without touching it.
func New(dev i2c.Dev) *Dev { return &Dev{dev: dev, turn: make(chan struct{}, 1)} }

// Input returns a sensor of one channel: "0" to "3" against ground, or a pair
// such as "0-1". It measures up to rangeVolts of either sign.
func (d *Dev) Input(channel string, rangeVolts float64) (sensors.Sensor, error) {
	mux, gain := slices.Index(channels, channel), slices.Index(ranges, rangeVolts)
	if mux < 0 {
		return nil, fmt.Errorf("channel %.40q is not one of %s", channel, strings.Join(channels, ", "))
	}
	if gain < 0 {
		return nil, fmt.Errorf("range %g is not one of %g volts", rangeVolts, ranges)
	}
	config := uint16(start | mux<<12 | gain<<9 | oneShot)
	return sensors.Func(func(ctx context.Context) (sensors.Values, error) {
		return d.convert(ctx, config, rangeVolts)
	}), nil
}

func (d *Dev) convert(ctx context.Context, config uint16, rangeVolts float64) (sensors.Values, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for another input of the chip: %w", ctx.Err())
	}
	t := chip.Begin(ctx, d.dev)
	var found uint16
	idle := func() bool {
		found = t.Word(regConfig)
		return found&start != 0
	}
	// A start is ignored while a conversion runs, whose result would pass for ours:
	// one may be left from a failed read, or from a program that ran the chip freely.
	if !idle() {
		t.Write(regConfig, byte(config&^start>>8), byte(config))
		t.Await("an earlier conversion", conversion, idle)
	}
	t.Write(regConfig, byte(config>>8), byte(config))
	t.Sleep(conversion)
	t.Await("a conversion", time.Millisecond, idle)
	counts := int16(t.Word(regResult))
	switch {
	case found != config:
		t.Failf("the configuration changed to %#04x: the chip was reset, another program uses it, or it is not an ADS1115", found)
	case counts == math.MaxInt16, counts == math.MinInt16:
		t.Failf("the input is beyond the range of %g V: choose a wider range", rangeVolts)
	}
	if t.Err() != nil {
		return nil, t.Err()
	}
	return sensors.Values{"voltage": sensors.Rounded(float64(counts)*rangeVolts/32768, 6, "V")}, nil
}

// Is reports whether dev looks like an ADS1115, by its comparator's untouched thresholds.
func Is(dev i2c.Dev) bool {
	t := chip.Begin(context.Background(), dev)
	return t.Word(regLow) == 0x8000 && t.Word(regHigh) == 0x7FFF
}
