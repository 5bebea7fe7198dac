package catalog_test

import (
	"maps"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
)

type faultyChip interface {
	mock.I2CDevice
	Reset()
	Stall(bool)
}

// eachChip runs a test on every I2C chip, with a function that checks for its true values.
func eachChip(t *testing.T, test func(t *testing.T, attach func(mock.I2CDevice), chip faultyChip, s sensors.Sensor, works func())) {
	for _, list := range []string{"ina219@41", "ina226@41", "ads1115", "vl53l0x", "mpu6050", "bme280", "bmp280"} {
		t.Run(list, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := mock.NewBoard()
				specs, _ := catalog.Parse(list)
				set, _ := open(b, list)
				defer set.Close()
				chip, _ := mock.NewSensorChip(specs[0].Chip)
				attach := func(dev mock.I2CDevice) { b.Bus("").Attach(specs[0].Addr, dev) }
				s := set.Sensors[specs[0].Name]
				sensortest.Fails(t, s, "no answer")
				attach(chip)
				want := sensortest.Read(t, s)
				test(t, attach, chip.(faultyChip), s, func() {
					t.Helper()
					time.Sleep(sensors.DefaultInterval)
					if got := sensortest.Read(t, s); !maps.Equal(got, want) {
						t.Fatalf("got %v, want %v", got, want)
					}
				})
			})
		})
	}
}

func TestUnseenResetChangesNoReading(t *testing.T) {
	eachChip(t, func(_ *testing.T, _ func(mock.I2CDevice), chip faultyChip, _ sensors.Sensor, works func()) {
		chip.Reset()
		works()
	})
}

func TestStalledChipIsAnErrorUntilItResumes(t *testing.T) {
	eachChip(t, func(t *testing.T, _ func(mock.I2CDevice), chip faultyChip, s sensors.Sensor, works func()) {
		chip.Stall(true)
		chip.Reset()
		began := time.Now()
		sensortest.Fails(t, s, "/dev/i2c-1 address")
		if took := time.Since(began); took >= sensors.ReadLimit {
			t.Errorf("gave up after %v", took)
		}
		chip.Stall(false)
		works()
	})
}

// A loose wire can cut an exchange at any transfer, the set-up's included.
func TestRecoversFromACutAtEveryTransfer(t *testing.T) {
	eachChip(t, func(t *testing.T, attach func(mock.I2CDevice), chip faultyChip, s sensors.Sensor, works func()) {
		for cutAt := 0; ; cutAt++ {
			chip.Reset()
			count := 0
			attach(chipFunc(func(w, r []byte) error {
				if count++; count-1 == cutAt {
					return board.ErrNoAnswer
				}
				return chip.Tx(w, r)
			}))
			values, err := s.Read(t.Context())
			if count <= cutAt {
				return
			}
			if err == nil || values != nil {
				t.Fatalf("cut at transfer %d: got %v, %v", cutAt, values, err)
			}
			works()
		}
	})
}

// polled opens a list on a board with its chips.
func polled(t testing.TB, b *mock.Board, list string) map[string]sensors.Sensor {
	specs, _ := catalog.Parse(list)
	for _, spec := range specs {
		if chip, ok := mock.NewSensorChip(spec.Chip); ok {
			b.Bus(spec.Bus).Attach(spec.Addr, chip)
		}
	}
	set, err := open(b, list)
	if err != nil {
		t.Fatal(err)
	}
	return set.Sensors
}

func TestDefaultSensorsSurviveAnUnpluggedBus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mock.NewBoard()
		p := sensors.NewPoller(polled(t, b, mock.DefaultSensors))
		go p.Run(t.Context())
		expect := func(i2cError string) {
			t.Helper()
			time.Sleep(4100 * time.Millisecond)
			for name, got := range p.Readings() {
				fails := i2cError != "" && name != "pi"
				if (got.Values == nil) != fails || fails && !strings.Contains(got.Error, i2cError) {
					t.Errorf("%s: %+v", name, got)
				}
			}
		}
		expect("")
		b.Bus("").Unplug()
		expect("/dev/i2c-1: not found")
		b.Bus("").Plug()
		expect("")
		sensortest.Near(t, p.Readings()["power"].Values, "power", 4.2, 0, "W")
	})
}

var twenty = numbered(8, "p%d=ina219@0x4%[1]d:bus=3,") + numbered(4, "a%d=ads1115:channel=%[1]d,") +
	numbered(3, "s%d=switch:pin=2%[1]d,") + "vl53l0x,mpu6050,bme280,bmp280@0x77,pi"

// BenchmarkIdle gives the share of one core that polling 20 sensors takes, mock chips included.
func BenchmarkIdle(b *testing.B) {
	p := sensors.NewPoller(polled(b, mock.NewBoard(), twenty))
	go p.Run(b.Context())
	time.Sleep(time.Second)
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	for b.Loop() {
		time.Sleep(2 * time.Second)
	}
	b.ReportMetric(100*float64(used()-before)/float64(b.Elapsed()), "%core")
}

func BenchmarkReadings(b *testing.B) {
	p := sensors.NewPoller(polled(b, mock.NewBoard(), twenty))
	go p.Run(b.Context())
	time.Sleep(time.Second)
	b.ReportAllocs()
	for b.Loop() {
		p.Readings()
	}
}
