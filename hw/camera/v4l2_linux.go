package camera

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"syscall"

	"github.com/blackjack/webcam"
)

// The pixel formats, by their four-letter codes.
const (
	formatMJPEG webcam.PixelFormat = 'M' | 'J'<<8 | 'P'<<16 | 'G'<<24
	formatYUYV  webcam.PixelFormat = 'Y' | 'U'<<8 | 'Y'<<16 | 'V'<<24
)

type v4l2 struct {
	*webcam.Webcam
	mode
	device string
}

// mode is a way in which a device can send frames.
type mode struct {
	format webcam.PixelFormat
	size   image.Point
}

func openDevice(path string, size image.Point) (stream, error) {
	device, err := webcam.OpenWithCloseOnExec(path)
	if errors.Is(err, syscall.ENOTTY) {
		return nil, errors.New("it is not a camera; `ls /dev/v4l/by-id` lists those that there are")
	} else if err != nil {
		return nil, err
	}
	v := &v4l2{Webcam: device}
	if err := v.start(size); err != nil {
		_ = device.Close()
		return nil, err
	}
	return v, nil
}

func (v *v4l2) start(size image.Point) (err error) {
	// Two cameras of one model differ only in their port, and their paths may swap at boot.
	model, err := v.GetName()
	if err != nil {
		return err
	}
	port, err := v.GetBusInfo()
	if err != nil {
		return err
	}
	v.device = model + " at " + port
	if v.mode, err = chooseMode(v.GetSupportedFrameSizes, size); err != nil {
		return err
	}
	// The size that this returns is the one asked for, whatever the driver chose,
	// which is why only sizes that the driver lists are asked for.
	if v.format, _, _, err = v.SetImageFormat(v.format, uint32(v.size.X), uint32(v.size.Y)); err != nil {
		return err
	}
	if err := v.SetBufferCount(buffers); err != nil {
		return err
	}
	return v.StartStreaming()
}

// chooseMode returns the mode with the size given or, if that is zero, with the
// nearest to the usual one. MJPEG is preferred, since it needs less of the bus.
func chooseMode(sizes func(webcam.PixelFormat) []webcam.FrameSize, given image.Point) (mode, error) {
	want := cmp.Or(given, usualUSBSize)
	nearest := func(want int, least, most, step uint32) int {
		within := min(max(uint32(want), least), most)
		return int(within - (within-least)%max(step, 1))
	}
	var modes []mode
	var offered []string
	for _, format := range []webcam.PixelFormat{formatMJPEG, formatYUYV} {
		for _, s := range sizes(format) {
			size := image.Pt(nearest(want.X, s.MinWidth, s.MaxWidth, s.StepWidth), nearest(want.Y, s.MinHeight, s.MaxHeight, s.StepHeight))
			if s.MaxWidth == 0 { // how the library reports a device that takes any size
				size = want
			}
			if CheckSize(size) != nil {
				continue
			}
			modes = append(modes, mode{format, size})
			if text := fmt.Sprintf("%dx%d", size.X, size.Y); !slices.Contains(offered, text) {
				offered = append(offered, text)
			}
		}
	}
	if modes == nil {
		return mode{}, errors.New("it offers neither MJPEG nor YUYV; for a USB camera use the path in /dev/v4l/by-id that ends in index0, and for a ribbon camera use rpicam")
	}
	miss := func(m mode) int { d := m.size.Sub(want); return d.X*d.X + d.Y*d.Y }
	best := slices.MinFunc(modes, func(a, b mode) int { return cmp.Compare(miss(a), miss(b)) })
	if given != (image.Point{}) && best.size != given {
		return mode{}, fmt.Errorf("it cannot take %dx%d; it offers %s", given.X, given.Y, strings.Join(offered, ", "))
	}
	return best, nil
}

func (v *v4l2) name() string { return v.device }

func (v *v4l2) wait() error {
	err := v.WaitForFrame(1)
	if _, timeout := errors.AsType[*webcam.Timeout](err); timeout {
		return nil
	}
	return err
}

func (v *v4l2) take(use func([]byte)) (bool, error) {
	frame, index, err := v.GetFrame()
	if errors.Is(err, syscall.EAGAIN) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if use != nil {
		use(frame)
	}
	return true, v.ReleaseFrame(index)
}

func (v *v4l2) decode(frame []byte) (image.Image, error) {
	if v.format == formatYUYV {
		return decodeYUYV(frame, v.size)
	}
	return decodeJPEG(frame)
}
