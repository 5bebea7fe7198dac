package pca9685

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"periph.io/x/conn/v3/i2c"
)

const (
	regMode1      = 0x00
	regMode2      = 0x01
	regSubaddress = 0x02 // three of them, then the all-call address
	regChannels   = 0x06 // for each: the count at which it goes on, then off
	regAll        = 0xFA // writes to every channel
	regPrescale   = 0xFE // takes a write only during sleep

	mode1Restart       = 0x80
	mode1ExternalClock = 0x40 // sticks until a reset
	mode1Increment     = 0x20 // without it, a burst lands on one register
	mode1Sleep         = 0x10
	mode2PushPull      = 0x04 // and nothing else: not inverted, and a burst applies at its end

	channels    = 16
	channelSize = 4
	frameCounts = 4096
	countMask   = frameCounts - 1
	fullBit     = 0x1000 // always on in the first word; always off, which wins, in the second

	allCallAddress = 0x70
	wakeTime       = time.Millisecond
	tries          = 3
)

// The causes that a [Bank]'s errors wrap.
var (
	// ErrAbsent means that nothing acknowledges the chip's address.
	ErrAbsent = errors.New("does not answer")
	// ErrOtherChip means that something else does.
	ErrOtherChip = errors.New("is not a PCA9685")
	// ErrReset means that the chip lost power, so the servos' positions are unknown.
	ErrReset = errors.New("was reset")
	// ErrMismatch means that its registers or its OE pin changed, with the same result.
	ErrMismatch = errors.New("no longer holds what was written")
)

// channel is one output's registers.
type channel struct{ on, off uint16 }

// active reports whether the output is ever high.
func (c channel) active() bool {
	return c.off&fullBit == 0 && (c.on&fullBit != 0 || c.on != c.off)
}

// counts returns the length of the pulse, or 0 if the output does not pulse.
func (c channel) counts() int {
	if (c.on|c.off)&fullBit != 0 {
		return 0
	}
	return int((c.off - c.on) & countMask)
}

// withCounts keeps the pulse's start, since moving that would stretch one frame.
func (c channel) withCounts(counts int) channel {
	on := c.on & countMask
	return channel{on, (on + uint16(counts)) & countMask}
}

// stopped keeps the counts, which still say where the servo last was.
func (c channel) stopped() channel { return channel{c.on, c.off | fullBit} }

// settings is what decides how channels become pulses.
type settings struct{ mode1, mode2, prescale byte }

func (s settings) awake() bool { return s.mode1&mode1Sleep == 0 }

// prescaleFor returns the prescale that comes nearest to one frame a period.
func prescaleFor(oscillatorHz float64) byte {
	return byte(math.Round(oscillatorHz*period.Seconds()/frameCounts) - 1)
}

// chip moves registers to and from a PCA9685.
type chip struct {
	bus      i2c.Bus
	address  uint16
	failures uint64
	out      [1 + channels*channelSize]byte
	in       [channels * channelSize]byte
}

func (c *chip) String() string { return fmt.Sprintf("the PCA9685 at %#02x on %s", c.address, c.bus) }

func (c *chip) transfer(w, r []byte) (err error) {
	for range tries {
		if err = c.bus.Tx(c.address, w, r); err == nil {
			return nil
		}
		c.failures++
	}
	return fmt.Errorf("%s %w (%w): check that its VCC has 3.3 V, the SDA, SCL and ground wires, its address jumpers, and that I2C is enabled", c, ErrAbsent, err)
}

func (c *chip) write(data ...byte) error { return c.transfer(append(c.out[:0], data...), nil) }

// read's result is good until the next read.
func (c *chip) read(reg byte, count int) ([]byte, error) {
	return c.in[:count], c.transfer(append(c.out[:0], reg), c.in[:count])
}

// readSettings works with or without auto-increment; without, mode2 means nothing.
func (c *chip) readSettings() (settings, error) {
	data, err := c.read(regMode1, 2)
	if err != nil {
		return settings{}, err
	}
	s := settings{mode1: data[0] &^ mode1Restart, mode2: data[1]}
	data, err = c.read(regPrescale, 1)
	s.prescale = data[0]
	return s, err
}

func (c *chip) readChannels(first int, into []channel) error {
	data, err := c.read(byte(regChannels+first*channelSize), len(into)*channelSize)
	if err != nil {
		return err
	}
	for i := range into {
		at := data[i*channelSize:]
		into[i] = channel{binary.LittleEndian.Uint16(at), binary.LittleEndian.Uint16(at[2:])}
	}
	return nil
}

// writeChannels writes whole channels in one transfer. Parts of one, written apart,
// could make a pulse of a length that nobody asked for.
func (c *chip) writeChannels(first int, from []channel) error {
	data := append(c.out[:0], byte(regChannels+first*channelSize))
	for _, ch := range from {
		data = binary.LittleEndian.AppendUint16(data, ch.on)
		data = binary.LittleEndian.AppendUint16(data, ch.off)
	}
	return c.transfer(data, nil)
}

// coldStart leaves the chip running with every channel off, and deaf to the
// all-call address, which is also that of the usual I2C multiplexer.
func (c *chip) coldStart(prescale byte) error {
	for _, data := range [][]byte{
		{regMode1, mode1Sleep | mode1Increment},
		{regPrescale, prescale},
		{regMode2, mode2PushPull},
		{regAll, 0, 0, 0, fullBit >> 8},
		{regMode1, mode1Increment},
	} {
		if err := c.write(data...); err != nil {
			return err
		}
	}
	time.Sleep(wakeTime)
	return nil
}

// identify goes by the reset values of the spare addresses, which hardly anyone
// changes, since the chip has no id register.
func (c *chip) identify() error {
	if c.address < 0x40 || c.address > 0x7F || c.address == allCallAddress {
		return fmt.Errorf("%#02x is no PCA9685's own address: those run from 0x40 to 0x7f, without 0x70, which they all share", c.address)
	}
	matches := 0
	for i, want := range []byte{0xE2, 0xE4, 0xE8, 0xE0} {
		data, err := c.read(regSubaddress+byte(i), 1)
		if err != nil {
			return err
		}
		if data[0] == want {
			matches++
		}
	}
	if matches < 2 {
		return fmt.Errorf("what answers at %#02x on %s %w, or shares its address with another chip: an INA219 or INA226 also starts at 0x40, so move one with its address jumpers", c.address, c.bus, ErrOtherChip)
	}
	return nil
}
