package daemon

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/vision"
)

// studio is a robot with a camera that is not calibrated yet.
type studio struct {
	*watcher
	world  *mock.Robot
	lens   *mock.Camera
	file   *armfile.Arm
	folder string
}

func newStudio(t *testing.T, arm, folder string, change func(*mock.View)) *studio {
	world := mockWorld(t, arm)
	view := world.TableView()
	change(&view)
	lens := world.Camera(view)
	file, _ := armfile.Load(arm) // mockWorld has read it
	return &studio{watch(t, Config{Arm: arm, StateDir: folder}, Options{Mock: world, Cameras: map[string]camera.Camera{"main": lens}}).as(local.Page), world, lens, file, folder}
}

// fingertip returns the pixel at which the fingers truly end.
func (s *studio) fingertip() (u, v float64) {
	var q kinematics.Joints
	copy(q[:], s.world.Angles())
	// In its maker's drawings, the SO-101's fixed finger ends this far past its tool point.
	tool, beyond := s.file.Model.Chain.Tool(q), map[string]float64{"so101": 6.25}[s.file.ID]
	tip := tool.Apply(kinematics.Vec{Z: beyond})
	return s.lens.Pixel(tip.X, tip.Y, tip.Z)
}

// Small pictures are quick to draw.
func smallView(view *mock.View) { view.Size = image.Pt(160, 120) }

// calibrate plays the person, who clicks where the fingertip truly is, plus what slip
// returns. A click outside the picture becomes a skip.
func (s *studio) calibrate(slip func(command.CalibrateReply) (du, dv float64)) (reply command.CalibrateReply, err error) {
	s.must(command.CalibrateStart, nil, &reply)
	for err == nil && !reply.Done {
		u, v := s.fingertip()
		du, dv := slip(reply)
		name, params := command.CalibrateClick, pixelAt(u+du, v+dv)
		if !vision.Within(u+du, v+dv, image.Pt(reply.Width, reply.Height)) {
			name, params = command.CalibrateSkip, nil
		}
		reply = command.CalibrateReply{}
		err = s.Call(s.t.Context(), name, params, &reply)
	}
	return reply, err
}

func steadyHand(command.CalibrateReply) (du, dv float64) { return 0, 0 }

// The clicks have a standard deviation of 2 pixels each way, in 640x480.
func TestCalibrationMapsPixelsToTheTableWithin3MM(t *testing.T) {
	t.Parallel()
	placements := scenes(20, 1)
	var mean, worst, reported float64
	for placement := range placements {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(placement)))
			between := func(lo, hi float64) float64 { return lo + (hi-lo)*random.Float64() }
			s := newStudio(t, "so101", t.TempDir(), func(view *mock.View) {
				// From any side but behind the arm, 40 to 85 degrees up, and turned any way.
				view.Focal, view.At = between(0.65, 1.1), [3]float64{between(190, 250), between(-30, 30), 0}
				bearing, rise, back := between(-2, 2), between(0.7, 1.48), view.Focal*between(600, 750)
				view.From = [3]float64{view.At[0] + back*math.Cos(rise)*math.Cos(bearing), view.At[1] + back*math.Cos(rise)*math.Sin(bearing), back * math.Sin(rise)}
				view.Up = [3]float64{between(-1, 1), between(-1, 1), 0.2}
			})
			reply, err := s.calibrate(func(command.CalibrateReply) (du, dv float64) {
				return 2 * random.NormFloat64(), 2 * random.NormFloat64()
			})
			if err != nil {
				t.Fatalf("placement %d: %v", placement, err)
			}
			stored, err := vision.Load(filepath.Join(s.folder, "mock-so101", "camera-main.json"))
			if err != nil {
				t.Fatal(err)
			}
			var sum, count float64
			for out := 120.0; out <= 350; out += 10 {
				for bearing := -math.Pi / 4; bearing <= math.Pi/4; bearing += 0.05 {
					truth := vision.Vec{X: out * math.Cos(bearing), Y: out * math.Sin(bearing), Z: so101Table}
					if u, v := s.lens.Pixel(truth.X, truth.Y, truth.Z); vision.Within(u, v, stored.Size) {
						got, _ := stored.Point(u, v, so101Table)
						sum, count = sum+got.Dist(truth), count+1
					}
				}
			}
			mean, worst, reported = mean+sum/count/float64(placements), max(worst, sum/count), reported+reply.ErrorMM/float64(placements)
		})
	}
	if t.Logf("%d placements: %.2f mm on average, %.2f mm in the worst; they reported %.2f mm", placements, mean, worst, reported); !(mean <= 3) {
		t.Error("that is over 3 mm")
	}
}

func TestEveryArmCalibrates(t *testing.T) {
	t.Parallel()
	for _, arm := range builtInArms[:scenes(4, 1)] {
		synctest.Test(t, func(t *testing.T) {
			s := newStudio(t, arm, t.TempDir(), smallView)
			reply, err := s.calibrate(steadyHand)
			if t.Logf("%s: %d of %d poses. %s", arm, reply.Clicks, reply.Poses, reply.Message); err != nil || reply.Clicks < 10 || reply.ErrorMM > 3 {
				t.Errorf("%s: %+v, %v", arm, reply, err)
			}
		})
	}
}

