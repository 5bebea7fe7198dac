package mock

import (
	"encoding/binary"
	"time"
)

// MPU6050 is an accelerometer and gyroscope, at first lying flat and still at 25 °C.
//
// As on the real chip, it resets into sleep, where its data stays as it was, and
// takes 30 ms to wake.
type MPU6050 struct {
	sensorChip
	id              byte
	accelG, gyroDPS [3]float64
	tempC           float64

	pointer   byte
	registers [128]byte
	awakeAt   time.Time
}

// NewMPU6050 returns a chip with an identity: 0x68 for a true MPU-6050, or one that
// is often sold as it, such as 0x98, or 0x70 for an MPU-6500. That one resets
// awake, and its thermometer has another scale.
func NewMPU6050(id byte) *MPU6050 {
	c := &MPU6050{id: id, accelG: [3]float64{0, 0, 1}, tempC: 25}
	c.Reset()
	return c
}

// Set gives what the chip feels: acceleration in g, and turning in degrees a second.
func (c *MPU6050) Set(accelG, gyroDPS [3]float64, tempC float64) {
	defer c.lock()()
	c.accelG, c.gyroDPS, c.tempC = accelG, gyroDPS, tempC
}

// Reset is a loss of power.
func (c *MPU6050) Reset() {
	defer c.lock()()
	c.resetLocked()
}

func (c *MPU6050) is6500() bool { return c.id == 0x70 || c.id == 0x71 || c.id == 0x73 }

func (c *MPU6050) resetLocked() {
	c.registers = [128]byte{0x6B: 0x40, 0x75: c.id}
	if c.is6500() {
		c.registers[0x6B] = 0x01
	}
}

// Tx implements [I2CDevice].
func (c *MPU6050) Tx(w, r []byte) error {
	defer c.lock()()
	c.sampleLocked()
	for _, b := range c.selectLocked(&c.pointer, w) {
		switch reg := c.pointer & 0x7F; {
		case reg == 0x6B && b >= 0x80:
			c.resetLocked()
		case reg == 0x6B && c.registers[reg]&0x40 != 0:
			c.registers[reg], c.awakeAt = b, time.Now().Add(30*time.Millisecond)
		case reg != 0x75 && (reg < 0x3A || reg > 0x60):
			c.registers[reg] = b
		}
		c.pointer++
	}
	for i := range r {
		reg := c.pointer & 0x7F
		r[i] = c.registers[reg]
		if reg == 0x3A {
			c.registers[reg] = 0 // reading clears the flags
		}
		c.pointer++
	}
	return nil
}

func (c *MPU6050) sampleLocked() {
	if c.stalled || c.registers[0x6B]&0x40 != 0 || time.Now().Before(c.awakeAt) {
		return
	}
	put := func(reg int, value float64) {
		binary.BigEndian.PutUint16(c.registers[reg:], uint16(sensorCounts(value, -32768, 32767)))
	}
	for axis := range 3 {
		put(0x3B+2*axis, c.accelG[axis]*[...]float64{16384, 8192, 4096, 2048}[c.registers[0x1C]>>3&3])
		put(0x43+2*axis, c.gyroDPS[axis]*[...]float64{131, 65.5, 32.8, 16.4}[c.registers[0x1B]>>3&3])
	}
	if c.is6500() {
		put(0x41, (c.tempC-21)*333.87)
	} else {
		put(0x41, (c.tempC-36.53)*340)
	}
	c.registers[0x3A] |= c.registers[0x38] & 1 // "data ready", if that flag is enabled
}
