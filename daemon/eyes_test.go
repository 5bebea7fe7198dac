package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/vision"
)

const so101Table = -2.4

var builtInArms = []string{"so101", "so100", "mearm", "braccio"}

// A scene is a red and a blue block of random sizes, anywhere in front of the arm.
// The test knows a block only by its colour in the JPEG, which has the grid on it,
// and tells robot.pick nothing but the pixel.
func TestABlockFoundByItsColourIsPicked(t *testing.T) {
	t.Parallel()
	const shares = 2
	total := scenes(200, 4)
	var held atomic.Int32
	t.Cleanup(func() {
		if t.Logf("held %d of %d", held.Load(), total); int(held.Load())*100 < total*98 {
			t.Error("that is below 98%")
		}
	})
	for share := range shares {
		t.Run(fmt.Sprint(share), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				world := mockWorld(t, "so101")
				w := watch(t, Config{}, Options{Mock: world})
				for scene := share; scene < total; scene += shares {
					if err := pickByColour(w, world, scene); err != nil {
						t.Logf("scene %d: %v", scene, err)
					} else {
						held.Add(1)
					}
					world.Remove("red")
					world.Remove("blue")
					w.must(command.Grab, fields{"action": "release"}, nil)
				}
			})
		})
	}
}

func pickByColour(w *watcher, world *mock.Robot, scene int) error {
	t, random := w.t, rand.New(rand.NewPCG(8, uint64(scene)))
	w.must(command.Move, fields{"pose": "clear", "speed": 300}, nil)
	block := func(name, color string) mock.Object {
		out, bearing := 170+130*random.Float64(), (random.Float64()-0.5)*math.Pi/2
		return mock.Object{Name: name, Color: color, X: out * math.Cos(bearing), Y: out * math.Sin(bearing), Width: 20 + 12*random.Float64(), Height: 20 + 12*random.Float64()}
	}
	wanted, other := block("red", "#d9352c"), block("blue", "#2f62d6")
	for math.Hypot(wanted.X-other.X, wanted.Y-other.Y) < 70 {
		other = block("blue", "#2f62d6")
	}
	if world.Add(wanted, other); random.IntN(2) == 0 {
		wanted = other
	}
	reply, picture := w.look(nil)
	if folder := os.Getenv("SAVE_PICTURES"); folder != "" {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("scene-%03d.jpg", scene)), reply.JPEG, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	u, v, count := findColor(picture, wanted.Name == "red")
	if count == 0 {
		return fmt.Errorf("%+v is not in the picture", wanted)
	}
	err := w.Call(t.Context(), command.Pick, fields{"pixel": pixelAt(math.Round(u), math.Round(v))}, nil)
	for _, o := range world.Objects() {
		if o.Name == wanted.Name && o.Held && err == nil {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("%+v is not held", wanted), err)
}

func TestAPixelIsInTheCallersLatestPicture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := mockWorld(t, "so101")
		world.Add(mock.DefaultObjects...)
		w := watch(t, Config{Camera: "mock@1280x960"}, Options{Mock: world})
		u, v := world.Camera(world.TableView()).Pixel(aimX, aimY, so101Table+20) // at 640 wide
		w.refused(command.Pick, fields{"pixel": pixelAt(u, v)}, "NOT_READY", "robot.look first")

		for _, c := range []struct{ asked, got int }{{0, 1024}, {4096, 1280}, {320, 320}} {
			params := fields{}
			if c.asked > 0 {
				params["max_width"] = c.asked
			}
			reply, _ := w.look(params)
			scale := float64(c.got) / 640
			if miss := w.aim(u*scale, v*scale); reply.Width != c.got || reply.Height != c.got*3/4 || miss > 0.2 {
				t.Errorf("max_width %d gave %dx%d, and a miss of %.1f mm", c.asked, reply.Width, reply.Height, miss)
			}
		}
		// Nobody else's picture, nor a snap, changes what a person's pixels mean.
		page := w.as(local.Page)
		page.look(nil)
		w.as(local.Agent).look(nil)
		w.as(local.Agent).refused(command.Pick, fields{"pixel": pixelAt(u, v)}, "NOT_READY", "robot.look first")
		w.must(command.Snap, nil, nil)
		if miss := w.another().aim(u/2, v/2); miss > 0.2 {
			t.Errorf("after another's picture, the pixel is %.1f mm off", miss)
		}
		w.look(fields{"max_width": 320})
		if miss := page.aim(1.6*u, 1.6*v); miss > 0.2 {
			t.Errorf("after a person's picture, the page's pixel is %.1f mm off", miss)
		}
		w.refused(command.Pick, fields{"pixel": pixelAt(321, 10)}, "INVALID_PARAMS", "320 wide and 240 high")
		w.refused(command.Pick, fields{"pixel": pixelAt(0.5, 0.25)}, "INVALID_PARAMS", "u=160 v=60")
		w.refused(command.Pick, fields{"pixel": pixelAt(160, 120), "height_mm": 1500}, "INVALID_PARAMS", "above the camera")
		w.refused(command.Look, fields{"max_width": 10}, "INVALID_PARAMS", "max_width")
	})
}

