// Package mock is hardware for laptops and tests. It sits beneath the real
// drivers: chips that answer at register level on an I2C bus, a serial port and
// GPIO pins, with the real chips' traps, and a world in which their motors move.
// It shares no constants with the drivers.
//
// Start with [NewRobot], which wires up a whole arm from its arm file. To test one
// driver, take a [Board] for its buses and pins, and put on it a sensor chip such as
// [NewINA219], or a [ServoBus] or [PCA9685] from a [World] of motors.
//
// Nothing here runs by itself. The world catches up with the clock whenever it is
// looked at, so it works as well on the fake time of testing/synctest.
package mock

import (
	"math"
	"sync"
	"time"
)

const (
	physicsStep = 5 * time.Millisecond
	// Time beyond this, in which nobody looked, is skipped.
	longestCatchUp = time.Hour
)

// World holds motors and moves them as time passes. Its methods, and those of
// everything in it, may be called from any goroutine.
type World struct {
	mu     sync.Mutex
	unlock func()
	now    time.Time
	motors []*Motor
	// interact applies, before each step, what the motors do to each other.
	interact func()
	record   func(Event)
}

// NewWorld returns a world with nothing in it.
func NewWorld() *World {
	w := &World{now: time.Now(), interact: func() {}}
	w.unlock = w.mu.Unlock
	return w
}

// AddMotor adds an unpowered motor at angle, with end stops at lo and hi.
func (w *World) AddMotor(mechanics Mechanics, angle, lo, hi float64) *Motor {
	defer w.lock()()
	m := &Motor{
		world: w, gears: mechanics, angle: angle, supported: true, tempC: roomTempC,
		lo: lo, hi: hi, low: math.Inf(-1), high: math.Inf(1), objectAngle: math.Inf(-1),
	}
	w.motors = append(w.motors, m)
	return m
}

// lock brings the world up to the present, and keeps it there until the function
// that it returns is called.
func (w *World) lock() (unlock func()) {
	w.mu.Lock()
	behind := min(time.Since(w.now), longestCatchUp)
	if behind >= physicsStep/5 {
		w.now = time.Now()
		steps := (behind + physicsStep - 1) / physicsStep
		for range steps {
			w.interact()
			for _, m := range w.motors {
				m.step(behind.Seconds() / float64(steps))
			}
		}
	}
	return w.unlock
}
