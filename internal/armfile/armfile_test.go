package armfile

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/robotnode/robotnode/internal/kinematics"
)

func writeText(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my arm.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadText(t *testing.T, text string) (*Arm, error) {
	t.Helper()
	return Load(writeText(t, text))
}

func mustLoad(t *testing.T, name string) *Arm {
	t.Helper()
	a, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

type poseCase struct {
	Q        []float64
	Position [3]float64
	Rotation [9]float64
}

// pinocchio returns poses that Pinocchio 3.9.0 computed from a maker's URDF.
func pinocchio(t *testing.T, name string) []poseCase {
	t.Helper()
	var file struct{ Cases []poseCase }
	data, err := os.ReadFile("../kinematics/testdata/" + name + ".json")
	if err != nil || json.Unmarshal(data, &file) != nil || len(file.Cases) == 0 {
		t.Fatal("reading the reference poses:", err)
	}
	return file.Cases
}

func TestTheSO101IsTheMakers(t *testing.T) {
	chain := mustLoad(t, "SO-101").Model.Chain
	for _, c := range pinocchio(t, "so101_new_calib") {
		var q kinematics.Joints
		copy(q[:], c.Q)
		tool, r := chain.Tool(q), c.Rotation
		if tool.P.Dist(vec(c.Position)) > 1e-6 || tool.R.X.Dist(vec([3]float64{r[0], r[3], r[6]})) > 1e-9 || tool.R.Z.Dist(vec([3]float64{r[2], r[5], r[8]})) > 1e-9 {
			t.Fatalf("at %v the tool is at %v, not %v", c.Q, tool, c)
		}
	}
}

func TestTheSO100IsTheMakers(t *testing.T) {
	chain := mustLoad(t, "so100").Model.Chain
	for _, c := range pinocchio(t, "so100") {
		// The URDF has -Y forward and other zeros, and ends at the wrist roll.
		q := kinematics.Joints{-c.Q[0], c.Q[1] - 1.8, c.Q[2] + math.Pi/2, c.Q[3] + 0.5708, c.Q[4]}
		var frames [kinematics.MaxLinks]kinematics.Frame
		chain.Frames(q, &frames)
		if want := vec([3]float64{-c.Position[1], c.Position[0], c.Position[2]}); frames[4].P.Dist(want) > 0.02 {
			t.Fatalf("at %v the wrist is at %v, not %v", c.Q, frames[4].P, want)
		}
	}
}

func TestTheMeArmsLinkage(t *testing.T) {
	a := mustLoad(t, "mearm")
	home := kinematics.Joints{0, 125.6 * degree, -10.8 * degree}
	if tool := a.Model.Chain.Tool(home); tool.P.Dist(kinematics.Vec{X: 100, Z: 105}) > 0.1 || math.Abs(tool.R.Z.X-1) > 1e-9 {
		t.Errorf("home is %v", tool)
	}
	scene := a.Scene(a.Model.Chain, 0, nil)
	if text := scene.Violation(kinematics.Joints{0, 135 * degree, -20 * degree}); !strings.Contains(text, "shoulder minus elbow") {
		t.Errorf("an elbow folded to 25 degrees: %q", text)
	}
}

const sample = `# On my desk
extends = "so101"
name = "Büro"
table_z_mm = 0

[[joints]]
name = "shoulder_pan"
min_deg = 0
speed_deg_s = 60

[[keep_out]]
name = "mug"
min_mm = [250, 100, 0]
max_mm = [330.5, 180, 120]
`

func TestExtendingChangesOnlyWhatIsGiven(t *testing.T) {
	a, err := loadText(t, sample)
	if err != nil {
		t.Fatal(err)
	}
	parent, pan := mustLoad(t, "so101"), a.Model.Chain.Joints[0]
	if a.ID != "so101" || a.Name != "Büro" || a.Model.TableZ != 0 || pan.Min != 0 || pan.Max != parent.Model.Chain.Joints[0].Max ||
		math.Abs(a.Model.Limits[0].Speed/degree-60) > 1e-9 || len(a.Model.KeepOuts) != 1 || !reflect.DeepEqual(a.Wiring, parent.Wiring) || a.Model.Rest != parent.Model.Rest {
		t.Errorf("%+v", a)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "a byte-order mark": "\ufeff" + sample, "UTF-16": utf16,
		"no last newline": strings.TrimSpace(sample), "indented": strings.ReplaceAll(sample, "\n", "  \n\t"),
		"single brackets": strings.NewReplacer("[[", "[", "]]", "]").Replace(sample),
	} {
		if saved, err := loadText(t, text); err != nil || !reflect.DeepEqual(saved.Model.KeepOuts, a.Model.KeepOuts) || saved.Name != a.Name {
			t.Errorf("saved with %s: %v", name, err)
		}
	}
}

func TestNoGuardDisappearsSilently(t *testing.T) {
	for _, c := range [][3]string{
		{"[[keep_out]]", "[[keepout]]", `line 11: unknown key "keepout"`},
		{"max_mm", "max", `unknown key "keep_out.max"`},
		{"min_deg", "min_degs", `line 8: unknown key "joints.min_degs"`},
		{"min_deg", "min_mm", "must be in deg"},
		{"table_z_mm", "table_z", `"table_z"`},
		{"shoulder_pan", "sholder_pan", `"sholder_pan"`},
		{"330.5", "330,5", "decimals with a point"},
		{"330.5", "nan", "max_mm"},
		{"330.5", "200", "minimum below its maximum"},
		{"min_mm = [250, 100, 0]\n", "", "needs min_mm"},
		{"min_deg = 0", "min_deg = 120", "min_deg below"},
		{"min_deg = 0", `min_deg = "10"`, "line 8: joints.min_deg takes a number, without quotes"},
		{"min_deg = 0", "min_deg = [0]", "joints.min_deg takes a number"},
		{"min_deg = 0", "id = 1.5", "joints.id takes a whole number"},
		{"min_deg = 0", `reverse = "yes"`, "joints.reverse takes true or false"},
		{"[250, 100, 0]", `"250, 100, 0"`, "line 13: keep_out.min_mm takes a list"},
		{"330.5", `"330.5"`, "line 14: each item of keep_out.max_mm takes a number"},
		{"table_z_mm = 0", "gripper.gaps_deg_mm = [0, 0, 90, 70]", "each item of gripper.gaps_deg_mm takes a list"},
		{"[[keep_out]]", "[[tool]]\n[[keep_out]]", "line 11: write [tool] in single brackets"},
		{"[[keep_out]]", "[poses.ready]\n[[keep_out]]", "line 11: poses.ready is not a table: it takes a list"},
		{`"mug"`, "1", "keep_out.name takes text"},
		{"table_z_mm = 0", `tool = "pen"`, "line 4: tool takes a table"},
		{"min_deg = 0", "min_deg = 0\nMin_Deg = -50", "twice"},
		{"speed_deg_s = 60", "speed_deg_s = 0", "from 1 to 1000"},
		{"speed_deg_s = 60", "id = 2", "used twice"},
		{`"so101"`, `"so102"`, "so101, so100"},
		{`"mug"`, "“mug”", "line 12"},
		{"# On my desk", "version = 2", "upgrade"},
		{"# On my desk", "#" + strings.Repeat(" ", maxBytes), "limit"},
		{"[[keep_out]]", strings.Repeat("[[keep_out]]\nmin_mm=[0,0,0]\nmax_mm=[9,9,9]\n", maxKeepOuts) + "[[keep_out]]", "limit is 200"},
		{"[[keep_out]]", "[[keep_out]]\nmin_mm=[0.22,-0.03,0]\nmax_mm=[0.3,0.03,0.12]\n[[keep_out]]", "not metres"},
		{"[[keep_out]]", "[tool]\ntouches_table = true\n[[keep_out]]", "offset_mm"},
		{"[[keep_out]]", "[tool]\noffset_mm = [{x = 1}]\n[[keep_out]]", "line 12: each item of tool.offset_mm takes a number"},
		{"table_z_mm = 0", "linkages = [{nam = 'a'}]", `line 4: unknown key "linkages.nam"`},
		{"table_z_mm = 0", "gripper = {id = 6, ib = 6}", `line 4: unknown key "gripper.ib"`},
		{"table_z_mm = 0", "poses.rest = [" + strings.Repeat("0,", maxEntries) + "]", "limit of 10000"},
		{"Büro", strings.Repeat("x", maxText+1), "name is longer than the limit"},
		{"[[keep_out]]", strings.Repeat("[[linkages]]\n", maxLinkages+1) + "[[keep_out]]", "limit is 32"},
	} {
		if _, err := loadText(t, strings.Replace(sample, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), "my arm.toml") {
			t.Errorf("%.40q: %v; want %q", c[1], err, c[2])
		}
	}
}

func TestOnlyOrdinaryFilesAreOpened(t *testing.T) {
	for _, path := range []string{os.DevNull, t.TempDir(), writeText(t, "urdf = '"+os.DevNull+"'")} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "not an ordinary file") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestThreeLinesAndAURDFAreAWholeArm(t *testing.T) {
	for name, links := range map[string][2]string{
		"ur5": {"base_link", "tool0"}, "panda": {"panda_link0", "panda_hand_tcp"},
		"so101_new_calib": {"base_link", "gripper_frame_link"}, "so100": {"base", "gripper"},
	} {
		path, _ := filepath.Abs("../../../shared/data/urdf/" + name + ".urdf")
		if _, err := os.Stat(path); err != nil {
			t.Skip("the makers' URDFs are absent")
		}
		a, err := loadText(t, "urdf = '"+path+"'\nbase = '"+links[0]+"'\ntip = '"+links[1]+"'\n")
		if err != nil {
			t.Fatal(err)
		}
		if scene := a.Scene(a.Model.Chain, 0, nil); !scene.Legal(scene.Ready) || len(scene.Pairs) == 0 || a.ID != "file-my arm" {
			t.Errorf("%s: ready is %v, with %d pairs", name, scene.Ready, len(scene.Pairs))
		}
	}
}

func FuzzArmFile(f *testing.F) {
	f.Add([]byte(sample))
	for _, name := range Builtins {
		text, _ := embedded.ReadFile("arms/" + name + ".toml")
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if strings.Contains(strings.ToLower(string(text)), "urdf =") {
			t.Skip("it would open whatever file it names")
		}
		if a, err := loadText(t, string(text)); err == nil && math.IsNaN(a.Scene(a.Model.Chain, 10, nil).Clearance(a.Model.Ready)) {
			t.Error("an arm that loads has no clearance")
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, keepOuts := range []int{0, 20, 200} {
		b.Run(fmt.Sprint(keepOuts, " keep-outs"), func(b *testing.B) {
			path := writeText(b, "extends = 'so101'\n"+strings.Repeat("[[keep_out]]\nmin_mm = [400, 0, 0]\nmax_mm = [500, 50, 50]\n", keepOuts))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
