package pca9685

import (
	"fmt"
	"math"
	"slices"
	"time"

	"periph.io/x/conn/v3/gpio"
)

// Engage implements [servo.Bank]. The servo runs to assumed at full speed from
// wherever it is, so engage one at a time, from a pose that is known.
func (b *Bank) Engage(i int, assumed float64) error {
	if b.State(i).Powered {
		return nil
	}
	if err := b.prepare(); err != nil || b.engaged[i] {
		return err
	}
	if err := b.checkGoal(i, assumed); err != nil {
		return err
	}
	return b.start(i, assumed)
}

// Pulse gives servo i a pulse of any length from [ShortestPulseUS] to
// [LongestPulseUS], engaged or not and whatever its calibration, so that a person
// can find that calibration. The servo runs there at full speed.
func (b *Bank) Pulse(i int, pulseUS float64) error {
	if !(pulseUS >= ShortestPulseUS && pulseUS <= LongestPulseUS) {
		return fmt.Errorf("a pulse of %v us is outside %d to %d", pulseUS, ShortestPulseUS, LongestPulseUS)
	}
	if err := b.prepare(); err != nil {
		return err
	}
	return b.start(i, angleAt(b.states[i].Calibration, pulseUS))
}

func (b *Bank) start(i int, goal float64) error {
	// If the write fails and yet arrives, the next poll finds the servo powered.
	b.engaged[i] = true
	err := b.give(i, []float64{goal})
	if err != nil {
		b.fault = err
	}
	return err
}

// refresh is a poll that tolerates no silence.
func (b *Bank) refresh() error {
	b.misses = silentPollLimit
	return b.Poll()
}

// prepare gets the chip ready to pulse, and starts no pulse.
func (b *Bank) prepare() error {
	if err := b.refresh(); err != nil {
		return err
	}
	if !b.suits(b.settings) {
		if err := b.setUp(); err != nil {
			return err
		}
	}
	if b.enabled {
		return nil
	}
	// Pulses that OE has been hiding would all start at once.
	if other, err := b.otherUser(); err != nil {
		return err
	} else if other >= 0 {
		return fmt.Errorf("%s has pulses waiting on channel %d, which is not the arm's, and lowering OE would start them: switch the chip's supply off and on", &b.chip, other)
	}
	next := b.channels
	for _, s := range b.config.Servos {
		next[s.Channel] = next[s.Channel].stopped()
	}
	if next != b.channels {
		if err := b.write(&next, b.lo, b.hi); err != nil {
			return err
		}
		time.Sleep(longestFrame)
	}
	return b.setEnabled(true)
}

func (b *Bank) setUp() error {
	if b.settings.mode1&mode1ExternalClock != 0 {
		return fmt.Errorf("%s is set to an external clock, which only a power cycle undoes: switch its supply off and on", &b.chip)
	}
	if b.settings.awake() {
		if err := b.allowBursts(); err != nil || b.suits(b.settings) {
			return err
		}
		if other, err := b.otherUser(); err != nil {
			return err
		} else if other >= 0 {
			return fmt.Errorf("%s runs channel %d for another program, with settings that do not suit servos: stop that program, and switch the chip's supply off and on", &b.chip, other)
		}
	}
	if err := b.chip.coldStart(prescaleFor(b.config.OscillatorHz)); err != nil {
		return err
	}
	if err := b.refresh(); err != nil || b.suits(b.settings) {
		return err
	}
	return fmt.Errorf("%s %w as its settings: check its supply, and that no other chip has its address", &b.chip, ErrMismatch)
}

// allowBursts turns auto-increment on, if another program runs the chip without it.
func (b *Bank) allowBursts() error {
	if b.settings.mode1&mode1Increment != 0 {
		return nil
	}
	if err := b.chip.write(regMode1, b.settings.mode1|mode1Increment); err != nil {
		return err
	}
	return b.refresh()
}

