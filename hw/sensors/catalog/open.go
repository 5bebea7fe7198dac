package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/ads1115"
)

// Wiring is what the sensors share with the rest of the robot.
type Wiring struct {
	// Bus is the I2C bus of every sensor that names no other; "" is the Pi header's.
	Bus string
	// Addresses on Bus, and Pins, are taken by what each names, such as "the PCA9685".
	Addresses map[uint16]string
	Pins      map[string]string
}

// Set is the sensors of one list.
type Set struct {
	// Sensors is by name, as [sensors.NewPoller] takes it.
	Sensors map[string]sensors.Sensor

	board board.Board
	// The sensors on a bus share one handle, and so queue in this process. Whoever
	// else uses the bus then waits in the kernel for one transfer at the most.
	buses      map[string]i2c.BusCloser
	converters map[i2c.Dev]*ads1115.Dev
}

// Open returns the sensors of specs from [Parse], refusing a bad option and any
// clash of addresses or pins. It touches no hardware: an absent sensor is an error
// of its readings.
func Open(b board.Board, specs []Spec, wiring Wiring) (*Set, error) {
	mainBus, err := board.I2CPath(wiring.Bus)
	if err != nil {
		return nil, err
	}
	taken, err := reserve(mainBus, wiring)
	if err != nil {
		return nil, err
	}
	set := &Set{
		Sensors:    map[string]sensors.Sensor{},
		board:      b,
		buses:      map[string]i2c.BusCloser{},
		converters: map[i2c.Dev]*ads1115.Dev{},
	}
	for _, spec := range specs {
		spec.Bus = cmp.Or(spec.Bus, mainBus)
		if err := set.add(spec, taken); err != nil {
			return nil, fmt.Errorf("sensor %s: %w", spec.Name, err)
		}
	}
	return set, nil
}

// Close gives up the buses and pins that the sensors have taken.
func (s *Set) Close() error {
	var errs []error
	for _, sensor := range s.Sensors {
		if closer, ok := sensor.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	for _, bus := range s.buses {
		errs = append(errs, bus.Close())
	}
	return errors.Join(errs...)
}

func (s *Set) add(spec Spec, taken claims) error {
	c, err := findChip(spec.Chip)
	if err != nil {
		return err
	}
	if err := taken.add(c, spec); err != nil {
		return err
	}
	s.Sensors[spec.Name], err = c.open(s, spec)
	return err
}

func (s *Set) dev(spec Spec) i2c.Dev {
	if s.buses[spec.Bus] == nil {
		s.buses[spec.Bus] = board.LazyI2C(s.board, spec.Bus)
	}
	return i2c.Dev{Bus: s.buses[spec.Bus], Addr: spec.Addr}
}

// claims is who uses each address and pin.
type claims map[string][]claim

type claim struct {
	owner string
	// Sensors may share a chip if each has a channel of its own.
	chip, channel string
}

func place(bus string, addr uint16) string { return fmt.Sprintf("address %#02x on %s", addr, bus) }

func reserve(bus string, wiring Wiring) (claims, error) {
	taken := claims{}
	for addr, owner := range wiring.Addresses {
		taken[place(bus, addr)] = []claim{{owner: owner}}
	}
	for name, owner := range wiring.Pins {
		pin, err := board.PinName(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", owner, err)
		}
		taken[pin] = []claim{{owner: owner}}
	}
	return taken, nil
}

func (taken claims) add(c chip, spec Spec) (err error) {
	var where string
	switch pin := spec.Options["pin"]; {
	case spec.Addr != 0:
		where = place(spec.Bus, spec.Addr)
	case pin != "":
		if where, err = board.PinName(pin); err != nil {
			return err
		}
	default:
		return nil
	}
	mine := claim{"sensor " + spec.Name, spec.Chip, spec.Options["channel"]}
	for _, other := range taken[where] {
		switch {
		case mine.channel == "" || other.chip != mine.chip:
			return fmt.Errorf("%s is also that of %s: %s", where, other.owner, taken.remedy(c, spec))
		case mine.channel == other.channel:
			return fmt.Errorf("channel %s at %s is also that of %s: choose another with :channel=", mine.channel, where, other.owner)
		}
	}
	taken[where] = append(taken[where], mine)
	return nil
}

func (taken claims) remedy(c chip, spec Spec) string {
	if spec.Addr == 0 {
		return "choose another pin"
	}
	for addr := c.first; addr <= c.last; addr++ {
		if taken[place(spec.Bus, addr)] == nil {
			return fmt.Sprintf("set the board's address jumpers to a free one, and write it as in %s=%s@%#02x", spec.Name, c.name, addr)
		}
	}
	return "wire it to another bus, and name that as in :bus=3"
}
