// Package binary runs the real robotnode program, for tests.
package binary

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// pathVariable names a binary to test in place of the checkout's. It also spares
// a test that runs itself again, in a namespace, a second build.
const pathVariable = "ROBOTNODE_BINARY"

// Path returns the program, which is built from the checkout on first use.
func Path(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Checkout returns the repository's folder.
func Checkout() string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "../..")
}

// Build builds the checkout's program at path, with any flags of `go build`.
func Build(path string, flags ...string) error {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"./cmd/robotnode"})...)
	cmd.Dir, cmd.Env = Checkout(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building robotnode: %w\n%s", err, out)
	}
	return nil
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(pathVariable); path != "" {
		return path, nil
	}
	path := filepath.Join(Checkout(), "bin/e2e/robotnode")
	// Renaming keeps the file whole for other test processes that are using it.
	fresh := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := Build(fresh); err != nil {
		return "", err
	}
	return path, errors.Join(os.Rename(fresh, path), os.Setenv(pathVariable, path))
})
