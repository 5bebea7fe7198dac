package camera

import (
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPiCamera(t *testing.T) {
	folder, c := t.TempDir(), New(Spec{Source: "rpicam:1", Size: image.Pt(96, 64)})
	t.Setenv("PATH", folder)
	t.Chdir(folder)
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	refused := func(want string) {
		t.Helper()
		if _, err := c.Capture(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("apt install")
	write(piProgram, "#!/bin/sh\necho chatter >&2; echo 'ERROR: *** no cameras available ***' >&2; exit 255")
	refused(`saying "ERROR: *** no cameras available ***"`)
	write(piProgram, "#!/bin/sh\necho hello")
	refused("bad picture")

	const exif = "\xFF\xE1\x00\x14Exif\x00\x00imx708_wide\x00"
	write("picture", string(slices.Insert(sampleJPEG(), 2, []byte(exif)...)))
	write(piProgram, "#!/bin/sh\necho \"$*\" >arguments; /bin/cat picture")
	picture, err := c.Capture(t.Context())
	if err != nil || picture.Device != "Pi camera 1 imx708_wide" || picture.Image.Bounds().Dx() != 96 {
		t.Fatalf("got a picture from %q: %v", picture.Device, err)
	}
	if arguments, _ := os.ReadFile("arguments"); !strings.Contains(string(arguments), "--camera 1 --timeout 500 --width 96 --height 64") {
		t.Errorf("it was run with %s", arguments)
	}
}
