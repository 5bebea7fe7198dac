package pca9685

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/servo"
)

const (
	// DefaultAddress is that of a board with no address jumper closed.
	DefaultAddress = 0x40
	// This is only typical: boards are as much as 11% off.
	defaultOscillatorHz = 25e6
)

// The bounds of every pulse that is sent or adopted.
const (
	ShortestPulseUS = 300
	LongestPulseUS  = 3000
)

// Config describes a bank.
type Config struct {
	Bus          i2c.Bus
	Address      uint16  // 0 for [DefaultAddress]
	OscillatorHz float64 // 20e6 to 30e6, or 0 for the typical 25e6
	// Enable opens the line that is wired to OE, and is nil if none is.
	Enable func() (board.Output, error)
	Servos []Servo
}

// Servo says which pulse puts a servo at which angle.
type Servo struct {
	Name    string
	Channel int      // 0 to 15
	Points  [2]Point // two points on a straight line
	// MinUS and MaxUS bound the pulses that a goal may need.
	MinUS, MaxUS float64
}

// Point is a joint angle in radians, and the pulse that gives it.
type Point struct{ Angle, PulseUS float64 }

func (s Servo) calibration() servo.Calibration {
	a, b := s.Points[0], s.Points[1]
	c := servo.Calibration{RawScale: (b.PulseUS - a.PulseUS) / (b.Angle - a.Angle)}
	c.RawZero = a.PulseUS - a.Angle*c.RawScale
	lo, hi := angleAt(c, s.MinUS), angleAt(c, s.MaxUS)
	c.Min, c.Max = min(lo, hi), max(lo, hi)
	return c
}

func angleAt(c servo.Calibration, pulseUS float64) float64 { return (pulseUS - c.RawZero) / c.RawScale }

func pulseAt(c servo.Calibration, angle float64) float64 { return c.RawZero + angle*c.RawScale }

func (c Config) check() error {
	if c.Bus == nil || len(c.Servos) == 0 {
		return errors.New("a PCA9685 needs an I2C bus and at least one servo")
	}
	if !(c.OscillatorHz >= 20e6 && c.OscillatorHz <= 30e6) {
		return fmt.Errorf("a PCA9685's oscillator runs at 20000000 to 30000000 Hz, not %v", c.OscillatorHz)
	}
	for i, s := range c.Servos {
		first := slices.IndexFunc(c.Servos, func(other Servo) bool { return other.Channel == s.Channel })
		switch slope := math.Abs(s.calibration().RawScale); {
		case s.Channel < 0 || s.Channel >= channels:
			return fmt.Errorf("%s is on channel %d, and channels run from 0 to 15", s.Name, s.Channel)
		case first < i:
			return fmt.Errorf("%s and %s are both on channel %d: give each its own", c.Servos[first].Name, s.Name, s.Channel)
		case !(slope > 0 && slope < math.Inf(1)):
			return fmt.Errorf("%s needs two calibration points that differ in both angle and pulse, not %v", s.Name, s.Points)
		case !(ShortestPulseUS <= s.MinUS && s.MinUS < s.MaxUS && s.MaxUS <= LongestPulseUS):
			return fmt.Errorf("%s needs a range of pulses within %d to %d us, shortest first, not %v to %v", s.Name, ShortestPulseUS, LongestPulseUS, s.MinUS, s.MaxUS)
		}
	}
	return nil
}
