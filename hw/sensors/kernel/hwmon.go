package kernel

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/sensors"
)

const hwmonDir = "class/hwmon"

// From Linux's Documentation/ABI/testing/sysfs-class-hwmon.
var hwmonUnits = map[string]unit{
	"temp":     {1e-3, "°C"},
	"in":       {1e-3, "V"},
	"curr":     {1e-3, "A"},
	"power":    {1e-6, "W"},
	"energy":   {1e-6, "J"},
	"fan":      {1, "rpm"},
	"humidity": {1e-3, "%RH"},
}

// Hwmon returns a hardware monitor. Its values have the kernel's names, such as temp1.
func Hwmon(sys fs.FS, match Match) sensors.Sensor {
	return &device{sys: sys, class: class{hwmonDir, hwmonChannels}, match: match}
}

func hwmonChannels(sys fs.FS, dir string, files []string) (channels []channel) {
	for _, file := range files {
		name, isInput := strings.CutSuffix(file, "_input")
		unit, known := hwmonUnits[kindOf(name)]
		if !isInput || !known {
			continue
		}
		canFault := slices.Contains(files, name+"_fault")
		channels = append(channels, channel{name, unit, func() (float64, error) {
			// A probe that has come off still gives a number.
			if canFault {
				if fault, _ := text(sys, path.Join(dir, name+"_fault")); fault == "1" {
					return 0, fmt.Errorf("/sys/%s reports a fault of %s: check its probe, or choose another channel", dir, name)
				}
			}
			return number(sys, path.Join(dir, file))
		}})
	}
	return channels
}
