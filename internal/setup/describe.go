package setup

import (
	"fmt"
	"math"
	"strings"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
)

// Poses are put into words from the arm's geometry, so that any arm
// file has them. Left and right are as seen from behind the base.

func framesAt(chain *kinematics.Chain, q kinematics.Joints) []kinematics.Frame {
	var frames [kinematics.MaxLinks]kinematics.Frame
	chain.Frames(q, &frames)
	return frames[:len(chain.Links)]
}

// axisOf returns a joint's axis in the base frame.
func axisOf(chain *kinematics.Chain, q kinematics.Joints, j int) kinematics.Vec {
	link := chain.Joints[j].Link
	return framesAt(chain, q)[link].R.Apply(chain.Links[link].Axis)
}

// swivels reports whether a joint turns the whole arm about the upright.
func swivels(chain *kinematics.Chain, q kinematics.Joints, j int) bool {
	return j == 0 && math.Abs(axisOf(chain, q, j).Z) > 0.9
}

// senses says how the hand moves as a joint's angle rises, and as it falls.
func senses(chain *kinematics.Chain, q kinematics.Joints, j int) (rising, falling string) {
	tool, moved := chain.Tool(q), q
	moved[j] += degree
	d := chain.Tool(moved).P.Sub(tool.P)
	var sign float64
	switch most := max(math.Abs(d.X), math.Abs(d.Y), math.Abs(d.Z)); {
	case j == chain.RollJoint():
		sign, rising, falling = axisOf(chain, q, j).Dot(tool.R.Z), "clockwise", "anticlockwise"
	case math.Abs(d.Y) == most:
		sign, rising, falling = d.Y, "left", "right"
	case math.Abs(d.Z) == most:
		sign, rising, falling = d.Z, "up", "down"
	default:
		sign, rising, falling = d.X, "forwards", "backwards"
	}
	if sign < 0 {
		return falling, rising
	}
	return rising, falling
}

// describeJoint says how the part that a joint carries lies.
func describeJoint(file *armfile.Arm, q kinematics.Joints, j int) string {
	chain := file.Model.Chain
	link := chain.Joints[j].Link
	switch {
	case swivels(chain, q, j):
		heading := math.Round(q[j] * axisOf(chain, q, j).Z / degree)
		if heading == 0 {
			return "the arm faces straight ahead"
		}
		return fmt.Sprintf("the arm faces %.0f degrees to the %s of straight ahead, seen from behind the base", math.Abs(heading), pick(heading > 0, "left", "right"))
	case j == chain.RollJoint():
		unrolled := q
		unrolled[j] = 0
		across := chain.Tool(unrolled).R.X
		jaws := "the jaws open sideways"
		if math.Abs(across.Y) < 0.7 {
			jaws = "the jaws open in the plane in which the arm bends"
			if file.Gripper.FixedFinger && math.Abs(across.Z) > 0.7 {
				jaws = "the moving jaw is " + pick(across.Z < 0, "above", "below") + " the fixed one"
			}
		}
		if q[j] == 0 {
			return jaws
		}
		rising, falling := senses(chain, q, j)
		return fmt.Sprintf("the hand is twisted %.0f degrees %s, looking from the wrist to the fingers, from where %s", math.Abs(q[j])/degree, pick(q[j] > 0, rising, falling), jaws)
	}
	// The part runs from this joint to the next that bends the arm, or to the tool.
	frames := framesAt(chain, q)
	along := frames[len(frames)-1].P.Sub(frames[link].P)
	for next := link + 1; next < len(frames); next++ {
		if d := frames[next].P.Sub(frames[link].P); math.Hypot(d.X, d.Z) > 1 {
			along = d
			break
		}
	}
	if j == len(chain.Joints)-1 || j+1 == chain.RollJoint() {
		if tool := chain.Tool(q).R.Z; tool.Dot(along.Unit()) > 0.95 {
			along = tool
		}
	}
	part := strings.ReplaceAll(strings.TrimSuffix(chain.Links[link].Name, "_link"), "_", " ")
	slope, way := math.Round(math.Atan2(along.Z, math.Abs(along.X))/degree), pick(along.X > 0, "forwards", "backwards")
	switch {
	case math.Abs(slope) == 90:
		return fmt.Sprintf("the %s points straight %s", part, pick(slope > 0, "up", "down"))
	case slope == 0:
		return fmt.Sprintf("the %s points %s, level", part, way)
	}
	return fmt.Sprintf("the %s points %s, %.0f degrees %s level", part, way, math.Abs(slope), pick(slope > 0, "above", "below"))
}

// describePose lists how every part lies, with the jaws closed.
func describePose(file *armfile.Arm, q kinematics.Joints) string {
	text := "The pose, by eye, with each part taken from its pivot to the next:"
	for j := range file.Model.Chain.Joints {
		text += "\n  - " + describeJoint(file, q, j)
	}
	if file.Gripper.Kind == armfile.Jaws {
		text += "\n  - the jaws are closed"
	}
	return text
}
