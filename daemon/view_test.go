package daemon

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

func vec(s command.Spot) robot.Vec { return robot.Vec{X: s[0], Y: s[1], Z: s[2]} }

// gapTo returns how far a point is from the nearest of the hand's shapes.
func gapTo(shapes []command.Shape, p robot.Vec) float64 {
	gap := math.Inf(1)
	for _, s := range shapes {
		var beyond command.Spot
		for k, axis := range s.Axes {
			beyond[k] = max(0, math.Abs(p.Sub(vec(s.Centre)).Dot(vec(axis)))-s.Half[k])
		}
		if s.Role == "hand" {
			gap = min(gap, vec(beyond).Len()-s.Radius)
		}
	}
	return gap
}

func trueTool(world *mock.Robot) robot.Vec {
	x, y, z := world.Tool()
	return robot.Vec{X: x, Y: y, Z: z}
}

func TestTheViewShowsWhatAMoveThenDoes(t *testing.T) {
	for _, arm := range []string{"so101", "so100", "mearm", "braccio"} {
		synctest.Test(t, func(t *testing.T) {
			world := mockWorld(t, arm)
			w := watch(t, Config{Arm: arm}, Options{Mock: world}).as(local.Page)
			w.must(command.Move, fields{"pose": "ready"}, nil)
			time.Sleep(time.Second)
			start, target := trueTool(world), fields{"pose": "clear"}
			var preview command.PreviewReply
			w.must(command.Preview, fields{"command": command.Move, "params": target}, &preview)
			if time.Sleep(time.Second); trueTool(world).Dist(start) > 0.5 {
				t.Errorf("%s: a preview moved the arm", arm)
			}

			moved := make(chan error)
			go func() { moved <- w.Call(t.Context(), command.Move, target, nil) }()
			var during, after command.FrameReply
			time.Sleep(time.Duration(preview.DurationMS) * time.Millisecond / 2)
			w.must(command.Frame, nil, &during)
			if err := <-moved; err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			w.must(command.Frame, nil, &after)
			if len(during.Path) < 2 || !slices.Equal(during.Path, preview.Path) || len(after.Path) != 0 {
				t.Errorf("%s: the path was previewed as %v, was %v, and is left as %v", arm, preview.Path, during.Path, after.Path)
			}
			end := trueTool(world)
			if miss := max(vec(preview.Target).Dist(end), gapTo(preview.Shapes, end), gapTo(after.Shapes, end)); miss > 5 {
				t.Errorf("%s: the hand is drawn %.1f mm from where it truly is", arm, miss)
			}
		})
	}
}

func TestTheDrawnReachIsTheTrueReach(t *testing.T) {
	for _, arm := range []string{"so101", "mearm"} {
		synctest.Test(t, func(t *testing.T) {
			w := watch(t, Config{Arm: arm}, Options{}).as(local.Page)
			w.must(command.Move, fields{"pose": "ready"}, nil)
			var scene command.SceneReply
			var described command.DescribeReply
			w.must(command.Scene, nil, &scene)
			w.must(command.Describe, nil, &described)
			lowest := described.Reach[slices.IndexFunc(described.Reach, func(r command.Reach) bool { return r.XMM != nil })]
			outer := scene.Reach[len(scene.Reach)/2:]
			for _, edge := range []command.Spot{outer[2], outer[len(outer)/2], outer[len(outer)-3]} {
				at := func(share float64) fields {
					return fields{"command": command.Move, "params": fields{"x": share * edge[0], "y": share * edge[1], "z": lowest.ZMM}}
				}
				w.must(command.Preview, at(0.97), nil)
				w.refused(command.Preview, at(1.03), "UNREACHABLE", "")
			}
		})
	}
}

func TestAPickIsPreviewedFromAPixel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := mockWorld(t, "so101")
		page := watch(t, Config{}, Options{Mock: world}).as(local.Page)
		page.look(nil)
		u, v := world.Camera(world.TableView()).Pixel(aimX, aimY, so101Table+20)
		var preview command.PreviewReply
		page.must(command.Preview, fields{"command": command.Pick, "params": fields{"pixel": pixelAt(u, v), "height_mm": 20, "width_mm": 20}}, &preview)
		centre := robot.Vec{X: aimX, Y: aimY, Z: so101Table + 10}
		if near := func(s command.Spot) bool { return vec(s).Dist(centre) < 25 }; vec(preview.Target).Dist(centre) > 0.5 || !slices.ContainsFunc(preview.Path, near) {
			t.Errorf("the target is %v, and the path %v", preview.Target, preview.Path)
		}
	})
}

func TestAPageHasOnlyWhatItUses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page := watch(t, Config{}, Options{}).as(local.Page)
		for _, name := range []string{command.Relax, command.Teach, command.Remember, command.Sequence, "local.setup"} {
			page.refused(name, nil, node.CodeUnknownCommand, "")
		}
	})
}
