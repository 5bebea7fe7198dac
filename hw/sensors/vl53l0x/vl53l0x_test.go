package vl53l0x_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"periph.io/x/conn/v3/i2c/i2ctest"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
	"github.com/robotnode/robotnode/hw/sensors/vl53l0x"
)

// The writes of a first reading, as ST's API orders them, for a chip with the
// mock's stop value and detectors.
const firstReading = `
89=01 88=00 80=01 FF=01 00=00 00=01 FF=00 80=00
60=12 44=00 45=20 01=FF
80=01 FF=01 00=00 FF=06 83=04 FF=07 81=01 80=01 94=6B 83=00 83=01 81=00 FF=06 83=00 FF=01 00=01 FF=00 80=00
FF=01 4F=00 4E=2C FF=00 B6=B4 B0=00D006000000
FF=01 00=00 FF=00 09=00 10=00 11=00 24=01 25=FF 75=00 FF=01 4E=2C 48=00 30=20 FF=00 30=09 54=00 31=04 32=03 40=83 46=25
60=00 27=00 50=06 51=00 52=96 56=08 57=30 61=00 62=00 64=00 65=00 66=A0 FF=01 22=32 47=14 49=FF 4A=00 FF=00 7A=0A 7B=00
78=21 FF=01 23=34 42=00 44=FF 45=26 46=05 40=40 0E=06 20=1A 43=40 FF=00 34=03 35=44 FF=01 31=04 4B=09 4C=05 4D=04 FF=00
44=00 45=20 47=08 48=28 67=00 70=04 71=01 72=FE 76=00 77=00 FF=01 0D=01 FF=00 80=01 01=F8 FF=01 8E=01 00=01 FF=00 80=00
0A=04 84=01 0B=01 01=E8
01=01 00=41 0B=01 00=00 01=02 00=01 0B=01 00=00 01=E8
80=01 FF=01 00=00 91=3C 00=01 FF=00 80=00 00=01 0B=01`

func TestWritesOfAFirstReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dev := sensortest.On(mock.NewVL53L0X())
		record := &i2ctest.Record{Bus: dev.Bus}
		dev.Bus = record
		sensortest.Near(t, sensortest.Read(t, vl53l0x.New(dev)), "distance", 250, 0, "mm")
		var writes []string
		for _, op := range record.Ops {
			if len(op.W) > 1 {
				writes = append(writes, fmt.Sprintf("%X=%X", op.W[:1], op.W[1:]))
			}
		}
		if got, want := strings.Join(writes, " "), strings.Join(strings.Fields(firstReading), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestNoTargetIsNeverADistance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewVL53L0X()
		dev := vl53l0x.New(sensortest.On(chip))
		chip.Set(5000)
		sensortest.Fails(t, dev, "out of range: no target")
		setUp := chip.Writes()
		chip.SetStatus(11)
		chip.Set(8190)
		sensortest.Fails(t, dev, "out of range: no target")
		chip.SetStatus(0)
		chip.Set(5)
		sensortest.Fails(t, dev, "out of range: the target is nearer")
		if n := chip.Writes() - setUp; n != 18 {
			t.Errorf("%d writes for two readings: it was set up again", n)
		}
		chip.SetStatus(2)
		sensortest.Fails(t, dev, "laser failed")
	})
}
