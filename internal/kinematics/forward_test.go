package kinematics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestForwardMatchesPinocchio(t *testing.T) {
	for _, name := range []string{"so101_new_calib", "so100", "ur5", "panda"} {
		t.Run(name, func(t *testing.T) {
			c, ref := realArm(t, name)
			if len(c.Joints) != len(ref.Joints) || len(ref.Cases) == 0 {
				t.Fatalf("joints %v, want %v; %d cases", c.Joints, ref.Joints, len(ref.Cases))
			}
			for j, joint := range c.Joints {
				if joint.Name != ref.Joints[j] || joint.Min != ref.Lower[j] || joint.Max != ref.Upper[j] {
					t.Errorf("joint %d is %+v", j, joint)
				}
			}
			for _, want := range ref.Cases {
				var frames [MaxLinks]Frame
				c.Frames(want.Q, &frames)
				p, r := want.Position, want.Rotation
				rotation := Rotation{Vec{r[0], r[3], r[6]}, Vec{r[1], r[4], r[7]}, Vec{r[2], r[5], r[8]}}
				for _, got := range []Frame{c.Tool(want.Q), frames[len(c.Links)-1]} {
					if got.P.Dist(Vec{p[0], p[1], p[2]}) > 1e-6 || skew(&got.R, &rotation) > 1e-9 {
						t.Fatalf("got %v, want %v", got, want)
					}
				}
			}
		})
	}
}

