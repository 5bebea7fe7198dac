package mock

import (
	"encoding/binary"
	"time"
)

// VL53L0X is a laser range finder, at first 250 mm from a wall.
//
// As on the real chip, registers are in pages, a result stays flagged as new until
// it is cleared, and a chip that was not set up still ranges. This one then reads
// 40 mm long.
type VL53L0X struct {
	sensorChip
	mm     float64
	status byte // one that overrides the distance's own; 0 for none

	pointer, page   byte
	pages           [8][256]byte
	running         bool
	due             time.Time
	voltage, phase  bool // calibrated
	stopValueHanded bool
}

const vl53StopValue = 0x3C

// NewVL53L0X returns a chip that has just been powered.
func NewVL53L0X() *VL53L0X {
	c := &VL53L0X{mm: 250}
	c.Reset()
	return c
}

// Set gives the distance to the target. The chip sees from 30 to 1200 mm.
func (c *VL53L0X) Set(mm float64) {
	defer c.lock()()
	c.finishLocked()
	c.mm = mm
}

// SetStatus makes every result carry a status, such as 1 for a failed laser or 4
// for a weak signal, until it is called with 0.
func (c *VL53L0X) SetStatus(status byte) {
	defer c.lock()()
	c.status = status
}

// Reset is a loss of power.
func (c *VL53L0X) Reset() {
	defer c.lock()()
	c.pages = [8][256]byte{
		0: {0x01: 0xFF, 0x84: 0x11, 0xC0: 0xEE, 0xC1: 0xAA, 0xC2: 0x10},
		1: {0x91: vl53StopValue},
		7: {0x92: 0x85}, // five reference detectors, with apertures
	}
	copy(c.pages[0][0xB0:], []byte{0xFF, 0xDF, 0xFE, 0xFF, 0xFF, 0x0F}) // the good ones
	c.pointer, c.page = 0, 0
	c.running, c.voltage, c.phase, c.stopValueHanded = false, false, false, false
}

// Tx implements [I2CDevice].
func (c *VL53L0X) Tx(w, r []byte) error {
	defer c.lock()()
	c.finishLocked()
	for _, b := range c.selectLocked(&c.pointer, w) {
		c.writeLocked(c.pointer, b)
		c.pointer++
	}
	for i := range r {
		r[i] = c.pages[c.page][c.pointer]
		c.pointer++
	}
	return nil
}

func (c *VL53L0X) writeLocked(reg, value byte) {
	switch main := &c.pages[0]; {
	case reg == 0xFF:
		c.page = value & 7
	case c.page == 0 && reg == 0x00:
		main[reg], c.running = value&^1, value&1 != 0
		c.due = time.Now().Add(33 * time.Millisecond)
	case c.page == 0 && reg == 0x0B:
		main[0x13] = 0
	case c.page == 1 && reg == 0x91:
		c.stopValueHanded = value == vl53StopValue
	case c.page == 7 && reg == 0x83 && value == 0 && !c.stalled:
		c.pages[7][reg] = 0x10 // the factory's record is ready
	default:
		c.pages[c.page][reg] = value
	}
}

// tunedLocked looks at the last of the tuning values, and at the detectors chosen.
func (c *VL53L0X) tunedLocked() bool {
	return c.pages[1][0x8E] == 1 && [6]byte(c.pages[0][0xB0:]) == [6]byte{0x00, 0xD0, 0x06}
}

func (c *VL53L0X) finishLocked() {
	if !c.running || c.stalled || time.Now().Before(c.due) {
		return
	}
	main := &c.pages[0]
	c.running, main[0x13] = false, 4
	switch main[0x01] {
	case 0x01:
		c.voltage = c.tunedLocked() && main[0x00] == 0x40
	case 0x02:
		c.phase = c.voltage
	default:
		status, mm := c.resultLocked()
		main[0x14] = status<<3 | 1
		binary.BigEndian.PutUint16(main[0x1E:], uint16(sensorCounts(mm, 0, 8190)))
	}
}

func (c *VL53L0X) resultLocked() (status byte, mm float64) {
	switch {
	case c.status != 0:
		return c.status, c.mm
	case c.mm > 1200:
		return 4, 8190
	case c.mm < 30:
		return 10, 20
	case !c.phase || !c.stopValueHanded:
		return 11, c.mm + 40
	}
	return 11, c.mm
}
