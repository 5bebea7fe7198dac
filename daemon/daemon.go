// Package daemon wires a robot together and runs it: the hardware, the control
// loop, the link to the gateway and the local socket. `robotnode run` is [Run]
// with the settings from the environment. A program of your own can hand Run other
// hardware, and gets the same commands and the same promises.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/robotnode/robotnode/hw/arm"
	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/config"
)

// Version is the program's version. A release sets it when it is linked.
var Version = "devel"

// Config is a robot's settings, with a field for each environment variable. A
// field that is left empty takes its default.
type Config = config.Config

// ConfigError is a fault in the settings, which starting again will not mend.
type ConfigError = config.Error

// ConfigFromEnv reads the settings from the environment. An unknown ROBOT_ name or
// a bad value is a [*ConfigError] that names the variable.
func ConfigFromEnv() (Config, error) { return config.FromEnv() }

// Options is what a program brings of its own. The zero value brings nothing.
type Options struct {
	// Bank is servos of your own, for the arm file's joints and then its jaws. Or
	// give the whole Arm, and then the Gripper too. Either makes the hardware real
	// unless the settings say otherwise. The arm file still gives the geometry and
	// the limits, and needs no [servos].
	Bank    servo.Bank
	Arm     arm.Arm
	Gripper gripper.Gripper
	// Sensors are read beside those that the settings name.
	Sensors map[string]sensors.Sensor
	// Cameras follow those that the settings name, and replace the mock's. One named
	// "wrist" moves with the arm, and the rest are fixed.
	Cameras map[string]camera.Camera

	// Board stands in for this computer's buses, pins and ports, as real hardware.
	Board board.Board
	// Mock is the mock robot to use with mock hardware, made for the same arm.
	Mock *mock.Robot

	// Log defaults to [slog.Default].
	Log *slog.Logger
	// Listen stands in for the Unix socket, and Sleep for the control loop's timer.
	// With an in-memory listener and time.Sleep, a robot runs under testing/synctest.
	Listen func() (net.Listener, error)
	Sleep  func(time.Duration)

	reserved string // what had the arm before a reload, and is to have it again
}

// imply makes hardware that a program brings real, unless the settings say otherwise.
func (o *Options) imply(given *Config) {
	if given.Hardware == "" && (o.Bank != nil || o.Arm != nil || o.Board != nil) {
		given.Hardware = config.Real
	}
}

// reloading ends an instance so that one with newly saved settings can follow it.
type reloading struct{ reserved string }

func (*reloading) Error() string { return "the robot's program is taking on new settings" }

// Run runs a robot until ctx ends, and then returns nil with the arm still and
// holding. It fails only at start-up: absent hardware and an absent gateway are
// reported, and waited for.
func Run(ctx context.Context, given Config, options Options) error {
	if options.Log == nil {
		options.Log = slog.Default()
	}
	options.imply(&given)
	settings, err := given.Complete()
	if err != nil {
		return err
	}
	lock, err := lockFolder(settings.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	for own := options.Mock; err == nil; {
		var i *instance
		if i, err = build(settings, options); err != nil {
			break
		}
		err = i.run(ctx)
		next, again := errors.AsType[*reloading](err)
		if !again {
			break
		}
		before := settings.Arm
		// A mock arm stays where it is, as a real one would.
		options.Mock, options.reserved = own, next.reserved
		if settings, err = given.Complete(); settings.Arm == before {
			options.Mock = i.mock
		}
	}
	return err
}

// lockFolder keeps a second daemon off the same arm, identity and socket.
func lockFolder(folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, &ConfigError{Err: fmt.Errorf("ROBOT_STATE_DIR: %w", err)}
	}
	lock, err := os.OpenFile(filepath.Join(folder, "daemon.lock"), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("ROBOT_STATE_DIR: %w", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("robotnode is already running with the state folder %s; stop it, or give this one another ROBOT_STATE_DIR", folder)
	}
	return lock, nil
}
