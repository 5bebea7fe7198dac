// Package kernel reads what Linux already drives: any IIO or hwmon device, and a
// Raspberry Pi's temperature and supply. Each takes sysfs, as a board gives it.
package kernel

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robotnode/robotnode/hw/sensors"
)

// Match chooses a device, and optionally one of its channels.
type Match struct {
	// Name is what the device's name file holds. Its number changes between boots.
	Name string
	// Parent tells devices of one name apart by where they are attached, such as
	// "1-0076" for address 0x76 on I2C bus 1.
	Parent string
	// Channel, such as "temp1" or "accel_x", leaves out all the others.
	Channel string
}

// unit turns the kernel's number for one kind of channel into ours.
type unit struct {
	scale float64
	name  string
}

// channel is one value of a device, and how to read it.
type channel struct {
	name string
	unit unit
	read func() (float64, error)
}

// class is one of the kernel's families of devices.
type class struct {
	dir      string
	channels func(sys fs.FS, dir string, files []string) []channel
}

type device struct {
	sys   fs.FS
	class class
	match Match

	dir      string
	channels []channel // nil until the device is found, and after a failure
}

// Interval implements [sensors.Pacer]. A kernel driver may convert for every file read.
func (*device) Interval() time.Duration { return time.Second }

func (d *device) Read(context.Context) (sensors.Values, error) {
	if d.channels == nil || !d.match.is(d.sys, d.dir) {
		if err := d.locate(); err != nil {
			return nil, err
		}
	}
	values := make(sensors.Values, len(d.channels))
	for _, c := range d.channels {
		number, err := c.read()
		if err != nil {
			d.channels = nil
			return nil, err
		}
		values[c.name] = sensors.Rounded(number*c.unit.scale, 6, c.unit.name)
	}
	return values, nil
}

func (d *device) locate() (err error) {
	d.channels = nil
	if d.dir, err = d.match.find(d.sys, d.class.dir); err != nil {
		return err
	}
	files, err := fileNames(d.sys, d.dir)
	if err != nil {
		return err
	}
	var names []string
	for _, c := range d.class.channels(d.sys, d.dir, files) {
		names = append(names, c.name)
		if d.match.Channel == "" || d.match.Channel == c.name {
			d.channels = append(d.channels, c)
		}
	}
	switch {
	case len(names) == 0:
		return fmt.Errorf("/sys/%s has no channel to read", d.dir)
	case d.channels == nil:
		return fmt.Errorf("/sys/%s has no channel %q, only %q", d.dir, d.match.Channel, names)
	}
	return nil
}

func (m Match) is(sys fs.FS, dir string) bool {
	if name, err := text(sys, path.Join(dir, "name")); err != nil || name != m.Name {
		return false
	}
	if m.Parent == "" {
		return true
	}
	place, _ := fs.ReadLink(sys, dir) // what is no link has no parent
	return slices.Contains(strings.Split(place, "/"), m.Parent)
}

// find returns the directory of the one device in a class that matches.
func (m Match) find(sys fs.FS, classDir string) (string, error) {
	entries, err := fileNames(sys, classDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var found, others []string
	for _, entry := range entries {
		dir := path.Join(classDir, entry)
		if m.is(sys, dir) {
			found = append(found, dir)
		} else if name, err := text(sys, path.Join(dir, "name")); err == nil {
			others = append(others, name)
		}
	}
	wanted := strconv.Quote(m.Name)
	if m.Parent != "" {
		wanted += " under " + strconv.Quote(m.Parent)
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("/sys/%s has no device %s, only %q: check its dtoverlay and its wiring", classDir, wanted, others)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("/sys/%s has %d devices %s: choose one by its parent, such as 1-0076, which `ls -l` shows there", classDir, len(found), wanted)
}

func fileNames(sys fs.FS, dir string) ([]string, error) {
	entries, err := fs.ReadDir(sys, dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func text(sys fs.FS, file string) (string, error) {
	data, err := fs.ReadFile(sys, file)
	return strings.TrimSpace(string(data)), err
}

func number(sys fs.FS, file string) (float64, error) {
	s, err := text(sys, file)
	if err != nil {
		return 0, fmt.Errorf("sysfs: %w", err)
	}
	n, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return 0, fmt.Errorf("/sys/%s holds %.40q, which is not a number", file, s)
	}
	return n, nil
}

// kindOf returns "temp" for "temp1", and "accel" for "accel_x".
func kindOf(channel string) string {
	if end := strings.IndexAny(channel, "0123456789_-"); end >= 0 {
		return channel[:end]
	}
	return channel
}
