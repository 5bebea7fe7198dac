package mock

import (
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"

	"github.com/robotnode/robotnode/hw/board"
)

// I2CDevice is a chip on an [I2CBus].
type I2CDevice interface {
	// Tx is one whole transaction: it writes w and then, after a repeated START,
	// fills r. The bus holds no lock meanwhile, so the chip guards its own state.
	Tx(w, r []byte) error
}

// I2CBus is an [i2c.Bus] with chips on it. The zero value is an empty bus.
type I2CBus struct {
	path string

	mu        sync.Mutex
	chips     map[uint16]I2CDevice
	faults    map[uint16]error
	transfers int
	unplugged bool
	unplugs   int
}

// Bus returns an I2C bus, adding it if the board has none of that name. It
// panics if name is not one that [board.Board] takes.
func (b *Board) Bus(name string) *I2CBus {
	path, err := board.I2CPath(name)
	if err != nil {
		panic(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buses[path] == nil {
		b.buses[path] = &I2CBus{path: path}
	}
	return b.buses[path]
}

// I2C implements [board.Board].
func (b *Board) I2C(name string) (i2c.BusCloser, error) {
	path, err := board.I2CPath(name)
	if err != nil {
		return nil, err
	}
	if err := b.refusal(path); err != nil {
		return nil, err
	}
	b.mu.Lock()
	bus := b.buses[path]
	b.mu.Unlock()
	if bus != nil {
		if unplugs, present := bus.plugging(); present {
			return &i2cHandle{I2CBus: bus, openedAt: unplugs}, nil
		}
	}
	return nil, deviceError(path, board.ErrMissing)
}

// Attach puts a chip at an address, in place of any that is there.
func (b *I2CBus) Attach(addr uint16, dev I2CDevice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.chips == nil {
		b.chips = map[uint16]I2CDevice{}
	}
	b.chips[addr] = dev
}

// Detach takes a chip away, so that its address is not acknowledged.
func (b *I2CBus) Detach(addr uint16) { b.Attach(addr, nil) }

// Fail makes transfers to an address return err, until it is called with nil.
func (b *I2CBus) Fail(addr uint16, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.faults == nil {
		b.faults = map[uint16]error{}
	}
	b.faults[addr] = err
}

// Unplug removes the whole bus, as with a USB adapter. A handle that is open
// fails from now on, even after [I2CBus.Plug].
func (b *I2CBus) Unplug() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unplugged = true
	b.unplugs++
}

// Plug brings the bus back, with its chips.
func (b *I2CBus) Plug() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unplugged = false
}

func (b *I2CBus) plugging() (unplugs int, present bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unplugs, !b.unplugged
}

// Transfers returns how many transactions have been tried, answered or not.
func (b *I2CBus) Transfers() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.transfers
}

// Tx implements [i2c.Bus]. An address with no chip gives [board.ErrNoAnswer].
func (b *I2CBus) Tx(addr uint16, w, r []byte) error {
	b.mu.Lock()
	b.transfers++
	chip, fault, unplugged := b.chips[addr], b.faults[addr], b.unplugged
	b.mu.Unlock()
	switch {
	case unplugged:
		return deviceError(b.String(), board.ErrMissing)
	case fault == nil && chip != nil:
		return chip.Tx(w, r)
	case fault == nil:
		fault = board.ErrNoAnswer
	}
	return fmt.Errorf("%s address %#02x: %w", b, addr, fault)
}

// SetSpeed implements [i2c.Bus], and does nothing.
func (b *I2CBus) SetSpeed(physic.Frequency) error { return nil }

func (b *I2CBus) String() string {
	if b.path == "" {
		return "mock I2C bus"
	}
	return b.path
}

type i2cHandle struct {
	*I2CBus
	openedAt int // the bus's count of unplugs
	closed   atomic.Bool
}

func (h *i2cHandle) Tx(addr uint16, w, r []byte) error {
	if h.closed.Load() {
		return deviceError(h.path, fs.ErrClosed)
	}
	if unplugs, _ := h.plugging(); unplugs != h.openedAt {
		return deviceError(h.path, board.ErrMissing)
	}
	return h.I2CBus.Tx(addr, w, r)
}

func (h *i2cHandle) Close() error {
	h.closed.Store(true)
	return nil
}
