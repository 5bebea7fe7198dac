package kernel

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/robotnode/robotnode/hw/sensors"
)

const (
	cpuTempFile = "class/thermal/thermal_zone0/temp"
	throttleC   = 80
)

var supplyMonitor = Match{Name: "rpi_volt"}

// Pi is the computer's own health, as a [sensors.Sensor]. It gives the processor's
// temperature (°C), and on a Raspberry Pi also under_voltage (1 or 0).
type Pi struct {
	sys       fs.FS
	supplyDir string
	dipped    bool
	hot       bool
}

// NewPi returns the health of the computer that has this sysfs.
func NewPi(sys fs.FS) *Pi { return &Pi{sys: sys} }

// Interval implements [sensors.Pacer]. The kernel shows a dip for only two seconds.
func (*Pi) Interval() time.Duration { return time.Second }

// Read implements [sensors.Sensor].
func (p *Pi) Read(context.Context) (sensors.Values, error) {
	values := sensors.Values{}
	if p.supplyDir == "" || !supplyMonitor.is(p.sys, p.supplyDir) {
		p.supplyDir, _ = supplyMonitor.find(p.sys, hwmonDir) // other computers have none
	}
	if p.supplyDir != "" {
		alarm, err := number(p.sys, path.Join(p.supplyDir, "in0_lcrit_alarm"))
		if err != nil {
			return nil, err
		}
		p.dipped = p.dipped || alarm != 0
		values["under_voltage"] = sensors.Flag(alarm != 0)
	}
	milliC, err := number(p.sys, cpuTempFile)
	p.hot = milliC >= throttleC*1000
	if err != nil {
		return nil, err
	}
	values["temperature"] = sensors.Rounded(milliC/1000, 1, "°C")
	return values, nil
}

// Warnings implements [sensors.Warner]. That of under-voltage stays, since a dip
// is over long before anyone looks.
func (p *Pi) Warnings() (warnings []string) {
	if p.dipped {
		warnings = append(warnings, "the Pi has had under-voltage since this program started: use a stronger supply, and give the servos their own")
	}
	if p.hot {
		warnings = append(warnings, fmt.Sprintf("the processor is at %d °C or more, where a Pi slows down: give it a heat sink or a fan", throttleC))
	}
	return warnings
}
