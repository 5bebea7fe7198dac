package mock

import (
	"encoding/hex"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// sensorScript plays steps to a chip: "05 5000" writes, "01=07d0" reads and
// compares, and "2ms" waits.
func sensorScript(t *testing.T, chip I2CDevice, steps ...string) {
	t.Helper()
	for _, step := range steps {
		if wait, err := time.ParseDuration(step); err == nil {
			time.Sleep(wait)
			continue
		}
		sent, want, _ := strings.Cut(strings.ReplaceAll(step, " ", ""), "=")
		w, _ := hex.DecodeString(sent)
		r := make([]byte, len(want)/2)
		if err := chip.Tx(w, r); err != nil || hex.EncodeToString(r) != want {
			t.Fatalf("%s: read %x, %v", step, r, err)
		}
	}
}

// TI's worked examples: 10 A through 2 milliohms, at 11.98 V.
func TestINA2xxGiveTheDataSheetsRegisters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ina219, ina226 := NewINA219(), NewINA226()
		ina219.Set(11.98, 0.02)
		ina226.Set(11.98, 0.02)
		sensorScript(t, ina219, "00=399f", "02=0000", "3ms", "04=0000", "05 5000",
			"01=07d0", "02=5d9a", "03=1766", "02=5d98", "04=2710", "05=5000", "00 8000", "05=0000")
		sensorScript(t, ina226, "00=4127", "fe=5449", "ff=2260", "05 0a00",
			"01=1f40", "02=2570", "03=12b8", "04=2710", "05=0a00", "06=0008", "06=0000")
	})
}

func TestADS1115ReadEarlyGivesThePreviousInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := NewADS1115()
		chip.Set(0, 2.048)
		chip.Set(1, 1.024)
		sensorScript(t, chip, "01=8583", "01 c383", "8ms", "01=4383", "1ms", "01=c383", "00=4000",
			"01 d383", "00=4000", "9ms", "00=2000")
	})
}

func TestMPU6050SleepsUntilWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sensorScript(t, NewMPU6050(0x68), "75=68", "6b=40", "1s", "3f=0000", "6b 01", "3f=0000", "30ms", "3f=4000",
			"1c 18", "3f=0800", "6b 80", "6b=40", "3f=0000")
	})
}

func TestBME280HumidityNeedsTheNextMeasureWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := NewBME280()
		chip.SetRaw(1, 2, 0x30, 4, 5, 0x60, 7, 8)
		sensorScript(t, chip, "f3=01", "88=0000", "2ms", "f4 25 f2 01", "f3=0825", "f7=8000008000008000",
			"10ms", "f3=0024", "f7=0102300405608000", "f4 25", "10ms", "fd=0708")
	})
}

func TestVL53L0XRangesWronglyWithoutSetUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sensorScript(t, NewVL53L0X(), "ff 01", "c0=00", "ff 00", "c0=ee",
			"00 01", "13=00", "33ms", "13=04", "1e=0122", "00 01", "13=04", "0b 01", "13=00")
	})
}
