// Package mpu6050 reads InvenSense's MPU-6050, and the chips that are sold as it. It
// gives accel_x, _y and _z (m/s², to 8 g), gyro_x, _y and _z (deg/s, to 1000), and
// the chip's temperature (°C).
package mpu6050

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/internal/chip"
)

const (
	regRate   = 0x19
	regEnable = 0x38
	regFlags  = 0x3A // the data follows
	regPower  = 0x6B
	regWhoAmI = 0x75

	awakeOnGyroClock = 0x01
	dataReady        = 0x01 // in regEnable and regFlags; reading clears it
	genuine          = 0x68

	countsPerG   = 4096
	countsPerDPS = 32.8
	gravity      = 9.80665
	settling     = 100 * time.Millisecond
)

// From regRate on: 100 samples a second, a 21 Hz filter, 1000 deg/s, 8 g.
var settings = []byte{9, 4, 2 << 3, 2 << 3}

type model struct {
	name              string
	countsPerC, zeroC float64 // 0 where the thermometer's scale is unknown
}

var models = map[byte]model{
	genuine: {"an MPU-6050", 340, 36.53},
	0x70:    {"an MPU-6500", 333.87, 21},
	0x71:    {"an MPU-9250", 333.87, 21},
	0x73:    {"an MPU-9255", 333.87, 21},
	0x72:    {name: "a clone"},
	0x98:    {name: "a clone"},
}

// Dev is one chip, as a [sensors.Sensor].
type Dev struct {
	dev   i2c.Dev
	id    byte
	ready bool
}

// New returns the chip at dev, without touching it.
func New(dev i2c.Dev) *Dev { return &Dev{dev: dev} }

// Read implements [sensors.Sensor].
func (d *Dev) Read(ctx context.Context) (sensors.Values, error) {
	t := chip.Begin(ctx, d.dev)
	var data []byte
	if d.ready {
		data, d.ready = sample(t)
	}
	if !d.ready {
		d.setUp(t)
		if data, d.ready = sample(t); !d.ready {
			t.Failf("the chip takes no samples, or does not keep its settings: check its supply")
		}
	}
	word := func(i int) float64 { return float64(int16(binary.BigEndian.Uint16(data[2*i:]))) }
	values := sensors.Values{}
	for i, axis := range []string{"x", "y", "z"} {
		accel, gyro := word(i), word(4+i)
		if max(math.Abs(accel), math.Abs(gyro)) >= math.MaxInt16 {
			t.Failf("the %s axis is beyond the range of 8 g and 1000 deg/s", axis)
		}
		values["accel_"+axis] = sensors.Rounded(accel/countsPerG*gravity, 3, "m/s²")
		values["gyro_"+axis] = sensors.Rounded(gyro/countsPerDPS, 2, "deg/s")
	}
	if m := models[d.id]; m.countsPerC != 0 {
		values["temperature"] = sensors.Rounded(word(3)/m.countsPerC+m.zeroC, 2, "°C")
	}
	if t.Err() != nil {
		return nil, t.Err()
	}
	return values, nil
}

// sample reads the data, and checks that it is new and that no reset came before it.
// An MPU-6050 resets into sleep, with its data frozen; an MPU-6500 resets awake,
// on other scales.
func sample(t *chip.Talk) (data []byte, trusted bool) {
	burst := t.Read(regFlags, 15)
	return burst[1:], burst[0]&dataReady != 0 && t.Byte(regPower) == awakeOnGyroClock && bytes.Equal(t.Read(regRate, len(settings)), settings)
}

func (d *Dev) setUp(t *chip.Talk) {
	d.id = t.Byte(regWhoAmI)
	if _, known := models[d.id]; !known {
		t.Failf("not an MPU-6050 (identity %#02x): real-time clocks use this address too", d.id)
	}
	t.Write(regPower, awakeOnGyroClock, 0) // and no axis on standby
	t.Write(append([]byte{regRate}, settings...)...)
	t.Write(regEnable, dataReady)
	t.Byte(regFlags) // clears a flag from before the settings
	t.Sleep(settling)
}

// Warnings implements [sensors.Warner].
func (d *Dev) Warnings() []string {
	m, known := models[d.id]
	if !known || d.id == genuine {
		return nil
	}
	return []string{fmt.Sprintf("the chip is %s (identity %#02x) and not an MPU-6050; it is read in the same way", m.name, d.id)}
}

// Is reports whether dev is a chip that this package reads.
func Is(dev i2c.Dev) bool {
	_, known := models[chip.Begin(context.Background(), dev).Byte(regWhoAmI)]
	return known
}