func TestForwardSO101(t *testing.T) {
	c := so101(t)
	for _, want := range []struct {
		q           Joints
		at, heading Vec
	}{
		{degrees(), Vec{391.36, -0.01, 226.47}, Vec{1, 0, 0}},
		{degrees(30), Vec{344.13, -176.27, 226.47}, Vec{0.866, -0.5, 0}},
		{degrees(0, 0, 0, 90), Vec{224.23, -0.01, 75.14}, Vec{0, 0, -1}},
		{degrees(20, -30, 40, 50, -60), Vec{237.01, -64.95, 69.99}, Vec{0.470, -0.171, -0.866}},
		{degrees(-45, 45, -45, 30, 90), Vec{329.16, 278.91, 101.84}, Vec{0.612, 0.612, -0.5}},
	} {
		if got := c.Tool(want.q); got.P.Dist(want.at) > 0.01 || got.R.Z.Dist(want.heading) > 1e-3 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

// randomChain has up to eight driven joints, among links of every kind.
func randomChain(t testing.TB, random *rand.Rand) *Chain {
	vec := func() Vec { return Vec{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()} }
	size := math.Pow(10, 1+2*random.Float64())
	var links []Link
	for j := range 1 + random.IntN(8) {
		add := func(link Link) {
			turn := vec()
			link.Origin = Frame{RPY(turn.X, turn.Y, turn.Z), vec().Scale(size)}
			link.Axis = []Vec{vec(), vec(), {X: 1}, {Y: -1}, {Z: 1}}[random.IntN(5)]
			links = append(links, link)
		}
		name := fmt.Sprint(j)
		link := hinge(name, Vec{}, Vec{}, -30-200*random.Float64(), 30+200*random.Float64())
		switch random.IntN(5) {
		case 0:
			link = slide(name, Vec{}, -size*random.Float64(), 2*size)
		case 1:
			link.Min, link.Max = math.Inf(-1), math.Inf(1)
		}
		add(link)
		switch random.IntN(5) {
		case 0:
			add(Link{})
		case 1:
			add(Link{Kind: link.Kind, Mimic: &Mimic{name, []float64{-1, 0.5, 1}[random.IntN(3)], random.Float64()}})
		}
	}
	return chainOf(t, links...)
}

func TestForwardMatchesPlainProducts(t *testing.T) {
	random := newRandom()
	for range 200 {
		c := randomChain(t, random)
		q, want := randomPose(c, random), Identity
		var frames [MaxLinks]Frame
		c.Frames(q, &frames)
		for i, link := range c.Links {
			motion, value := Identity, 0.0
			if link.Mimic != nil {
				value = q[c.Index(link.Mimic.Joint)]*link.Mimic.Multiplier + link.Mimic.Offset
			} else if link.Kind != Fixed {
				value = q[c.Index(link.Joint)]
			}
			if link.Kind == Revolute {
				motion.R = About(link.Axis, value)
			} else {
				motion.P = link.Axis.Scale(value)
			}
			want = want.Mul(&link.Origin)
			want = want.Mul(&motion)
			if frames[i].P.Dist(want.P) > 1e-8 || skew(&frames[i].R, &want.R) > 1e-12 {
				t.Fatalf("link %d is at %v, want %v", i, frames[i], want)
			}
		}
		if got := c.Tool(q); got.P.Dist(want.P) > 1e-8 || skew(&got.R, &want.R) > 1e-12 {
			t.Fatalf("the tool is at %v, want %v", got, want)
		}
	}
}

func TestSincos(t *testing.T) {
	random := newRandom()
	for i := range 20000 {
		angle := random.NormFloat64() * math.Pow(10, float64(i%20-4))
		sin, cos := sincos(angle)
		if !(math.Hypot(sin-math.Sin(angle), cos-math.Cos(angle)) <= 2e-15*(1+min(math.Abs(angle), 1e6))) {
			t.Fatalf("sincos(%v) = %v, %v", angle, sin, cos)
		}
	}
}

func TestTurnBetween(t *testing.T) {
	from, axis := RPY(1, 2, 3), Vec{1, -2, 3}.Unit()
	for _, angle := range []float64{0, 1e-9, 5e-4, 1, 3, math.Pi - 1e-5, math.Pi - 1e-7, math.Pi} {
		by := About(axis, angle)
		to := by.Mul(&from)
		got := turnBetween(&from, &to)
		if !(got.Dist(axis.Scale(angle)) < 1e-6 || angle == math.Pi && got.Dist(axis.Scale(-angle)) < 1e-6) {
			t.Errorf("a turn of %v came out as %v", angle, got)
		}
	}
}

func TestTraits(t *testing.T) {
	down := toolAt(Vec{X: 100}, Vec{Z: -1})
	scara := []Link{slide("z", Upright.Z, 0, 100), hinge("a", Vec{}, Upright.Z, -90, 90), hinge("b", Vec{X: 150}, Upright.Z, -150, 150)}
	for name, want := range map[string]struct {
		chain *Chain
		pitch bool
		roll  int
	}{
		"SO-101":         {so101(t), true, 4},
		"Braccio":        {braccio(t), true, 4},
		"MeArm":          {meArm(t), false, -1},
		"six joints":     {sixJoints(t), true, 5},
		"no wrist":       {chainOf(t, append(so101(t).Links[:3], down)...), false, -1},
		"no roll":        {chainOf(t, append(braccio(t).Links[:4], toolAt(Vec{Z: 90}, Upright.Z))...), true, -1},
		"SCARA":          {chainOf(t, append(scara, hinge("c", Vec{X: 100}, Upright.Z, -180, 180), toolAt(Vec{}, Vec{Z: -1}))...), false, 3},
		"SCARA, no roll": {chainOf(t, append(scara, down)...), false, -1},
		"gantry":         {chainOf(t, slide("x", Upright.X, 0, 300), slide("y", Upright.Y, 0, 300), scara[0], down), false, -1},
	} {
		if c := want.chain; c.HasPitch() != want.pitch || c.RollJoint() != want.roll {
			t.Errorf("%s: pitch %v, roll joint %d", name, c.HasPitch(), c.RollJoint())
		}
	}
}

func TestPitch(t *testing.T) {
	random := newRandom()
	for name, arm := range map[string]struct {
		chain *Chain
		pitch func(Joints) float64
	}{
		"SO-101":  {so101(t), func(q Joints) float64 { return q[1] + q[2] + q[3] }},
		"Braccio": {braccio(t), func(q Joints) float64 { return -q[1] + q[2] + q[3] - math.Pi/2 }},
		"MeArm":   {meArm(t), func(Joints) float64 { return 0 }},
		"six":     {sixJoints(t), func(q Joints) float64 { return math.Asin(-sixJoints(t).Tool(q).R.Z.Z) }},
	} {
		for range 100 {
			q := randomPose(arm.chain, random)
			if got := arm.chain.Pitch(q); !(math.Abs(got-wrap(arm.pitch(q))) < 1e-9) {
				t.Fatalf("%s: pitch at %v is %v, want %v", name, q, got, arm.pitch(q))
			}
		}
	}
}

func BenchmarkFrames(b *testing.B) {
	c, q := so101(b), degrees(20, -30, 40, 50, -60)
	var frames [MaxLinks]Frame
	for b.Loop() {
		c.Frames(q, &frames)
	}
}