func TestABlockIsPutInACupByPixels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := mockWorld(t, "so101")
		world.Add(mock.DefaultObjects...)
		w, cup := watch(t, Config{}, Options{Mock: world}), mock.DefaultObjects[2]
		_, picture := w.look(nil)
		u, v, _ := findColor(picture, true)
		w.must(command.Pick, fields{"pixel": pixelAt(u, v)}, nil)
		u, v = world.Camera(world.TableView()).Pixel(cup.X, cup.Y, so101Table+cup.Height)
		w.must(command.Place, fields{"pixel": pixelAt(u, v), "height_mm": cup.Height}, nil)
		if block := world.Objects()[0]; block.Held || math.Hypot(block.X-cup.X, block.Y-cup.Y) > 10 || block.Z > 20 {
			t.Errorf("the block is %+v, and the cup %+v", block, cup)
		}
	})
}

func TestTheGridIsDrawnUnlessDeclined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := mockWorld(t, "so101")
		w, lens := watch(t, Config{}, Options{Mock: world}), world.Camera(world.TableView())
		w.must(command.Move, fields{"x": 175, "y": 125, "z": 60, "speed": 300}, nil)
		reply, drawn := w.look(nil)
		_, plain := w.look(fields{"grid": false})
		if !reply.Success || !reply.Mock || !reply.Calibrated || reply.Camera != "main" || reply.Arm.State != "holding" || math.Abs(reply.Arm.Position.Y-125) > 3 {
			t.Errorf("the reply is %+v %+v", reply.Reply, reply.Arm)
		}
		var described command.DescribeReply
		w.must(command.Describe, nil, &described)
		const panX = 38.8 // where the base turns
		reach := described.Reach[0].XMM[1] - panX
		for _, c := range []struct {
			what    string
			x, y, z float64
			marked  bool
		}{
			{"a crossing", 300, -100, so101Table, true}, {"the inside of a square", 325, -125, so101Table, false},
			{"the tip", 175, 125, 60, true}, {"the edge of the reach", panX + reach*math.Cos(0.8), reach * math.Sin(0.8), so101Table, true},
		} {
			u, v := lens.Pixel(c.x, c.y, c.z)
			brightness := func(p image.Image) float64 { return float64(p.(*image.YCbCr).YCbCrAt(int(u), int(v)).Y) }
			if change := math.Abs(brightness(drawn) - brightness(plain)); change > 8 != c.marked {
				t.Errorf("%s, at u=%.0f v=%.0f, changed in brightness by %v", c.what, u, v, change)
			}
		}
	})
}

func TestSeveralCameras(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := mockWorld(t, "so101")
		side := world.Camera(world.TableView())
		w := watch(t, Config{Camera: "hand=mock+wrist,top=mock"}, Options{Mock: world, Cameras: map[string]camera.Camera{"side": side}})
		var described command.DescribeReply
		w.must(command.Describe, nil, &described)
		if got := fmt.Sprint(described.Cameras); got != "[{hand true false 0} {top false true 0} {side false false 0}]" {
			t.Errorf("the cameras are %s", got)
		}
		if reply, _ := w.look(nil); reply.Camera != "top" {
			t.Errorf("the default camera is %s", reply.Camera)
		}
		target := fields{"pixel": pixelAt(320, 300), "dry_run": true}
		for name, refusal := range map[string][2]string{"hand": {"INVALID_PARAMS", "moves with the arm"}, "side": {"NOT_READY", "not calibrated"}} {
			if reply, _ := w.look(fields{"camera": name}); reply.Calibrated || !strings.Contains(reply.Note, refusal[1]) {
				t.Errorf("%s: calibrated is %v, with the note %q", name, reply.Calibrated, reply.Note)
			}
			w.refused(command.Pick, target, refusal[0], refusal[1])
		}
		target["camera"] = "top"
		w.must(command.Pick, target, nil)
		w.refused(command.Look, fields{"camera": "back"}, "INVALID_PARAMS", "hand, top, side")
		w.as(local.Page).refused(command.CalibrateStart, fields{"camera": "hand"}, "INVALID_PARAMS", "only a fixed camera")

		side.SetPlugged(false)
		w.refused(command.Look, fields{"camera": "side"}, "HARDWARE", "not plugged in")
		w.as(local.Page).refused(command.CalibrateStart, fields{"camera": "side"}, "HARDWARE", "not plugged in")
		side.SetPlugged(true)
		if reply, _ := w.look(fields{"camera": "side"}); reply.Arm.State != "limp" {
			t.Errorf("nothing should have moved, and the arm is %s", reply.Arm.State)
		}
	})
}

