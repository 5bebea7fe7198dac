package daemon

import (
	"context"
	"image"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
)

// timedCamera adds up the time that its captures take.
type timedCamera struct {
	camera.Camera
	spent atomic.Int64
}

func (c *timedCamera) Capture(ctx context.Context) (camera.Picture, error) {
	defer func(start time.Time) { c.spent.Add(int64(time.Since(start))) }(time.Now())
	return c.Camera.Capture(ctx)
}

// realTimeEyes runs the daemon as `robotnode run` does, on its socket and its own timer.
func realTimeEyes(b *testing.B, onTick func(late time.Duration)) (*watcher, *timedCamera) {
	settings, err := Config{StateDir: b.TempDir(), Camera: ","}.Complete()
	if err != nil {
		b.Fatal(err)
	}
	i, err := build(settings, Options{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	eye := mockEye(i.mock, camera.Spec{Name: "main", Size: image.Pt(640, 480)})
	timed := &timedCamera{Camera: eye.Camera}
	eye.Camera, i.robot.OnTick = timed, onTick
	if err := i.commands.Eyes.Add(eye); err != nil {
		b.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { _ = i.run(b.Context()) })
	b.Cleanup(running.Wait)
	<-i.robot.Started()
	client, err := local.Dial(settings.StateDir)
	if err != nil {
		b.Fatal(err)
	}
	w := &watcher{Client: client, t: b}
	w.must(command.Move, fields{"pose": "ready"}, nil)
	w.look(nil)
	return w, timed
}

// BenchmarkLook reports what robot.look adds to a capture: the overlay, the JPEG and the socket.
func BenchmarkLook(b *testing.B) {
	w, timed := realTimeEyes(b, nil)
	timed.spent.Store(0)
	for b.Loop() {
		w.must(command.Look, nil, nil)
	}
	capture := time.Duration(timed.spent.Load())
	b.ReportMetric(capture.Seconds()*1000/float64(b.N), "capture-ms")
	b.ReportMetric((b.Elapsed()-capture).Seconds()*1000/float64(b.N), "added-ms")
}

// BenchmarkTicksWhileLooking swings the arm to and fro, and reports the latest control tick.
func BenchmarkTicksWhileLooking(b *testing.B) {
	for _, looking := range []bool{false, true} {
		b.Run(map[bool]string{false: "blind", true: "ten-a-second"}[looking], func(b *testing.B) {
			var ticks, overdue, latest, looks atomic.Int64
			w, _ := realTimeEyes(b, func(late time.Duration) {
				ticks.Add(1)
				if latest.Store(max(latest.Load(), int64(late))); late > 10*time.Millisecond {
					overdue.Add(1)
				}
			})
			var looker sync.WaitGroup
			b.Cleanup(looker.Wait)
			looker.Go(func() {
				for due := time.Tick(100 * time.Millisecond); looking && w.Call(b.Context(), command.Look, nil, nil) == nil; <-due {
					looks.Add(1)
				}
			})
			for _, count := range []*atomic.Int64{&ticks, &overdue, &latest} {
				count.Store(0)
			}
			for b.Loop() {
				w.must(command.Move, fields{"pose": "clear"}, nil)
				w.must(command.Move, fields{"pose": "ready"}, nil)
			}
			b.ReportMetric(float64(looks.Load())/b.Elapsed().Seconds(), "looks/s")
			b.ReportMetric(float64(ticks.Load()), "ticks")
			b.ReportMetric(float64(overdue.Load()), "ticks-over-a-period-late")
			b.ReportMetric(time.Duration(latest.Load()).Seconds()*1000, "latest-ms")
		})
	}
}
