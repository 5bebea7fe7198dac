package mock

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/robotnode/robotnode/hw/board"
)

// serialSocket is one plugging-in of a serial adapter.
type serialSocket struct {
	path, stable    string
	open            func() (board.Port, error)
	held, unplugged atomic.Bool
}

// PlugSerial adds a serial port at path; open is called each time that it is
// opened. An alias under /dev/serial/by-id/ is its stable path.
func (b *Board) PlugSerial(path string, open func() (board.Port, error), aliases ...string) {
	b.UnplugSerial(path)
	b.mu.Lock()
	defer b.mu.Unlock()
	socket := &serialSocket{path: path, stable: path, open: open}
	b.sockets[path] = socket
	for _, alias := range aliases {
		b.sockets[alias] = socket
		if strings.HasPrefix(alias, "/dev/serial/by-id/") {
			socket.stable = alias
		}
	}
}

// UnplugSerial removes a port and its aliases. A handle that is open fails from
// now on, even if the port is plugged in again.
func (b *Board) UnplugSerial(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if socket := b.sockets[path]; socket != nil {
		socket.unplugged.Store(true)
		maps.DeleteFunc(b.sockets, func(_ string, s *serialSocket) bool { return s == socket })
	}
}

func (b *Board) socket(path string) *serialSocket {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sockets[path]
}

// Serial implements [board.Board]. Like a real port, it is busy until it is closed.
func (b *Board) Serial(path string, _ int) (board.Port, error) {
	socket := b.socket(path)
	if socket == nil {
		return nil, deviceError(path, board.ErrMissing)
	}
	if err := b.refusal(socket.path); err != nil {
		return nil, err
	}
	if socket.held.Swap(true) {
		return nil, deviceError(path, board.ErrBusy)
	}
	port, err := socket.open()
	if err != nil {
		socket.held.Store(false)
		return nil, err
	}
	return &serialHandle{port: port, socket: socket}, nil
}

// SerialPorts implements [board.Board].
func (b *Board) SerialPorts() ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var paths []string
	for _, socket := range b.sockets {
		paths = append(paths, socket.stable)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// StablePath implements [board.Board].
func (b *Board) StablePath(path string) string {
	if socket := b.socket(path); socket != nil {
		return socket.stable
	}
	return path
}

type serialHandle struct {
	port   board.Port
	socket *serialSocket
	closed atomic.Bool
}

func (h *serialHandle) check() error {
	switch {
	case h.closed.Load():
		return deviceError(h.socket.path, fs.ErrClosed)
	case h.socket.unplugged.Load():
		return deviceError(h.socket.path, board.ErrMissing)
	}
	return nil
}

func (h *serialHandle) Read(p []byte) (int, error) {
	if err := h.check(); err != nil {
		return 0, err
	}
	return h.port.Read(p)
}

func (h *serialHandle) Write(p []byte) (int, error) {
	if err := h.check(); err != nil {
		return 0, err
	}
	return h.port.Write(p)
}

func (h *serialHandle) SetReadTimeout(d time.Duration) error { return h.port.SetReadTimeout(d) }

func (h *serialHandle) ResetInputBuffer() error {
	if err := h.check(); err != nil {
		return err
	}
	return h.port.ResetInputBuffer()
}

func (h *serialHandle) Close() error {
	if h.closed.Swap(true) {
		return nil
	}
	defer h.socket.held.Store(false)
	return h.port.Close()
}
