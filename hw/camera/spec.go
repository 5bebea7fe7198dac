package camera

import (
	"cmp"
	"fmt"
	"image"
	"regexp"
	"strconv"
	"strings"
)

const (
	// Mock is the source of a camera in the mock world.
	Mock = "mock"
	// Wrist is a name that marks a camera as being on the wrist.
	Wrist = "wrist"

	rpicam = "rpicam"

	maxCameras       = 8
	maxNameBytes     = 32
	minSide, maxSide = 64, 4096
)

// Spec is one camera of a list.
type Spec struct {
	Name string
	// Source is a device's path, "rpicam", "rpicam:N" or [Mock].
	Source string
	// Size is zero for the source's default.
	Size image.Point
	// Wrist means that it moves with the arm.
	Wrist bool
}

var (
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	// The paths that udev makes may hold any of = @ + and : themselves.
	specPattern = regexp.MustCompile(`^(?:([^=/]*)=)?(/.+?|mock|rpicam(?::\d)?)(?:@(\d+)x(\d+))?(\+wrist)?$`)
)

// CheckName refuses a name other than a small letter followed by up to 31 small
// letters, digits, _ or -.
func CheckName(name string) error {
	if len(name) > maxNameBytes || !namePattern.MatchString(name) {
		return fmt.Errorf("the camera name %.40q must be a small letter followed by up to 31 small letters, digits, _ or -", name)
	}
	return nil
}

// Parse reads a list of up to 8 cameras, separated by commas. Each is
// [NAME=]SOURCE[@WIDTHxHEIGHT][+wrist], as in "top=/dev/video0@1280x720,hand=rpicam+wrist".
// The default name is "main", or "wrist" for a camera on the wrist.
func Parse(list string) (specs []Spec, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		if len(specs) == maxCameras {
			return nil, fmt.Errorf("there are more than %d cameras, which is the limit", maxCameras)
		}
		spec, err := parse(entry)
		if err != nil {
			return nil, err
		}
		for _, other := range specs {
			if other.Name == spec.Name {
				return nil, fmt.Errorf("two cameras are named %s; give each its own name, as in top=/dev/video0,side=/dev/video2", spec.Name)
			}
			if other.Source == spec.Source && spec.Source != Mock {
				return nil, fmt.Errorf("%s and %s are both %.100q; name each camera once", other.Name, spec.Name, spec.Source)
			}
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func parse(entry string) (Spec, error) {
	parts := specPattern.FindStringSubmatch(entry)
	if parts == nil {
		return Spec{}, fmt.Errorf("%.100q is not a camera; write [NAME=]SOURCE[@WIDTHxHEIGHT][+wrist], where SOURCE is a path such as /dev/video0, or rpicam, rpicam:1 or mock", entry)
	}
	spec := Spec{Name: cmp.Or(parts[1], strings.TrimPrefix(parts[5], "+"), "main"), Source: parts[2]}
	spec.Wrist = parts[5] != "" || spec.Name == Wrist
	if parts[3] != "" {
		spec.Size.X, _ = strconv.Atoi(parts[3]) // too many digits give the greatest int
		spec.Size.Y, _ = strconv.Atoi(parts[4])
		if err := CheckSize(spec.Size); err != nil {
			return Spec{}, err
		}
	}
	return spec, CheckName(spec.Name)
}

// CheckSize refuses a picture with a side outside 64 to 4096 pixels.
func CheckSize(size image.Point) error {
	if min(size.X, size.Y) < minSide || max(size.X, size.Y) > maxSide {
		return fmt.Errorf("a picture of %dx%d is outside the limits of %d to %d pixels a side", size.X, size.Y, minSide, maxSide)
	}
	return nil
}

// New returns the real camera that a spec names, without touching it. If it is
// also an [io.Closer], close it after use. A [Mock] source is for the caller to make.
func New(spec Spec) Camera {
	if number, ok := strings.CutPrefix(spec.Source, rpicam); ok {
		return &pi{number: cmp.Or(strings.TrimPrefix(number, ":"), "0"), size: cmp.Or(spec.Size, usualPiSize)}
	}
	return &usb{path: spec.Source, size: spec.Size, open: openDevice}
}
