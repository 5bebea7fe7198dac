package pca9685_test

import (
	"fmt"
	"log"
	"math"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
)

func Example() {
	computer, chip := mock.NewBoard(), mock.NewWorld().AddPCA9685() // On a robot: board.Host().
	computer.Bus("1").Attach(pca9685.DefaultAddress, chip)

	bank := pca9685.New(pca9685.Config{
		Bus: board.LazyI2C(computer, "1"),
		Servos: []pca9685.Servo{{
			Name: "base", Channel: 3, MinUS: 1000, MaxUS: 2000,
			Points: [2]pca9685.Point{{Angle: 0, PulseUS: 1500}, {Angle: math.Pi / 4, PulseUS: 2000}},
		}},
	})
	// A hobby servo cannot say where it is, so it is told.
	if err := bank.Engage(0, 0); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f us\n", chip.PulseUS(3))
	if err := bank.Move(0, []float64{0.1}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f us\n", chip.PulseUS(3))
	fmt.Println(bank.Move(0, []float64{math.Pi / 2}))
	// Output:
	// 1498 us
	// 1562 us
	// base: 90.0 degrees needs a pulse of 2500 us, and it takes 1000 to 2000 (-45.0 to 45.0 degrees)
}
