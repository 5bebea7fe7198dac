package mock

import (
	"encoding/binary"
	"time"
)

// ADS1115 is a four-input converter, with 1.65 V on each input at first.
//
// Its clock is 10% slow. As on the real chip, reading early gives the previous
// conversion, of whatever input, and a start during a conversion is ignored.
type ADS1115 struct {
	sensorChip
	volts [4]float64

	pointer    byte
	registers  [4]uint16
	converting bool
	running    uint16 // the configuration with which the conversion began
	due        time.Time
}

// NewADS1115 returns a chip that has just been powered.
func NewADS1115() *ADS1115 {
	c := &ADS1115{volts: [4]float64{1.65, 1.65, 1.65, 1.65}}
	c.Reset()
	return c
}

// Set gives the voltage on an input, 0 to 3.
func (c *ADS1115) Set(input int, volts float64) {
	defer c.lock()()
	c.finishLocked()
	c.volts[input] = volts
}

// Reset is a loss of power.
func (c *ADS1115) Reset() {
	defer c.lock()()
	c.pointer, c.converting, c.registers = 0, false, [4]uint16{0, 0x0583, 0x8000, 0x7FFF}
}

// Tx implements [I2CDevice].
func (c *ADS1115) Tx(w, r []byte) error {
	defer c.lock()()
	c.finishLocked()
	data := c.selectLocked(&c.pointer, w)
	c.pointer &= 3
	if len(data) >= 2 && c.pointer != 0 {
		word := binary.BigEndian.Uint16(data)
		c.registers[c.pointer] = word
		if c.pointer == 1 {
			c.registers[1] &= 0x7FFF
			c.beginLocked(word >= 0x8000)
		}
	}
	word := c.registers[c.pointer]
	if c.pointer == 1 && !c.converting {
		word |= 0x8000
	}
	repeatWord(r, word)
	return nil
}

// beginLocked starts a conversion if one is asked for, or if the chip runs freely.
func (c *ADS1115) beginLocked(asked bool) {
	config := c.registers[1]
	if !c.converting && (asked || config&0x0100 == 0) {
		perSecond := [...]time.Duration{8, 16, 32, 64, 128, 250, 475, 860}[config>>5&7]
		c.converting, c.running, c.due = true, config, time.Now().Add(1100*time.Millisecond/perSecond)
	}
}

func (c *ADS1115) finishLocked() {
	if !c.converting || c.stalled || time.Now().Before(c.due) {
		return
	}
	v := c.volts
	input := [...]float64{v[0] - v[1], v[0] - v[3], v[1] - v[3], v[2] - v[3], v[0], v[1], v[2], v[3]}[c.running>>12&7]
	fullScale := [...]float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256}[c.running>>9&7]
	c.registers[0] = uint16(sensorCounts(input/fullScale*32768, -32768, 32767))
	c.converting = false
	c.beginLocked(false)
}
