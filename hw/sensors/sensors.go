// Package sensors says what a sensor is, and polls sensors away from the control
// loop. Its subpackages are the drivers, and package catalog opens them by name.
package sensors

import (
	"context"
	"math"
	"time"
)

// Sensor measures one or more quantities. A [Poller] never overlaps its calls to Read.
type Sensor interface {
	// Read takes a fresh measurement, or says why it cannot. It sets the hardware
	// up whenever that is needed, so that the call after a failure can succeed.
	Read(ctx context.Context) (Values, error)
}

// Warner is a [Sensor] that may have something to tell the owner even while it works.
type Warner interface {
	// Warnings is called after each Read, on the same goroutine.
	Warnings() []string
}

// Pacer is a [Sensor] that wants another interval than [DefaultInterval].
type Pacer interface {
	Interval() time.Duration
}

// Func makes a [Sensor] of a function.
type Func func(ctx context.Context) (Values, error)

// Read calls f.
func (f Func) Read(ctx context.Context) (Values, error) { return f(ctx) }

// Values is one measurement, by the name of each quantity. A [Poller] takes 1 to 64
// finite values, and reports anything else as an error.
type Values map[string]Value

// Value is a number with its unit.
type Value struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

// Rounded returns a value without the digits that its sensor cannot resolve.
func Rounded(value float64, decimals int, unit string) Value {
	scale := math.Pow10(decimals)
	rounded := math.Round(value*scale) / scale
	if rounded == 0 {
		rounded = 0 // JSON would show a negative zero as -0
	}
	return Value{rounded, unit}
}

// Flag returns 1 for true and 0 for false, with the unit "bool".
func Flag(set bool) Value {
	if set {
		return Value{1, "bool"}
	}
	return Value{0, "bool"}
}
