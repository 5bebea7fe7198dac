//go:build linux

package limits

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/internal/command"
)

// content makes a file.
type content func(path string) error

func text(text string) content {
	return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
}

// huge is 4 GiB, and takes no room.
func huge(path string) error { return errors.Join(text("")(path), os.Truncate(path, 4<<30)) }

func zeros(path string) error { return os.Symlink("/dev/zero", path) }

// fifo has no writer, so whoever opens it waits for ever.
func fifo(path string) error { return syscall.Mkfifo(path, 0o600) }

func (c content) at(t *testing.T, path string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), c(path)); err != nil {
		t.Fatal(err)
	}
	return path
}

// files are some contents for a file, each with its refusal, or "" if it is within the limits.
type files map[string]struct {
	content content
	want    string
}

// atStart starts a daemon on each file. place returns the file's path, and points the robot at it.
func (f files) atStart(t *testing.T, place func(*testing.T, *binary.Robot) string) {
	t.Parallel()
	for name, file := range f {
		t.Run(name, func(t *testing.T) {
			r := capped(t)
			if file.content.at(t, place(t, r)); file.want != "" {
				refuses(t, r.Command("run"), file.want)
				return
			}
			r.Start()
			serves(t, r)
		})
	}
}

func armFile(t *testing.T, r *binary.Robot) string {
	path := filepath.Join(t.TempDir(), "arm.toml")
	r.Env = append(r.Env, "ROBOT_ARM="+path)
	return path
}

func stored(name string) func(*testing.T, *binary.Robot) string {
	return func(_ *testing.T, r *binary.Robot) string { return filepath.Join(r.Dir, name) }
}

const notAFile = "not an ordinary file"

func TestArmFiles(t *testing.T) {
	const (
		so101   = "extends = 'so101'\n"
		keepOut = "[[keep_out]]\nmin_mm = [1000, #, 0]\nmax_mm = [1100, 2000, 50]\n"
		linkage = "[[linkages]]\nweights = {shoulder_pan = 1}\nmax_deg = 90#\n"
		joint   = "[[joints]]\nname = 'j#'\nxyz_mm = [5, 0, 50]\naxis = [0, 1, 0]\nmin_deg = -90\nmax_deg = 90\n"
	)
	files{
		"at every limit":     {text(padded(so101+"name = '"+strings.Repeat("n", kib)+"'\n"+numbered(keepOut, 200)+numbered(linkage, 32), 256*kib)), ""},
		"12 joints":          {text(numbered(joint, 12)), ""},
		"a byte too many":    {text(padded(so101, 256*kib+1)), "limit of 256 KiB"},
		"huge":               {huge, "limit of 256 KiB"},
		"endless":            {zeros, notAFile},
		"a FIFO":             {fifo, notAFile},
		"keep-outs":          {text(so101 + numbered(keepOut, 900)), "limit is 200"},
		"linkages":           {text(so101 + numbered(linkage, 900)), "limit is 32"},
		"joints":             {text(numbered(joint, 13)), "1 to 12"},
		"links":              {text(numbered(joint, 800)), "limit is 32"},
		"a long name":        {text(so101 + "name = '" + strings.Repeat("n", 250*kib) + "'"), "limit of 1024 bytes"},
		"a long key":         {text(strings.Repeat("k", 250*kib) + " = 1"), "unknown key"},
		"values":             {text("[[linkages]]\n[linkages.weights]\n" + numbered("j#=1\n", 28_000)), "limit of 10000"},
		"unknown keys":       {text("tool = {" + numbered("k#=1,", 28_000) + "k=1}"), "unknown key"},
		"an unfinished line": {text("tool = {" + numbered("k#=1,", 28_000)), "line 1"},
		"nested lists":       {text("poses.rest = " + nested("[", "]", 120_000)), "10000"},
		"nested tables":      {text(strings.Repeat("tool.", 50_000) + "name = 1"), "unknown key"},
		"extends itself":     {text("extends = 'arm.toml'"), "it must be one of so101"},
	}.atStart(t, armFile)
}

