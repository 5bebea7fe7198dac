package motion_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

const degree = kinematics.Degree

type (
	joints = motion.Joints
	vec    = motion.Vec
)

const boxOnTheTable = `extends = "so101"
[[keep_out]]
name = "box"
min_mm = [200, -50, -2.4]
max_mm = [300, 50, 97.6]
`

// load reads a built-in arm by its name, or an arm file by its text.
func load(t testing.TB, arm string) (*armfile.Arm, *motion.Scene) {
	t.Helper()
	if len(arm) > 10 {
		path := filepath.Join(t.TempDir(), "arm.toml")
		if err := os.WriteFile(path, []byte(arm), 0o600); err != nil {
			t.Fatal(err)
		}
		arm = path
	}
	file, err := armfile.Load(arm)
	if err != nil {
		t.Fatal(err)
	}
	return file, file.Scene(file.Model.Chain, 0, nil)
}

// makersArm is the arm file for one of the makers' URDFs, which are not ours to ship.
func makersArm(t testing.TB, name, base, tip string) string {
	t.Helper()
	path, _ := filepath.Abs("../../../shared/data/urdf/" + name + ".urdf")
	if _, err := os.Stat(path); err != nil {
		t.Skip("no URDF for", name)
	}
	return "urdf = '" + path + "'\nbase = '" + base + "'\ntip = '" + tip + "'\n"
}

func legalPose(s *motion.Scene, random *rand.Rand) joints {
	for {
		if q := s.Random(random); s.Legal(q) {
			return q
		}
	}
}

func cases(full int) int {
	if testing.Short() {
		return max(3, full/20)
	}
	return full
}

func point(x, y, z float64) motion.Target {
	return motion.Target{Goal: kinematics.At(vec{X: x, Y: y, Z: z})}
}

// The poses are labelled by exact distances between the maker's meshes.
func TestCollisionsAgreeWithTheMeshes(t *testing.T) {
	var reference struct {
		Cases []struct {
			Q      [6]float64
			Lowest float64 `json:"lowest_mm"`
			Self   float64 `json:"self_clearance_mm"`
		}
	}
	data, err := os.ReadFile("testdata/so101-poses.json")
	if err != nil || json.Unmarshal(data, &reference) != nil {
		t.Fatal(err)
	}
	file, _ := load(t, "so101")
	var collisions, missed, roomy, refused int
	for _, c := range reference.Cases {
		var q joints
		copy(q[:], c.Q[:5])
		legal := file.Scene(file.Model.Chain, file.Gripper.Gaps.Width(c.Q[5]), nil).Legal(q)
		switch room := min(c.Self, c.Lowest-file.Model.TableZ); {
		case room <= 0:
			if collisions++; legal {
				missed++
			}
		case room > 15:
			if roomy++; !legal {
				refused++
			}
		}
	}
	t.Logf("missed %d of %d collisions; refused %d of %d poses over 15 mm clear", missed, collisions, refused, roomy)
	if collisions < 500 || roomy < 500 || missed > 0 || refused*50 > roomy {
		t.Fail()
	}
}

func TestGapIsALowerBoundAndCloseToTheDistance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	size := func(most float64) vec {
		return vec{X: random.Float64() * most, Y: random.Float64() * most, Z: random.Float64() * most}
	}
	box := func() motion.Box {
		turn := size(2 * math.Pi)
		return motion.Box{Frame: kinematics.Frame{R: kinematics.RPY(turn.X, turn.Y, turn.Z), P: size(150)}, Half: size(30), Radius: random.Float64() * 5}
	}
	nearest := func(b *motion.Box, p vec) vec {
		p = b.Unapply(p)
		return b.Apply(vec{X: max(-b.Half.X, min(b.Half.X, p.X)), Y: max(-b.Half.Y, min(b.Half.Y, p.Y)), Z: max(-b.Half.Z, min(b.Half.Z, p.Z))})
	}
	for range cases(1000) {
		a, b := box(), box()
		// Projecting to and fro between convex shapes converges on their closest points.
		p, q := a.P, b.P
		for range 1000 {
			p = nearest(&a, q)
			q = nearest(&b, p)
		}
		distance, gap := p.Dist(q)-a.Radius-b.Radius, a.Gap(&b, math.Inf(1))
		if gap > distance+1e-6 || distance > 0 && gap < 0.7*distance-3 {
			t.Fatalf("gap %g for a distance of %g", gap, distance)
		}
	}
}

func TestBuiltInPosesAreLegal(t *testing.T) {
	for _, arm := range armfile.Builtins {
		file, s := load(t, arm)
		for name, q := range map[string]joints{"ready": s.Ready, "rest": s.Rest, "clear": file.Clear} {
			if text := s.Violation(q); text != "" {
				t.Errorf("%s, %s: %s", arm, name, text)
			}
		}
	}
}
