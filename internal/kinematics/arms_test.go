package kinematics

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"testing"
)

// reference is a file of testdata: poses of a real arm, computed by Pinocchio.
type reference struct {
	URDF, Base, Tip string
	Joints          []string
	Lower, Upper    []float64
	Cases           []struct {
		Q        Joints
		Position [3]float64
		Rotation [9]float64
	}
}

// realArm reads an arm's URDF from beside the checkout, or skips the test.
func realArm(t testing.TB, name string) (*Chain, reference) {
	t.Helper()
	var ref reference
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &ref)
	}
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.Open("../../../shared/data/urdf/" + ref.URDF)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no copy of", ref.URDF)
	} else if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	links, err := ReadURDF(file, ref.Base, ref.Tip)
	if err != nil {
		t.Fatal(err)
	}
	return chainOf(t, links...), ref
}

func chainOf(t testing.TB, links ...Link) *Chain {
	t.Helper()
	c, err := NewChain(links)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func hinge(name string, at, axis Vec, low, top float64) Link {
	return Link{Joint: name, Kind: Revolute, Origin: Frame{Upright, at}, Axis: axis, Min: low * Degree, Max: top * Degree}
}

func slide(name string, axis Vec, low, top float64) Link {
	return Link{Joint: name, Kind: Prismatic, Origin: Identity, Axis: axis, Min: low, Max: top}
}

func toolAt(at, pointing Vec) Link { return Link{Origin: Frame{Along(pointing), at}} }

func so101(t testing.TB) *Chain {
	const pi = math.Pi
	joint := func(name string, at Vec, r Rotation, low, top float64) Link {
		return Link{Joint: name, Kind: Revolute, Origin: Frame{r, at}, Axis: Upright.Z, Min: low, Max: top}
	}
	return chainOf(t,
		joint("pan", Vec{38.8353, 0, 62.4}, RPY(pi, 0, -pi), -1.91986, 1.91986),
		joint("lift", Vec{-30.3992, -18.2778, -54.2}, RPY(-pi/2, -pi/2, 0), -1.74533, 1.74533),
		joint("elbow", Vec{-112.57, -28, 0}, RPY(0, 0, pi/2), -1.69, 1.69),
		joint("wrist", Vec{-134.9, 5.2, 0}, RPY(0, 0, -pi/2), -1.65806, 1.65806),
		joint("roll", Vec{0, -61.1, 18.1}, RPY(pi/2, 0.0486795, pi), -2.74385, 2.84121),
		Link{Origin: Frame{RPY(0, pi, 0), Vec{-7.9, -0.218121, -98.1274}}})
}

func braccio(t testing.TB) *Chain {
	return chainOf(t,
		hinge("base", Vec{}, Upright.Z, -90, 90),
		hinge("shoulder", Vec{Z: 72}, Vec{Y: -1}, -75, 75),
		hinge("elbow", Vec{Z: 125}, Upright.Y, -90, 90),
		hinge("wrist", Vec{Z: 125}, Upright.Y, -90, 90),
		hinge("roll", Vec{Z: 60}, Upright.Z, -90, 90),
		toolAt(Vec{Z: 130}, Upright.Z))
}

func meArm(t testing.TB) *Chain {
	undo := func(name string) Link {
		link := hinge("un"+name, Vec{X: 80}, Vec{Y: -1}, 0, 0)
		link.Mimic = &Mimic{Joint: name, Multiplier: -1}
		return link
	}
	return chainOf(t,
		hinge("base", Vec{}, Vec{Z: -1}, -45, 45),
		hinge("shoulder", Vec{Z: 55}, Vec{Y: -1}, 45, 135), undo("shoulder"),
		hinge("elbow", Vec{}, Vec{Y: -1}, -45, 45), undo("elbow"),
		toolAt(Vec{X: 68}, Upright.X))
}

// sixJoints is an industrial arm with a spherical wrist.
func sixJoints(t testing.TB) *Chain {
	return chainOf(t,
		hinge("base", Vec{}, Upright.Z, -360, 360),
		hinge("shoulder", Vec{50, 0, 300}, Upright.Y, -100, 100),
		hinge("elbow", Vec{Z: 300}, Upright.Y, -200, 70),
		hinge("forearm", Vec{X: 100}, Upright.X, -170, 170),
		hinge("wrist", Vec{X: 200}, Upright.Y, -120, 120),
		hinge("flange", Vec{X: 50}, Upright.X, math.Inf(-1), math.Inf(1)),
		toolAt(Vec{X: 60}, Upright.X))
}

func degrees(angles ...float64) (q Joints) {
	for i, angle := range angles {
		q[i] = angle * Degree
	}
	return q
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(4, 2)) }

func randomPose(c *Chain, random *rand.Rand) (q Joints) {
	for j, joint := range c.Joints {
		low, top := joint.Min, joint.Max
		if math.IsInf(top, 0) {
			low, top = -10, 10
		}
		q[j] = low + (top-low)*random.Float64()
	}
	return q
}

// nudge returns a pose within limits up to size radians a joint from q.
func nudge(c *Chain, q Joints, size float64, random *rand.Rand) Joints {
	for j := range c.Joints {
		q[j] += size * c.unit[j] * (2*random.Float64() - 1)
	}
	return c.clamp(q)
}

// The kinds of goal that a pose can stand for.
func positionOf(c *Chain, q Joints) Goal { return At(c.Tool(q).P) }

func pitchOf(c *Chain, q Joints) Goal {
	goal := positionOf(c, q)
	goal.Pitch = c.Pitch(q)
	return goal
}

func pitchRollOf(c *Chain, q Joints) Goal {
	goal := pitchOf(c, q)
	goal.Roll = q[c.RollJoint()]
	return goal
}

func poseOf(c *Chain, q Joints) Goal {
	tool := c.Tool(q)
	return Goal{Position: tool.P, Rotation: &tool.R}
}

// skew is the angle between two rotations, when that is small.
func skew(a, b *Rotation) float64 {
	return Vec{a.X.Dist(b.X), a.Y.Dist(b.Y), a.Z.Dist(b.Z)}.Len() / math.Sqrt2
}

// mustMeet fails the test unless q is within limits and meets goal.
func mustMeet(t testing.TB, c *Chain, goal Goal, q Joints, distance float64) {
	t.Helper()
	const angle = 1e-5
	tool := c.Tool(q)
	ok := c.Within(q) && tool.P.Dist(goal.Position) <= distance
	if goal.Rotation != nil {
		ok = ok && skew(&tool.R, goal.Rotation) <= angle
	} else {
		ok = ok && (math.IsNaN(goal.Pitch) || math.Abs(wrap(c.Pitch(q)-goal.Pitch)) <= angle)
		ok = ok && (math.IsNaN(goal.Roll) || math.Abs(q[c.RollJoint()]-goal.Roll) <= angle)
	}
	if !ok {
		t.Fatalf("%v puts the tool at %v with pitch %v, not at %+v", q, tool, c.Pitch(q), goal)
	}
}
