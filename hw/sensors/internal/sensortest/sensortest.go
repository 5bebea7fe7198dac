// Package sensortest has what the sensors' tests share.
package sensortest

import (
	"math"
	"strings"
	"testing"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
)

// On returns a chip, alone on a bus.
func On(chip mock.I2CDevice) i2c.Dev {
	bus := &mock.I2CBus{}
	bus.Attach(0x40, chip)
	return i2c.Dev{Bus: bus, Addr: 0x40}
}

// Read fails the test unless s gives a reading.
func Read(t testing.TB, s sensors.Sensor) sensors.Values {
	t.Helper()
	values, err := s.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// Near fails the test unless a value is there, in its unit and within a tolerance.
func Near(t testing.TB, values sensors.Values, name string, want, within float64, unit string) {
	t.Helper()
	if got := values[name]; got.Unit != unit || math.Abs(got.Value-want) > within {
		t.Errorf("%s = %v, want %v ± %v %s", name, got, want, within, unit)
	}
}

// Fails fails the test unless s gives no values, and an error that contains text.
func Fails(t testing.TB, s sensors.Sensor, text string) {
	t.Helper()
	if values, err := s.Read(t.Context()); values != nil || err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, %v; want an error with %q", values, err, text)
	}
}
