package board

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"
)

// LazyI2C returns a bus that opens on first use and again after an unplug, so
// that absent hardware is an error of a transfer and not of start-up.
func LazyI2C(b Board, name string) i2c.BusCloser {
	return &lazyBus{board: b, name: name}
}

type lazyBus struct {
	board Board
	name  string

	mu     sync.Mutex
	bus    i2c.BusCloser
	closed bool
}

func (l *lazyBus) String() string {
	if path, err := I2CPath(l.name); err == nil {
		return path
	}
	return l.name
}

func (l *lazyBus) Tx(addr uint16, w, r []byte) error {
	bus, err := l.open()
	if err != nil {
		return err
	}
	// Only the loss of the bus closes it: one silent chip must not disturb the others.
	if err = bus.Tx(addr, w, r); errors.Is(err, ErrMissing) {
		l.drop(bus)
	}
	return err
}

func (l *lazyBus) SetSpeed(f physic.Frequency) error {
	bus, err := l.open()
	if err != nil {
		return err
	}
	return bus.SetSpeed(f)
}

func (l *lazyBus) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	bus := l.bus
	l.bus, l.closed = nil, true
	if bus == nil {
		return nil
	}
	return bus.Close()
}

func (l *lazyBus) open() (i2c.BusCloser, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, fmt.Errorf("%s: %w", l, fs.ErrClosed)
	}
	if l.bus == nil {
		bus, err := l.board.I2C(l.name)
		if err != nil {
			return nil, err
		}
		l.bus = bus
	}
	return l.bus, nil
}

// drop closes bus, unless another goroutine has replaced it already.
func (l *lazyBus) drop(bus i2c.BusCloser) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bus == bus {
		l.bus = nil
		_ = bus.Close() // the transfer's error says more
	}
}
