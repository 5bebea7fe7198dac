package kinematics

import (
	"flag"
	"math"
	"sync"
	"testing"
)

var targets = flag.Int("targets", 1000, "random targets for each arm and kind of goal")

type goalOf func(*Chain, Joints) Goal

var trials = []struct {
	arm, kind string
	goal      goalOf
}{
	{"so101_new_calib", "position", positionOf},
	{"so101_new_calib", "pitch", pitchOf},
	{"so101_new_calib", "pitch and roll", pitchRollOf},
	{"ur5", "pose", poseOf},
	{"ur5", "pitch and roll", pitchRollOf},
	{"panda", "pose", poseOf},
	{"panda", "pitch and roll", pitchRollOf},
}

// unsolved tries the goals of count random poses, from other random poses.
func unsolved(t *testing.T, c *Chain, of goalOf, count int) (failures int) {
	t.Helper()
	random := newRandom()
	for range count {
		goal := of(c, randomPose(c, random))
		if q, ok := c.Solve(goal, randomPose(c, random), nil); ok {
			mustMeet(t, c, goal, q, 0.01)
		} else {
			failures++
		}
	}
	return failures
}

func TestSolveRealArms(t *testing.T) {
	for _, trial := range trials {
		t.Run(trial.arm+" "+trial.kind, func(t *testing.T) {
			t.Parallel()
			c, _ := realArm(t, trial.arm)
			failures := unsolved(t, c, trial.goal, *targets)
			t.Logf("%d of %d unsolved", failures, *targets)
			if failures > *targets/10000 {
				t.Fail()
			}
		})
	}
}

func TestSolveSmallArms(t *testing.T) {
	for name, c := range map[string]*Chain{"SO-101": so101(t), "Braccio": braccio(t), "MeArm": meArm(t), "six": sixJoints(t)} {
		for kind, of := range []goalOf{positionOf, pitchOf, poseOf} {
			if failures := unsolved(t, c, of, 500); failures > 0 {
				t.Errorf("%s, goal kind %d: %d unsolved", name, kind, failures)
			}
		}
	}
}

func TestSolveRandomChains(t *testing.T) {
	random, failures := newRandom(), 0
	for range 200 {
		c := randomChain(t, random)
		for _, of := range []goalOf{positionOf, pitchOf, poseOf} {
			failures += unsolved(t, c, of, 5)
		}
	}
	if t.Logf("%d of 3000 unsolved", failures); failures > 3 {
		t.Fail()
	}
}

func TestSolveVertical(t *testing.T) {
	check := func(t *testing.T, c *Chain) {
		random := newRandom()
		for i := range 120 {
			goal := At(Vec{300 + 100*random.Float64(), 300*random.Float64() - 150, 300})
			goal.Pitch = []float64{90, 89.9999, 89.9, 89.5, 88}[i%5] * Degree
			if i%2 == 0 {
				goal.Pitch, goal.Position.Z = -goal.Pitch, 700
			}
			if i%3 == 0 {
				goal.Roll = 1
			}
			q, ok := c.Solve(goal, randomPose(c, random), nil)
			if !ok {
				t.Fatalf("no solution for %+v", goal)
			}
			mustMeet(t, c, goal, q, 0.01)
		}
	}
	check(t, sixJoints(t))
	for _, name := range []string{"ur5", "panda"} {
		t.Run(name, func(t *testing.T) {
			c, _ := realArm(t, name)
			check(t, c)
		})
	}
}

func TestSolveTurnsTheHeadingWithTheBase(t *testing.T) {
	c, seed := sixJoints(t), degrees(0, 10, 0, 30, 40, 0)
	turned := seed
	turned[0] = 100 * Degree
	goal := pitchOf(c, turned)
	goal.Pitch += 20 * Degree
	q, ok := c.Solve(goal, seed, nil)
	got, want := c.Tool(q).R.Z, c.Tool(turned).R.Z
	if !ok || math.Abs(math.Atan2(got.Y, got.X)-math.Atan2(want.Y, want.X)) > 1e-4 {
		t.Errorf("the tool points along %v, want the heading of %v", got, want)
	}
}

