package feetech

import (
	"fmt"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/servo"
)

// Servo says how one servo's ticks become a joint angle in radians:
//
//	angle = ±(tick - zero) * 2π/4096 + Offset + Trim
//
// where zero is the middle of the servo's [Range].
type Servo struct {
	Name    string
	ID      byte
	Reverse bool    // the angle grows as the ticks fall
	Offset  float64 // the angle at zero
	FromMin bool    // zero is the minimum of the range, as for a jaw
	// Trim corrects one calibration, so it applies only while the servo's range
	// equals *TrimFor.
	TrimFor *Range
	Trim    float64
}

// joint is a servo, and what is known of it.
type joint struct {
	Servo
	facts Facts // Reading is kept up to date; the rest is as of connecting
	// When it last answered, and when it first missed a poll after that.
	heard, missedSince time.Time
	state              servo.State

	zero, scale, base float64 // angle = (tick - zero) * scale + base
}

func (j *joint) wrap(err error) error {
	if err != nil {
		return fmt.Errorf("%s (servo id %d): %w", j.Name, j.ID, err)
	}
	return nil
}

func (j *joint) trimmed() bool { return j.TrimFor != nil && *j.TrimFor == j.facts.Range }

func (j *joint) angle(tick int) float64 { return (float64(tick)-j.zero)*j.scale + j.base }

func (j *joint) tick(angle float64) float64 { return math.Round((angle-j.base)/j.scale + j.zero) }

// inRange returns the tick nearest to tick that the servo will go to.
func (j *joint) inRange(tick int) int { return max(j.facts.Range.Min, min(j.facts.Range.Max, tick)) }

func (j *joint) torqueLimit(strength float64) int {
	return max(1, int(math.Round(strength*float64(j.facts.MaxTorque))))
}

// adopt takes on a servo's calibration, and whatever it is doing.
func (j *joint) adopt(facts Facts) {
	j.facts = facts
	r := facts.Range
	middle := float64(r.Min+r.Max) / 2
	j.zero, j.scale, j.base = middle, 2*math.Pi/TicksPerTurn, j.Offset
	if j.FromMin {
		j.zero = float64(r.Min)
	}
	if j.Reverse {
		j.scale = -j.scale
	}
	if j.trimmed() {
		j.base += j.Trim
	}
	// Encoder counts repeat each turn. Take the turn that holds the range's middle.
	offset := float64(r.HomingOffset)
	offset -= TicksPerTurn * math.Floor((middle+offset)/TicksPerTurn)
	lo, hi := j.angle(r.Min), j.angle(r.Max)
	j.state.Calibration = servo.Calibration{
		Min: min(lo, hi), Max: max(lo, hi),
		RawZero: j.zero + offset - j.base/j.scale, RawScale: 1 / j.scale,
	}
	j.state.Powered = false
	j.update(facts.Reading)
}

// update takes in a reading. A goal or a strength stays as it was given, unrounded,
// while the servo agrees with it.
func (j *joint) update(r Reading) {
	s := &j.state
	switch goal := j.inRange(r.Goal); {
	case r.Goal != 0 && max(1, j.tick(s.Goal)) != float64(goal):
		s.Goal = j.angle(goal)
	case r.Goal == 0 && !s.Powered:
		// It has had no goal since power-up. If its torque is on, it holds where it is.
		s.Goal = j.angle(j.inRange(r.Position))
	}
	if s.Strength == 0 || j.torqueLimit(s.Strength) != r.TorqueLimit {
		s.Strength = min(1, float64(r.TorqueLimit)/float64(j.facts.MaxTorque))
	}
	s.Position, s.Powered, s.Stale = j.angle(r.Position), r.Powered, false
	s.Load = max(-1, min(1, float64(r.Load)/fullTorque))
	if j.Reverse {
		s.Load = -s.Load
	}
	s.TempC, s.Volts, s.Alarms = r.TempC, r.Volts, r.Alarms
	j.facts.Reading, j.heard, j.missedSince = r, time.Now(), time.Time{}
}
