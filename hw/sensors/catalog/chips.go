package catalog

import (
	"fmt"
	"io/fs"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/ads1115"
	"github.com/robotnode/robotnode/hw/sensors/bmx280"
	"github.com/robotnode/robotnode/hw/sensors/contact"
	"github.com/robotnode/robotnode/hw/sensors/ina2xx"
	"github.com/robotnode/robotnode/hw/sensors/kernel"
	"github.com/robotnode/robotnode/hw/sensors/mpu6050"
	"github.com/robotnode/robotnode/hw/sensors/vl53l0x"
)

// chip is one kind of sensor.
type chip struct {
	name        string
	first, last uint16             // the addresses that it can have, the default first; 0 if it is not on I2C
	is          func(i2c.Dev) bool // recognises it by reading
	open        opener
	options     string // as in a spec, with defaults; one with no "=" is required
}

type opener func(*Set, Spec) (sensors.Sensor, error)

// chips is in the order in which Detect tries them: an ADS1115 must not be asked
// for an INA226's registers.
var chips = []chip{
	{"ads1115", 0x48, 0x4B, ads1115.Is, openADS1115, "channel=0:range=4.096"},
	{"ina219", 0x40, 0x4F, ina2xx.Is219, withShunt(ina2xx.New219), "shunt=0.1"},
	{"ina226", 0x40, 0x4F, ina2xx.Is226, withShunt(ina2xx.New226), "shunt=0.1"},
	{"vl53l0x", 0x29, 0x29, vl53l0x.Is, plain(vl53l0x.New), ""},
	{"mpu6050", 0x68, 0x69, mpu6050.Is, plain(mpu6050.New), ""},
	{"bme280", 0x76, 0x77, bmx280.IsBME280, plain(bmx280.NewBME280), ""},
	{"bmp280", 0x76, 0x77, bmx280.IsBMP280, plain(bmx280.NewBMP280), ""},
	{"switch", 0, 0, nil, openSwitch, "pin:pull=up"},
	{"iio", 0, 0, nil, inKernel(kernel.IIO), "device:channel=:parent="},
	{"hwmon", 0, 0, nil, inKernel(kernel.Hwmon), "device:channel=:parent="},
	{"pi", 0, 0, nil, openPi, ""},
}

func plain[S sensors.Sensor](build func(i2c.Dev) S) opener {
	return func(set *Set, spec Spec) (sensors.Sensor, error) { return build(set.dev(spec)), nil }
}

func withShunt(build func(i2c.Dev, float64) sensors.Sensor) opener {
	return func(set *Set, spec Spec) (sensors.Sensor, error) {
		const leastOhms, mostOhms = 1e-5, 100
		ohms, err := spec.number("shunt")
		if err != nil || ohms < leastOhms || ohms > mostOhms {
			return nil, fmt.Errorf("shunt %.60q is not a number of ohms from 0.00001 to 100: a resistor marked R100 is 0.1", spec.Options["shunt"])
		}
		return build(set.dev(spec), ohms), nil
	}
}

func inKernel(build func(fs.FS, kernel.Match) sensors.Sensor) opener {
	return func(set *Set, spec Spec) (sensors.Sensor, error) {
		return build(set.board.Sys(), kernel.Match{Name: spec.Options["device"], Parent: spec.Options["parent"], Channel: spec.Options["channel"]}), nil
	}
}

func openADS1115(set *Set, spec Spec) (sensors.Sensor, error) {
	volts, err := spec.number("range")
	if err != nil {
		return nil, err
	}
	dev := set.dev(spec)
	if set.converters[dev] == nil {
		set.converters[dev] = ads1115.New(dev)
	}
	return set.converters[dev].Input(spec.Options["channel"], volts)
}

func openSwitch(set *Set, spec Spec) (sensors.Sensor, error) {
	pull, known := map[string]gpio.Pull{"up": gpio.PullUp, "down": gpio.PullDown}[spec.Options["pull"]]
	if !known {
		return nil, fmt.Errorf("pull %.60q is not up, for a switch to ground, or down, for one to 3.3 V", spec.Options["pull"])
	}
	return contact.New(set.board, spec.Options["pin"], pull), nil
}

func openPi(set *Set, _ Spec) (sensors.Sensor, error) { return kernel.NewPi(set.board.Sys()), nil }
