package sensors_test

import (
	"context"
	"fmt"
	"time"

	"periph.io/x/conn/v3/analog"
	"periph.io/x/conn/v3/physic"

	"github.com/robotnode/robotnode/hw/sensors"
)

// hygrometer stands for a driver from elsewhere, such as periph's sht4x.
type hygrometer struct{ physic.SenseEnv }

func (hygrometer) Precision(env *physic.Env) { env.Humidity = physic.PercentRH / 100 }

func (hygrometer) Sense(env *physic.Env) error {
	env.Temperature, env.Humidity = physic.ZeroCelsius+21500*physic.MilliKelvin, 40*physic.PercentRH
	return nil
}

func ExampleFromEnv() {
	air := sensors.FromEnv(hygrometer{})
	fmt.Println(air.Read(context.Background()))
	// Output: map[humidity:{40 %RH} temperature:{21.5 °C}] <nil>
}

// tenBits stands for an input of a converter, which may not know its reference.
type tenBits struct {
	analog.PinADC
	reference physic.ElectricPotential
}

func (p tenBits) Range() (low, high analog.Sample) {
	return low, analog.Sample{V: p.reference, Raw: 1024}
}

func (p tenBits) Read() (analog.Sample, error) {
	return analog.Sample{V: p.reference / 4, Raw: 256}, nil
}

func ExampleFromADC() {
	fmt.Println(sensors.FromADC(tenBits{reference: 5 * physic.Volt}).Read(context.Background()))
	fmt.Println(sensors.FromADC(tenBits{}).Read(context.Background()))
	// Output:
	// map[voltage:{1.25 V}] <nil>
	// map[raw:{256 counts}] <nil>
}

func ExamplePoller() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	thermometer, pin := hygrometer{}, tenBits{}

	poller := sensors.NewPoller(map[string]sensors.Sensor{
		"air": sensors.FromEnv(thermometer),
		"pot": sensors.FromADC(pin),
	})
	go poller.Run(ctx)

	var air sensors.Reading // until the first read ends, it has only an Error
	for air.Values == nil {
		time.Sleep(10 * time.Millisecond)
		air = poller.Readings()["air"]
	}
	fmt.Println(air.Values["temperature"])
	// Output: {21.5 °C}
}
