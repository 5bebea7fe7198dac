package motion_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

const dt = 0.01

// check follows a path tick by tick, as the arm would, and holds it to every rule.
func check(t *testing.T, s *motion.Scene, r motion.Request, path *motion.Path, brakeAt int) []joints {
	t.Helper()
	poses := motion.Sample(path, dt, brakeAt)
	motion.WithinLimits(t, poses, dt, s.Limits)
	for i, q := range poses[1:] {
		speed := s.Chain.Tool(q).P.Dist(s.Chain.Tool(poses[i]).P) / dt
		if speed > r.Speed*1.001 {
			t.Fatalf("the tool moves at %.1f mm/s; %g was asked for", speed, r.Speed)
		}
		if gap := s.Clearance(q); gap < -0.2 || gap < 3 && speed > motion.CloseSpeed*1.001 {
			t.Fatalf("step %d of %d is %.2f mm clear at %.0f mm/s: %s", i, len(poses), gap, speed, s.Violation(q))
		}
		if over := s.Sweep(q, s.Clamp(q)); over > 0.05 {
			t.Fatalf("step %d: %s", i, s.Violation(q))
		}
	}
	return poses
}

func everyArm(t *testing.T, test func(*testing.T, *motion.Scene, int)) {
	run := func(name string, share int, text func(t *testing.T) string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, s := load(t, text(t))
			test(t, s, share)
		})
	}
	for _, arm := range armfile.Builtins {
		run(arm, 1, func(*testing.T) string { return arm })
	}
	run("box", 1, func(*testing.T) string { return boxOnTheTable })
	run("ur5", 4, func(t *testing.T) string { return makersArm(t, "ur5", "base_link", "tool0") })
	run("panda", 4, func(t *testing.T) string { return makersArm(t, "panda", "panda_link0", "panda_hand_tcp") })
}

func TestRandomMovesKeepEveryRule(t *testing.T) {
	everyArm(t, func(t *testing.T, s *motion.Scene, share int) {
		random := rand.New(rand.NewPCG(2, 2))
		planned, tries := 0, cases(80/share)
		for i := range tries {
			r := motion.Request{From: legalPose(s, random), Speed: 100 + 200*random.Float64()}
			goal := legalPose(s, random)
			if r.Target = motion.To(goal); i%2 == 0 {
				r.Target = motion.Target{Goal: kinematics.At(s.Chain.Tool(goal).P)}
			}
			path, err := s.Plan(t.Context(), r)
			if err != nil {
				t.Log(err)
				continue
			}
			planned++
			poses := check(t, s, r, path, 0)
			from, to := s.Chain.Tool(r.From).P, s.Chain.Tool(goal).P
			if miss := s.Chain.Tool(poses[len(poses)-1]).P.Dist(to); miss > 0.02 {
				t.Fatalf("it ends %g mm from its target", miss)
			}
			for _, q := range poses {
				if off := s.Chain.Tool(q).P.Sub(from).Cross(to.Sub(from).Unit()).Len(); path.Way == motion.Line && off > 0.2 {
					t.Fatalf("a line strays by %.2f mm", off)
				}
			}
			check(t, s, r, path, 1+random.IntN(len(poses)))
		}
		if planned < tries*9/10 {
			t.Errorf("planned only %d of %d", planned, tries)
		}
	})
}

func TestFindsAWayBetweenValidPoses(t *testing.T) {
	for name, c := range map[string]struct {
		arm   string
		share float64
	}{"bare table": {"so101", 0.999}, "100 mm box": {boxOnTheTable, 0.99}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, s := load(t, c.arm)
			random := rand.New(rand.NewPCG(3, 3))
			found, tries := 0, cases(2000)
			for range tries {
				if _, err := s.Plan(t.Context(), motion.Request{From: legalPose(s, random), Target: motion.To(legalPose(s, random)), Speed: 150}); err == nil {
					found++
				}
			}
			if t.Logf("%d of %d", found, tries); float64(found) < c.share*float64(tries) {
				t.Fail()
			}
		})
	}
}

