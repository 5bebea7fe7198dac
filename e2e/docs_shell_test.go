package e2e

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/robotnode/robotnode/e2e/binary"
)

// The docs' shell lines are parsed, and never given to a shell: they name other hosts, and use sudo.

// otherPrograms are those whose commands a block may hold unchecked. TestPlugin runs
// the openclaw commands that install and set up the plugin.
var otherPrograms = strings.Fields("apt apt-get cat install ls mv openclaw printf read sudoedit systemctl")

var (
	ourPath    = regexp.MustCompile(`^(\./)?(cmd|daemon|docs|e2e|examples|hw|identity|internal|node|packaging|scripts)/`)
	ourSetting = regexp.MustCompile(`^(ROBOT|NODE|OPENCLAW)_\w+=`)
	// With these, a robot would reach real hardware, a gateway, a fixed port or another folder.
	outward = regexp.MustCompile(`HARDWARE|TOKEN|PASSWORD|SETUP_CODE|METRICS|STATE_DIR|IDENTITY`)
	// These go on until a person ends them.
	endless = regexp.MustCompile(`^(run|view|teach|bridge [^-])|--watch`)
	// A line that must fail has the start of its error as a comment.
	refusal = regexp.MustCompile(`^ [A-Z_]+: `)
	// A sentence may show optional arguments, as in `robotnode look [FILE]`.
	placeholders = regexp.MustCompile(` [\[<].*`)
)

func parseShell(code string) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(code), "")
}

// script follows a shell block.
func (r *reader) script(code string) {
	file, err := parseShell(code)
	r.must(err)
	r.commands(file, func(words []string, comment string) {
		switch {
		case words[0] == "robotnode" && !endless.MatchString(strings.Join(words[1:], " ")):
			r.run(words[1:], comment)
		case words[0] == "go" && words[1] == "run":
			r.serve(words[2])
		case !r.exists(words):
			r.Errorf("nothing checks %q; if it is not ours, add it to otherPrograms", words)
		}
	})
}

// mention checks a span, if it is a command, a setting or a path of ours.
func (r *reader) mention(code string) {
	if file, err := parseShell(placeholders.ReplaceAllString(code, "")); err == nil {
		r.commands(file, func(words []string, _ string) { r.exists(words) })
	}
}

// commands checks each setting and path, and visits each simple command with its line's comment.
func (r *reader) commands(file *syntax.File, visit func(words []string, comment string)) {
	inert := &expand.Config{CmdSubst: func(io.Writer, *syntax.CmdSubst) error { return nil }}
	comment := ""
	// They are collected first, since the walk panics if a test fails within it.
	for _, n := range slices.Collect(syntax.Preorder(file)) {
		switch n := n.(type) {
		case *syntax.Stmt:
			comment = ""
			for _, c := range n.Comments {
				comment = c.Text
			}
		case *syntax.Assign:
			value, err := expand.Literal(inert, n.Value)
			if err == nil && n.Name != nil && ourSetting.MatchString(n.Name.Value+"=") {
				r.setting(n.Name.Value, value)
			}
		case *syntax.CallExpr:
			words, err := expand.Fields(inert, n.Args...)
			if r.must(err); len(words) > 0 {
				r.paths(words)
				visit(words, comment)
			}
		}
	}
}

func (r *reader) paths(words []string) {
	for _, word := range words {
		if found, _ := filepath.Glob(filepath.Join(r.dir, strings.TrimSuffix(word, "..."))); found == nil && ourPath.MatchString(word) {
			r.Errorf("%s does not exist", word)
		}
	}
}

// setting checks that the program has a variable, and would start with its value.
func (r *reader) setting(name, value string) {
	switch robot := binary.New(r.T, name+"="+value); {
	case !strings.Contains(string(r.file(inCheckout("docs/reference.md"))), "| `"+name+"` |"):
		r.Errorf("%s is not a setting", name)
	case outward.MatchString(name):
		robot.Do("pair") // which reads the settings, and starts nothing
	default:
		robot.Start()
		robot.Stop(syscall.SIGTERM)
	}
}

// run runs robotnode at the page's robot, with nothing typed in.
func (r *reader) run(args []string, comment string) {
	robot, want := r.robot, ""
	if refusal.MatchString(comment) {
		want = strings.Trim(comment, " …")
	}
	if args[0] == "setup" {
		// It runs a robot of its own here, on mock servos that it takes for real, as far as its first question.
		robot = binary.New(r.T, binary.NewArm(r.T, "so101").Env()...)
	} else if _, err := robot.CLI("status"); err != nil {
		robot.Start()
	}
	cmd := robot.Command(args...)
	cmd.Dir = r.home()
	out, err := cmd.CombinedOutput()
	if args[0] == "setup" && err != nil {
		want = "the input has ended"
	}
	if want == "" && err != nil {
		r.Fatalf("robotnode %q: %v\n%s", args, err, out)
	} else if want != "" && (cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want)) {
		r.Fatalf("robotnode %q should exit 1 with %q: %v\n%s", args, want, err, out)
	}
}

// serve runs a Go program in place of `robotnode run`.
func (r *reader) serve(pkg string) {
	cmd := r.robot.Command()
	cmd.Path, cmd.Dir, cmd.Stderr = filepath.Join(r.TempDir(), "program"), r.dir, r.Output()
	r.output("go", "build", "-o", cmd.Path, pkg)
	r.must(cmd.Start())
	r.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	binary.Await(r.T, "the program to answer", func() bool {
		_, err := r.robot.CLI("status")
		return err == nil
	})
}

// exists checks, without carrying a command out, that what it names is there. It
// reports whether it knows the program.
func (r *reader) exists(words []string) (known bool) {
	program, args := words[0], words[1:]
	switch program {
	case "robotnode":
		if _, err := r.robot.CLI(append(args, "--help")...); err != nil {
			r.Error(err)
		}
	case "sudo":
		return len(args) > 0 && r.exists(args)
	case "ssh":
		at := slices.Index(args, "robotnode")
		return at > 0 && r.exists(args[at:])
	case "cd":
		r.dir = filepath.Join(r.dir, filepath.Join(args...))
		_, err := os.Stat(r.dir)
		r.must(err)
	case "make":
		makefile := string(r.file(inCheckout("Makefile")))
		for _, arg := range args {
			want := "\n" + arg + ":"
			if variable, _, ok := strings.Cut(arg, "="); ok {
				want = "$(" + variable + ")"
			}
			if !strings.Contains(makefile, want) {
				r.Errorf("the Makefile has no %s", arg)
			}
		}
	case "go":
		if len(args) > 0 && args[0] == "test" {
			r.goTest(args[1:])
		}
	default:
		return ourPath.MatchString(program) || slices.Contains(otherPrograms, program)
	}
	return true
}

// goTest checks that `go test` with these arguments would run something.
func (r *reader) goTest(args []string) {
	for i, arg := range args {
		if kind := map[string]string{"-run": "Test", "-bench": "Benchmark", "-fuzz": "Fuzz"}[arg]; kind != "" && args[i+1] != "^$" {
			pattern, _, _ := strings.Cut(args[i+1], "/")
			// With -list, nothing is run.
			if listed := r.output("go", slices.Concat([]string{"test"}, args, []string{"-list", pattern})...); !strings.Contains("\n"+listed, "\n"+kind) {
				r.Errorf("go test %q finds no %s", args, kind)
			}
		}
	}
}
