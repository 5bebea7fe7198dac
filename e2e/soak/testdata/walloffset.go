package time

import (
	"sync/atomic"
	"syscall"
	"unsafe"
)

// wallOffset is the seconds that the soak's build of Now adds to the wall clock.
var wallOffset = func() *atomic.Int64 {
	path, _ := syscall.Getenv("SOAK_WALL_OFFSET")
	file, err := syscall.Open(path, syscall.O_RDONLY, 0)
	if err != nil {
		panic("SOAK_WALL_OFFSET: " + err.Error())
	}
	defer syscall.Close(file)
	memory, err := syscall.Mmap(file, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic("SOAK_WALL_OFFSET: " + err.Error())
	}
	return (*atomic.Int64)(unsafe.Pointer(&memory[0]))
}()