func TestLeavesEveryWayOfLyingParked(t *testing.T) {
	_, s := load(t, "so101")
	for _, pan := range []float64{0, -70, 100} {
		for _, elbow := range []float64{90, 96.5} {
			for _, roll := range []float64{0, 90, -90} {
				for wrist := -102.0; wrist <= 75; wrist += 29.5 {
					from := joints{pan * degree, -104 * degree, elbow * degree, wrist * degree, roll * degree}
					path, err := s.Escape(from, 150)
					if err != nil || !s.Legal(path.To) {
						t.Errorf("pan %g, elbow %g, wrist %g, roll %g: %v", pan, elbow, wrist, roll, err)
						continue
					}
					poses := motion.Sample(path, dt, 0)
					for i, q := range poses[1:] {
						if s.Clearance(q) < min(0, s.Clearance(from))-0.5 || s.Chain.Tool(q).P.Dist(s.Chain.Tool(poses[i]).P) > motion.CloseSpeed*dt {
							t.Fatalf("the way out goes deeper or fast: %g mm, from %g", s.Clearance(q), s.Clearance(from))
						}
					}
				}
			}
		}
	}
}

func TestAnArmThatCannotLeaveAsksForAHand(t *testing.T) {
	_, s := load(t, "extends = 'so101'\n[[keep_out]]\nmin_mm = [0, -60, 20]\nmax_mm = [80, 60, 100]")
	_, err := s.Plan(t.Context(), motion.Request{From: s.Ready, Target: point(200, 0, 200), Speed: 50})
	if refusal, ok := errors.AsType[*motion.Refusal](err); !ok || refusal.Cause != motion.Trapped || !strings.Contains(refusal.Reason, "by hand") {
		t.Fatal(err)
	}
}

func TestAKeepOutThatTrapsAParkedArmIsNamed(t *testing.T) {
	arm, s := load(t, "extends = 'so101'\n[[keep_out]]\nname = 'mug'\nmin_mm = [100, -30, -2.5]\nmax_mm = [300, 30, 120]")
	if _, err := s.Escape(arm.Parked, 50); err == nil || !strings.Contains(err.Error(), `keep-out "mug"`) {
		t.Errorf("the refusal is %v", err)
	}
}

func TestTheNearestPointIsAcceptedAndNear(t *testing.T) {
	everyArm(t, func(t *testing.T, s *motion.Scene, share int) {
		random := rand.New(rand.NewPCG(4, 4))
		var cloud []vec
		for range cases(2000) {
			cloud = append(cloud, s.Chain.Tool(legalPose(s, random)).P)
		}
		size, refused, far := motion.Length(s.Chain), 0, 0
		for refused < cases(40/share) {
			r := motion.Request{From: s.Ready, Speed: 50, Target: point(size*random.NormFloat64(), size*random.NormFloat64(), size*random.NormFloat64())}
			if s.Chain.HasPitch() && refused%4 == 3 {
				r.Target.Pitch = 70 * degree
			}
			_, err := s.Plan(t.Context(), r)
			refusal, ok := errors.AsType[*motion.Refusal](err)
			if !ok {
				continue
			}
			if refused++; refusal.Nearest == nil {
				t.Fatalf("%v has no nearest point: %v", r.Target.Position, err)
			}
			want := r.Target.Position
			if r.Target.Position = *refusal.Nearest; strings.Contains(refusal.Reason, "leave it out") {
				t.Errorf("no point was found for the pitch: %v", want)
			}
			if _, err := s.Plan(t.Context(), r); err != nil {
				t.Errorf("%v, offered for %v: %v", *refusal.Nearest, want, err)
			}
			for _, p := range cloud {
				if math.IsNaN(r.Target.Pitch) && p.Dist(want) < refusal.Nearest.Dist(want)-size/100 {
					far++
					t.Logf("for %v, %v is nearer than %v", want, p, *refusal.Nearest)
					break
				}
			}
		}
		if far > 0 {
			t.Errorf("%d of %d were not the nearest", far, refused)
		}
	})
}

