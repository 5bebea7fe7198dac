package main

import (
	"fmt"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/servo"
)

// bus is what the bank needs of the wire. REAL BUS CALLS GO BEHIND THIS: implement
// it with a Dynamixel library on a serial port, in place of standIn.
type bus interface {
	// SyncRead fills in a reading for each servo, in one transfer.
	SyncRead(ids []byte, into []reading) error
	// SyncWriteGoals gives each servo a goal position, in one transfer.
	SyncWriteGoals(ids []byte, ticks []int) error
	// WriteDriveLimit bounds a servo's output, from 0 to 1, as its Goal PWM does.
	WriteDriveLimit(id byte, share float64) error
	WriteTorqueEnable(id byte, on bool) error
}

// reading is a servo's registers.
type reading struct {
	torque           bool
	position, goal   int
	driveLimit, load float64
	tempC, volts     float64
}

// A servo counts 4096 ticks in a turn, and is mounted with its joint's zero halfway.
const (
	ticksPerTurn = 4096
	zeroTick     = ticksPerTurn / 2
	tickAngle    = 2 * math.Pi / ticksPerTurn
)

func angle(tick int) float64 { return float64(tick-zeroTick) * tickAngle }

// bank is a [servo.Bank]. Its buffers are made once, since a tick must not allocate.
type bank struct {
	bus      bus
	ids      []byte
	readings []reading
	ticks    []int
	heard    time.Time
	stale    bool
	errors   uint64
}

func newBank(b bus, ids []byte) *bank {
	return &bank{bus: b, ids: ids, readings: make([]reading, len(ids)), ticks: make([]int, len(ids))}
}

func (*bank) Traits() servo.Traits {
	return servo.Traits{Feedback: true, Period: 10 * time.Millisecond}
}

// Poll only reads, so a start adopts whatever the servos are doing. A lost packet
// pauses a move, and only a long silence fails it.
func (b *bank) Poll() error {
	err := b.count(b.bus.SyncRead(b.ids, b.readings))
	if b.stale = err != nil; !b.stale {
		b.heard = time.Now()
	} else if time.Since(b.heard) > 200*time.Millisecond {
		return fmt.Errorf("the servos do not answer (%w): check their supply and the USB adapter", err)
	}
	return nil
}

func (b *bank) State(i int) servo.State {
	r := b.readings[i]
	return servo.State{
		Position: angle(r.position), Goal: angle(r.goal), Powered: r.torque, Stale: b.stale,
		Strength: r.driveLimit, Load: r.load, TempC: r.tempC, Volts: r.volts,
	}
}

// Engage sets the goal before the torque, or the servo would jump to an old one.
func (b *bank) Engage(i int, _ float64) error {
	if b.readings[i].torque {
		return nil
	}
	if err := b.Move(i, []float64{angle(b.readings[i].position)}); err != nil {
		return err
	}
	if err := b.Limit(i, 1); err != nil {
		return err
	}
	return b.setTorque(i, true)
}

func (b *bank) Move(first int, goals []float64) error {
	ticks := b.ticks[:len(goals)]
	for n, goal := range goals {
		tick := math.Round(goal/tickAngle) + zeroTick
		if !(tick >= 0 && tick < ticksPerTurn) {
			return fmt.Errorf("servo %d cannot turn to %.2f rad", b.ids[first+n], goal)
		}
		ticks[n] = int(tick)
	}
	if err := b.bus.SyncWriteGoals(b.ids[first:first+len(goals)], ticks); err != nil {
		return b.count(err)
	}
	for n, tick := range ticks {
		b.readings[first+n].goal = tick
	}
	return nil
}

func (b *bank) Limit(i int, strength float64) error {
	if err := b.bus.WriteDriveLimit(b.ids[i], strength); err != nil {
		return b.count(err)
	}
	b.readings[i].driveLimit = strength
	return nil
}

func (b *bank) Relax(i int) error { return b.setTorque(i, false) }

func (b *bank) setTorque(i int, on bool) error {
	if err := b.bus.WriteTorqueEnable(b.ids[i], on); err != nil {
		return b.count(err)
	}
	b.readings[i].torque = on
	return nil
}

func (b *bank) Errors() uint64 { return b.errors }

func (b *bank) count(err error) error {
	if err != nil {
		b.errors++
	}
	return err
}
