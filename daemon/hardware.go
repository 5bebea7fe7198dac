package daemon

import (
	"cmp"
	"fmt"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/rig"
)

// openHardware reads the arm file and builds the drivers, on the real board or a mock.
func (i *instance) openHardware() (err error) {
	c, o := &i.config, &i.options
	if i.file, err = armfile.Load(c.Arm); err != nil {
		return fmt.Errorf("ROBOT_ARM: %w", err)
	}
	wiring := rig.Wiring{
		Board: o.Board, File: i.file, ServoPort: c.ServoPort, I2CBus: c.I2CBus, StopPin: c.StopPin,
		Bank: o.Bank, Arm: o.Arm, Gripper: o.Gripper,
	}
	list := c.Sensors
	if c.Hardware == config.Mock {
		list = cmp.Or(list, mock.DefaultSensors)
	}
	if wiring.Sensors, err = catalog.Parse(list); err != nil {
		return fmt.Errorf("ROBOT_SENSORS: %w", err)
	}
	if wiring.Calibration, err = rig.LoadCalibration(c.Folder(i.file.ID)); err != nil {
		return err
	}
	if c.Hardware == config.Mock {
		if err := i.useMock(&wiring); err != nil {
			return err
		}
	} else if wiring.Board == nil {
		wiring.Board = board.Host()
	}
	i.board = wiring.Board
	if i.rig, err = rig.Open(wiring); err != nil {
		return err
	}
	for name, sensor := range o.Sensors {
		if i.rig.Sensors[name] != nil {
			return fmt.Errorf("ROBOT_SENSORS: the program has a sensor of its own named %q", name)
		}
		i.rig.Sensors[name] = sensor
	}
	return nil
}

// useMock puts a mock robot, with all that the settings name, behind the wiring.
func (i *instance) useMock(w *rig.Wiring) (err error) {
	if i.mock = i.options.Mock; i.mock == nil {
		if i.mock, err = mock.NewRobot(i.config.Arm, mock.RobotOptions{I2CBus: w.I2CBus}); err != nil {
			return err
		}
		i.mock.Add(mock.DefaultObjects...)
		if w.StopPin != "" {
			i.mock.Board.Pin(w.StopPin).Drive(gpio.High)
		}
	}
	w.Board, w.ServoPort, w.Bank = i.mock.Board, "", cmp.Or(w.Bank, i.mock.Bank)
	for _, spec := range w.Sensors {
		if chip, ok := mock.NewSensorChip(spec.Chip); ok {
			i.mock.Board.Bus(cmp.Or(spec.Bus, w.I2CBus)).Attach(spec.Addr, chip)
		}
	}
	return nil
}

// warnings is what a person should know of the calibration. A mock needs none.
func (i *instance) warnings() []string {
	if i.mock != nil {
		return nil
	}
	return i.rig.Warnings()
}
