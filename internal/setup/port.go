package setup

import (
	"fmt"
	"slices"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/config"
)

// findBusServos finds the board, sees that every joint has its servo, and saves the port.
func (f *flow) findBusServos() error {
	path, err := f.choosePort()
	if err != nil {
		return err
	}
	err = f.onBus(path, func(bus *feetech.Bus) error {
		all, err := f.survey(bus)
		if err == nil {
			f.say("All %d servos answer on %s, at %.1f V.", len(all), path, all[0].Volts)
		}
		return err
	})
	if err != nil || f.Config.Given().ServoPort != "" {
		return err
	}
	return f.saveHardware(func(h *config.SavedHardware) { h.ServoPort = f.Board.StablePath(path) })
}

func (f *flow) choosePort() (string, error) {
	if given := f.Config.Given().ServoPort; given != "" {
		f.overridden("ROBOT_SERVO_PORT")
		return given, nil
	}
	for {
		ports, err := f.Board.SerialPorts()
		switch {
		case err != nil:
			return "", err
		case len(ports) == 1:
			return ports[0], nil
		case len(ports) == 0:
			f.say("There is no USB serial port. A cable that only charges is a common cause.")
			if err := f.enter("Plug the servo board in."); err != nil {
				return "", err
			}
			continue
		}
		usual := slices.Index(ports, f.Config.ServoPort)
		if usual < 0 {
			usual = len(ports)
		}
		choice, err := f.choose("Which port has the arm with the jaws (LeRobot's follower)?", usual, append(slices.Clone(ports), "Find out by unplugging it")...)
		if err != nil {
			return "", err
		}
		if choice < len(ports) {
			return ports[choice], nil
		}
		if err := f.enter("Pull out the USB cable of the arm with the jaws."); err != nil {
			return "", err
		}
		left, err := f.Board.SerialPorts()
		if err != nil {
			return "", err
		}
		if gone := slices.DeleteFunc(ports, func(p string) bool { return slices.Contains(left, p) }); len(gone) == 1 {
			return gone[0], f.enter("That is %s. Plug it back in.", gone[0])
		}
		if err := f.enter("That did not take away exactly one port. Plug everything back in."); err != nil {
			return "", err
		}
	}
}

// port returns the port that the robot uses.
func (f *flow) port() (string, error) {
	if f.Config.ServoPort != "" {
		return f.Config.ServoPort, nil
	}
	ports, err := f.Board.SerialPorts()
	if err == nil && len(ports) != 1 {
		err = fmt.Errorf("there are %d USB serial ports, and none was chosen: run `robotnode setup wiring` first", len(ports))
	}
	if err != nil {
		return "", err
	}
	return ports[0], nil
}

func (f *flow) onBus(path string, fn func(*feetech.Bus) error) error {
	return f.borrow(func() error {
		port, err := f.Board.Serial(path, feetech.Baud)
		if err != nil {
			return err
		}
		defer port.Close()
		return fn(feetech.NewBus(port))
	})
}

func (f *flow) onOwnBus(fn func(*feetech.Bus) error) error {
	path, err := f.port()
	if err != nil {
		return err
	}
	return f.onBus(path, fn)
}
