package board

import (
	"errors"
	"fmt"
	"io/fs"
	"time"
	"unsafe"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"
)

// serialPort is a library port with a second descriptor. That one is opened first,
// to keep the errno of a refusal and to take the lock before any setting changes.
// It also does the writing, since the library's would block for ever, and the
// control loop with it, on an adapter that has stopped sending.
type serialPort struct {
	path string
	port serial.Port
	descriptor
}

func (host) Serial(path string, baud int) (Port, error) {
	fd, err := openDevice(path)
	if err != nil {
		return nil, serialRemedies.explain(path, err)
	}
	p := &serialPort{path: path, descriptor: descriptor{fd: fd}}
	// The library's exclusive mode does not keep root out; this lock keeps out a second copy of us.
	if errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		err = unix.EBUSY
	} else {
		p.port, err = serial.Open(path, &serial.Mode{BaudRate: baud})
	}
	if err != nil {
		_ = p.descriptor.Close()
		return nil, serialRemedies.explain(path, err)
	}
	askLowLatency(fd)
	return p, nil
}

// askLowLatency has an FTDI adapter pass bytes on after 1 ms and not 16, which is
// longer than a control tick. Other adapters need no asking, and may refuse.
func askLowLatency(fd int) {
	const lowLatency = 1 << 13
	var settings struct { // serial_struct in linux/serial.h, with room to spare
		_     [4]int32
		flags int32
		_     [16]int64
	}
	if _, err := ioctl(fd, unix.TIOCGSERIAL, unsafe.Pointer(&settings)); err == nil {
		settings.flags |= lowLatency
		_, _ = ioctl(fd, unix.TIOCSSERIAL, unsafe.Pointer(&settings))
	}
}

func (p *serialPort) Read(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil // the library would take an empty read for an unplug
	}
	n, err := p.port.Read(data)
	return n, p.explain(err)
}

func (p *serialPort) Write(data []byte) (int, error) {
	p.mu.Lock()
	if p.fd < 0 {
		p.mu.Unlock()
		return 0, p.explain(fs.ErrClosed)
	}
	n, err := unix.Write(p.fd, data)
	p.mu.Unlock()
	if errors.Is(err, unix.EAGAIN) || err == nil && n < len(data) {
		// What is queued would be old goals by the time that it went out.
		_ = p.port.ResetOutputBuffer()
		return 0, fmt.Errorf("%s has stopped sending: unplug it and plug it in again", p.path)
	}
	return max(n, 0), p.explain(err)
}

func (p *serialPort) SetReadTimeout(timeout time.Duration) error {
	if timeout < 0 {
		timeout = serial.NoTimeout
	}
	return p.port.SetReadTimeout(timeout)
}

func (p *serialPort) ResetInputBuffer() error {
	p.mu.Lock()
	err := fs.ErrClosed
	if p.fd >= 0 {
		err = p.port.ResetInputBuffer()
	}
	p.mu.Unlock()
	return p.explain(err)
}

func (p *serialPort) Close() error {
	return errors.Join(p.descriptor.Close(), p.port.Close())
}

func (p *serialPort) explain(err error) error {
	if err == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	portErr, ok := errors.AsType[*serial.PortError](err)
	switch {
	case p.fd < 0:
		err = fs.ErrClosed
	case errors.Is(err, unix.EIO), ok && portErr.Code() == serial.PortClosed:
		err = unix.ENODEV // both are how a hung-up terminal fails
	}
	return serialRemedies.explain(p.path, err)
}
