package feetech_test

import (
	"fmt"
	"log"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

// A servo from the factory has id 1, and is given its own.
func ExampleBus_SetID() {
	world := mock.NewWorld()
	servos := world.AddServoBus()
	servos.Add(mock.ServoConfig{ID: 1, Fresh: true, Motor: world.AddMotor(mock.BusServo, 0, -2, 2)})
	port, err := servos.Open() // On a robot: board.Host().Serial("/dev/ttyACM0", feetech.Baud).
	if err != nil {
		log.Fatal(err)
	}
	bus := feetech.NewBus(port)
	if err := bus.SetID(1, 4); err != nil {
		log.Fatal(err)
	}
	facts, err := bus.Facts(4)
	fmt.Println(facts.ID, facts.Firmware, facts.Volts, facts.Range.Calibrated(), err)
	// Output: 4 3.10 7.4 false <nil>
}
