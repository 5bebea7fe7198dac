package daemon

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"log/slog"
	"math"
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node"
)

// scenes returns how many random scenes to try: all, or few where drawing is slow.
func scenes(all, few int) int {
	info, _ := debug.ReadBuildInfo()
	if testing.Short() || runtime.GOARCH != "amd64" || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return few
	}
	return all
}

// watcher is a connection to a daemon that runs on fake time.
type watcher struct {
	*local.Client
	t        testing.TB
	listener *localtest.Listener
	stop     func()
}

type fields = map[string]any

func mockWorld(t testing.TB, arm string) *mock.Robot {
	t.Helper()
	world, err := mock.NewRobot(arm, mock.RobotOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return world
}

// watch runs a daemon until stop, or the end of the test.
func watch(t testing.TB, settings Config, options Options) *watcher {
	if settings.StateDir == "" {
		settings.StateDir = t.TempDir()
	}
	listener := localtest.Listen()
	options.Listen, options.Sleep, options.Log = func() (net.Listener, error) { return listener, nil }, localtest.Ticks(), slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := Run(ctx, settings, options); err != nil {
			t.Error(err)
		}
	})
	w := &watcher{t: t, listener: listener, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(w.stop)
	w = w.another()
	w.must(command.Reset, nil, nil) // Hobby servos wait for it.
	return w
}

// another makes a new connection to the same daemon.
func (w watcher) another() *watcher {
	conn, err := w.listener.Dial()
	if err != nil {
		w.t.Fatal(err)
	}
	w.Client = local.NewClient(conn)
	return &w
}

// as makes a new connection, in a role.
func (w *watcher) as(role local.Role) *watcher {
	other := w.another()
	other.Role = role
	return other
}

func (w *watcher) must(name string, params, result any) {
	w.t.Helper()
	if err := w.Call(w.t.Context(), name, params, result); err != nil {
		w.t.Fatalf("%s %v: %v", name, params, err)
	}
}

func (w *watcher) refused(name string, params any, code, text string) {
	w.t.Helper()
	err := w.Call(w.t.Context(), name, params, nil)
	if e, ok := errors.AsType[*node.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, text) {
		w.t.Errorf("%s %v gave %v, want %s with %q", name, params, err, code, text)
	}
}

func (w *watcher) look(params fields) (command.LookReply, image.Image) {
	w.t.Helper()
	var reply command.LookReply
	w.must(command.Look, params, &reply)
	picture, err := jpeg.Decode(bytes.NewReader(reply.JPEG))
	if err != nil || picture.Bounds().Size() != image.Pt(reply.Width, reply.Height) || reply.Format != "jpg" {
		w.t.Fatalf("the reply says %s of %dx%d, and its picture does not agree: %v", reply.Format, reply.Width, reply.Height, err)
	}
	return reply, picture
}

func pixelAt(u, v float64) fields { return fields{"u": u, "v": v} }

// findColor returns the middle of what has a block's colour, and how many pixels do.
// It goes by the JPEG's own red and blue differences.
func findColor(picture image.Image, red bool) (u, v float64, count int) {
	p := picture.(*image.YCbCr)
	for y := range p.Rect.Dy() {
		for x := range p.Rect.Dx() {
			at := p.COffset(x, y)
			if cb, cr := p.Cb[at], p.Cr[at]; red && cr > 165 && cb < 128 && cb > 90 || !red && cb > 160 && cr < 125 {
				u, v, count = u+float64(x)+0.5, v+float64(y)+0.5, count+1
			}
		}
	}
	return u / float64(count), v / float64(count), count
}

// The place of a block 20 mm high, which tests aim at.
const aimX, aimY = 220, 60

// aim returns how far from that block a pick would go for a pixel.
func (w *watcher) aim(u, v float64) (missMM float64) {
	w.t.Helper()
	var reply command.ActionReply
	w.must(command.Pick, fields{"pixel": pixelAt(u, v), "height_mm": 20, "width_mm": 20, "dry_run": true}, &reply)
	return math.Hypot(reply.Target.X-aimX, reply.Target.Y-aimY)
}
