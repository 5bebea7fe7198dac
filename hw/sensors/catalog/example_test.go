package catalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
)

func ExampleOpen() {
	computer, chip := mock.NewBoard(), mock.NewINA219() // On a robot: board.Host().
	computer.Bus("1").Attach(0x41, chip)
	chip.Set(7.4, 0.05)
	chip.Reset() // forgets any conversion from before

	specs, err := catalog.Parse("power=ina219@0x41:shunt=0.1, range=vl53l0x")
	if err != nil {
		log.Fatal(err)
	}
	set, err := catalog.Open(computer, specs, catalog.Wiring{})
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	for _, spec := range specs {
		fmt.Println(set.Sensors[spec.Name].Read(context.Background()))
	}
	// Output:
	// map[current:{0.5 A} power:{3.7 W} voltage:{7.4 V}] <nil>
	// map[] /dev/i2c-1 address 0x29: no answer
}

func ExampleDetect() {
	computer := mock.NewBoard()
	computer.Bus("1").Attach(0x76, mock.NewBMP280())

	bus := board.LazyI2C(computer, "1")
	defer bus.Close()
	found, err := catalog.Detect(bus)
	for _, f := range found {
		fmt.Printf("%s at %#x\n", f.Chip, f.Addr)
	}
	fmt.Println(err)
	// Output:
	// bmp280 at 0x76
	// <nil>
}
