package camera

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	piProgram = "rpicam-still"
	// The exposure is given this long to settle, and the whole program this long to end.
	piSettling = 500 * time.Millisecond
	piPatience = 10 * time.Second
	// The Exif fields, which name the sensor, are within this many bytes of the start.
	exifBytes = 512
)

var (
	usualPiSize = image.Pt(1024, 768)
	sensorName  = regexp.MustCompile(`(imx|ov)\d\d\d\w*`)
)

// pi is a camera on a Raspberry Pi's ribbon connector, which only libcamera can drive.
type pi struct {
	number string
	size   image.Point
}

func (c *pi) Capture(ctx context.Context) (Picture, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, piPatience, fmt.Errorf("%s gave no picture in %v; check the ribbon cable", piProgram, piPatience))
	defer cancel()
	program := exec.CommandContext(ctx, piProgram, "--nopreview", "--camera", c.number, "--timeout", strconv.FormatInt(piSettling.Milliseconds(), 10),
		"--width", strconv.Itoa(c.size.X), "--height", strconv.Itoa(c.size.Y), "--quality", "90", "--encoding", "jpg", "--output", "-")
	program.WaitDelay = time.Second
	data, err := program.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		log := bytes.TrimSpace(exit.Stderr)
		err = fmt.Errorf("%s failed (%w), saying %.200q; check the ribbon cable, and that no other program has the camera", piProgram, err, log[bytes.LastIndexByte(log, '\n')+1:])
	}
	switch {
	case ctx.Err() != nil:
		return Picture{}, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return Picture{}, fmt.Errorf("%s is not installed; run `sudo apt install rpicam-apps-lite`", piProgram)
	case err != nil:
		return Picture{}, err
	}
	picture, err := decodeJPEG(data)
	if err != nil {
		return Picture{}, fmt.Errorf("%s gave a bad picture: %w", piProgram, err)
	}
	device := fmt.Sprintf("Pi camera %s %s", c.number, sensorName.Find(data[:min(len(data), exifBytes)]))
	return Picture{picture, strings.TrimSpace(device)}, nil
}
