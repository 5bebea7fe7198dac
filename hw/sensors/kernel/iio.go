package kernel

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/sensors"
)

// From Linux's Documentation/ABI/testing/sysfs-bus-iio.
var iioUnits = map[string]unit{
	"voltage":          {1e-3, "V"},
	"current":          {1e-3, "A"},
	"power":            {1e-3, "W"},
	"temp":             {1e-3, "°C"},
	"pressure":         {1e3, "Pa"},
	"humidityrelative": {1e-3, "%RH"},
	"accel":            {1, "m/s²"},
	"anglvel":          {180 / math.Pi, "deg/s"},
	"angl":             {180 / math.Pi, "deg"},
	"magn":             {100, "µT"},
	"distance":         {1e3, "mm"},
	"illuminance":      {1, "lx"},
	"resistance":       {1, "ohm"},
}

// IIO returns an industrial I/O device. Its values have the kernel's names, such
// as accel_x. One whose unit is not known is given as the kernel has it, in "raw".
func IIO(sys fs.FS, match Match) sensors.Sensor {
	return &device{sys: sys, class: class{"bus/iio/devices", iioChannels}, match: match}
}

func iioChannels(sys fs.FS, dir string, files []string) (channels []channel) {
	for _, file := range files {
		rest, isIn := strings.CutPrefix(file, "in_")
		name, processed := strings.CutSuffix(rest, "_input")
		if !processed {
			var raw bool
			if name, raw = strings.CutSuffix(rest, "_raw"); !raw || slices.Contains(files, "in_"+name+"_input") {
				continue
			}
		}
		if isIn {
			channels = append(channels, iioChannel(sys, dir, files, file, name, processed))
		}
	}
	return channels
}

func iioChannel(sys fs.FS, dir string, files []string, file, name string, processed bool) channel {
	var offsetFile, scaleFile string
	if !processed {
		offsetFile, scaleFile = iioAttribute(files, name, "offset"), iioAttribute(files, name, "scale")
	}
	u, known := iioUnits[kindOf(name)]
	// With no scale, a raw number is most often just the converter's count.
	if !known || !processed && scaleFile == "" {
		u = unit{1, "raw"}
	}
	return channel{name, u, func() (float64, error) {
		// The scale is read each time, since another program can change the range.
		terms := [3]float64{0, 0, 1}
		for i, termFile := range [3]string{file, offsetFile, scaleFile} {
			if termFile == "" {
				continue
			}
			var err error
			if terms[i], err = number(sys, path.Join(dir, termFile)); err != nil {
				return 0, err
			}
		}
		return (terms[0] + terms[1]) * terms[2], nil
	}}
}

// iioAttribute returns the file with a channel's own attribute, or else the one
// that it shares with its kind or its device, or "".
func iioAttribute(files []string, name, attribute string) string {
	kind := kindOf(name)
	if strings.Contains(name, "-") {
		kind += "-" + kind // voltage0-voltage1 shares with the other differential channels
	}
	for _, prefix := range []string{"in_" + name + "_", "in_" + kind + "_", "in_" + kindOf(name) + "_", "in_", ""} {
		if slices.Contains(files, prefix+attribute) {
			return prefix + attribute
		}
	}
	return ""
}
