package gripper_test

import (
	"fmt"
	"log"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

// Jaws on a bus servo close until they meet something, and say that they have it.
func ExampleNewJaws() {
	const degree = math.Pi / 180
	gaps := gripper.Gaps{{Angle: 0, MM: 0}, {Angle: 90 * degree, MM: 60}}

	world := mock.NewWorld()
	motor, bus := world.AddMotor(mock.BusServo, gaps.Angle(25), 0, 90*degree), world.AddServoBus()
	bus.Add(mock.ServoConfig{ID: 6, Motor: motor, FromMin: true})
	motor.Block(gaps.Angle(20), math.Inf(1)) // an object 20 mm wide

	bank := feetech.New(feetech.Config{Open: bus.Open, Servos: []feetech.Servo{{Name: "jaws", ID: 6, FromMin: true}}})
	jaws := gripper.NewJaws(bank, 0, gaps)
	jaws.Begin(gripper.Request{Close: true, Force: 0.5})
	var status gripper.Status
	for done := false; !done; time.Sleep(bank.Traits().Period) {
		err := bank.Poll() // With an arm on the bank, its Read does this.
		if err == nil {
			status, err = jaws.Read()
		}
		if err == nil {
			done, err = jaws.Step()
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%s, %.0f mm\n", status.State, status.WidthMM)
	// Output: holding, 20 mm
}
