package mock

import (
	"errors"
	"testing"

	"github.com/robotnode/robotnode/hw/servo"
)

func TestLimitDoesNotPowerALimpIdealServo(t *testing.T) {
	world := NewWorld()
	motor := world.AddMotor(BusServo, 1, -2, 2)
	bank := &idealBank{world: world, motors: []*Motor{motor}, states: make([]servo.State, 1)}
	if err := errors.Join(bank.Poll(), bank.Limit(0, 0.5)); err != nil || motor.Powered() {
		t.Errorf("powered %v, %v", motor.Powered(), err)
	}
}
