package binary

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const diskBytes = 256 << 10

// Disk is a small file system that a test may fill.
type Disk struct {
	// Dir is its root.
	Dir string
	t   testing.TB
}

// NewDisk mounts a tmpfs in a mount namespace of its own, which lasts until the
// test ends. It skips the test where namespaces cannot be made.
func NewDisk(t testing.TB) *Disk {
	t.Helper()
	var stderr bytes.Buffer
	point := t.TempDir()
	holder := exec.Command("unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o "size=$1" tmpfs "$2" && echo && read -r _`, "sh", fmt.Sprint(diskBytes), point)
	holder.Stderr = &stderr
	in, inErr := holder.StdinPipe()
	out, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		t.Skipf("needs unshare: %v", err)
	}
	if _, err := out.Read(make([]byte, 1)); err != nil {
		t.Skipf("needs user namespaces: %v: %s", holder.Wait(), &stderr)
	}
	t.Cleanup(func() { _, _ = in.Close(), holder.Wait() })
	return &Disk{fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, point), t}
}

// Fill takes up all the free space.
func (d *Disk) Fill() {
	d.t.Helper()
	if err := os.WriteFile(d.filler(), make([]byte, diskBytes+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk did not fill: %v", err)
	}
}

// Free gives back what Fill took.
func (d *Disk) Free() {
	d.t.Helper()
	if err := os.Remove(d.filler()); err != nil {
		d.t.Fatal(err)
	}
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }
