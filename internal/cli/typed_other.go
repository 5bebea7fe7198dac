//go:build !linux

package cli

import "golang.org/x/sys/unix"

// discardTyped drops what has been typed at a terminal and not yet read.
func discardTyped(terminal int) { _ = unix.IoctlSetPointerInt(terminal, unix.TIOCFLUSH, unix.TCIFLUSH) }
