package kernel_test

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
	"github.com/robotnode/robotnode/hw/sensors/kernel"
)

// fill gives a device's directory files, each written as name=text.
func fill(sys *mock.Sysfs, dir, files string) {
	for file := range strings.FieldsSeq(files) {
		name, text, _ := strings.Cut(file, "=")
		sys.Set(dir+"/"+name, text)
	}
}

func expect(t *testing.T, s sensors.Sensor, want sensors.Values) {
	t.Helper()
	if got := sensortest.Read(t, s); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func v(value float64, unit string) sensors.Value { return sensors.Value{Value: value, Unit: unit} }

func TestIIOUnits(t *testing.T) {
	sys := mock.NewBoard().Sysfs()
	fill(sys, "bus/iio/devices/iio:device3", `name=all in_temp_input=23720 in_temp_raw=1 in_pressure_input=100.943125
		in_humidityrelative_input=65310 in_accel_x_raw=-100 in_accel_y_raw=100 in_accel_y_scale=0.02 in_accel_scale=0.01
		in_voltage0_raw=1000 in_voltage_offset=24 in_voltage_scale=2 in_power2_input=1500 in_anglvel_z_input=3.141592653589793
		in_voltage0-voltage1_raw=10 in_voltage-voltage_scale=4 in_voltage-voltage_offset=0
		in_distance_input=0.25 in_magn_x_input=0.5 in_proximity_raw=7 in_current0_raw=9 out_voltage0_raw=5 in_timestamp_en=1`)
	expect(t, kernel.IIO(sys, kernel.Match{Name: "all"}), sensors.Values{
		"temp": v(23.72, "°C"), "pressure": v(100943.125, "Pa"), "humidityrelative": v(65.31, "%RH"),
		"accel_x": v(-1, "m/s²"), "accel_y": v(2, "m/s²"), "voltage0": v(2.048, "V"), "voltage0-voltage1": v(0.04, "V"),
		"power2": v(1.5, "W"), "anglvel_z": v(180, "deg/s"), "distance": v(250, "mm"), "magn_x": v(50, "µT"),
		"proximity": v(7, "raw"), "current0": v(9, "raw"),
	})
}

func TestHwmonFollowsItsNameAndShowsFaults(t *testing.T) {
	const files = "name=ina temp1_input=-1500 temp1_fault=0 in1_input=11980 in1_max=1 curr1_input=350 power1_input=4193000 fan1_input=2400"
	want := sensors.Values{"temp1": v(-1.5, "°C"), "in1": v(11.98, "V"), "curr1": v(0.35, "A"), "power1": v(4.193, "W"), "fan1": v(2400, "rpm")}
	sys := mock.NewBoard().Sysfs()
	s := kernel.Hwmon(sys, kernel.Match{Name: "ina"})
	sensortest.Fails(t, s, `no device "ina", only ["cpu_thermal" "rpi_volt"]`)
	fill(sys, "class/hwmon/hwmon2", files)
	expect(t, s, want)
	fill(sys, "class/hwmon/hwmon2", "name=other in1_input=5")
	fill(sys, "class/hwmon/hwmon3", files)
	expect(t, s, want)

	fill(sys, "class/hwmon/hwmon3", "temp1_fault=1")
	sensortest.Fails(t, s, "fault of temp1")
	expect(t, kernel.Hwmon(sys, kernel.Match{Name: "ina", Channel: "fan1"}), sensors.Values{"fan1": v(2400, "rpm")})
	sensortest.Fails(t, kernel.Hwmon(sys, kernel.Match{Name: "ina", Channel: "fan2"}), `no channel "fan2", only ["curr1"`)
	fill(sys, "class/hwmon/hwmon3", "curr1_input=")
	sensortest.Fails(t, s, "not a number")
}

func TestTwinsAreToldApartByParent(t *testing.T) {
	sys := fstest.MapFS{}
	for device, parent := range map[string]string{"iio:device0": "1-0076", "iio:device1": "1-0077"} {
		dir := "devices/i2c-1/" + parent + "/" + device
		sys["bus/iio/devices/"+device] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../../" + dir)}
		sys[dir+"/name"] = &fstest.MapFile{Data: []byte("bme280\n")}
		sys[dir+"/in_temp_input"] = &fstest.MapFile{Data: []byte(parent[4:] + "000\n")}
	}
	sensortest.Fails(t, kernel.IIO(sys, kernel.Match{Name: "bme280"}), "has 2 devices")
	expect(t, kernel.IIO(sys, kernel.Match{Name: "bme280", Parent: "1-0077"}), sensors.Values{"temp": v(77, "°C")})
}

func TestPiRemembersADip(t *testing.T) {
	sys := mock.NewBoard().Sysfs()
	pi := kernel.NewPi(sys)
	for _, step := range []struct {
		low      bool
		tempC    float64
		warnings int
	}{{false, 48.3, 0}, {true, 50, 1}, {false, 81, 2}, {false, 60, 1}} {
		sys.SetUnderVoltage(step.low)
		sys.SetCPUTempC(step.tempC)
		expect(t, pi, sensors.Values{"temperature": v(step.tempC, "°C"), "under_voltage": sensors.Flag(step.low)})
		if len(pi.Warnings()) != step.warnings {
			t.Errorf("%+v: warnings %q", step, pi.Warnings())
		}
	}
	sys.Remove("class/hwmon/hwmon1")
	expect(t, pi, sensors.Values{"temperature": v(60, "°C")})
	sys.Remove("class/thermal")
	sensortest.Fails(t, pi, "thermal_zone0")
}
