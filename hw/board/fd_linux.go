package board

import (
	"io/fs"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// descriptor is an open device. Its lock keeps a call from landing on another
// file that has reused the number after Close.
type descriptor struct {
	mu sync.Mutex
	fd int // -1 once closed
}

func openDevice(path string) (int, error) {
	return unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
}

func (d *descriptor) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd < 0 {
		return nil
	}
	fd := d.fd
	d.fd = -1
	return unix.Close(fd)
}

// ioctl keeps arg a pointer up to the system call itself: as an integer it would
// go stale if the goroutine's stack moved.
func ioctl(fd int, request uintptr, arg unsafe.Pointer) (int, error) {
	if fd < 0 {
		return 0, fs.ErrClosed
	}
	n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
