package soak

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/robotnode/robotnode/e2e/binary"
)

// The wall clock is the whole machine's, and no namespace has its own. So the program
// is built against a package time whose Now adds an offset to the wall reading. The
// monotonic reading is left alone, as in a real step.
const (
	readClocks = "\tsec, nsec, mono := runtimeNow()\n"
	addOffset  = "\tsec += wallOffset.Load()\n"
)

// wallClock sets that offset, in seconds, through a file that both processes map.
type wallClock struct{ seconds *atomic.Int64 }

// newWallClock gives the robot a program whose wall clock can be stepped.
func newWallClock(t *testing.T, robot *binary.Robot) *wallClock {
	folder := t.TempDir()
	program, shared := filepath.Join(folder, "robotnode"), filepath.Join(folder, "offset")
	if err := binary.Build(program, "-overlay", writeOverlay(t, folder)); err != nil {
		t.Fatal(err)
	}
	robot.Program, robot.Env = []string{program}, append(robot.Env, "SOAK_WALL_OFFSET="+shared)

	file, err := os.Create(shared)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	memory, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err = errors.Join(err, file.Truncate(8)); err != nil {
		t.Fatal(err)
	}
	return &wallClock{(*atomic.Int64)(unsafe.Pointer(&memory[0]))}
}

// writeOverlay patches a copy of this toolchain's package time, and returns the file
// that `go build -overlay` takes.
func writeOverlay(t *testing.T, folder string) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	original := filepath.Join(strings.TrimSpace(string(root)), "src/time/time.go")
	source, err := os.ReadFile(original)
	if err != nil {
		t.Fatal(err)
	}
	if n := bytes.Count(source, []byte(readClocks)); n != 1 {
		t.Fatalf("%s has the line %q %d times, and not once: fit readClocks and addOffset to this release's time.Now", original, readClocks, n)
	}
	patched, overlay := filepath.Join(folder, "time.go"), filepath.Join(folder, "overlay.json")
	list, err := json.Marshal(map[string]map[string]string{"Replace": {
		original: patched,
		filepath.Join(filepath.Dir(original), "walloffset.go"): filepath.Join(binary.Checkout(), "e2e/soak/testdata/walloffset.go"),
	}})
	source = bytes.Replace(source, []byte(readClocks), []byte(readClocks+addOffset), 1)
	if err := errors.Join(err, os.WriteFile(patched, source, 0o600), os.WriteFile(overlay, list, 0o600)); err != nil {
		t.Fatal(err)
	}
	return overlay
}

func (c *wallClock) offset() time.Duration    { return time.Duration(c.seconds.Load()) * time.Second }
func (c *wallClock) set(offset time.Duration) { c.seconds.Store(int64(offset / time.Second)) }

// clockSteps returns steps of seconds, hours and years, each both ways, in any order.
func clockSteps(random *rand.Rand) (steps []time.Duration) {
	for _, unit := range []time.Duration{time.Second, time.Hour, 365 * 24 * time.Hour} {
		by := unit * time.Duration(2+random.IntN(24))
		steps = append(steps, by, -by)
	}
	random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return steps
}

// step steps the running program's wall clock.
func (s *soak) step(by time.Duration) {
	moving := s.status().Arm.State == "moving"
	s.clock.set(s.clock.offset() + by)
	s.readClock(moving)
}

// readClock puts the robot's time on the round's record.
func (s *soak) readClock(wasMoving bool) {
	from, status := time.Now(), s.status()
	s.round.clocks = append(s.round.clocks, clockReading{
		said: time.UnixMilli(status.Timestamp), from: from, to: time.Now(),
		offset: s.clock.offset(), midMove: wasMoving && status.Arm.State == "moving",
	})
}
