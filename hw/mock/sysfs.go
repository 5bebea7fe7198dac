package mock

import (
	"io/fs"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"
)

// Sysfs is a /sys whose files can be changed while it is being read.
type Sysfs struct {
	mu    sync.Mutex
	files fstest.MapFS
}

func newSysfs() *Sysfs {
	s := &Sysfs{files: fstest.MapFS{}}
	s.Set("class/thermal/thermal_zone0/type", "cpu-thermal")
	s.Set("class/hwmon/hwmon0/name", "cpu_thermal")
	s.Set("class/hwmon/hwmon1/name", "rpi_volt")
	s.SetCPUTempC(48.3)
	s.SetUnderVoltage(false)
	return s
}

// Open implements [fs.FS].
func (s *Sysfs) Open(name string) (fs.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files.Open(name)
}

// Set creates or replaces a file, such as "bus/iio/devices/iio:device0/name".
// It ends the text with a newline, as the kernel does.
func (s *Sysfs) Set(path, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = &fstest.MapFile{Data: []byte(text + "\n")}
}

// Remove deletes a file, or a directory with all that is in it.
func (s *Sysfs) Remove(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.files, func(name string, _ *fstest.MapFile) bool {
		return name == path || strings.HasPrefix(name, path+"/")
	})
}

// SetCPUTempC sets the temperature of the Pi's processor.
func (s *Sysfs) SetCPUTempC(tempC float64) {
	milli := strconv.FormatFloat(tempC*1000, 'f', 0, 64)
	s.Set("class/thermal/thermal_zone0/temp", milli)
	s.Set("class/hwmon/hwmon0/temp1_input", milli)
}

// SetUnderVoltage raises or clears the Pi's under-voltage alarm. A real one
// clears itself two seconds after the dip.
func (s *Sysfs) SetUnderVoltage(low bool) {
	alarm := "0"
	if low {
		alarm = "1"
	}
	s.Set("class/hwmon/hwmon1/in0_lcrit_alarm", alarm)
}
