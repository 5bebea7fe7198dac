package main

import (
	"errors"
	"time"

	"periph.io/x/conn/v3/physic"
)

// EVERYTHING IN THIS FILE STANDS IN FOR HARDWARE, so that the example runs anywhere.

// standIn is a bus of servos in memory. Each turns towards its goal between reads.
type standIn map[byte]*reading

func newStandIn(ids []byte) standIn {
	servos := standIn{}
	for _, id := range ids {
		servos[id] = &reading{position: zeroTick, driveLimit: 1, tempC: 30, volts: 12}
	}
	return servos
}

// A real bus sends a Sync Read here.
func (s standIn) SyncRead(ids []byte, into []reading) error {
	const mostTicks = 30
	for n, id := range ids {
		if r := s[id]; r.torque {
			r.position += max(-mostTicks, min(mostTicks, r.goal-r.position))
		}
		into[n] = *s[id]
	}
	return nil
}

// A real bus sends a Sync Write of Goal Position here.
func (s standIn) SyncWriteGoals(ids []byte, ticks []int) error {
	for n, id := range ids {
		s[id].goal = ticks[n]
	}
	return nil
}

// A real bus writes Goal PWM here.
func (s standIn) WriteDriveLimit(id byte, share float64) error {
	s[id].driveLimit = share
	return nil
}

// A real bus writes Torque Enable here.
func (s standIn) WriteTorqueEnable(id byte, on bool) error {
	s[id].torque = on
	return nil
}

// thermometer is a [physic.SenseEnv] that knows nothing of robotnode. Any driver of
// that kind from periph.io/x/devices can take its place.
type thermometer struct{}

func (thermometer) String() string { return "stand-in thermometer" }
func (thermometer) Halt() error    { return nil }

func (thermometer) Sense(env *physic.Env) error {
	env.Temperature = physic.ZeroCelsius + 21500*physic.MilliKelvin
	return nil
}

func (thermometer) Precision(env *physic.Env) { env.Temperature = 100 * physic.MilliKelvin }

func (thermometer) SenseContinuous(time.Duration) (<-chan physic.Env, error) {
	return nil, errors.ErrUnsupported
}
