package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/robotnode/robotnode/e2e/binary"
)

// Every page is read from the top, as a user would follow it, at a fresh mock robot.
func TestDocs(t *testing.T) {
	pages, err := filepath.Glob(inCheckout("docs/*.md"))
	if len(pages) == 0 {
		t.Fatal("there are no pages:", err)
	}
	for _, path := range append([]string{inCheckout("README.md")}, pages...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := &reader{T: t, robot: binary.New(t)}
			// The robot's home stands in for the checkout, so that no example writes there.
			r.must(os.Symlink(inCheckout("examples"), filepath.Join(r.home(), "examples")))
			r.follow(r.file(path))
		})
	}
}

func inCheckout(path string) string { return filepath.Join(binary.Checkout(), path) }

// reader follows one page.
type reader struct {
	*testing.T
	robot   *binary.Robot
	dir     string // where a `cd` in the present block has led
	heading string // that of the present section
}

func (r *reader) home() string { return r.robot.Command().Dir }

func (r *reader) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *reader) file(path string) []byte {
	data, err := os.ReadFile(path)
	r.must(err)
	return data
}

// output returns what a command that must work prints.
func (r *reader) output(name string, args ...string) string {
	r.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Errorf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (r *reader) follow(page []byte) {
	r.must(ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(page)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		r.dir = binary.Checkout()
		switch n := n.(type) {
		case *ast.Heading:
			r.heading = strings.Trim(string(n.Lines().Value(page)), "`")
		case *ast.FencedCodeBlock:
			r.block(string(n.Language(page)), string(n.Lines().Value(page)))
		case *ast.CodeBlock:
			r.block("", string(n.Lines().Value(page)))
		case *ast.CodeSpan:
			var lines []string
			for line := n.FirstChild(); line != nil; line = line.NextSibling() {
				lines = append(lines, strings.TrimSpace(string(line.(*ast.Text).Value(page))))
			}
			r.span(strings.Join(lines, " "))
		}
		return ast.WalkContinue, nil
	}))
}

var drawing = regexp.MustCompile(`─|----`)

func (r *reader) block(language, code string) {
	switch {
	case language == "sh":
		r.script(code)
	case language == "toml":
		r.armFile(code)
	case language == "go":
		r.goNames(code)
	case language == "json":
		// A block may show only some fields of an object.
		if !json.Valid([]byte(code)) && !json.Valid([]byte("{"+code+"}")) {
			r.Errorf("this is not JSON:\n%s", code)
		}
		r.parameters(code)
	case language == "text", language == "" && drawing.MatchString(code):
	default:
		r.Errorf("nothing checks this block; mark it sh, toml, json or go, or text if it is a drawing or output:\n%s", code)
	}
}

// span checks code within a sentence or a table.
func (r *reader) span(code string) {
	r.mention(code)
	r.parameters(code)
	r.goNames(code)
}

var commandName = regexp.MustCompile(`^(robot|camera)\.[a-z]+$`)

// parameters checks an object that names its command, or stands under a command's heading.
func (r *reader) parameters(code string) {
	var call struct {
		Command string
		Params  json.RawMessage
	}
	if !strings.HasPrefix(code, "{") || json.Unmarshal([]byte(code), &call) != nil {
		return
	}
	if call.Command == "" {
		call.Command, call.Params = r.heading, json.RawMessage(code)
	}
	if !commandName.MatchString(call.Command) {
		return
	}
	// Parameters are checked before the latch is, so this takes no move's time.
	latched := binary.Start(r.T)
	latched.Do("stop", "--latch")
	if out, err := latched.CLI("call", call.Command, cmp.Or(string(call.Params), "{}")); err != nil && !strings.Contains(out, `"code":"LATCHED"`) {
		r.Error(err)
	}
}

// The arm that the docs' arm files name.
const exampleURDF = `<robot name="my_arm">
<link name="base_link"/><link name="turret"/><link name="upper"/><link name="fore"/><link name="tool0"/>
<joint name="pan" type="revolute"><parent link="base_link"/><child link="turret"/>
<origin xyz="0 0 0.05"/><axis xyz="0 0 1"/><limit lower="-2" upper="2" velocity="2"/></joint>
<joint name="lift" type="revolute"><parent link="turret"/><child link="upper"/>
<origin xyz="0 0 0.05"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" velocity="2"/></joint>
<joint name="elbow" type="revolute"><parent link="upper"/><child link="fore"/>
<origin xyz="0 0 0.15"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" velocity="2"/></joint>
<joint name="tool" type="fixed"><parent link="fore"/><child link="tool0"/><origin xyz="0 0 0.15"/></joint>
</robot>`

func (r *reader) armFile(code string) {
	path := filepath.Join(r.home(), "arm.toml")
	r.must(os.WriteFile(path, []byte(code), 0o600))
	r.must(os.WriteFile(filepath.Join(r.home(), "my_arm.urdf"), []byte(exampleURDF), 0o600))
	binary.Start(r.T, "ROBOT_ARM="+path).Do("move", "ready", "--dry-run")
}

var qualifiedName = regexp.MustCompile(`(?:^|[^\w.])([a-z]\w*)\.([A-Z]\w*)`)

// goNames checks that our public packages export what a fragment of Go takes from them.
func (r *reader) goNames(code string) {
	for _, name := range qualifiedName.FindAllStringSubmatch(code, -1) {
		for _, parent := range []string{".", "node", "hw", "hw/*"} {
			folders, _ := filepath.Glob(inCheckout(filepath.Join(parent, name[1]))) // the pattern is sound
			for _, folder := range folders {
				r.output("go", "doc", "-c", folder, name[2])
			}
		}
	}
}
