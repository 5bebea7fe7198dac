//go:build !linux

package board

import (
	"syscall"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/i2c"
)

func needsLinux(device string) error {
	return remedies{missing: "real hardware needs Linux"}.explain(device, syscall.ENOENT)
}

func (host) I2C(name string) (i2c.BusCloser, error)        { return nil, needsLinux("I2C bus " + name) }
func (host) Input(name string, _ gpio.Pull) (Input, error) { return nil, needsLinux(name) }
func (host) Output(name string) (Output, error)            { return nil, needsLinux(name) }
func (host) Serial(path string, _ int) (Port, error)       { return nil, needsLinux(path) }
