package mock

import (
	"io/fs"
	"slices"
	"sync"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
)

// Pin is a GPIO line, seen from the wire. Left alone it follows its pull
// resistor, which starts as a pull-down.
type Pin struct {
	name string

	mu       sync.Mutex
	holder   *pinHandle
	pulledUp bool
	driven   bool // from outside
	outside  gpio.Level
	output   bool
	level    gpio.Level
	fault    error
	watchers []func(gpio.Level)
}

// Pin returns a GPIO line. It panics if name is not one that [board.Board] takes.
func (b *Board) Pin(name string) *Pin {
	name, err := board.PinName(name)
	if err != nil {
		panic(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pins[name] == nil {
		b.pins[name] = &Pin{name: name}
	}
	return b.pins[name]
}

// Input implements [board.Board]. Like a real line, it is busy until it is closed.
func (b *Board) Input(name string, pull gpio.Pull) (board.Input, error) {
	h, err := b.takePin(name)
	if err != nil {
		return nil, err
	}
	h.pin.mu.Lock()
	defer h.pin.mu.Unlock()
	h.pin.output = false
	if pull != gpio.PullNoChange {
		h.pin.pulledUp = pull == gpio.PullUp
	}
	return h, nil
}

// Output implements [board.Board]. The line keeps its level after Close, as on a Pi.
func (b *Board) Output(name string) (board.Output, error) {
	h, err := b.takePin(name)
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (b *Board) takePin(name string) (*pinHandle, error) {
	name, err := board.PinName(name)
	if err != nil {
		return nil, err
	}
	if err := b.refusal(name); err != nil {
		return nil, err
	}
	p := b.Pin(name)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holder != nil {
		return nil, deviceError(name, board.ErrBusy)
	}
	p.holder = &pinHandle{pin: p}
	return p.holder, nil
}

// Drive holds the line at a level from outside, as a closed switch does.
func (p *Pin) Drive(level gpio.Level) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.driven, p.outside = true, level
}

// Release leaves the line to its pull resistor, as an open switch or a cut wire does.
func (p *Pin) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.driven = false
}

// Fail makes reading and setting the line return err, until it is called with nil.
func (p *Pin) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = deviceError(p.name, err)
}

// Level returns the level on the wire.
func (p *Pin) Level() gpio.Level {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.levelLocked()
}

// Watch has f called after each Set of the line, which wires it to other mock hardware.
func (p *Pin) Watch(f func(gpio.Level)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchers = append(slices.Clip(p.watchers), f)
}

func (p *Pin) levelLocked() gpio.Level {
	switch {
	case p.output:
		return p.level
	case p.driven:
		return p.outside
	}
	return gpio.Level(p.pulledUp)
}

type pinHandle struct{ pin *Pin }

func (h *pinHandle) checkLocked() error {
	if h.pin.holder != h {
		return deviceError(h.pin.name, fs.ErrClosed)
	}
	return h.pin.fault
}

func (h *pinHandle) Read() (gpio.Level, error) {
	h.pin.mu.Lock()
	defer h.pin.mu.Unlock()
	if err := h.checkLocked(); err != nil {
		return gpio.Low, err
	}
	return h.pin.levelLocked(), nil
}

func (h *pinHandle) Level() (gpio.Level, error) { return h.Read() }

func (h *pinHandle) Set(level gpio.Level) error {
	p := h.pin
	p.mu.Lock()
	if err := h.checkLocked(); err != nil {
		p.mu.Unlock()
		return err
	}
	p.output, p.level = true, level
	watchers := p.watchers
	p.mu.Unlock()
	for _, watch := range watchers {
		watch(level)
	}
	return nil
}

func (h *pinHandle) Close() error {
	h.pin.mu.Lock()
	defer h.pin.mu.Unlock()
	if h.pin.holder == h {
		h.pin.holder = nil
	}
	return nil
}
