package vision

import (
	"math"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// NewOverlay returns the overlay for an arm whose tool, at a height just above the
// table, spans a stretch of x straight ahead. With no span it has no outline.
func NewOverlay(scene *motion.Scene, z float64, span *[2]float64) Overlay {
	o := Overlay{TableZ: scene.TableZ, Step: 50, Extent: motion.Length(scene.Chain)}
	for o.Extent/o.Step > 16 {
		o.Step *= 2
	}
	if span == nil {
		return o
	}
	// The outline is the span's two ends, swung by the first joint.
	const steps = 72
	base := scene.Chain.Joints[0]
	least, most := base.Min, base.Max
	if base.Kind == kinematics.Revolute && most-least > 2*math.Pi {
		least, most = -math.Pi, math.Pi
	}
	var outline []Vec
	for _, x := range span {
		q, ok := scene.Chain.Solve(kinematics.At(Vec{X: x, Z: z}), scene.Ready, scene.Chain.Within)
		for i := range steps + 1 {
			q[0] = least + (most-least)*float64(i)/steps
			point := scene.Chain.Tool(q).P
			if !ok || !(math.Abs(point.Z-z) < 1) {
				return o // Its first joint does not sweep the table.
			}
			outline = append(outline, Vec{X: point.X, Y: point.Y, Z: scene.TableZ})
		}
		slices.Reverse(outline)
	}
	o.Reach = outline
	return o
}

// Fingertip returns where the fingers end in a pose, which is what a person can
// see and click. The tool point may be a little short of that. hand is the body
// that the gripper is part of.
func Fingertip(model *motion.Model, hand int, q kinematics.Joints) Vec {
	var frames [kinematics.MaxLinks]kinematics.Frame
	model.Chain.Frames(q, &frames)
	body, tool, beyond := &model.Bodies[hand], model.Chain.Tool(q), 0.0
	for _, corner := range body.Hull {
		beyond = max(beyond, tool.Unapply(frames[body.Link].Apply(corner)).Z)
	}
	return tool.Apply(Vec{Z: beyond})
}

// stations is where a calibration takes the fingertip: to a bearing in degrees, a
// share of the way from the nearest reach to the farthest, and a height as a share
// of the arm's length. Most are low, since it is the table that matters.
var stations = []struct{ bearing, out, height float64 }{
	{0, 0.45, 0.30}, {35, 0.75, 0.22}, {45, 0.2, 0.18}, {45, 0.65, 0.07}, {22, 0.85, 0.07}, {25, 0.1, 0.08},
	{0, 0.45, 0.07}, {-25, 0.1, 0.08}, {-5, 0.8, 0.2}, {-22, 0.85, 0.07}, {-40, 0.75, 0.08}, {-42, 0.25, 0.24},
}

// Stations returns the poses, spread over the table at several heights, in which a
// calibration shows the fingertip. Those that the scene forbids are left out.
func Stations(scene *motion.Scene) (poses []kinematics.Joints) {
	// A tool that points straight down hides its tip from a camera above it.
	pitch := math.NaN()
	if scene.Chain.HasPitch() {
		pitch = 50 * kinematics.Degree
	}
	bare := scene.Model
	bare.KeepOuts = nil
	open := motion.NewScene(bare)
	for _, s := range stations {
		z := scene.TableZ + s.height*motion.Length(scene.Chain)
		span := open.Span(z, pitch)
		if span == nil {
			continue
		}
		out := span[0] + s.out*(span[1]-span[0])
		sin, cos := math.Sincos(s.bearing * kinematics.Degree)
		if q, ok := scene.Steer(kinematics.At(Vec{X: out * cos, Y: out * sin, Z: z}), pitch, scene.Ready); ok {
			poses = append(poses, q)
		}
	}
	return poses
}
