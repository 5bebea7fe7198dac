// Package pca9685 drives hobby servos from a PCA9685 PWM chip.
//
// Such servos say nothing: a position is the one that was commanded, and a stall or
// a lost servo supply goes unseen. The driver has been tested only against a mock.
package pca9685

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/servo"
)

const (
	period = 20 * time.Millisecond
	// Frames that another program, or another oscillator setting, left running are
	// kept if they suit servos, since changing the rate would drop the arm.
	shortestFrame = 15 * time.Millisecond
	longestFrame  = 25 * time.Millisecond

	// After this many polls in a row have failed, the chip is absent.
	silentPollLimit = 5
)

// Bank is a [servo.Bank] of hobby servos on one PCA9685.
type Bank struct {
	config Config
	chip   chip
	enable board.Output // nil if there is none, or until it is open
	states []servo.State
	lo, hi int // the servos' channels lie in lo to hi-1

	fault  error // why the bank cannot be used; nil while it can
	misses int

	// What the chip was last known to hold, once adopted.
	adopted  bool
	settings settings
	enabled  bool // OE is low
	channels [channels]channel
	// What it may hold instead, because a write failed at an unknown point.
	unsure [channels]channel
	// The servos whose pulses come from us, or were adopted at the start.
	engaged []bool
}

var errNotPolled = errors.New("the PCA9685 is not connected")

// New returns a bank, without touching the chip: the first Poll finds it.
func New(config Config) *Bank {
	config.Address = cmp.Or(config.Address, DefaultAddress)
	config.OscillatorHz = cmp.Or(config.OscillatorHz, defaultOscillatorHz)
	b := &Bank{
		config: config, chip: chip{bus: config.Bus, address: config.Address},
		lo: channels, fault: errNotPolled, engaged: make([]bool, len(config.Servos)),
	}
	for _, s := range config.Servos {
		b.states = append(b.states, servo.State{Stale: true, Strength: 1, Calibration: s.calibration()})
		b.lo, b.hi = min(b.lo, s.Channel), max(b.hi, s.Channel+1)
	}
	return b
}

// Traits implements [servo.Bank].
func (b *Bank) Traits() servo.Traits { return servo.Traits{Period: period} }

// State implements [servo.Bank]. The raw unit of its calibration is microseconds.
func (b *Bank) State(i int) servo.State {
	s := b.states[i]
	s.Position, s.Powered, s.Stale = s.Goal, b.engaged[i] && b.fault == nil, b.misses > 0 || b.fault != nil
	return s
}

// Errors implements [servo.Bank].
func (b *Bank) Errors() uint64 { return b.chip.failures }

// Close gives up the OE line, and leaves the pulses running. A later Poll opens the
// line again. The bus is the caller's to close.
func (b *Bank) Close() error {
	enable := b.enable
	b.enable, b.fault = nil, errNotPolled
	if enable == nil {
		return nil
	}
	return enable.Close()
}

// Poll implements [servo.Bank], and only reads. An absent chip is an error for as
// long as it lasts. A chip that was reset, or no longer holds what was written, is
// an error once; after that no servo is Powered until it is engaged again.
func (b *Bank) Poll() error {
	now, err := b.look()
	if err == nil && b.compare(&now) != nil {
		// I2C has no checksum, and one damaged read must not cost the arm its position.
		b.chip.failures++
		now, err = b.look()
	}
	if err != nil {
		if b.misses++; b.fault == nil && b.misses < silentPollLimit {
			return nil
		}
		b.fault = err
		return err
	}
	b.fault, b.misses = nil, 0
	return b.accept(&now)
}

// view is what one look at the chip showed.
type view struct {
	settings settings
	enabled  bool
	channels [channels]channel // from lo to hi, and only if the settings suit servos
}

func (b *Bank) look() (v view, err error) {
	if b.fault != nil {
		if err := b.connect(); err != nil {
			return v, err
		}
	}
	if v.settings, err = b.chip.readSettings(); err != nil {
		return v, err
	}
	if b.suits(v.settings) {
		if err := b.chip.readChannels(b.lo, v.channels[b.lo:b.hi]); err != nil {
			return v, err
		}
	}
	level := gpio.Low
	if b.enable != nil {
		if level, err = b.enable.Level(); err != nil {
			return v, enableError(err)
		}
	}
	v.enabled = level == gpio.Low
	return v, nil
}

func (b *Bank) connect() error {
	if err := b.config.check(); err != nil {
		return err
	}
	if b.config.Enable != nil && b.enable == nil {
		enable, err := b.config.Enable()
		if err != nil {
			return enableError(err)
		}
		b.enable = enable
	}
	return b.chip.identify()
}

func enableError(err error) error { return fmt.Errorf("the PCA9685's OE pin: %w", err) }

// suits reports whether servos can be driven with these settings as they are.
func (b *Bank) suits(s settings) bool {
	frame := time.Duration(b.countUS(s) * frameCounts * float64(time.Microsecond))
	return s.mode1&(mode1ExternalClock|mode1Increment|mode1Sleep) == mode1Increment &&
		s.mode2 == mode2PushPull && shortestFrame <= frame && frame <= longestFrame
}

// countUS returns how many microseconds one count lasts.
func (b *Bank) countUS(s settings) float64 {
	return (float64(s.prescale) + 1) / b.config.OscillatorHz * 1e6
}

func (b *Bank) counts(pulseUS float64) float64 { return math.Round(pulseUS / b.countUS(b.settings)) }

// accept takes a view as the truth, and reports how it differs from what was expected.
func (b *Bank) accept(v *view) error {
	err := b.compare(v)
	if err != nil {
		b.chip.failures++
		clear(b.engaged)
	}
	b.settings, b.enabled, b.channels, b.unsure = v.settings, v.enabled, v.channels, v.channels
	for i, s := range b.config.Servos {
		counts := float64(v.channels[s.Channel].counts())
		pulsing := v.enabled && counts >= b.counts(ShortestPulseUS) && counts <= b.counts(LongestPulseUS)
		b.engaged[i] = pulsing && (b.engaged[i] || !b.adopted)
		if state := &b.states[i]; b.engaged[i] && b.counts(pulseAt(state.Calibration, state.Goal)) != counts {
			state.Goal = angleAt(state.Calibration, counts*b.countUS(v.settings))
		}
	}
	b.adopted = true
	return err
}

func (b *Bank) compare(v *view) error {
	const unknown = "so the arm's position is unknown"
	for i, s := range b.config.Servos {
		switch now := v.channels[s.Channel]; {
		case !b.engaged[i]:
		case !v.settings.awake():
			return fmt.Errorf("%s %w, %s: its logic supply probably dipped; feed the servos from a supply of their own", &b.chip, ErrReset, unknown)
		case !v.enabled:
			return fmt.Errorf("%s %w, %s: its OE pin went high; check that wire, and that no other program uses the pin", &b.chip, ErrMismatch, unknown)
		case v.settings != b.settings || now != b.channels[s.Channel] && now != b.unsure[s.Channel]:
			return fmt.Errorf("%s %w for %s (channel %d), %s: check its supply, and that no other program uses it", &b.chip, ErrMismatch, s.Name, s.Channel, unknown)
		}
	}
	return nil
}
