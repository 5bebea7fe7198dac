// Package contact reads a switch on a GPIO line. It gives closed (1 or 0).
package contact

import (
	"context"
	"io/fs"
	"sync"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/sensors"
)

// Switch is one contact, as a [sensors.Sensor].
type Switch struct {
	board board.Board
	pin   string
	pull  gpio.Pull

	mu     sync.Mutex
	line   board.Input // nil until it is first read, and after a failure
	closed bool
}

// New returns a switch between pin and ground, with [gpio.PullUp], or between pin
// and 3.3 V, with [gpio.PullDown]. It takes the line when it is first read.
func New(b board.Board, pin string, pull gpio.Pull) *Switch {
	return &Switch{board: b, pin: pin, pull: pull}
}

// Interval implements [sensors.Pacer].
func (*Switch) Interval() time.Duration { return sensors.DefaultInterval / 5 }

// Read implements [sensors.Sensor].
func (s *Switch) Read(context.Context) (sensors.Values, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fs.ErrClosed
	}
	if s.line == nil {
		line, err := s.board.Input(s.pin, s.pull)
		if err != nil {
			return nil, err
		}
		s.line = line
	}
	level, err := s.line.Read()
	if err != nil {
		_ = s.releaseLocked() // the read's error says more
		return nil, err
	}
	open := gpio.Level(s.pull == gpio.PullUp)
	return sensors.Values{"closed": sensors.Flag(level != open)}, nil
}

// Close gives the line up.
func (s *Switch) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.releaseLocked()
}

func (s *Switch) releaseLocked() error {
	line := s.line
	if s.line = nil; line == nil {
		return nil
	}
	return line.Close()
}
