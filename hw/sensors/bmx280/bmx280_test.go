package bmx280_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/bmx280"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
)

// The example in section 3.12 of Bosch's BMP280 data sheet.
func TestBMP280Vector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewBMP280()
		chip.Load(0x88, hwtest.Hex("70 6B 43 67 18 FC 7D 8E 43 D6 D0 0B 27 0B 8C 00 F9 FF 8C 3C F8 C6 70 17")...)
		chip.SetRaw(hwtest.Hex("65 5A C0 7E ED 00")...)
		for warnings, dev := range []*bmx280.Dev{bmx280.NewBMP280(sensortest.On(chip)), bmx280.NewBME280(sensortest.On(chip))} {
			values := sensortest.Read(t, dev)
			sensortest.Near(t, values, "temperature", 25.08, 0, "°C")
			sensortest.Near(t, values, "pressure", 100653.27, 0, "Pa")
			if len(values) != 2 || len(dev.Warnings()) != warnings {
				t.Errorf("values %v, warnings %q", values, dev.Warnings())
			}
		}
	})
}

// Data from the tests of periph's bmxx80 driver.
func TestBME280Vector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewBME280()
		chip.Load(0x88, hwtest.Hex("10 6E 6C 66 32 00 5D 95 B8 D5 D0 0B 77 1E 9D FF F9 FF AC 26 0A D8 BD 10")...)
		chip.Load(0xA1, 0x4B)
		chip.Load(0xE1, hwtest.Hex("6E 01 00 13 05 00 1E")...)
		chip.SetRaw(hwtest.Hex("4A 52 C0 80 96 C0 7A 76")...)
		values := sensortest.Read(t, bmx280.NewBME280(sensortest.On(chip)))
		sensortest.Near(t, values, "temperature", 23.72, 0, "°C")
		sensortest.Near(t, values, "pressure", 100943, 1, "Pa")
		sensortest.Near(t, values, "humidity", 65.31, 0, "%RH")
	})
}

func TestAgreesWithTheWholeNumberFormulas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		chip := mock.NewBME280()
		dev := bmx280.NewBME280(sensortest.On(chip))
		for range 500 {
			tempC, pascals, percent := -40+125*random.Float64(), 30000+80000*random.Float64(), 100*random.Float64()
			chip.Set(tempC, pascals, percent)
			values := sensortest.Read(t, dev)
			sensortest.Near(t, values, "temperature", tempC, 0.01, "°C")
			sensortest.Near(t, values, "pressure", pascals, 1, "Pa")
			sensortest.Near(t, values, "humidity", percent, 0.03, "%RH")
		}
	})
}

func TestResetValuesAreNotAReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewBME280()
		dev := bmx280.NewBME280(sensortest.On(chip))
		// A room at about 23 °C can give the temperature's reset value.
		chip.SetRaw(hwtest.Hex("4A 52 C0 80 00 00 80 00")...)
		sensortest.Read(t, dev)
		time.AfterFunc(time.Millisecond, chip.Reset)
		sensortest.Fails(t, dev, "was reset")
		chip.Load(0x8E, 0, 0)
		sensortest.Fails(t, dev, "calibration is invalid")
		chip.Load(0xD0, 0x61)
		sensortest.Fails(t, dev, "identity 0x61")
	})
}
