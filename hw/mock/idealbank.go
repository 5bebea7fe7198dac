package mock

import (
	"time"

	"github.com/robotnode/robotnode/hw/servo"
)

// idealBank drives motors directly, for an arm of which only the geometry is known.
type idealBank struct {
	world  *World
	motors []*Motor
	states []servo.State
}

func (b *idealBank) Traits() servo.Traits {
	return servo.Traits{Feedback: true, Period: 10 * time.Millisecond}
}

func (b *idealBank) Poll() error {
	defer b.world.lock()()
	for i, m := range b.motors {
		b.states[i] = servo.State{Position: m.angle, Goal: m.goal, Powered: m.strength > 0, Strength: m.strength, Load: m.load, TempC: m.tempC}
	}
	return nil
}

func (b *idealBank) State(i int) servo.State { return b.states[i] }

func (b *idealBank) Errors() uint64 { return 0 }

func (b *idealBank) set(i int, kind EventKind, goal, strength, value float64) {
	defer b.world.lock()()
	b.motors[i].drive(goal, strength, 0)
	b.states[i].Goal, b.states[i].Strength, b.states[i].Powered = goal, strength, strength > 0
	b.motors[i].emit(kind, value)
}

func (b *idealBank) Engage(i int, _ float64) error {
	if s := b.states[i]; !s.Powered {
		b.set(i, PowerOn, s.Position, 1, s.Position)
	}
	return nil
}

func (b *idealBank) Move(first int, goals []float64) error {
	for n, goal := range goals {
		b.set(first+n, Goal, goal, b.states[first+n].Strength, goal)
	}
	return nil
}

func (b *idealBank) Limit(i int, strength float64) error {
	if s := b.states[i]; s.Powered {
		b.set(i, Strength, s.Goal, strength, strength)
	}
	return nil
}

func (b *idealBank) Relax(i int) error {
	b.set(i, PowerOff, b.states[i].Goal, 0, 0)
	return nil
}
