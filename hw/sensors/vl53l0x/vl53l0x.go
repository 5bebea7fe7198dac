// Package vl53l0x reads ST's VL53L0X laser range finder. It gives distance (mm),
// from about 30 to 1200. With nothing in that range it gives [ErrOutOfRange].
package vl53l0x

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/internal/chip"
)

const (
	regStart     = 0x00
	regSteps     = 0x01
	regClear     = 0x0B
	regInterrupt = 0x13
	regResult    = 0x14
	regStop      = 0x91 // on page 1
	regID        = 0xC0
	regPage      = 0xFF

	identity     = 0xEE
	rangingSteps = 0xE8 // in regSteps; a reset changes it
	noTargetMM   = 8190

	ranging  = 33 * time.Millisecond
	pollStep = 5 * time.Millisecond
)

// ErrOutOfRange means that the chip works, but saw nothing that it could measure.
var ErrOutOfRange = errors.New("out of range")

// Dev is one chip, as a [sensors.Sensor].
type Dev struct {
	dev   i2c.Dev
	stop  byte // the chip's own value, which each start must hand back
	ready bool
}

// New returns the chip at dev, without touching it.
func New(dev i2c.Dev) *Dev { return &Dev{dev: dev} }

// Read implements [sensors.Sensor].
func (d *Dev) Read(ctx context.Context) (sensors.Values, error) {
	t := chip.Begin(ctx, d.dev)
	// A chip that was reset still ranges, but uncalibrated.
	if !d.ready || t.Byte(regSteps) != rangingSteps {
		d.stop = setUp(t)
	}
	write(t, unlock...)
	t.Write(regStop, d.stop)
	write(t, lock...)
	t.Write(regStart, 1)
	t.Sleep(ranging)
	t.Await("starting", pollStep, func() bool { return t.Byte(regStart)&1 == 0 })
	awaitInterrupt(t, "ranging")
	result := t.Read(regResult, 12)
	t.Write(regClear, 1)

	status, mm := result[0]>>3&15, binary.BigEndian.Uint16(result[10:])
	if 1 <= status && status <= 3 {
		t.Failf("the laser failed its own check (status %d)", status)
	}
	// A broken exchange can leave another page selected, or an old result flagged as new.
	if d.ready = t.Err() == nil; !d.ready {
		return nil, t.Err()
	}
	switch {
	case status == 11 && mm < noTargetMM:
		return sensors.Values{"distance": {Value: float64(mm), Unit: "mm"}}, nil
	case status == 8, status == 10:
		return nil, fmt.Errorf("%w: the target is nearer than about 30 mm", ErrOutOfRange)
	}
	return nil, fmt.Errorf("%w: no target within about 1200 mm, or one too dark to see (status %d)", ErrOutOfRange, status)
}

func awaitInterrupt(t *chip.Talk, what string) {
	t.Await(what, pollStep, func() bool { return t.Byte(regInterrupt)&7 != 0 })
}

// Is reports whether dev is a VL53L0X.
func Is(dev i2c.Dev) bool { return chip.Begin(context.Background(), dev).Byte(regID) == identity }
