// Package bmx280 reads Bosch's BME280 and BMP280. Both give temperature (°C) and
// pressure (Pa), and the BME280 also humidity (%RH).
package bmx280

import (
	"context"
	"time"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/internal/chip"
)

const (
	regTrim         = 0x88
	regID           = 0xD0
	regTrimHumidity = 0xE1
	regHumidity     = 0xF2
	regStatus       = 0xF3
	regMeasure      = 0xF4
	regConfig       = 0xF5
	regData         = 0xF7

	idBME280 = 0x60

	loadingTrim = 0x01 // in regStatus
	measuring   = 0x08 // in regStatus
	modeBits    = 0x03 // in regMeasure; 0 again once a shot is over
	oneShot     = 0x25 // in regMeasure, with no oversampling
	notMeasured = 0x80000

	conversion = 10 * time.Millisecond
)

func isBMP280(id byte) bool { return 0x56 <= id && id <= 0x58 }

// Dev is one chip, as a [sensors.Sensor].
type Dev struct {
	dev          i2c.Dev
	wantHumidity bool
	id           byte
	trim         *trim // nil until the chip is set up, and after a failure
}

// NewBME280 returns the chip at dev, without touching it. Many boards sold as a
// BME280 carry a BMP280, which it reads with a warning.
func NewBME280(dev i2c.Dev) *Dev { return &Dev{dev: dev, wantHumidity: true} }

// NewBMP280 returns the chip at dev, without touching it.
func NewBMP280(dev i2c.Dev) *Dev { return &Dev{dev: dev} }

// Interval implements [sensors.Pacer]. Measuring more often warms the chip.
func (*Dev) Interval() time.Duration { return 2 * time.Second }

// Read implements [sensors.Sensor].
func (d *Dev) Read(ctx context.Context) (sensors.Values, error) {
	t := chip.Begin(ctx, d.dev)
	if d.trim == nil {
		d.setUp(t)
	}
	data := d.measure(t)
	top20 := func(b []byte) float64 { return float64(int(b[0])<<12 | int(b[1])<<4 | int(b[2])>>4) }
	rawP, rawT := top20(data), top20(data[3:])
	// Either alone can truly have this value.
	if rawP == notMeasured && rawT == notMeasured {
		t.Failf("the chip was reset while it measured: check its supply")
	}
	tempC, fine := d.trim.temperature(rawT)
	pascals, valid := d.trim.pressure(rawP, fine)
	if !valid {
		t.Failf("the chip's factory calibration is invalid: replace it")
	}
	if t.Err() != nil {
		d.trim = nil // the next chip here may be another, with its own trim
		return nil, t.Err()
	}
	values := sensors.Values{"temperature": sensors.Rounded(tempC, 2, "°C"), "pressure": sensors.Rounded(pascals, 2, "Pa")}
	if d.id == idBME280 {
		values["humidity"] = sensors.Rounded(d.trim.humidity(float64(data[6])*256+float64(data[7]), fine), 2, "%RH")
	}
	return values, nil
}

func (d *Dev) setUp(t *chip.Talk) {
	d.id = t.Byte(regID)
	if d.id != idBME280 && !isBMP280(d.id) {
		t.Failf("not a BME280 or BMP280 (identity %#02x)", d.id)
	}
	t.Await("loading the calibration", time.Millisecond, func() bool { return t.Byte(regStatus)&loadingTrim == 0 })
	d.trim = parseTrim(t.Read(regTrim, 26))
	if d.id == idBME280 {
		d.trim.parseHumidity(t.Read(regTrimHumidity, 7))
	}
	// Writes are pairs of register and value. Another program's filter would make
	// readings lag, and it can be turned off only in sleep.
	t.Write(regMeasure, 0, regConfig, 0)
}

func (d *Dev) measure(t *chip.Talk) []byte {
	size := 6
	if d.id == idBME280 {
		size = 8
		t.Write(regHumidity, 1, regMeasure, oneShot) // the first counts only from the second on
	} else {
		t.Write(regMeasure, oneShot)
	}
	t.Sleep(conversion)
	t.Await("a measurement", 2*time.Millisecond, func() bool {
		state := t.Read(regStatus, 2)
		return state[0]&measuring == 0 && state[1]&modeBits == 0
	})
	return t.Read(regData, size)
}

// Warnings implements [sensors.Warner].
func (d *Dev) Warnings() []string {
	if d.wantHumidity && isBMP280(d.id) {
		return []string{"the chip is a BMP280 and not a BME280, so it has no humidity"}
	}
	return nil
}

// IsBME280 reports whether dev is a BME280.
func IsBME280(dev i2c.Dev) bool {
	return chip.Begin(context.Background(), dev).Byte(regID) == idBME280
}

// IsBMP280 reports whether dev is a BMP280.
func IsBMP280(dev i2c.Dev) bool {
	return isBMP280(chip.Begin(context.Background(), dev).Byte(regID))
}