func TestURDFs(t *testing.T) {
	chain := func(joints, links int, more string) string {
		var b strings.Builder
		b.WriteString(`<robot><link name="l0"/>`)
		for i := range links {
			kind := map[bool]string{true: "revolute", false: "fixed"}[i < joints]
			fmt.Fprintf(&b, `<link name="l%d"/><joint name="j%[1]d" type=%q><parent link="l%d"/><child link="l%[1]d"/>`+
				`<origin xyz="0.005 0 0.05"/><axis xyz="0 1 0"/><limit lower="-1.5" upper="1.5"/></joint>`, i+1, kind, i)
		}
		return b.String() + more + "</robot>"
	}
	with := func(more string) content { return text(chain(3, 4, more)) }
	entities := `<!DOCTYPE robot [<!ENTITY e0 "ha">`
	for i := range 30 {
		entities += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	files{
		"at every limit":  {text(padded(chain(12, 32, nested("<a>", "</a>", 63)+strings.Repeat(`<gazebo reference="l1"><mu>1</mu></gazebo>`, 190_000)), 8*mib)), ""},
		"comments":        {with(strings.Repeat("<!---->", mib)), ""},
		"a byte too many": {text(padded(chain(3, 4, ""), 8*mib+1)), "limit of 8 MiB"},
		"huge":            {huge, "limit of 8 MiB"},
		"endless":         {zeros, notAFile},
		"a FIFO":          {fifo, notAFile},
		"joints":          {text(chain(13, 13, "")), "1 to 12"},
		"a long chain":    {text(chain(3, 4000, "")), "more than 32 links"},
		"empty joints":    {with(strings.Repeat("<joint/>", 1_000_000)), "limit of 10000"},
		"attributes":      {with("<a " + strings.Repeat(`a=""`, 2_000_000) + "/>"), "limit of 1000 attributes"},
		"a long name":     {with(`<link name="` + strings.Repeat("n", 7*mib) + `"/>`), "limit of 1024 bytes"},
		"a long element":  {with(`<` + strings.Repeat("n", 7*mib) + `>`), "not well-formed"},
		"nested":          {with(nested("<a>", "</a>", mib)), "more than 64 deep"},
		"entities":        {text(entities + "]>" + chain(3, 4, `<link name="&e30;"/>`)), "invalid character entity &e30;"},
	}.atStart(t, func(t *testing.T, r *binary.Robot) string {
		return filepath.Join(filepath.Dir(text("urdf = 'arm.urdf'").at(t, armFile(t, r))), "arm.urdf")
	})
}

func TestTheServicesSettings(t *testing.T) {
	files{
		"at the limit":    {text(strings.Repeat("NODE_NAME=robot\n", 4*kib)), ""},
		"a byte too many": {text(padded("", 64*kib+1)), "limit of 64 KiB"},
		"huge":            {huge, "limit of 64 KiB"},
		"endless":         {zeros, "limit of 64 KiB"},
		"a long value":    {text("ROBOT_HARDWARE=" + strings.Repeat("x", 60*kib)), "ROBOT_HARDWARE is longer than the limit of 8 KiB"},
		"64 sensors":      {text("ROBOT_SENSORS=" + numbered("s#=pi,", 64)), ""},
		"sensors":         {text("ROBOT_SENSORS=" + numbered("s#=pi,", 640)), "more than 64 sensors"},
		"cameras":         {text("ROBOT_CAMERA=" + numbered("c#=/dev/video#,", 80)), "more than 8 cameras"},
	}.atStart(t, func(t *testing.T, r *binary.Robot) string {
		folder := t.TempDir()
		r.Env = append(r.Env, "CREDENTIALS_DIRECTORY="+folder)
		return filepath.Join(folder, "robotnode.env")
	})
}

func TestStoredFiles(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"settings.json", "mock-so101/calibration.json", "mock-so101/poses.json"} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			files{
				"at the limit": {text(padded(`{"version":1}`, 4*mib)), ""},
				"huge":         {huge, "limit of 4 MiB"},
				"endless":      {zeros, notAFile},
				"a FIFO":       {fifo, notAFile},
				"nested":       {text(`{"version":1,"x":` + nested("[", "]", mib) + "}"), "exceeded max depth"},
			}.atStart(t, stored(name))
		})
	}
}

