package feetech_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

// servePTY moves the rig's bank onto a real serial port, until the test ends.
func (r *rig) servePTY() (path string) {
	ctx, stop := context.WithCancel(context.Background())
	paths, done := make(chan string), make(chan error, 1)
	go func() { done <- r.bus.ServePTY(ctx, func(path string) { paths <- path }) }()
	select {
	case err := <-done:
		r.Fatal(err)
	case path = <-paths:
		r.config.Open = func() (board.Port, error) { return board.Host().Serial(path, feetech.Baud) }
	}
	r.world.Record(nil)
	r.restart()
	r.Cleanup(func() {
		r.Must(r.Close())
		stop()
		r.Must(<-done)
	})
	return path
}

// pollUntil waits on a real clock, since a busy host can delay any reply.
func (r *rig) pollUntil(done func() bool) {
	r.Helper()
	for end := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		err := r.Poll()
		if err == nil && !r.stale() && done() {
			return
		}
		if time.Now().After(end) {
			r.Fatalf("gave up, with error %v", err)
		}
	}
}

func TestOverARealSerialPort(t *testing.T) {
	r := newRig(t, nil)
	path := r.servePTY()
	r.bus.SetFaults(mock.ServoFaults{Echo: true})
	r.pollUntil(func() bool { return r.Engage(0, 0) == nil })
	r.pollUntil(func() bool {
		arrived := r.State(0).Goal == 0.5
		return r.Move(0, []float64{0.5}) == nil && arrived
	})
	// A killed program does not undo its exclusive mode, so the mock has to.
	other, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0)
	r.Must(err)
	r.Must(other.Close())
	r.restart()
	r.pollUntil(func() bool { return r.State(0).Powered })
	r.Near("the adopted goal", r.State(0).Goal, 0.5, tick)
}

// BenchmarkTickOverPTY adds the kernel and the real serial code to BenchmarkTick.
func BenchmarkTickOverPTY(b *testing.B) {
	r := newRig(b, nil)
	r.bus.SetWireTime(false)
	r.servePTY()
	for i := range names {
		r.pollUntil(func() bool { return r.Engage(i, 0) == nil })
	}
	benchmarkTicks(b, r)
}
