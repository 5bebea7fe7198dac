package gripper

import (
	"cmp"
	"errors"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
)

const (
	// A pump takes this long to make or lose its vacuum.
	switchDelay = 300 * time.Millisecond
	reopenEvery = 500 * time.Millisecond
)

var errNotOpen = errors.New("the gripper's pin is not open")

// Switch is an on/off gripper, such as a suction cup or a magnet.
type Switch struct {
	open func() (board.Output, error)
	on   gpio.Level

	pin      board.Output
	fault    error // why pin is nil
	retryAt  time.Time
	want     gpio.Level
	switched time.Time
}

// NewSwitch returns a gripper that holds while a line is at the level on. It opens
// the line at the first Read, and again after a fault, and adopts its level.
func NewSwitch(open func() (board.Output, error), on gpio.Level) *Switch {
	return &Switch{open: open, on: on, fault: errNotOpen}
}

// Read implements [Gripper].
func (s *Switch) Read() (Status, error) {
	if s.pin == nil && !time.Now().Before(s.retryAt) {
		s.pin, s.fault = s.open()
		s.retryAt = time.Now().Add(reopenEvery)
	}
	level := s.on
	if s.fault == nil {
		level, s.fault = s.pin.Level()
	}
	if s.fault != nil {
		_ = s.Close()
		return Status{State: Unknown, Laden: true}, s.fault
	}
	if level == s.on {
		return Status{State: Unknown, Laden: true}, nil
	}
	return Status{State: Open}, nil
}

// Begin implements [Gripper].
func (s *Switch) Begin(r Request) {
	s.want, s.switched = s.on == gpio.Level(r.Close), time.Time{}
}

// Step implements [Gripper].
func (s *Switch) Step() (bool, error) {
	if s.switched.IsZero() {
		if err := s.set(s.want); err != nil {
			return false, err
		}
		s.switched = time.Now()
	}
	return time.Since(s.switched) >= switchDelay, nil
}

// Weaken implements [Gripper]. Only 0 has an effect.
func (s *Switch) Weaken(strength float64) error {
	if strength > 0 {
		return nil
	}
	return s.set(!s.on)
}

func (s *Switch) set(level gpio.Level) error {
	if s.fault != nil {
		return s.fault
	}
	return s.pin.Set(level)
}

// Close gives up the line, and leaves it at its level.
func (s *Switch) Close() error {
	pin := s.pin
	if s.pin, s.fault = nil, cmp.Or(s.fault, errNotOpen); pin == nil {
		return nil
	}
	return pin.Close()
}
