package doctor_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/internal/doctor"
)

func ofCameras(report doctor.Report) doctor.Report {
	return slices.DeleteFunc(report, func(f doctor.Finding) bool { return !strings.HasPrefix(f.Check, "camera") })
}

func TestEachFaultyCameraIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	bothWays(t, func(t *testing.T, _ bool, check func(*bench) doctor.Report) {
		b := newBench(t, "mearm", nil)
		absent := filepath.Join(t.TempDir(), "video0")
		b.config.Camera = "top=" + absent + ",side=rpicam"
		report := check(b)
		if report.Failures() != 2 {
			t.Fatalf("%+v", report)
		}
		for i, want := range []struct{ check, says string }{{"camera top", absent}, {"camera side", "apt install rpicam-apps-lite"}} {
			if f := ofCameras(slices.Clone(report))[i]; f.Check != want.check || f.Cause != doctor.Camera || !strings.Contains(f.Detail, want.says) || !strings.Contains(f.Remedy, "ROBOT_CAMERA") {
				t.Errorf("want %+v, got %+v", want, f)
			}
		}
	})
}

type forbiddenCamera struct{ *testing.T }

func (c forbiddenCamera) Capture(context.Context) (camera.Picture, error) {
	c.Error("a camera that ROBOT_CAMERA does not name was used")
	return camera.Picture{}, errors.New("forbidden")
}

func TestOnlyNamedCamerasAreUsed(t *testing.T) {
	for list, want := range map[string][]string{"": nil, "top=mock@160x120,mock@160x120+wrist": {"camera top ok", "camera wrist ok"}} {
		synctest.Test(t, func(t *testing.T) {
			options := daemon.Options{Cameras: map[string]camera.Camera{"own": forbiddenCamera{t}}}
			report := daemon.Examine(t.Context(), daemon.Config{StateDir: t.TempDir(), Camera: list}, options)
			var got []string
			for _, f := range ofCameras(slices.Clone(report)) {
				got = append(got, f.Check+" "+string(f.Result))
			}
			if report.Failures() > 0 || !slices.Equal(got, want) {
				t.Errorf("with %q: %+v", list, report)
			}
		})
	}
}
