package arm_test

import (
	"fmt"
	"log"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/arm"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

// An arm of two bus servos is read, engaged where it stands, and turned by 10 degrees.
func ExampleOnServos() {
	const degree = math.Pi / 180
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	world := mock.NewWorld()
	bus := world.AddServoBus()
	bus.Add(mock.ServoConfig{ID: 1, Motor: world.AddMotor(mock.BusServo, 20*degree, -2, 2)})
	bus.Add(mock.ServoConfig{ID: 2, Motor: world.AddMotor(mock.BusServo, 45*degree, -2, 2)})

	// On a robot, Open returns board.Host().Serial("/dev/ttyACM0", feetech.Baud).
	bank := feetech.New(feetech.Config{Open: bus.Open, Servos: []feetech.Servo{{Name: "base", ID: 1}, {Name: "elbow", ID: 2}}})
	joints, states := arm.OnServos(bank, 2), make([]servo.State, 2)
	must(joints.Read(states))
	fmt.Printf("limp at %.0f and %.0f degrees\n", states[0].Position/degree, states[1].Position/degree)

	for i := range states {
		must(joints.Engage(i, 0))
	}
	// Each tick reads, and gives goals that are near the ones before.
	goals, target := []float64{states[0].Position, states[1].Position}, 30*degree
	for math.Abs(states[0].Position-target) > degree/3 {
		goals[0] = min(target, goals[0]+degree)
		must(joints.Move(goals))
		time.Sleep(joints.Traits().Period)
		must(joints.Read(states))
	}
	fmt.Printf("holding at %.0f and %.0f degrees\n", states[0].Position/degree, states[1].Position/degree)
	must(bank.Close()) // The servos go on holding.
	// Output:
	// limp at 20 and 45 degrees
	// holding at 30 and 45 degrees
}
