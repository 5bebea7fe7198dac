// Package board opens a computer's I2C buses, GPIO lines and serial ports. [Host]
// is the real computer, and package mock has a stand-in for it.
package board

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/i2c"
)

// A board's errors wrap one of these where it applies, and their text gives the remedy.
var (
	// ErrMissing means that a bus, line or port does not exist, or was unplugged.
	ErrMissing = errors.New("not found")
	// ErrForbidden means that this process may not use the device.
	ErrForbidden = errors.New("permission denied")
	// ErrBusy means that another program or a kernel driver holds the device.
	ErrBusy = errors.New("in use")
	// ErrNoAnswer means that an I2C bus works, but no chip acknowledged the address.
	ErrNoAnswer = errors.New("no answer")
)

// Board is the hardware of one computer. It is safe for concurrent use.
type Board interface {
	// I2C opens a bus: "1" or "/dev/i2c-1", or "" for the one on the Pi's header.
	// The bus is safe for concurrent use, and can be opened more than once.
	I2C(name string) (i2c.BusCloser, error)
	// Input takes a line, named "GPIO17", "gpio17" or "17", as an input.
	Input(name string, pull gpio.Pull) (Input, error)
	// Output takes a line and leaves it as it is until the first Set, so that a
	// restarted program does not drop what a suction gripper holds.
	Output(name string) (Output, error)
	// Serial opens a port as 8N1, for this caller alone.
	Serial(path string, baud int) (Port, error)
	// SerialPorts lists the USB serial ports in order, each by its stable path.
	SerialPorts() ([]string, error)
	// StablePath returns a name for a serial port that survives replugging, or
	// path itself if there is none.
	StablePath(path string) string
	// Sys returns sysfs, with paths such as "class/hwmon".
	Sys() fs.FS
}

// Input is a GPIO line that is read.
type Input interface {
	// Read returns the line's level without allocating. With an error the level
	// means nothing, and a stop circuit must count as open.
	Read() (gpio.Level, error)
	Close() error
}

// Output is a GPIO line that is driven.
type Output interface {
	// Set drives the line, with no glitch through the other level.
	Set(gpio.Level) error
	// Level returns the line's level: before any Set, what it was left at.
	Level() (gpio.Level, error)
	// Close gives the line up. A Pi goes on driving it, unless it was booted
	// with dtparam=strict_gpiod.
	Close() error
}

// Port is a serial port. Read may be short, and returns 0, nil on a timeout.
// Neither Read nor Write allocates.
type Port interface {
	io.ReadWriteCloser
	// SetReadTimeout sets how long Read waits for a first byte. With 0 it does not
	// wait, and with a negative time, the default, it waits for ever.
	SetReadTimeout(time.Duration) error
	// ResetInputBuffer discards what has been received and not read.
	ResetInputBuffer() error
}