func TestWithNoCamera(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, Config{Camera: ","}, Options{})
		for name, params := range map[string]fields{command.Look: nil, command.Snap: nil, command.Pick: {"pixel": pixelAt(1, 1)}} {
			w.refused(name, params, "NOT_READY", "no camera")
		}
		w.as(local.Page).refused(command.CalibrateStart, nil, "NOT_READY", "no camera")
	})
}

func TestBadCamerasStopStartUp(t *testing.T) {
	world := mockWorld(t, "so101")
	for text, c := range map[string]struct {
		settings Config
		options  Options
	}{
		"is not a camera":          {settings: Config{Camera: "video0"}},
		"sees only the mock robot": {Config{Camera: "mock"}, Options{Board: world.Board}},
		"two cameras are named":    {Config{Camera: "mock"}, Options{Cameras: map[string]camera.Camera{"main": nil}}},
		"must be a small letter":   {options: Options{Cameras: map[string]camera.Camera{"../up": nil}}},
	} {
		c.settings.StateDir = t.TempDir()
		err := Run(t.Context(), c.settings, c.options)
		if _, ok := errors.AsType[*ConfigError](err); !ok || !strings.Contains(err.Error(), "ROBOT_CAMERA") || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}

func TestSnapTakesWhatGatewaysSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, Config{}, Options{})
		var reply command.Image
		w.must(command.Snap, json.RawMessage(`{"format":"jpg","maxWidth":320,"quality":0.95,"facing":"back","delayMs":500,"deviceId":null}`), &reply)
		if got, err := jpeg.DecodeConfig(bytes.NewReader(reply.JPEG)); err != nil || got.Width != 320 || reply.Width != 320 || reply.Height != 240 || reply.Format != "jpg" {
			t.Errorf("got %s of %dx%d, which is %d wide: %v", reply.Format, reply.Width, reply.Height, got.Width, err)
		}
		w.refused(command.Snap, fields{"delayMs": 60000}, "INVALID_PARAMS", "delayMs")
		w.refused(command.Snap, fields{"maxWidth": "wide"}, "INVALID_PARAMS", "maxWidth")
	})
}

func TestTheClearPoseUncoversTheTable(t *testing.T) {
	for _, arm := range builtInArms {
		synctest.Test(t, func(t *testing.T) {
			world := mockWorld(t, arm)
			w, lens := watch(t, Config{Arm: arm}, Options{Mock: world}), world.Camera(world.TableView())
			file, _ := armfile.Load(arm) // mockWorld has read it
			// covered counts the places, up to 60 degrees each way, at which the table cannot be seen.
			covered := func(move fields) (count int) {
				w.must(command.Move, move, nil)
				picture, _ := lens.Capture(t.Context())
				for out := 100.0; out < 450; out += 5 {
					for bearing := -math.Pi / 3; bearing < math.Pi/3; bearing += 0.02 {
						u, v := lens.Pixel(out*math.Cos(bearing), out*math.Sin(bearing), file.Model.TableZ)
						if vision.Within(u+1, v+1, picture.Image.Bounds().Max) && u >= 0 && v >= 0 && picture.Image.At(int(u), int(v)) != picture.Image.At(0, 479) {
							count++
						}
					}
				}
				return count
			}
			if working, cleared := covered(fields{"x": 200, "y": 0, "z": 40}), covered(fields{"pose": "clear"}); working == 0 || cleared > 0 {
				t.Errorf("%s covers %d places at work, and %d when clear", arm, working, cleared)
			}
		})
	}
}
