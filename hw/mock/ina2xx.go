package mock

import (
	"encoding/binary"
	"time"
)

// INA2xx is an INA219 or INA226 power monitor. It starts on a 12 V supply that
// gives 0.35 A through a 0.1 ohm shunt.
//
// As on the real chips, every result is 0 until the first conversion after a
// reset, and current and power stay 0 until the calibration is written.
type INA2xx struct {
	sensorChip
	is226 bool

	busVolts, shuntVolts float64

	pointer             byte
	config, calibration uint16
	shunt, bus          int // the latest conversion
	ready               bool
	due                 time.Time // of the next
}

// NewINA219 returns an INA219 that has just been powered.
func NewINA219() *INA2xx { return newINA2xx(false) }

// NewINA226 returns an INA226 that has just been powered.
func NewINA226() *INA2xx { return newINA2xx(true) }

func newINA2xx(is226 bool) *INA2xx {
	c := &INA2xx{is226: is226, busVolts: 12, shuntVolts: 0.035}
	c.Reset()
	return c
}

// Set gives the voltages on the load and across the shunt.
func (c *INA2xx) Set(busVolts, shuntVolts float64) {
	defer c.lock()()
	c.convertLocked()
	c.busVolts, c.shuntVolts = busVolts, shuntVolts
}

// Reset is a loss of power, or a load spike.
func (c *INA2xx) Reset() {
	defer c.lock()()
	c.resetLocked()
}

func (c *INA2xx) resetLocked() {
	c.config = 0x399F
	if c.is226 {
		c.config = 0x4127
	}
	c.pointer, c.calibration, c.shunt, c.bus, c.ready = 0, 0, 0, 0, false
	c.due = time.Now().Add(c.cycle())
}

func (c *INA2xx) cycle() time.Duration {
	if c.is226 {
		return 2 * 1100 * time.Microsecond
	}
	return 2 * 532 * time.Microsecond
}

func (c *INA2xx) convertLocked() {
	if c.stalled || c.config&7 != 7 || time.Now().Before(c.due) {
		return
	}
	if c.is226 {
		c.shunt = sensorCounts(c.shuntVolts/2.5e-6, -32768, 32767)
		c.bus = sensorCounts(c.busVolts/1.25e-3, 0, 32767)
	} else {
		limit := [...]float64{4000, 8000, 16000, 32000}[c.config>>11&3]
		c.shunt = sensorCounts(c.shuntVolts/10e-6, -limit, limit)
		c.bus = sensorCounts(c.busVolts/4e-3, 0, 8000)
	}
	c.ready, c.due = true, time.Now().Add(c.cycle())
}

// Tx implements [I2CDevice].
func (c *INA2xx) Tx(w, r []byte) error {
	defer c.lock()()
	c.convertLocked()
	if data := c.selectLocked(&c.pointer, w); len(data) >= 2 {
		c.writeLocked(binary.BigEndian.Uint16(data))
	}
	if len(r) > 0 {
		repeatWord(r, c.readLocked())
	}
	return nil
}

func (c *INA2xx) writeLocked(word uint16) {
	switch {
	case c.pointer == 0 && word >= 0x8000:
		c.resetLocked()
	case c.pointer == 0 && c.is226:
		c.config, c.ready = word&0x0FFF|0x4000, false
	case c.pointer == 0:
		c.config, c.ready = word&0x3FFF, false
	case c.pointer == 5 && c.is226:
		c.calibration = word & 0x7FFF
	case c.pointer == 5:
		c.calibration = word &^ 1
	}
}

func (c *INA2xx) readLocked() uint16 {
	current, perWatt := int64(c.shunt)*int64(c.calibration)/4096, int64(5000)
	if c.is226 {
		current, perWatt = int64(c.shunt)*int64(c.calibration)/2048, 20000
	}
	switch p := c.pointer; {
	case p == 0:
		return c.config
	case p == 1:
		return uint16(c.shunt)
	case p == 2 && c.is226:
		return uint16(c.bus)
	case p == 2 && c.ready:
		return uint16(c.bus<<3 | 2)
	case p == 2:
		return uint16(c.bus << 3)
	case p == 3:
		c.ready = c.ready && c.is226
		return uint16(max(current, -current) * int64(c.bus) / perWatt)
	case p == 4:
		return uint16(current)
	case p == 5:
		return c.calibration
	case p == 6 && c.is226 && c.ready:
		c.ready = false
		return 8
	case p == 0xFE && c.is226:
		return 0x5449
	case p == 0xFF && c.is226:
		return 0x2260
	}
	return 0
}
