package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/config"
)

func (f *flow) findWiring() (err error) {
	if f.mock() {
		f.say("The mock needs none.")
		return nil
	}
	switch {
	case f.Rig.Feetech != nil:
		err = f.findBusServos()
	case f.Rig.PWM != nil:
		err = f.findOwnPCA9685()
	}
	if err != nil {
		return err
	}
	return f.findSensors()
}

func (f *flow) detect() ([]catalog.Found, error) {
	bus := board.LazyI2C(f.Board, f.Config.I2CBus)
	defer bus.Close()
	return catalog.Detect(bus)
}

// findPCA9685 returns the address of the servos' chip, which is usual if one is there.
func (f *flow) findPCA9685(usual uint16) (uint16, error) {
	for {
		found, err := f.detect()
		found = slices.DeleteFunc(found, func(chip catalog.Found) bool { return chip.Chip != catalog.PCA9685 })
		var options []string
		for _, chip := range found {
			if chip.Addr == usual || len(found) == 1 {
				f.say("Found the PCA9685 at %#x.", chip.Addr)
				return chip.Addr, nil
			}
			options = append(options, fmt.Sprintf("The one at %#x", chip.Addr))
		}
		switch {
		case err != nil:
			f.say("The I2C bus cannot be used: %v.", err)
		case len(found) == 0:
			f.say("No PCA9685 answers. Check its four wires to the Pi: VCC to pin 1, SDA to pin 3, SCL to\npin 5 and GND to pin 6. An INA219 or INA226 at the same address also hides it.")
		default:
			choice, err := f.choose("Which PCA9685 has the arm's servos?", noUsual, options...)
			if err != nil {
				return 0, err
			}
			return found[choice].Addr, nil
		}
		if err := f.enter("Put that right."); err != nil {
			return 0, err
		}
	}
}

func (f *flow) findOwnPCA9685() error {
	address, err := f.findPCA9685(f.File.Servos.Address)
	if err != nil || address == f.File.Servos.Address {
		return err
	}
	if f.Config.Given().Arm != "" || f.Config.Arm != f.File.ID {
		return fmt.Errorf("the arm %s has its PCA9685 at %#x: give ROBOT_ARM an arm file with address = %#x under [servos], or unset it and choose the arm again with `robotnode setup`",
			f.Config.Arm, f.File.Servos.Address, address)
	}
	path, err := f.writeArm(f.File.ID, &armfile.File{Version: armfile.Version, Extends: f.File.ID, Servos: armfile.Servos{Address: address}})
	if err != nil {
		return err
	}
	return f.useArm(path)
}

func (f *flow) findSensors() error {
	found, err := f.detect()
	if err != nil {
		f.say("No sensors were looked for, and the arm needs none: %v.", err)
		return nil
	}
	known, err := catalog.Parse(f.Config.Sensors)
	if err != nil {
		return err
	}
	var fresh []string
	for _, chip := range found {
		if chip.Chip == "" || chip.Chip == catalog.PCA9685 || slices.ContainsFunc(known, func(s catalog.Spec) bool { return s.Addr == chip.Addr && s.Bus == "" }) {
			continue
		}
		name := chip.Chip
		if slices.ContainsFunc(known, func(s catalog.Spec) bool { return s.Name == name }) {
			name = fmt.Sprintf("%s_%x", name, chip.Addr)
		}
		known = append(known, catalog.Spec{Name: name})
		fresh = append(fresh, fmt.Sprintf("%s=%s@%#x", name, chip.Chip, chip.Addr))
	}
	if fresh == nil {
		f.say("No new sensors were found.")
		return nil
	}
	f.say("Found sensors: %s.", strings.Join(fresh, ", "))
	if f.Config.Given().Sensors != "" {
		f.overridden("ROBOT_SENSORS")
		return nil
	}
	if yes, err := f.confirm("Read them?", true); !yes {
		return err
	}
	return f.saveHardware(func(h *config.SavedHardware) {
		h.Sensors = strings.TrimPrefix(h.Sensors+","+strings.Join(fresh, ","), ",")
	})
}
