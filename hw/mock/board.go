package mock

import (
	"fmt"
	"io/fs"
	"sync"

	"github.com/robotnode/robotnode/hw/board"
)

// Board is a Raspberry Pi, as a [board.Board]. It starts with an empty I2C bus 1,
// its GPIO lines, no serial port, and a healthy temperature and supply.
type Board struct {
	sys *Sysfs

	mu      sync.Mutex
	buses   map[string]*I2CBus
	pins    map[string]*Pin
	sockets map[string]*serialSocket // by path and by alias
	refused map[string]error
}

var _ board.Board = (*Board)(nil)

// NewBoard returns a board with nothing connected.
func NewBoard() *Board {
	b := &Board{
		sys:     newSysfs(),
		buses:   map[string]*I2CBus{},
		pins:    map[string]*Pin{},
		sockets: map[string]*serialSocket{},
		refused: map[string]error{},
	}
	b.Bus("1")
	return b
}

// Refuse makes opening a device fail with err, such as [board.ErrForbidden] or
// [board.ErrBusy]; nil allows it again. Name the device as "/dev/i2c-1", as
// "GPIO17", or by a serial port's path.
func (b *Board) Refuse(device string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if socket := b.sockets[device]; socket != nil {
		device = socket.path
	}
	b.refused[device] = err
}

func (b *Board) refusal(device string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return deviceError(device, b.refused[device])
}

func deviceError(device string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", device, err)
}

// Sys implements [board.Board].
func (b *Board) Sys() fs.FS { return b.sys }

// Sysfs returns the board's sysfs, to be changed.
func (b *Board) Sysfs() *Sysfs { return b.sys }
