// Package config reads robotnode's settings from the environment.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/internal/envfile"
	"github.com/robotnode/robotnode/node"
)

// The kinds of hardware.
const (
	Mock = "mock"
	Real = "real"
)

const maxValueBytes = 8 << 10

// Config is a robot's settings. A field that is left empty takes its default.
type Config struct {
	Hardware     string        `envconfig:"ROBOT_HARDWARE" desc:"mock (the default) or real. Real hardware that fails never falls back to the mock"`
	Arm          string        `envconfig:"ROBOT_ARM" desc:"so101 (the default), so100, mearm, braccio, or the path of an arm file"`
	ServoPort    string        `envconfig:"ROBOT_SERVO_PORT" desc:"The bus servos' serial port. The default is the only USB serial port"`
	I2CBus       string        `envconfig:"ROBOT_I2C_BUS" desc:"The bus of the PCA9685 and the sensors. The default is 1"`
	StopPin      string        `envconfig:"ROBOT_STOP_PIN" desc:"The GPIO line of a normally closed stop button, such as GPIO17"`
	Sensors      string        `envconfig:"ROBOT_SENSORS" desc:"Such as power=ina219@0x41,range=vl53l0x. The mock robot has a few by default"`
	Camera       string        `envconfig:"ROBOT_CAMERA" desc:"Cameras, as [NAME=]SOURCE[@WxH][+wrist] separated by commas, such as /dev/video0. None is opened unless it is named here"`
	Metrics      string        `envconfig:"ROBOT_METRICS" desc:"An address, such as 127.0.0.1:9464, on which to serve Prometheus metrics"`
	IdlePark     time.Duration `envconfig:"ROBOT_IDLE_PARK" desc:"Park an empty arm after it has held still this long, such as 10m"`
	ReportFaults bool          `envconfig:"ROBOT_REPORT_FAULTS" desc:"true tells the agent of a fault unprompted, at most once in five minutes"`
	StateDir     string        `envconfig:"ROBOT_STATE_DIR" desc:"Where the identity, calibration, poses and latch are kept. The default is ~/.local/state/robotnode"`
	Identity     string        `envconfig:"ROBOT_IDENTITY" desc:"An OpenClaw device.json to use. The default is one in the state folder"`
	Commands     []string      `envconfig:"NODE_COMMANDS" desc:"The commands to offer the gateway, separated by commas. The default is all; robot.stop is always offered"`

	// Node has the gateway's address and credentials, and the node's name.
	Node node.Options `ignored:"true"`

	given *Config // as it was before it was completed
}

// Error is a fault in the settings, or in a file that they name, which starting
// again will not mend.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Variables returns the name and the description of each variable but the node's.
func Variables() (variables [][2]string) {
	for field := range reflect.TypeFor[Config]().Fields() {
		if name := field.Tag.Get("envconfig"); name != "" {
			variables = append(variables, [2]string{name, field.Tag.Get("desc")})
		}
	}
	return variables
}

// FromEnv reads the settings. An unknown ROBOT_ name or a bad value is an [*Error]
// that names the variable.
func FromEnv() (Config, error) {
	var c Config
	err := envfile.Load()
	if err == nil {
		err = tidyEnvironment()
	}
	if err == nil {
		err = envconfig.Process("", &c)
	}
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		want := map[string]string{"time.Duration": "a time with its unit, such as 10m"}[bad.TypeName]
		err = fmt.Errorf("%s=%q: it must be %s", bad.KeyName, bad.Value, cmp.Or(want, "true or false"))
	}
	if err == nil {
		c.Node, err = node.OptionsFromEnv()
	}
	if err != nil {
		return c, &Error{err}
	}
	return c, nil
}

// tidyEnvironment takes off the spaces and quotes that env files leave round our
// values, treats an empty one as unset, and refuses names that nothing would read.
func tidyEnvironment() error {
	var known []string
	for _, variable := range Variables() {
		known = append(known, variable[0])
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		switch prefix, _, _ := strings.Cut(name, "_"); {
		case prefix == "ROBOT" && !slices.Contains(known, name):
			return fmt.Errorf("%s is not a setting; the settings are %s", name, strings.Join(known, ", "))
		case len(value) > maxValueBytes && slices.Contains(known, name):
			return fmt.Errorf("%s is longer than the limit of %d KiB", name, maxValueBytes>>10)
		case prefix != "ROBOT" && prefix != "NODE" && prefix != "OPENCLAW":
			continue
		}
		err := os.Unsetenv(name)
		if value = Clean(value); value != "" {
			err = os.Setenv(name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Clean returns a value without the spaces, or the pair of quotes, round it.
func Clean(value string) string {
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		return strings.TrimSpace(value[1 : n-1])
	}
	return value
}

// DefaultStateDir returns the state folder of a user who names none.
func DefaultStateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "robotnode"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("set ROBOT_STATE_DIR, since there is no home folder: %w", err)
	}
	return filepath.Join(home, ".local", "state", "robotnode"), nil
}

// Complete returns c filled in with what is [Saved] and then the defaults, or an [*Error].
func (c Config) Complete() (Config, error) {
	if err := c.complete(c.LoadSaved); err != nil {
		return c, &Error{err}
	}
	return c, nil
}

func (c *Config) complete(load func() (Saved, error)) (err error) {
	c.given = new(*c)
	if c.StateDir == "" {
		if c.StateDir, err = DefaultStateDir(); err != nil {
			return err
		}
	}
	saved, err := load()
	if err != nil {
		return err
	}
	c.Hardware = strings.ToLower(cmp.Or(c.Hardware, Mock))
	c.fill(saved)
	c.Arm = cmp.Or(c.Arm, "so101")
	c.Identity = cmp.Or(c.Identity, filepath.Join(c.StateDir, "device.json"))
	c.Node.Name = cmp.Or(c.Node.Name, "physical-robot")
	if c.Hardware != Mock && c.Hardware != Real {
		return fmt.Errorf("ROBOT_HARDWARE=%q: it must be mock or real", c.Hardware)
	}
	if _, err := board.I2CPath(c.I2CBus); err != nil {
		return fmt.Errorf("ROBOT_I2C_BUS: %w", err)
	}
	if _, err := board.PinName(c.StopPin); err != nil && c.StopPin != "" {
		return fmt.Errorf("ROBOT_STOP_PIN: %w", err)
	}
	if _, _, err := net.SplitHostPort(c.Metrics); err != nil && c.Metrics != "" {
		return fmt.Errorf("ROBOT_METRICS=%q: it must be an address with a port, such as 127.0.0.1:9464", c.Metrics)
	}
	if c.IdlePark != 0 && c.IdlePark < time.Second {
		return fmt.Errorf("ROBOT_IDLE_PARK=%v: it must be 1s or more", c.IdlePark)
	}
	return nil
}

// Folder returns where the state of one arm is kept. Mock and real never mix.
func (c *Config) Folder(armID string) string {
	return filepath.Join(c.StateDir, c.Hardware+"-"+armID)
}
