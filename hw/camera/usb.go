package camera

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// A camera's first frames are dark, while it finds its exposure. They are
	// passed over, up to this many and for up to this long.
	warmUpFrames = 10
	warmUpTime   = time.Second
	// A camera that gives no whole frame in this time has failed.
	framePatience = 5 * time.Second
	// The stream runs on this long after a picture, so that the next needs no warm-up.
	linger = 5 * time.Second
	// The driver is asked for this many buffers, and may make up to mostBuffers.
	buffers, mostBuffers = 3, 32
)

var usualUSBSize = image.Pt(640, 480)

// stream is a V4L2 device that is capturing.
type stream interface {
	// name tells the device from others.
	name() string
	// wait returns once there is a frame to take, or after a second.
	wait() error
	// take removes the oldest frame from the queue, and reports whether there was
	// one. Unless use is nil it is called with the frame, which it must not keep.
	take(use func(frame []byte)) (bool, error)
	decode(frame []byte) (image.Image, error)
	Close() error
}

// usb is a V4L2 camera. It is open only while it is in use.
type usb struct {
	path string
	size image.Point
	open func(path string, size image.Point) (stream, error)

	mu     sync.Mutex
	stream stream
	idle   *time.Timer // set whenever stream is, between captures
}

func (c *usb) Capture(ctx context.Context) (Picture, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	running := c.stream != nil
	if running {
		c.idle.Stop()
	}
	picture, err := c.captureLocked(ctx)
	if _, gone := errors.AsType[syscall.Errno](err); gone && running && ctx.Err() == nil {
		// It may have been unplugged, and plugged in again, since the last picture.
		_ = c.closeLocked()
		picture, err = c.captureLocked(ctx)
	}
	if err != nil {
		_ = c.closeLocked()
		return Picture{}, c.explain(err)
	}
	c.idle = time.AfterFunc(linger, func() { _ = c.Close() })
	return picture, nil
}

func (c *usb) captureLocked(ctx context.Context) (Picture, error) {
	// The frame that the sensor is now reading out was exposed before the call.
	stale, warm := 1, time.Now()
	if c.stream == nil {
		opened, err := c.open(c.path, c.size)
		if err != nil {
			return Picture{}, err
		}
		c.stream, stale, warm = opened, warmUpFrames, time.Now().Add(warmUpTime)
	}
	for range mostBuffers {
		if queued, err := c.stream.take(nil); err != nil {
			return Picture{}, err
		} else if !queued {
			break
		}
	}
	var picture image.Image
	failure := errors.New("it sent nothing")
	for seen, end := 0, time.Now().Add(framePatience); picture == nil; {
		if ctx.Err() != nil {
			return Picture{}, context.Cause(ctx)
		}
		if time.Now().After(end) {
			return Picture{}, fmt.Errorf("no picture came in %v (%w); plug it in again, or try a smaller size", framePatience, failure)
		}
		if err := c.stream.wait(); err != nil {
			return Picture{}, err
		}
		if _, err := c.stream.take(func(frame []byte) {
			if seen++; seen > stale || seen > 1 && time.Now().After(warm) {
				picture, failure = c.stream.decode(frame)
			}
		}); err != nil {
			return Picture{}, err
		}
	}
	return Picture{picture, c.stream.name()}, nil
}

// explain adds the usual remedy to an error.
func (c *usb) explain(err error) error {
	// The V4L2 library passes some errors on only as text.
	says := func(errno syscall.Errno) bool { return strings.HasSuffix(err.Error(), errno.Error()) }
	switch {
	case errors.Is(err, fs.ErrNotExist) || says(syscall.ENODEV) || says(syscall.ENXIO):
		return fmt.Errorf("%s is not plugged in (%w); once it is, try again", c.path, err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s may not be opened (%w); add the user to the group video", c.path, err)
	case says(syscall.EBUSY):
		return fmt.Errorf("%s is in use (%w); close the other program", c.path, err)
	case says(syscall.ENOSPC):
		return fmt.Errorf("%s lacks USB bandwidth (%w); give it a smaller size or another port, and plug it in again", c.path, err)
	}
	return fmt.Errorf("%s: %w", c.path, err)
}

// Close stops the stream, which turns the camera's light off.
func (c *usb) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closeLocked()
}

func (c *usb) closeLocked() error {
	if c.idle != nil {
		c.idle.Stop()
	}
	open := c.stream
	if c.stream = nil; open == nil {
		return nil
	}
	return open.Close()
}
