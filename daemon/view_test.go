package daemon

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/view"
	"github.com/robotnode/robotnode/node"
)

func (s spot) vec() robot.Vec { return robot.Vec{X: s[0], Y: s[1], Z: s[2]} }

// gapTo returns how far a point is from the nearest of the hand's shapes.
func gapTo(shapes []shape, p robot.Vec) float64 {
	gap := math.Inf(1)
	for _, s := range shapes {
		var beyond spot
		for k, axis := range s.Axes {
			beyond[k] = max(0, math.Abs(p.Sub(s.Centre.vec()).Dot(axis.vec()))-s.Half[k])
		}
		if s.Role == "hand" {
			gap = min(gap, beyond.vec().Len()-s.Radius)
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
			w := watch(t, Config{Arm: arm}, Options{Mock: world})
			w.must(command.Move, fields{"pose": "ready"}, nil)
			time.Sleep(time.Second)
			start, target := trueTool(world), fields{"pose": "clear"}
			var preview viewPreview
			w.must(view.Preview, target, &preview)
			if time.Sleep(time.Second); trueTool(world).Dist(start) > 0.5 {
				t.Errorf("%s: a preview moved the arm", arm)
			}

			moved := make(chan error)
			go func() { moved <- w.Call(t.Context(), command.Move, target, nil) }()
			var during, after viewFrame
			time.Sleep(time.Duration(preview.DurationMS) * time.Millisecond / 2)
			w.must(view.Frame, nil, &during)
			if err := <-moved; err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			w.must(view.Frame, nil, &after)
			if len(during.Path) < 2 || !slices.Equal(during.Path, preview.Path) || len(after.Path) != 0 {
				t.Errorf("%s: the path was previewed as %v, was %v, and is left as %v", arm, preview.Path, during.Path, after.Path)
			}
			end := trueTool(world)
			if miss := max(preview.Target.vec().Dist(end), gapTo(preview.Shapes, end), gapTo(after.Shapes, end)); miss > 5 {
				t.Errorf("%s: the hand is drawn %.1f mm from where it truly is", arm, miss)
			}
		})
	}
}

func TestTheDrawnReachIsTheTrueReach(t *testing.T) {
	for _, arm := range []string{"so101", "mearm"} {
		synctest.Test(t, func(t *testing.T) {
			w := watch(t, Config{Arm: arm}, Options{})
			w.must(command.Move, fields{"pose": "ready"}, nil)
			var scene viewScene
			var described command.DescribeReply
			w.must(view.Scene, nil, &scene)
			w.must(command.Describe, nil, &described)
			outer := scene.Reach[len(scene.Reach)/2:]
			for _, edge := range []spot{outer[2], outer[len(outer)/2], outer[len(outer)-3]} {
				at := func(share float64) fields {
					return fields{"x": share * edge[0], "y": share * edge[1], "z": lowestReach(described.Reach).ZMM}
				}
				w.must(view.Preview, at(0.97), nil)
				w.refused(view.Preview, at(1.03), "UNREACHABLE", "")
			}
		})
	}
}

// BenchmarkViewFrame measures the daemon's work for one frame of the live view.
func BenchmarkViewFrame(b *testing.B) {
	settings, err := Config{StateDir: b.TempDir()}.Complete()
	if err != nil {
		b.Fatal(err)
	}
	i, err := build(settings, Options{})
	if err != nil {
		b.Fatal(err)
	}
	go i.robot.Run(b.Context())
	<-i.robot.Started()
	for b.Loop() {
		frame, _ := i.viewFrame(b.Context(), node.Call{}, struct{}{})
		line, err := json.Marshal(frame)
		if err != nil || len(frame.Shapes) == 0 {
			b.Fatalf("%d shapes: %v", len(frame.Shapes), err)
		}
		b.ReportMetric(float64(len(line)), "bytes/frame")
	}
}
