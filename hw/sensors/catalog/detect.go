package catalog

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/board"
	registers "github.com/robotnode/robotnode/hw/sensors/internal/chip"
)

// PCA9685 is the name that [Detect] gives the servo driver, which is no sensor.
const PCA9685 = "pca9685"

// Found is an address at which something answered.
type Found struct {
	Addr uint16
	// Chip is its name in a list of sensors, or [PCA9685], or "" if it is not known.
	Chip string
	// Claimed means that a kernel driver has the chip, so it was not asked.
	Claimed bool
}

// Detect scans a bus and names the chips that it knows. It changes no register:
// it reads one byte from every address, and selects registers to read only at the
// addresses that a known chip can have.
func Detect(bus i2c.Bus) ([]Found, error) {
	const firstAddr, lastAddr, allCall = 0x08, 0x77, 0x70
	var found []Found
	for addr := uint16(firstAddr); addr <= lastAddr; addr++ {
		// Every PCA9685 answers here as well, until it is told not to.
		if addr == allCall && slices.ContainsFunc(found, func(f Found) bool { return f.Chip == PCA9685 }) {
			continue
		}
		switch err := bus.Tx(addr, nil, make([]byte, 1)); {
		case err == nil:
			found = append(found, Found{Addr: addr, Chip: identify(i2c.Dev{Bus: bus, Addr: addr})})
		case errors.Is(err, board.ErrBusy):
			found = append(found, Found{Addr: addr, Claimed: true})
		// Some adapters report a silent address as an I/O error.
		case !errors.Is(err, board.ErrNoAnswer) && !errors.Is(err, syscall.EIO):
			return found, err
		}
	}
	return found, nil
}

func identify(dev i2c.Dev) string {
	// First, since another chip's registers are reserved ones on a PCA9685.
	if isPCA9685(dev) {
		return PCA9685
	}
	for _, c := range chips {
		if c.canBeAt(dev.Addr) && c.is(dev) {
			return c.name
		}
	}
	return ""
}

// isPCA9685 goes by the group addresses that the chip starts with, since it has no identity.
func isPCA9685(dev i2c.Dev) bool {
	t := registers.Begin(context.Background(), dev)
	return 0x40 <= dev.Addr && dev.Addr <= 0x4F && t.Byte(0x02) == 0xE2 && t.Byte(0x03) == 0xE4 && t.Byte(0x04) == 0xE8
}
