package camera

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for list, want := range map[string]string{
		"":                                    "[]",
		"/dev/video0":                         "[{main /dev/video0 (0,0) false}]",
		"rpicam, /dev/video2+wrist":           "[{main rpicam (0,0) false} {wrist /dev/video2 (0,0) true}]",
		"wrist=rpicam:1@1280x720":             "[{wrist rpicam:1 (1280,720) true}]",
		"a=mock,b=mock@320x240+wrist":         "[{a mock (0,0) false} {b mock (320,240) true}]",
		"/dev/v4l/by-id/usb-A+B=C@2:1-index0": "[{main /dev/v4l/by-id/usb-A+B=C@2:1-index0 (0,0) false}]",
	} {
		if specs, err := Parse(list); err != nil || fmt.Sprint(specs) != want {
			t.Errorf("%q gave %v, %v; want %s", list, specs, err, want)
		}
	}
	for list, want := range map[string]string{
		"0":                               "is not a camera",
		"rpicam:x":                        "is not a camera",
		"Top=/dev/video0":                 "small letter",
		"/dev/video0@9000x10":             "outside the limits",
		"/dev/video0@128000x720":          "outside the limits",
		strings.Repeat("a", 33) + "=mock": "up to 31",
		"/dev/video0,/dev/video2":         "two cameras are named main",
		"a=/dev/video0,b=/dev/video0":     "name each camera once",
		"a=mock,b=mock,c=mock,d=mock,e=mock,f=mock,g=mock,h=mock,i=mock": "limit",
	} {
		if _, err := Parse(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", list, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("top=/dev/video0@1280x720,rpicam:1+wrist")
	f.Fuzz(func(t *testing.T, list string) {
		specs, _ := Parse(list)
		for _, spec := range specs {
			// The name becomes part of a file's.
			if spec.Name == "" || strings.ContainsAny(spec.Name, "/.\n") || spec.Source == "" || spec.Size.X > maxSide {
				t.Errorf("%q gave %+v", list, spec)
			}
		}
	})
}
