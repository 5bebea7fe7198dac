// Package catalog opens sensors from a list such as
//
//	power=ina219@0x41:shunt=0.01, range=vl53l0x, lid=switch:pin=17
//
// which is what ROBOT_SENSORS holds, and finds the chips on a bus.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/robotnode/robotnode/hw/board"
)

// The limits of a list.
const (
	maxSensors   = 64
	maxListBytes = 8192
	maxNameBytes = 32
)

// Spec is one sensor of a list.
type Spec struct {
	Name string
	Chip string
	Addr uint16 // 0 if it is not on I2C
	Bus  string // "" for the one that the others are on
	// Options has every option of the chip, with defaults filled in.
	Options map[string]string
}

// Parse reads a list of sensors, each as [name=]chip[@address][:option=value]...
// It takes up to 64 sensors and 8192 bytes. The values of options, and clashes, are
// checked by [Open].
func Parse(list string) ([]Spec, error) {
	if len(list) > maxListBytes {
		return nil, fmt.Errorf("the list of sensors has %d bytes, and the limit is %d", len(list), maxListBytes)
	}
	var specs []Spec
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		spec, err := parseSpec(entry)
		if err != nil {
			return nil, fmt.Errorf("sensor %.80q: %w", entry, err)
		}
		if slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == spec.Name }) {
			return nil, fmt.Errorf("two sensors are named %s: give each its own name, as in left=%s", spec.Name, spec.Chip)
		}
		if specs = append(specs, spec); len(specs) > maxSensors {
			return nil, fmt.Errorf("the list has more than %d sensors", maxSensors)
		}
	}
	return specs, nil
}

func parseSpec(entry string) (Spec, error) {
	head, options, _ := cut(entry, ":")
	name, target, named := cut(head, "=")
	if !named {
		target = head
	}
	chipName, address, addressed := cut(target, "@")
	c, err := findChip(strings.ToLower(chipName))
	if err != nil {
		return Spec{}, err
	}
	if !named {
		name = c.name
	}
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, notInName) {
		return Spec{}, fmt.Errorf("a name is 1 to %d letters, digits, _ and -", maxNameBytes)
	}
	spec := Spec{Name: name, Chip: c.name, Addr: c.first}
	if addressed {
		if spec.Addr, err = c.parseAddress(address); err != nil {
			return Spec{}, err
		}
	}
	if spec.Options, err = c.parseOptions(options); err != nil {
		return Spec{}, err
	}
	if bus := spec.Options["bus"]; bus != "" {
		spec.Bus, err = board.I2CPath(bus)
	}
	delete(spec.Options, "bus")
	return spec, err
}

func cut(s, separator string) (before, after string, found bool) {
	before, after, found = strings.Cut(s, separator)
	return strings.TrimSpace(before), strings.TrimSpace(after), found
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

func findChip(name string) (chip, error) {
	var names []string
	for _, c := range chips {
		if c.name == name {
			return c, nil
		}
		names = append(names, c.name)
	}
	slices.Sort(names)
	return chip{}, fmt.Errorf("%.40q is not one of the chips %s; write sensors as in power=ina219@0x41:shunt=0.1,range=vl53l0x",
		name, strings.Join(names, ", "))
}

// parseAddress takes hex, with or without 0x, since that is what i2cdetect shows.
func (c chip) parseAddress(text string) (uint16, error) {
	if c.first == 0 {
		return 0, fmt.Errorf("%s takes no address", c.name)
	}
	addr, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 16)
	if err == nil && c.canBeAt(uint16(addr)) {
		return uint16(addr), nil
	}
	if c.first == c.last {
		return 0, fmt.Errorf("the address of %s is always %#02x", c.name, c.first)
	}
	return 0, fmt.Errorf("the address of %s is from %#02x to %#02x", c.name, c.first, c.last)
}

func (c chip) canBeAt(addr uint16) bool { return c.first <= addr && addr <= c.last }

func (c chip) parseOptions(text string) (map[string]string, error) {
	options := map[string]string{}
	if c.first != 0 {
		options["bus"] = ""
	}
	var required, given []string
	for _, option := range splitOptions(c.options) {
		key, value, optional := cut(option, "=")
		if options[key] = value; !optional {
			required = append(required, key)
		}
	}
	for _, option := range splitOptions(text) {
		key, value, _ := cut(option, "=")
		key = strings.ToLower(key)
		switch _, known := options[key]; {
		case !known:
			return nil, fmt.Errorf("%s has no option %.40q; it has %s",
				c.name, key, cmp.Or(strings.Join(slices.Sorted(maps.Keys(options)), ", "), "none"))
		case value == "":
			return nil, errors.New(key + " needs a value, as in :" + key + "=VALUE")
		case slices.Contains(given, key):
			return nil, errors.New(key + " is given twice")
		}
		options[key], given = value, append(given, key)
	}
	for _, key := range required {
		if options[key] == "" {
			return nil, fmt.Errorf("%s needs a %s, as in %[1]s:%[2]s=VALUE", c.name, key)
		}
	}
	return options, nil
}

func splitOptions(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ':' })
}

func (s Spec) number(key string) (float64, error) {
	n, err := strconv.ParseFloat(s.Options[key], 64)
	if err != nil || math.IsNaN(n) {
		return 0, fmt.Errorf("%s %.40q is not a plain number", key, s.Options[key])
	}
	return n, nil
}
