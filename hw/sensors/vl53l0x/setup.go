package vl53l0x

import "github.com/robotnode/robotnode/hw/sensors/internal/chip"

// ST publishes no register map for this chip. The values and their order are those
// of its API, as Pololu's and Adafruit's drivers also use them. Each is written
// here as 0xRRVV: the register, then its value.
var (
	unlock = []uint16{0x8001, 0xFF01, 0x0000}
	lock   = []uint16{0x0001, 0xFF00, 0x8000}
	tuning = []uint16{
		0xFF01, 0x0000, 0xFF00, 0x0900, 0x1000, 0x1100, 0x2401, 0x25FF, 0x7500, 0xFF01,
		0x4E2C, 0x4800, 0x3020, 0xFF00, 0x3009, 0x5400, 0x3104, 0x3203, 0x4083, 0x4625,
		0x6000, 0x2700, 0x5006, 0x5100, 0x5296, 0x5608, 0x5730, 0x6100, 0x6200, 0x6400,
		0x6500, 0x66A0, 0xFF01, 0x2232, 0x4714, 0x49FF, 0x4A00, 0xFF00, 0x7A0A, 0x7B00,
		0x7821, 0xFF01, 0x2334, 0x4200, 0x44FF, 0x4526, 0x4605, 0x4040, 0x0E06, 0x201A,
		0x4340, 0xFF00, 0x3403, 0x3544, 0xFF01, 0x3104, 0x4B09, 0x4C05, 0x4D04, 0xFF00,
		0x4400, 0x4520, 0x4708, 0x4828, 0x6700, 0x7004, 0x7101, 0x72FE, 0x7600, 0x7700,
		0xFF01, 0x0D01, 0xFF00, 0x8001, 0x01F8, 0xFF01, 0x8E01, 0x0001, 0xFF00, 0x8000,
	}
)

func write(t *chip.Talk, settings ...uint16) {
	for _, setting := range settings {
		t.Write(byte(setting>>8), byte(setting))
	}
}

// setUp tunes and calibrates the chip, and returns its stop value.
func setUp(t *chip.Talk) (stop byte) {
	if t.Byte(regID) != identity {
		t.Write(regPage, 0) // a broken exchange may have left it on another page
		if id := t.Byte(regID); id != identity {
			t.Failf("not a VL53L0X (identity %#02x): the VL53L1X and VL6180X use this address too", id)
		}
	}
	t.Write(0x89, t.Byte(0x89)|0x01) // 2.8 V levels on the bus
	write(t, 0x8800)
	write(t, unlock...)
	stop = t.Byte(regStop)
	write(t, lock...)

	t.Write(0x60, t.Byte(0x60)|0x12) // no signal checks before the final range
	write(t, 0x4400, 0x4520, 0x01FF) // a signal of at least 0.25 million counts a second

	chooseDetectors(t)
	write(t, tuning...)

	write(t, 0x0A04) // flag each new result
	t.Write(0x84, t.Byte(0x84)&^0x10)
	write(t, 0x0B01, 0x01E8)

	write(t, 0x0101, 0x0041)
	awaitInterrupt(t, "calibrating the detectors' voltage")
	write(t, 0x0B01, 0x0000, 0x0102, 0x0001)
	awaitInterrupt(t, "calibrating the phase")
	write(t, 0x0B01, 0x0000, 0x01E8)
	return stop
}

// chooseDetectors enables as many reference detectors, and of the kind, as the factory recorded.
func chooseDetectors(t *chip.Talk) {
	write(t, unlock...)
	write(t, 0xFF06)
	t.Write(0x83, t.Byte(0x83)|0x04)
	write(t, 0xFF07, 0x8101, 0x8001, 0x946B, 0x8300)
	t.Await("reading the factory's record", pollStep, func() bool { return t.Byte(0x83) != 0 })
	write(t, 0x8301)
	record := t.Byte(0x92)
	write(t, 0x8100, 0xFF06)
	t.Write(0x83, t.Byte(0x83)&^0x04)
	write(t, 0xFF01)
	write(t, lock...)

	good := t.Read(0xB0, 6)
	write(t, 0xFF01, 0x4F00, 0x4E2C, 0xFF00, 0xB6B4)
	first, wanted := 0, record&0x7F
	if record&0x80 != 0 {
		first = 12 // the ones with an aperture start here
	}
	chosen := make([]byte, len(good))
	for i := first; i < 8*len(good) && wanted > 0; i++ {
		if bit := good[i/8] & (1 << (i % 8)); bit != 0 {
			chosen[i/8] |= bit
			wanted--
		}
	}
	t.Write(append([]byte{0xB0}, chosen...)...)
}
