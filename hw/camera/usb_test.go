package camera

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// socket is a USB port, with a camera in it that keeps a queue as a driver does.
type socket struct {
	period    time.Duration
	unplugged bool
	plugs     int // how often it has been plugged in again
	silent    bool
	cutFrames int
	open      atomic.Int32
}

type fakeStream struct {
	*socket
	plugged int
	// exposing is when the exposure of the frame now on its way began.
	exposing time.Time
	queue    []time.Time
}

// exposed is a picture that knows when it was taken.
type exposed struct {
	image.Image
	at time.Time
}

func (s *socket) camera() *usb {
	return &usb{path: "/dev/video0", open: func(string, image.Point) (stream, error) {
		if s.unplugged {
			return nil, syscall.ENOENT
		}
		s.open.Add(1)
		return &fakeStream{socket: s, plugged: s.plugs, exposing: time.Now()}, nil
	}}
}

func (f *fakeStream) name() string { return "fake" }
func (f *fakeStream) Close() error { f.open.Add(-1); return nil }

func (f *fakeStream) wait() error {
	if f.silent {
		time.Sleep(time.Second)
	} else if len(f.queue) == 0 {
		time.Sleep(time.Until(f.exposing.Add(f.period)))
	}
	return nil
}

func (f *fakeStream) take(use func([]byte)) (bool, error) {
	if f.unplugged || f.plugged != f.plugs {
		return false, syscall.ENODEV
	}
	for ; time.Since(f.exposing) >= f.period; f.exposing = f.exposing.Add(f.period) {
		if len(f.queue) < buffers && !f.silent {
			f.queue = append(f.queue, f.exposing)
		}
	}
	if len(f.queue) == 0 {
		return false, nil
	}
	if use != nil {
		use(binary.BigEndian.AppendUint64(nil, uint64(f.queue[0].UnixNano())))
	}
	f.queue = f.queue[1:]
	return true, nil
}

func (f *fakeStream) decode(frame []byte) (image.Image, error) {
	if f.cutFrames--; f.cutFrames >= 0 {
		return nil, errors.New("the frame is cut short")
	}
	return exposed{at: time.Unix(0, int64(binary.BigEndian.Uint64(frame)))}, nil
}

func TestAPictureIsExposedAfterTheCall(t *testing.T) {
	for _, period := range []time.Duration{33 * time.Millisecond, 200 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			port := &socket{period: period}
			c := port.camera()
			for n, pause := range []time.Duration{0, 0, period / 2, 2 * time.Second, 10 * period / 3} {
				time.Sleep(pause)
				called := time.Now()
				picture, err := c.Capture(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				least, most := time.Duration(0), period
				if n == 0 {
					least, most = 300*time.Millisecond, time.Second
				}
				if after := picture.Image.(exposed).at.Sub(called); after < least || after > most {
					t.Errorf("with a frame each %v, picture %d was exposed %v after the call", period, n, after)
				}
			}
			if time.Sleep(linger + time.Second); port.open.Load() != 0 {
				t.Error("an idle camera stays open")
			}
		})
	}
}

func TestAFailedCameraRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := &socket{period: 33 * time.Millisecond}
		c := port.camera()
		for _, step := range []struct {
			change func()
			want   string
		}{
			{func() { port.cutFrames = 3 }, ""},
			{func() { port.unplugged = true }, "/dev/video0 is not plugged in"},
			{func() { port.unplugged = false }, ""},
			{func() { port.plugs++ }, ""},
			{func() { port.silent = true }, "no picture came in 5s (it sent nothing)"},
			{func() { port.silent, port.cutFrames = false, 1000 }, "cut short"},
			{func() { port.cutFrames = 0 }, ""},
		} {
			step.change()
			_, err := c.Capture(t.Context())
			if (err == nil) != (step.want == "") || err != nil && (!strings.Contains(err.Error(), step.want) || port.open.Load() != 0) {
				t.Errorf("got %v, with %d open; want %q", err, port.open.Load(), step.want)
			}
		}
		port.silent = true
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := c.Capture(ctx); !errors.Is(err, context.DeadlineExceeded) || port.open.Load() != 0 {
			t.Errorf("a call that ran out of time gave %v", err)
		}
	})
}