func TestABadClickIsAskedForAgain(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newStudio(t, "so101", t.TempDir(), smallView)
		var again []int
		reply, err := s.calibrate(func(q command.CalibrateReply) (du, dv float64) {
			if q.Again {
				again = append(again, q.Pose)
			}
			switch {
			case q.Pose == 3:
				return 1000, 0 // hidden
			case q.Pose == 5 && !q.Again, q.Pose == 8:
				return -7, -5
			}
			return 0, 0
		})
		if slices.Sort(again); err != nil || fmt.Sprint(again) != "[5 8]" || reply.Clicks != reply.Poses-2 || reply.ErrorMM > 2 {
			t.Fatalf("asked again for %v, and ended with %+v, %v", again, reply, err)
		}
		u, v := s.lens.Pixel(aimX, aimY, so101Table+20)
		if look, _ := s.look(nil); !look.Calibrated || look.Arm.Action != "" || s.aim(u, v) > 2 {
			t.Errorf("afterwards: calibrated %v, busy with %q, %.1f mm off", look.Calibrated, look.Arm.Action, s.aim(u, v))
		}
	})
}

func TestAHopelessCalibrationIsNotStored(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, random := newStudio(t, "so101", t.TempDir(), smallView), rand.New(rand.NewPCG(1, 1))
		for text, slip := range map[string]func(command.CalibrateReply) (du, dv float64){
			"6 good clicks": func(q command.CalibrateReply) (du, dv float64) { return float64(q.Pose%2) * 1000, 0 },
			"disagree": func(command.CalibrateReply) (du, dv float64) {
				return 16 * (random.Float64() - 0.5), 16 * (random.Float64() - 0.5)
			},
		} {
			_, err := s.calibrate(slip)
			if look, _ := s.look(nil); look.Calibrated || err == nil || !strings.Contains(err.Error(), text) {
				t.Errorf("calibrated is %v after %v, want %q", look.Calibrated, err, text)
			}
		}
	})
}

func TestACalibrationHoldsOnlyForItsCameraAndSize(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newStudio(t, "so101", t.TempDir(), smallView)
		if _, err := s.calibrate(steadyHand); err != nil {
			t.Fatal(err)
		}
		restart := func(refusal string, change func(*mock.View)) {
			t.Helper()
			s.stop()
			s = newStudio(t, "so101", s.folder, change)
			look, _ := s.look(nil)
			var described command.DescribeReply
			if s.must(command.Describe, nil, &described); look.Calibrated != (refusal == "") || described.Cameras[0].Calibrated != look.Calibrated {
				t.Errorf("calibrated is %v, and described as %v: %s", look.Calibrated, described.Cameras[0].Calibrated, look.Note)
			}
			if refusal != "" {
				s.refused(command.Pick, fields{"pixel": pixelAt(80, 70)}, "NOT_READY", refusal)
			}
		}
		restart("made at 160x120, and it now takes 320x240", func(view *mock.View) { view.Size = image.Pt(320, 240) })
		restart(`made with "mock camera`, func(view *mock.View) { smallView(view); view.From[1] = 100 })
		restart("", smallView)
		for text, content := range map[string]string{"camera-main.json is damaged": `{"version":1}`, "upgrade robotnode": `{"version":2}`} {
			if err := os.WriteFile(filepath.Join(s.folder, "mock-so101", "camera-main.json"), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			restart(text, smallView)
		}
	})
}

func TestACalibrationHoldsTheArmUntilItEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newStudio(t, "so101", t.TempDir(), smallView)
		s.refused(command.CalibrateSkip, nil, "NOT_READY", "no calibration")
		nudge := fields{"dz": 5}
		for _, end := range []func(person *watcher){
			func(person *watcher) { _ = person.Close() },
			func(person *watcher) { person.must(command.CalibrateCancel, nil, nil) },
			func(person *watcher) {
				s.another().must(command.Stop, nil, nil)
				person.refused(command.CalibrateSkip, nil, "STOPPED", "")
			},
			func(person *watcher) {
				// A double click must not answer for a picture that nobody has seen.
				go func() { _ = person.Call(t.Context(), command.CalibrateClick, pixelAt(80, 60), nil) }()
				synctest.Wait()
				person.refused(command.CalibrateClick, pixelAt(80, 60), "BUSY", "wait for its picture")
				_ = person.Close()
			},
			func(person *watcher) { // the slowest to run, so it comes last
				time.Sleep(11 * time.Minute)
				person.refused(command.CalibrateSkip, nil, "DEADLINE", "no click came")
			},
		}[:scenes(5, 4)] {
			person := s.as(local.Page)
			person.must(command.CalibrateStart, nil, nil)
			person.refused(command.CalibrateClick, pixelAt(161, 0), "INVALID_PARAMS", "outside")
			s.refused(command.Move, nudge, "BUSY", "calibration")
			s.refused(command.CalibrateStart, nil, "BUSY", "calibration")
			end(person)
			time.Sleep(time.Second)
			s.must(command.Move, nudge, nil)
		}
	})
}
