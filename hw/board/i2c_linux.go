package board

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"
)

// From linux/i2c-dev.h and linux/i2c.h.
const (
	i2cSetAddress = 0x0703
	i2cTransfer   = 0x0707
	i2cFlagRead   = 0x0001
	i2cMaxBytes   = 8192
)

type i2cMessage struct {
	addr, flags, length uint16
	data                *byte
}

type i2cRequest struct {
	messages *i2cMessage
	count    uint32
}

// i2cBus stands in for periph's, which hands the kernel stack addresses that can
// go stale, and drops the errno that tells a silent chip from a lost bus.
type i2cBus struct {
	path string

	descriptor
	unclaimed [0x80]bool // addresses known to have no kernel driver
	messages  [2]i2cMessage
	request   i2cRequest
}

func (host) I2C(name string) (i2c.BusCloser, error) {
	path, err := I2CPath(name)
	if err != nil {
		return nil, err
	}
	fd, err := openDevice(path)
	if err != nil {
		return nil, i2cRemedies.explain(path, err)
	}
	return &i2cBus{path: path, descriptor: descriptor{fd: fd}}, nil
}

func (b *i2cBus) String() string { return b.path }

func (b *i2cBus) SetSpeed(physic.Frequency) error {
	return fmt.Errorf("%s: the speed is set at boot, with dtparam=i2c_arm_baudrate in /boot/firmware/config.txt", b.path)
}

// Tx writes w and then reads r, in one transaction. With neither it sends the
// address alone.
func (b *i2cBus) Tx(addr uint16, w, r []byte) error {
	if int(addr) >= len(b.unclaimed) || len(w) > i2cMaxBytes || len(r) > i2cMaxBytes {
		return fmt.Errorf("%s address %#02x: a transfer takes an address up to 0x7f, and up to %d bytes each way", b.path, addr, i2cMaxBytes)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.fd < 0 {
		return fmt.Errorf("%s: %w", b.path, fs.ErrClosed)
	}
	if err := b.transferLocked(addr, w, r); err != nil {
		return b.explainLocked(addr, err)
	}
	return nil
}

func (b *i2cBus) transferLocked(addr uint16, w, r []byte) error {
	// A transfer would go behind the back of a kernel driver; only this call notices one.
	if !b.unclaimed[addr] {
		if err := unix.IoctlSetInt(b.fd, i2cSetAddress, int(addr)); err != nil {
			return err
		}
		b.unclaimed[addr] = true
	}
	messages := b.messages[:0]
	if len(w) > 0 || len(r) == 0 {
		messages = append(messages, i2cMessage{addr, 0, uint16(len(w)), unsafe.SliceData(w)})
	}
	if len(r) > 0 {
		messages = append(messages, i2cMessage{addr, i2cFlagRead, uint16(len(r)), unsafe.SliceData(r)})
	}
	b.request = i2cRequest{&messages[0], uint32(len(messages))}
	done, err := ioctl(b.fd, i2cTransfer, unsafe.Pointer(&b.request))
	if err == nil && done != len(messages) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (b *i2cBus) explainLocked(addr uint16, err error) error {
	// An unplugged adapter fails just as a silent chip does, but its file has gone.
	var opened, present unix.Stat_t
	if unix.Fstat(b.fd, &opened) != nil || unix.Stat(b.path, &present) != nil || opened.Ino != present.Ino {
		return fmt.Errorf("%s: %w: its adapter was unplugged", b.path, ErrMissing)
	}
	device := fmt.Sprintf("%s address %#02x", b.path, addr)
	switch {
	case errors.Is(err, unix.ENXIO), errors.Is(err, unix.EREMOTEIO):
		return fmt.Errorf("%s: %w (%w): check the chip's power, its address, and the SDA and SCL wires", device, ErrNoAnswer, err)
	case errors.Is(err, unix.ETIMEDOUT):
		return fmt.Errorf("%s: %w: something holds SDA or SCL low; check the wiring, and cycle the chips' power", device, err)
	}
	return i2cRemedies.explain(device, err)
}
