package catalog_test

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
)

func open(b board.Board, list string) (*catalog.Set, error) {
	specs, err := catalog.Parse(list)
	if err != nil {
		return nil, err
	}
	return catalog.Open(b, specs, catalog.Wiring{
		Addresses: map[uint16]string{0x40: "the PCA9685"},
		Pins:      map[string]string{"gpio17": "the stop pin"},
	})
}

func TestParse(t *testing.T) {
	got, err := catalog.Parse(" power = INA219 @ 0X41 : Shunt = 0.01 : bus=3, vl53l0x,, imu=mpu6050@69,lid=switch:pin=4 ,")
	want := []catalog.Spec{
		{Name: "power", Chip: "ina219", Addr: 0x41, Bus: "/dev/i2c-3", Options: map[string]string{"shunt": "0.01"}},
		{Name: "vl53l0x", Chip: "vl53l0x", Addr: 0x29, Options: map[string]string{}},
		{Name: "imu", Chip: "mpu6050", Addr: 0x69, Options: map[string]string{}},
		{Name: "lid", Chip: "switch", Options: map[string]string{"pin": "4", "pull": "up"}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func numbered(n int, format string) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, format, i)
	}
	return list.String()
}

var refusals = map[string]string{
	"power=ina219":                      "address 0x40 on /dev/i2c-1 is also that of the PCA9685: set the board's address jumpers to a free one, and write it as in power=ina219@0x41",
	"power=ina219:bus=1":                "the PCA9685",
	"a=ads1115,b=ina226@0x48":           "also that of sensor a",
	"a=ina226@0x48,b=ads1115":           "b=ads1115@0x49",
	"a=ads1115,b=ads1115:channel=0":     "channel 0 at address 0x48",
	"a=vl53l0x,b=vl53l0x":               "another bus",
	"a=switch:pin=17":                   "GPIO17 is also that of the stop pin",
	"a=switch:pin=4,b=switch:pin=GPIO4": "also that of sensor a",
	"pi,pi":                             "two sensors are named pi",
	"x=ina291":                          `"ina291" is not one of the chips ads1115, bme280,`,
	"a=pi b=pi":                         "not one of the chips",
	"=pi":                               "a name is",
	"my power=pi":                       "a name is",
	"ina219@65":                         "from 0x40 to 0x4f",
	"vl53l0x@0x30":                      "always 0x29",
	"pi@0x30":                           "takes no address",
	"ina219@0x41:shnut=1":               `no option "shnut"; it has bus, shunt`,
	"ina219@0x41:shunt":                 "needs a value",
	"ina219@0x41:shunt=1:shunt=2":       "twice",
	"ina219@0x41:shunt=0":               "number of ohms",
	"ina219@0x41:shunt=NaN":             "number of ohms",
	"ina219@0x41:shunt=100m":            "number of ohms",
	"bme280:bus=usb":                    "not an I2C bus",
	"ads1115:channel=4":                 "not one of 0-1,",
	"ads1115:range=5":                   "not one of [6.144",
	"switch":                            "needs a pin",
	"switch:pin=left":                   "not a pin",
	"switch:pin=4:pull=none":            "is not up",
	"hwmon":                             "needs a device",
	"ads1115:channel=" + strings.Repeat("9", 3000): "not one of 0-1,",
	numbered(65, "s%d=pi,"):                        "more than 64",
	strings.Repeat(" ", 9000):                      "limit is 8192",
}

func TestRefusalsNameTheCause(t *testing.T) {
	for list, want := range refusals {
		if _, err := open(mock.NewBoard(), list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", list, err, want)
		}
	}
}

const everyKind = "ina219:bus=3,ina226@0x44,a=ads1115,b=ads1115:channel=2-3:range=0.256,vl53l0x,mpu6050,bme280,bmp280@0x77," +
	"switch:pin=5:pull=down,iio:device=dht11,hwmon:device=cpu_thermal:channel=temp1,pi"

func TestOpenTouchesNoHardware(t *testing.T) {
	set, err := open(sysOnly{sys: mock.NewBoard()}, everyKind)
	if err != nil || len(set.Sensors) != 12 || set.Close() != nil {
		t.Errorf("got %v, %v", set, err)
	}
}

// sysOnly panics if a device is opened.
type sysOnly struct {
	board.Board
	sys *mock.Board
}

func (b sysOnly) Sys() fs.FS { return b.sys.Sys() }

func FuzzOpen(f *testing.F) {
	f.Add(everyKind)
	for list := range refusals {
		f.Add(list)
	}
	b := mock.NewBoard()
	f.Fuzz(func(t *testing.T, list string) {
		set, err := open(b, list)
		if err != nil {
			if strings.Contains(err.Error(), "\n") || len(err.Error()) > 2000 {
				t.Errorf("unfit for a log: %q", err)
			}
			return
		}
		specs, _ := catalog.Parse(list)
		if len(set.Sensors) != len(specs) {
			t.Errorf("%d sensors from %+v", len(set.Sensors), specs)
		}
		for _, spec := range specs {
			if set.Sensors[spec.Name] == nil || spec.Addr == 0x40 && (spec.Bus == "" || spec.Bus == "/dev/i2c-1") {
				t.Errorf("accepted %+v", spec)
			}
		}
	})
}

type chipFunc func(w, r []byte) error

func (f chipFunc) Tx(w, r []byte) error { return f(w, r) }

func TestDetect(t *testing.T) {
	bus := mock.NewBoard().Bus("1")
	want := []catalog.Found{
		{Addr: 0x20}, {Addr: 0x29, Chip: "vl53l0x"}, {Addr: 0x40, Chip: catalog.PCA9685}, {Addr: 0x41, Chip: "ina219"},
		{Addr: 0x48, Chip: "ads1115"}, {Addr: 0x49, Chip: "ina226"}, {Addr: 0x4A, Chip: "ina219"}, {Addr: 0x50, Claimed: true},
		{Addr: 0x69, Chip: "mpu6050"}, {Addr: 0x76, Chip: "bmp280"}, {Addr: 0x77, Chip: "bme280"},
	}
	var chips []interface{ Writes() int }
	for _, found := range want {
		if chip, ok := mock.NewSensorChip(found.Chip); ok {
			bus.Attach(found.Addr, chip)
			chips = append(chips, chip.(interface{ Writes() int }))
		}
	}
	// On a port expander, any byte written sets the outputs.
	expander := chipFunc(func(w, _ []byte) error {
		if len(w) > 0 {
			t.Errorf("wrote % x to an unknown chip", w)
		}
		return nil
	})
	bus.Attach(0x20, expander)
	pwm := mock.NewWorld().AddPCA9685()
	bus.Attach(0x40, pwm)
	bus.Attach(0x70, pwm.AllCall())
	bus.Fail(0x50, board.ErrBusy)
	if got, err := catalog.Detect(bus); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, chip := range chips {
		if chip.Writes() != 0 {
			t.Errorf("wrote to %T", chip)
		}
	}
	bus.Unplug()
	if _, err := catalog.Detect(bus); !errors.Is(err, board.ErrMissing) {
		t.Errorf("with no bus: %v", err)
	}
}
