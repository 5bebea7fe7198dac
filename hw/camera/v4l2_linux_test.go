package camera

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blackjack/webcam"
)

func TestChooseMode(t *testing.T) {
	type offer = map[webcam.PixelFormat][]webcam.FrameSize
	exactly := func(w, h uint32) webcam.FrameSize {
		return webcam.FrameSize{MinWidth: w, MaxWidth: w, MinHeight: h, MaxHeight: h}
	}
	both := offer{formatYUYV: {exactly(320, 240), exactly(640, 480)}, formatMJPEG: {exactly(1280, 720), exactly(640, 480)}}
	for _, c := range []struct {
		offer offer
		given image.Point
		want  string
	}{
		{both, image.Point{}, fmt.Sprint(mode{formatMJPEG, image.Pt(640, 480)})},
		{both, image.Pt(320, 240), fmt.Sprint(mode{formatYUYV, image.Pt(320, 240)})},
		{both, image.Pt(800, 600), "cannot take 800x600; it offers 1280x720, 640x480, 320x240"},
		{offer{formatYUYV: {exactly(1920, 1080), exactly(640, 360)}}, image.Point{}, fmt.Sprint(mode{formatYUYV, image.Pt(640, 360)})},
		{offer{formatYUYV: {{MinWidth: 32, MaxWidth: 600, StepWidth: 16, MinHeight: 32, MaxHeight: 900, StepHeight: 2}}}, image.Point{}, fmt.Sprint(mode{formatYUYV, image.Pt(592, 480)})},
		{offer{}, image.Point{}, "neither MJPEG nor YUYV"},
	} {
		got, err := chooseMode(func(format webcam.PixelFormat) []webcam.FrameSize { return c.offer[format] }, c.given)
		if !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("got %v, %v; want %s", got, err, c.want)
		}
	}
}

func TestAPathThatIsNoCamera(t *testing.T) {
	path := filepath.Join(t.TempDir(), "video0")
	c := New(Spec{Source: path})
	if _, err := c.Capture(t.Context()); err == nil || !strings.Contains(err.Error(), path+" is not plugged in") {
		t.Errorf("with nothing there: %v", err)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Capture(t.Context()); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("with a plain file there: %v", err)
	}
}
