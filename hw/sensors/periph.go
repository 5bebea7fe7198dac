package sensors

import (
	"context"

	"periph.io/x/conn/v3/analog"
	"periph.io/x/conn/v3/physic"
)

// FromEnv adapts any periph environment sensor. It gives those of temperature
// (°C), pressure (Pa) and humidity (%RH) that the device measures.
func FromEnv(dev physic.SenseEnv) Sensor {
	return Func(func(context.Context) (Values, error) {
		var env, precision physic.Env
		if err := dev.Sense(&env); err != nil {
			return nil, err
		}
		// A driver leaves what it cannot measure at zero. No room is at 0 K or 0 Pa,
		// but 0 %RH can be true, and then only the precision tells.
		dev.Precision(&precision)
		values := Values{}
		if env.Temperature != 0 {
			values["temperature"] = Rounded(env.Temperature.Celsius(), 4, "°C")
		}
		if env.Pressure != 0 {
			values["pressure"] = Rounded(float64(env.Pressure)/float64(physic.Pascal), 2, "Pa")
		}
		if env.Humidity != 0 || precision.Humidity != 0 {
			values["humidity"] = Rounded(float64(env.Humidity)/float64(physic.PercentRH), 2, "%RH")
		}
		return values, nil
	})
}

// FromADC adapts any periph analogue input. It gives voltage (V), or raw (counts)
// for a converter that does not know its reference.
func FromADC(pin analog.PinADC) Sensor {
	return Func(func(context.Context) (Values, error) {
		sample, err := pin.Read()
		if err != nil {
			return nil, err
		}
		if low, high := pin.Range(); low.V == high.V && sample.V == 0 {
			return Values{"raw": {float64(sample.Raw), "counts"}}, nil
		}
		return Values{"voltage": {float64(sample.V) / float64(physic.Volt), "V"}}, nil
	})
}