func TestTheIdentity(t *testing.T) {
	files{
		"huge":    {huge, "larger than 1 MiB"},
		"endless": {zeros, "not an ordinary file"},
		"pipe":    {fifo, "not an ordinary file"},
	}.atStart(t, func(t *testing.T, r *binary.Robot) string {
		connect(t, r)
		return filepath.Join(r.Dir, "device.json")
	})
}

func TestAHugeLatchCountsAsLatched(t *testing.T) {
	t.Parallel()
	r := capped(t)
	content(huge).at(t, filepath.Join(r.Dir, "mock-so101/latch.json"))
	r.Start()
	refuses(t, r.Command("park"), "LATCHED")
	r.Do("reset")
	serves(t, r)
}

func poses(count int) content {
	const pose = `{"joints_deg":{"shoulder_pan":0,"shoulder_lift":0,"elbow_flex":0,"wrist_flex":0,"wrist_roll":0}}`
	return text(`{"version":1,"poses":{` + numbered(`"p#":`+pose+",", count-1) + `"last":` + pose + `}}`)
}

func TestPoses(t *testing.T) {
	t.Run("stored", func(t *testing.T) {
		files{
			"many":  {poses(30_000), "limit is 2000"},
			"empty": {text(`{"version":1,"poses":{` + numbered(`"#":{},`, 340_000) + `"":{}}}`), "limit is 2000"},
		}.atStart(t, stored("mock-so101/poses.json"))
	})
	r := capped(t)
	poses(1999).at(t, filepath.Join(r.Dir, "mock-so101/poses.json"))
	r.Start()
	refuses(t, r.Command("remember", strings.Repeat("n", 100*kib)), "1 to 48")
	r.Do("remember", strings.Repeat("n", 48))
	refuses(t, r.Command("remember", "more"), "2000 poses are remembered, which is the limit")
	r.Do("call", command.Describe)
	serves(t, r)
}

func TestFilesOfSteps(t *testing.T) {
	t.Parallel()
	r, folder := started(t), t.TempDir()
	steps := func(count int) string { return "[" + strings.Repeat(`{"wait_ms":0},`, count-1) + `{"wait_ms":0}]` }
	r.Do("sequence", text(padded(steps(50), 256*kib)).at(t, filepath.Join(folder, "full")))
	for name, file := range (files{
		"one too many": {text(steps(51)), "1 to 50"},
		"many":         {text(steps(18_000)), "limit of 4096"},
		"nested":       {text(nested("[", "]", 100_000)), "steps"},
		"huge":         {huge, "limit of 256 KiB"},
		"endless":      {zeros, "limit of 256 KiB"},
	}) {
		refuses(t, r.Command("sequence", file.content.at(t, filepath.Join(folder, name))), file.want)
	}
	serves(t, r)
}

func TestLeRobotFiles(t *testing.T) {
	t.Parallel()
	r, folder := started(t, binary.NewArm(t, "so101").Env()...), t.TempDir()
	own := filepath.Join(folder, "own")
	r.Do("setup", "--export-lerobot", own)
	for name, file := range (files{
		"at the limit": {text(padded(string(must(os.ReadFile(own))(t)), 64*kib)), "The file matches"},
		"nested":       {text(nested("[", "]", 30_000)), "exceeded max depth"},
		"huge":         {huge, "limit of 64 KiB"},
		"endless":      {zeros, "limit of 64 KiB"},
	}) {
		if out := finish(t, r.Command("setup", "--import-lerobot", file.content.at(t, filepath.Join(folder, name)))); !strings.Contains(out, file.want) {
			t.Errorf("%s: %.600s", name, out)
		}
	}
	r.Do("stop")
}
