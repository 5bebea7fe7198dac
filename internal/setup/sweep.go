package setup

import (
	"math"

	"github.com/robotnode/robotnode/hw/servo/feetech"
)

const (
	turn   = feetech.TicksPerTurn
	middle = turn/2 - 1 // where LeRobot puts the pose that is held
	tick   = 2 * math.Pi / turn
	// No hand turns a joint this far between two samples, so which way it went is unknown.
	longestStep = turn / 4
)

// sweep follows one encoder as a hand turns its joint. Its counts run on across
// the encoder's seam, below 0 and above 4095.
type sweep struct {
	at, lo, hi int
	// lost means that the encoder jumped, so lo and hi cannot be trusted.
	lost bool
}

func newSweep(encoder int) sweep { return sweep{at: encoder, lo: encoder, hi: encoder} }

// wrap returns the count from -2048 to 2047 that is the same place as n.
func wrap(n int) int { return (n+turn/2)&(turn-1) - turn/2 }

func (s *sweep) add(encoder int) {
	step := wrap(encoder - s.at)
	s.at += step
	s.lo, s.hi = min(s.lo, s.at), max(s.hi, s.at)
	s.lost = s.lost || max(step, -step) > longestStep
}

func (s *sweep) span() float64 { return float64(s.hi-s.lo) * tick }

// fits reports whether a servo can hold the range, with room to put it off the seam.
func (s *sweep) fits() bool { return s.hi-s.lo < turn-8 }

// homing returns the offset that makes an encoder count read as the middle. The
// register cannot hold -2048, and 0 is the mark of a servo that was never
// calibrated, so those are off by one.
func homing(encoder int) int {
	offset := wrap(encoder - middle)
	if offset == -turn/2 || offset == 0 {
		offset++
	}
	return offset
}

// travel returns the range that was swept, centred so that it is clear of the seam.
func (s *sweep) travel() feetech.Range {
	offset := homing((s.lo + s.hi) / 2)
	lo := (s.lo - offset) & (turn - 1)
	return feetech.Range{HomingOffset: offset, Min: lo, Max: lo + s.hi - s.lo}
}

// allRound returns the range of a joint with no stops, whose zero is at an encoder count.
func allRound(encoder int) feetech.Range {
	return feetech.Range{HomingOffset: homing(encoder), Max: turn - 1}
}

func wholeTurn(r feetech.Range) bool { return r.Min == 0 && r.Max == turn-1 }

// offZero returns the angle from a range's zero to an encoder count. The zero is
// its middle, or with fromMin its minimum.
func offZero(r feetech.Range, fromMin bool, encoder int) float64 {
	zero := (r.Min + r.Max) / 2
	if fromMin {
		zero = r.Min
	}
	return float64(wrap(encoder-r.HomingOffset-zero)) * tick
}