func TestSolveStaysNearTheSeed(t *testing.T) {
	random := newRandom()
	for name, arm := range map[string]struct {
		*Chain
		goal goalOf
	}{"SO-101": {so101(t), pitchOf}, "Braccio": {braccio(t), positionOf}, "six": {sixJoints(t), poseOf}} {
		further := 0
		for range 1000 {
			known := randomPose(arm.Chain, random)
			seed := nudge(arm.Chain, known, 0.3, random)
			if q, ok := arm.Solve(arm.goal(arm.Chain, known), seed, nil); !ok || arm.apart(&q, &seed) > arm.apart(&known, &seed)+0.5 {
				further++
			}
		}
		if t.Logf("%s: %d of 1000 answers were clearly not the nearest", name, further); further > 10 {
			t.Fail()
		}
	}
}

func TestSolveTakesTheNearestTurn(t *testing.T) {
	c := sixJoints(t)
	for _, pair := range [][2]Joints{
		{degrees(170, 10, 0, 0, 40, 720), degrees(200, 10, 0, 0, 40, 750)},
		{degrees(-300, 10, 0, 0, 40, -170), degrees(-200, 10, 0, 0, 40, -200)},
	} {
		if q, ok := c.Solve(poseOf(c, pair[1]), pair[0], nil); !ok || c.apart(&q, &pair[1]) > 1e-3 {
			t.Errorf("got %v, want %v", q, pair[1])
		}
	}
}

func TestSolveHonoursAccept(t *testing.T) {
	c, seed := braccio(t), degrees(10, -40, 30, 20)
	goal := pitchOf(c, seed)
	q, ok := c.Solve(goal, seed, func(q Joints) bool { return q[2] < 0 })
	if !ok || q[2] >= 0 {
		t.Fatalf("got %v, %v; want the other elbow", q, ok)
	}
	mustMeet(t, c, goal, q, 0.01)
	if q, ok := c.Solve(goal, seed, func(Joints) bool { return false }); ok || q != seed {
		t.Errorf("got %v, %v with everything refused", q, ok)
	}
}

func TestImpossibleGoals(t *testing.T) {
	c, nan := so101(t), math.NaN()
	for _, goal := range []Goal{
		At(Vec{X: 600}), At(Vec{X: nan}), At(Vec{Z: math.Inf(1)}),
		{Position: Vec{200, 0, 100}, Pitch: math.Pi / 2},
		{Position: Vec{250, 0, 100}, Pitch: math.Inf(1)},
		{Position: Vec{250, 0, 100}, Pitch: nan, Roll: 3},
		{Position: Vec{250, 0, 100}, Rotation: &Rotation{X: Vec{X: nan}}},
	} {
		_, solved := c.Solve(goal, Joints{}, nil)
		_, tracked := c.Track(goal, Joints{})
		if closest := c.Closest(goal, Joints{}); solved || tracked || !c.Within(closest) {
			t.Errorf("%+v: solved %v, tracked %v, closest %v", goal, solved, tracked, closest)
		}
	}
}

func TestEarlyOutKeepsEveryReachableGoal(t *testing.T) {
	random := newRandom()
	for range 200 {
		off := func() Vec { return Vec{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()} }
		links := braccio(t).Links
		for i := range links {
			links[i].Origin.P = links[i].Origin.P.Add(off().Scale(20))
			links[i].Axis = links[i].Axis.Add(off().Scale(3e-4))
		}
		links[0].Origin.R, links[0].Max = RPY(0, 0, 7*random.Float64()), 6*random.Float64()-1
		links[0].Axis = links[0].Axis.Scale(off().X)
		c := chainOf(t, links...)
		if c.plane == nil {
			t.Fatalf("no side view of %v", links)
		}
		for range 100 {
			q := c.clamp(Joints{}.Lerp(randomPose(c, random), 1.2))
			if p := c.Tool(q).P; !c.mayReach(p, c.Pitch(q)) || !c.mayReach(p, math.NaN()) {
				t.Fatalf("%v is ruled out on %v", q, links)
			}
		}
	}
}

func TestSolveIsRepeatableAndShareable(t *testing.T) {
	c, random := sixJoints(t), newRandom()
	for range 50 {
		goal, seed := poseOf(c, randomPose(c, random)), randomPose(c, random)
		var answers [2]Joints
		var group sync.WaitGroup
		for i := range answers {
			group.Go(func() { answers[i], _ = c.Solve(goal, seed, nil) })
		}
		if group.Wait(); answers[0] != answers[1] {
			t.Fatal(answers)
		}
	}
}