func TestKeepsThePitchOrTakesTheNearest(t *testing.T) {
	_, s := load(t, "so101")
	down := point(200, 0, 40)
	down.Pitch = 90 * degree
	start, ok := s.Reach(down.Goal, s.Ready, s.Ready)
	if !ok {
		t.Fatal("cannot point down")
	}
	// From the meshes: straight down is possible up to z=90, and at z=100 a tilt of
	// 5 degrees reaches from x=188 to 227.
	for _, c := range []struct{ x, z, least, most float64 }{{250, 20, 89.99, 90.01}, {200, 100, 84, 89}, {400, 200, 15, 45}} {
		path, err := s.Plan(t.Context(), motion.Request{From: start, Target: point(c.x, 0, c.z), Speed: 50})
		if err != nil {
			t.Fatal(err)
		}
		pitch := s.Chain.Pitch(path.To)
		steeper := kinematics.Goal{Position: vec{X: c.x, Z: c.z}, Pitch: pitch + 1.5*degree}
		if _, ok := s.Chain.Solve(steeper, path.To, s.Legal); pitch < c.least*degree || pitch > c.most*degree || ok && c.most < 90 {
			t.Errorf("x=%g z=%g: pitch %.1f; steeper possible: %v", c.x, c.z, pitch/degree, ok)
		}
	}
}

func TestAWayThatDipsUnderTheTable(t *testing.T) {
	_, s := load(t, "so101")
	random := rand.New(rand.NewPCG(5, 5))
	for found := 0; found < cases(20); {
		from, to := legalPose(s, random), legalPose(s, random)
		if s.Chain.Tool(from.Lerp(to, 0.5)).P.Z > s.TableZ {
			continue
		}
		found++
		r := motion.Request{From: from, Target: motion.To(to), Speed: 150}
		path, err := s.Plan(t.Context(), r)
		if err != nil || path.Way != motion.Around {
			t.Fatal(path, err)
		}
		check(t, s, r, path, 0)
	}
}

func TestALineThroughAnObstacleIsRefusedHoweverThin(t *testing.T) {
	_, s := load(t, "extends = 'so101'\n[[keep_out]]\nname = 'sheet'\nmin_mm = [240, -0.05, -2.4]\nmax_mm = [400, 0.05, 70]")
	from, _ := s.Reach(point(280, 120, 30).Goal, s.Ready, s.Ready)
	r := motion.Request{From: from, Target: point(280, -120, 30), Speed: 300, Line: true}
	if _, err := s.Plan(t.Context(), r); err == nil || !strings.Contains(err.Error(), `"sheet"`) {
		t.Fatal(err)
	}
	r.Line = false
	path, err := s.Plan(t.Context(), r)
	if err != nil || path.Way != motion.Around {
		t.Fatal(path, err)
	}
	for _, q := range check(t, s, r, path, 0) {
		if s.Clearance(q) < 7 {
			t.Fatalf("travel passes %.1f mm from something", s.Clearance(q))
		}
	}
}

func TestAPenMayTouchTheTable(t *testing.T) {
	_, s := load(t, "extends = 'so101'\n[tool]\nname = 'pen'\noffset_mm = [-5, 0, 40]\ntouches_table = true")
	r := motion.Request{From: s.Ready, Speed: 50}
	for i, corner := range [][2]float64{{200, 0}, {250, 0}, {250, 50}} {
		r.Target, r.Line = point(corner[0], corner[1], s.TableZ), i > 0
		path, err := s.Plan(t.Context(), r)
		if err != nil {
			t.Fatal(err)
		}
		check(t, s, r, path, 0)
		r.From = path.To
	}
	r.Target = point(250, 50, s.TableZ-3)
	if _, err := s.Plan(t.Context(), r); err == nil || !strings.Contains(err.Error(), "the pen would hit the table") {
		t.Fatal(err)
	}
}

func BenchmarkPlan(b *testing.B) {
	for name, arm := range map[string]string{"bare": "so101", "box": boxOnTheTable} {
		b.Run(name, func(b *testing.B) {
			_, s := load(b, arm)
			random := rand.New(rand.NewPCG(6, 6))
			for b.Loop() {
				_, _ = s.Plan(context.Background(), motion.Request{From: legalPose(s, random), Target: motion.Target{Goal: kinematics.At(s.Chain.Tool(legalPose(s, random)).P)}, Speed: 150})
			}
		})
	}
}
