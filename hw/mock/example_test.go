package mock_test

import (
	"fmt"
	"log"
	"math"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

// Objects come to rest on what is beneath them, and joints can be turned as by hand.
func ExampleNewRobot() {
	robot, err := mock.NewRobot("so101", mock.RobotOptions{})
	if err != nil {
		log.Fatal(err)
	}
	robot.Add(
		mock.Object{Name: "box", X: 250, Y: 100, Width: 60, Height: 40},
		mock.Object{Name: "block", X: 250, Y: 100, Width: 20, Height: 20},
	)
	objects := robot.Objects()
	fmt.Printf("the block's centre is %.0f mm above the box's\n", objects[1].Z-objects[0].Z)

	robot.Joints[0].Turn(math.Pi / 4)
	x, y, z := robot.Tool()
	fmt.Printf("the tool is at x=%.0f y=%.0f z=%.0f\n", x, y, z)
	// Output:
	// the block's centre is 30 mm above the box's
	// the tool is at x=116 y=-77 z=-8
}

// The record shows what a driver truly did to the motors.
func ExampleWorld_Record() {
	robot, err := mock.NewRobot("so101", mock.RobotOptions{})
	if err != nil {
		log.Fatal(err)
	}
	robot.Record(func(e mock.Event) {
		if e.Motor == robot.Joints[0] && (e.Kind == mock.PowerOn || e.Kind == mock.PowerOff) {
			fmt.Println("base:", e.Kind)
		}
	})
	bank := feetech.New(feetech.Config{Open: robot.Bus.Open, Servos: []feetech.Servo{{Name: "base", ID: 1}}})
	fmt.Println("poll:", bank.Poll())
	fmt.Println("engage:", bank.Engage(0, 0))
	robot.Bus.SetSupply(false)
	// Output:
	// poll: <nil>
	// base: power on
	// engage: <nil>
	// base: power off
}
