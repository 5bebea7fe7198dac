package mock

import (
	"encoding/binary"
	"sort"
	"time"
)

// BMx280 is a BME280 or BMP280, at first in air of 22.5 °C, 101325 Pa and 45%.
//
// As on the real chips, writes are pairs of register and value, the humidity
// setting counts only from the next write of F4, and the data keeps its old or
// reset value until a measurement ends.
type BMx280 struct {
	sensorChip
	raw [8]byte // what a measurement would find

	pointer        byte
	registers      [256]byte
	humidityOn     bool
	trimAt, doneAt time.Time
}

// NewBME280 returns a chip that has just been powered.
func NewBME280() *BMx280 { return newBMx280(0x60) }

// NewBMP280 returns a chip that has just been powered. It has no humidity.
func NewBMP280() *BMx280 { return newBMx280(0x58) }

func newBMx280(id byte) *BMx280 {
	c := &BMx280{}
	c.registers[0xD0] = id
	for i, word := range []int{28009, 26512, 50, 37102, -10634, 3024, 6894, -61, -7, 9900, -10230, 4285} {
		binary.LittleEndian.PutUint16(c.registers[0x88+2*i:], uint16(word))
	}
	c.Load(0xA1, 75)
	c.Load(0xE1, 0x62, 0x01, 0x00, 0x14, 0x2B, 0x03, 0x1E)
	c.Set(22.5, 101325, 45)
	c.Reset()
	return c
}

// Load replaces factory data from a register on: the trim at 88, A1 and E1, or
// the identity at D0. Call Set or SetRaw after it.
func (c *BMx280) Load(reg byte, data ...byte) {
	defer c.lock()()
	copy(c.registers[reg:], data)
}

// SetRaw gives the bytes that a measurement puts at F7.
func (c *BMx280) SetRaw(data ...byte) {
	defer c.lock()()
	copy(c.raw[:], data)
}

// Set gives the air. It searches for the raw values with Bosch's whole-number
// formulas, so that it checks a driver which uses the floating-point ones.
func (c *BMx280) Set(tempC, pascals, percentRH float64) {
	defer c.lock()()
	t := sort.Search(1<<20-1, func(raw int) bool { return float64(c.fineLocked(int64(raw))) >= tempC*5120 })
	fine := c.fineLocked(int64(t))
	p := sort.Search(1<<20-1, func(raw int) bool { return float64(c.pressureLocked(int64(raw), fine)) <= pascals*256 })
	h := sort.Search(1<<16-1, func(raw int) bool { return float64(c.humidityLocked(int64(raw), fine)) >= percentRH*1024 })
	c.raw = [8]byte{byte(p >> 12), byte(p >> 4), byte(p << 4), byte(t >> 12), byte(t >> 4), byte(t << 4), byte(h >> 8), byte(h)}
}

// Reset is a loss of power.
func (c *BMx280) Reset() {
	defer c.lock()()
	c.resetLocked()
}

func (c *BMx280) resetLocked() {
	copy(c.registers[0xF2:], []byte{0, 0, 0, 0, 0, 0x80, 0, 0, 0x80, 0, 0, 0x80, 0})
	c.humidityOn, c.trimAt = false, time.Now().Add(2*time.Millisecond)
}

// Tx implements [I2CDevice].
func (c *BMx280) Tx(w, r []byte) error {
	defer c.lock()()
	c.advanceLocked()
	c.selectLocked(&c.pointer, w)
	for ; len(w) >= 2; w = w[2:] {
		switch reg, value := w[0], w[1]; {
		case reg == 0xE0 && value == 0xB6:
			c.resetLocked()
		case reg == 0xF4:
			c.registers[reg], c.humidityOn = value, c.registers[0xF2]&7 != 0
			c.doneAt = time.Now().Add(9300 * time.Microsecond)
		case reg == 0xF5, reg == 0xF2 && c.registers[0xD0] == 0x60:
			c.registers[reg] = value
		}
	}
	loading := time.Now().Before(c.trimAt)
	for i := range r {
		switch reg := c.pointer; {
		case reg == 0xF3 && loading:
			r[i] = 1
		case reg == 0xF3 && c.registers[0xF4]&3 != 0:
			r[i] = 8
		case loading && reg != 0xD0 && reg < 0xF2:
			r[i] = 0
		default:
			r[i] = c.registers[reg]
		}
		c.pointer++
	}
	return nil
}

func (c *BMx280) advanceLocked() {
	control := c.registers[0xF4]
	if control&3 == 0 || c.stalled || time.Now().Before(c.doneAt) {
		return
	}
	copy(c.registers[0xF7:], c.raw[:])
	for reg, skipped := range map[int]bool{0xF7: control>>2&7 == 0, 0xFA: control>>5 == 0, 0xFD: !c.humidityOn} {
		if skipped {
			copy(c.registers[reg:], []byte{0x80, 0, 0})
		}
	}
	if control&3 != 3 {
		c.registers[0xF4] &^= 3
	}
}

func (c *BMx280) unsignedLocked(reg int) int64 {
	return int64(binary.LittleEndian.Uint16(c.registers[reg:]))
}

func (c *BMx280) signedLocked(reg int) int64 { return int64(int16(c.unsignedLocked(reg))) }

// fineLocked gives 5120ths of a degree.
func (c *BMx280) fineLocked(raw int64) int64 {
	t1 := c.unsignedLocked(0x88)
	d := raw>>4 - t1
	return (raw>>3-2*t1)*c.signedLocked(0x8A)>>11 + (d*d>>12)*c.signedLocked(0x8C)>>14
}

// pressureLocked gives 256ths of a pascal.
func (c *BMx280) pressureLocked(raw, fine int64) int64 {
	k := func(n int) int64 { return c.signedLocked(0x8C + 2*n) }
	t := fine - 128000
	offset := t*t*k(6) + t*k(5)<<17 + k(4)<<35
	gain := (1<<47 + t*t*k(3)>>8 + t*k(2)<<12) * c.unsignedLocked(0x8E) >> 33
	if gain == 0 {
		return 0
	}
	p := ((1<<20-raw)<<31 - offset) * 3125 / gain
	return (p+k(9)*(p>>13)*(p>>13)>>25+k(8)*p>>19)>>8 + k(7)<<4
}

// humidityLocked gives 1024ths of a percent.
func (c *BMx280) humidityLocked(raw, fine int64) int64 {
	r := &c.registers
	h4, h5 := int64(int8(r[0xE4]))<<4|int64(r[0xE5]&15), int64(int8(r[0xE6]))<<4|int64(r[0xE5]>>4)
	t := fine - 76800
	warmth := (t * int64(int8(r[0xE7])) >> 10) * (t*int64(r[0xE3])>>11 + 1<<15) >> 10
	h := ((raw<<14 - h4<<20 - h5*t + 1<<14) >> 15) * (((warmth+1<<21)*c.signedLocked(0xE1) + 1<<13) >> 14)
	return (h - ((h>>15)*(h>>15)>>7)*int64(r[0xA1])>>4) >> 12
}