// otherUser returns an active channel that is none of the servos', or -1.
func (b *Bank) otherUser() (int, error) {
	var all [channels]channel
	if err := b.chip.readChannels(0, all[:]); err != nil {
		return -1, err
	}
	for _, s := range b.config.Servos {
		all[s.Channel] = channel{}
	}
	return slices.IndexFunc(all[:], channel.active), nil
}

func (b *Bank) setEnabled(on bool) error {
	if err := b.enable.Set(gpio.Level(!on)); err != nil {
		return enableError(err)
	}
	b.enabled = on
	return nil
}

// Move implements [servo.Bank], in one transfer. Channels that lie between the
// servos' are written as the latest Poll found them.
func (b *Bank) Move(first int, goals []float64) error {
	if first < 0 || first+len(goals) > len(b.states) {
		return fmt.Errorf("%d goals from servo %d on do not fit %d servos", len(goals), first, len(b.states))
	}
	if b.fault != nil || len(goals) == 0 {
		return b.fault
	}
	for n, goal := range goals {
		if !b.engaged[first+n] {
			return fmt.Errorf("%s has its pulses off, and gets no goal until it is engaged", b.config.Servos[first+n].Name)
		}
		if err := b.checkGoal(first+n, goal); err != nil {
			return err
		}
	}
	return b.give(first, goals)
}

// checkGoal compares whole counts, so that a goal that was adopted can be given again.
func (b *Bank) checkGoal(i int, goal float64) error {
	const degrees = 180 / math.Pi
	s, c := &b.config.Servos[i], b.states[i].Calibration
	if counts := b.counts(pulseAt(c, goal)); counts >= b.counts(s.MinUS) && counts <= b.counts(s.MaxUS) {
		return nil
	}
	return fmt.Errorf("%s: %.1f degrees needs a pulse of %.0f us, and it takes %.0f to %.0f (%.1f to %.1f degrees)",
		s.Name, goal*degrees, pulseAt(c, goal), s.MinUS, s.MaxUS, c.Min*degrees, c.Max*degrees)
}

func (b *Bank) give(first int, goals []float64) error {
	next, lo, hi := b.channels, channels, 0
	for n, goal := range goals {
		at := b.config.Servos[first+n].Channel
		next[at] = next[at].withCounts(int(b.counts(pulseAt(b.states[first+n].Calibration, goal))))
		lo, hi = min(lo, at), max(hi, at+1)
	}
	if err := b.write(&next, lo, hi); err != nil {
		return err
	}
	for n, goal := range goals {
		b.states[first+n].Goal = goal
	}
	return nil
}

func (b *Bank) write(next *[channels]channel, lo, hi int) error {
	copy(b.unsure[lo:hi], next[lo:hi])
	if err := b.chip.writeChannels(lo, next[lo:hi]); err != nil {
		return err
	}
	b.channels = *next
	return nil
}

// Limit implements [servo.Bank], and does nothing: a hobby servo has one strength.
func (b *Bank) Limit(int, float64) error { return nil }

// Relax implements [servo.Bank] by turning the pulses off, after which some servos
// go on holding. When no channel of the chip is left running, it also raises OE.
func (b *Bank) Relax(i int) error {
	if err := b.refresh(); b.fault != nil {
		return err
	}
	at := b.config.Servos[i].Channel
	if !b.settings.awake() {
		return nil
	}
	if err := b.allowBursts(); err != nil {
		return err
	}
	next := b.channels
	next[at] = next[at].stopped()
	if err := b.write(&next, at, at+1); err != nil {
		return err
	}
	b.engaged[i] = false
	if b.enable == nil || !b.enabled || slices.ContainsFunc(next[:], channel.active) {
		return nil
	}
	if other, err := b.otherUser(); err != nil || other >= 0 {
		return err
	}
	// OE acts at once, so let the last pulse end.
	time.Sleep(LongestPulseUS * time.Microsecond)
	return b.setEnabled(false)
}
