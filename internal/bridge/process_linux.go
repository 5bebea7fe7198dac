package bridge

import "golang.org/x/sys/unix"

// hideProcess keeps programs of the same user from reading this process's
// environment and memory through /proc.
func hideProcess() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