func TestSolversDoNotAllocate(t *testing.T) {
	c, q := so101(t), degrees(20, -30, 40, 50, -60)
	if n := testing.AllocsPerRun(5, func() {
		goal := c.Between(Joints{}, q, 0.5)
		c.Solve(goal, q, c.Within)
		c.Track(goal, q)
		c.Closest(goal, q)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestTrackAlongBetween(t *testing.T) {
	random := newRandom()
	for name, arm := range map[string]struct {
		*Chain
		from, to Joints
	}{
		"SO-101":               {so101(t), degrees(-40, -20, 20, 10, -90), degrees(30, 10, 10, 70, 100)},
		"SO-101, through 180°": {so101(t), degrees(0, 55, 45, 60), degrees(10, 70, 60, 70)},
		"Braccio":              {braccio(t), degrees(-20, -30, 40, 30, 0), degrees(20, -40, 50, 50, 45)},
		"MeArm":                {meArm(t), degrees(-30, 100, -10), degrees(20, 70, 10)},
		"six":                  {sixJoints(t), degrees(-40, 10, 0, 20, 50, 0), degrees(30, 30, -20, -30, 70, 80)},
	} {
		for range 10 {
			a, b := nudge(arm.Chain, arm.from, 0.05, random), nudge(arm.Chain, arm.to, 0.05, random)
			q := a
			for i := range 51 {
				goal := arm.Between(a, b, float64(i)/50)
				next, ok := arm.Track(goal, q)
				if !ok || arm.apart(&q, &next) > 0.15 {
					t.Fatalf("%s, step %d: from %v to %v, %v", name, i, q, next, ok)
				}
				q = next
				mustMeet(t, arm.Chain, goal, q, 1e-4)
			}
			mustMeet(t, arm.Chain, poseOf(arm.Chain, b), q, 1e-4)
		}
	}
}

func TestClosest(t *testing.T) {
	// No pose of a dense sample may be nearer than the answer.
	random := newRandom()
	for name, c := range map[string]*Chain{"SO-101": so101(t), "MeArm": meArm(t)} {
		cloud := make([]Vec, 10000)
		for i := range cloud {
			cloud[i] = c.Tool(randomPose(c, random)).P
		}
		for range 40 {
			p := Vec{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}.Scale(400)
			q := c.Closest(At(p), randomPose(c, random))
			distance := c.Tool(q).P.Dist(p)
			for _, other := range cloud {
				if !c.Within(q) || other.Dist(p) < distance-0.1 {
					t.Fatalf("%s: %v is %v from %v, but %v is nearer", name, q, distance, p, other)
				}
			}
		}
	}
}

func TestClosestKeepsPitchAndRoll(t *testing.T) {
	// Pointing straight down, the SO-101 gets no higher than z = 90, at x = 196.
	c, goal := so101(t), Goal{Position: Vec{196, 0, 120}, Pitch: math.Pi / 2}
	goal.Position = c.Tool(c.Closest(goal, Joints{})).P
	if _, ok := c.Solve(goal, Joints{}, nil); !ok || goal.Position.Dist(Vec{196, 0, 90}) > 1 {
		t.Errorf("the closest point is %v; solvable: %v", goal.Position, ok)
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, trial := range trials {
		b.Run(trial.arm+" "+trial.kind, func(b *testing.B) {
			c, _ := realArm(b, trial.arm)
			random := newRandom()
			goals, seeds := make([]Goal, 10000), make([]Joints, 10000)
			for i := range goals {
				goals[i], seeds[i] = trial.goal(c, randomPose(c, random)), randomPose(c, random)
			}
			for i := 0; b.Loop(); i++ {
				c.Solve(goals[i%len(goals)], seeds[i%len(goals)], nil)
			}
		})
	}
}

// BenchmarkSolveFailure has a goal that only a whole search can rule out.
func BenchmarkSolveFailure(b *testing.B) {
	c := so101(b)
	for b.Loop() {
		c.Solve(Goal{Position: Vec{200, 0, 100}, Pitch: math.Pi / 2}, Joints{}, nil)
	}
}

func BenchmarkTrack(b *testing.B) {
	c, q := so101(b), degrees(20, -30, 40, 50, -60)
	goal := c.Between(q, Joints{}, 0.02)
	for b.Loop() {
		c.Track(goal, q)
	}
}
