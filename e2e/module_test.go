package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Go refuses another module's internal packages, so an example that passes its tests
// as a module of its own needs only what users have.
func TestOwnHardwareIsAModuleOfItsOwn(t *testing.T) {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(filepath.Join(checkout, "examples", "own-hardware"))); err != nil {
		t.Fatal(err)
	}
	// The steps of docs/own-hardware.md.
	for _, args := range [][]string{
		{"mod", "init", "example.com/myrobot"},
		{"mod", "edit", "-require=github.com/robotnode/robotnode@v0.0.0", "-replace=github.com/robotnode/robotnode=" + checkout},
		{"get", "-t", "."},
		{"build", "."},
		{"test", "."},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = folder, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
}
