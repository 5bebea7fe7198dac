// Package robotnode_test holds the module's packages to their layers.
package robotnode_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/robotnode/robotnode/"

// A call flows down this list: a package imports only from its own entry and from
// later lines. An entry covers the folders beneath it that have none of their own.
var layers = [][]string{
	{"cmd", "examples", "bench"},
	{"internal/cli"},
	{"daemon"},
	// What the daemon or the command line puts to work, and any package not named here.
	{"internal"},
	{"internal/local", "internal/command"},
	{"internal/robot", "internal/rig", "internal/config", "hw/mock"},
	{"internal/vision"},
	{"internal/armfile", "internal/store", "internal/envfile"},
	{"internal/motion"},
	{"internal/kinematics"},
	{"hw/arm", "hw/gripper"},
	{"hw/servo", "hw"},
	{"hw/board"},
	{"node"},
	{"identity"},
}

// These reach nothing under the given folders, though it lies below them.
var walls = map[string][]string{
	"node":                {"hw", "internal"},
	"identity":            {"hw", "internal"},
	"internal/kinematics": {"hw", "node", "identity", "internal/store"},
	"internal/motion":     {"hw", "node", "identity", "internal/store"},
	"internal/robot":      {"node", "identity", "hw/board", "hw/servo/feetech", "hw/servo/pca9685"},
	"internal/command":    {"internal/rig", "hw/arm", "hw/board", "hw/servo/feetech", "hw/servo/pca9685"},
	"internal/local":      {"hw", "internal/robot", "internal/rig"},
	"hw":                  {"node", "identity"},
	// The mock shares no constants with the drivers that it tests.
	"hw/mock":               {"hw/servo/feetech", "hw/servo/pca9685", "hw/sensors"},
	"examples/lamp":         {"hw", "internal"},
	"examples/own-hardware": {"internal"},
}

func under(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

// layerOf returns the closest entry that covers a package, and its line, or -1.
func layerOf(pkg string) (entry string, line int) {
	for entry = pkg; entry != "."; entry = path.Dir(entry) {
		if line = slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, entry) }); line >= 0 {
			return entry, line
		}
	}
	return pkg, -1
}

func allowed(from, to string) bool {
	for folder, banned := range walls {
		if under(from, folder) && slices.ContainsFunc(banned, func(b string) bool { return under(to, b) }) {
			return false
		}
	}
	fromEntry, fromLine := layerOf(from)
	toEntry, toLine := layerOf(to)
	return fromLine >= 0 && (fromEntry == toEntry || fromLine < toLine)
}

func TestImportsFlowOneWay(t *testing.T) {
	imports := 0
	// The source is read, and not built, so that the files of every platform count.
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (name == "e2e" || name[0] == '.' || entry.Name() == "node_modules" || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasSuffix(path.Dir(name), "/sensortest"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if to, ours := strings.CutPrefix(imported, module); ours {
				if imports++; !allowed(path.Dir(name), to) {
					t.Errorf("%s imports %s, against the layers", name, to)
				}
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Fatalf("%d imports were found: %v", imports, err)
	}
}

func TestTheLayersRefuse(t *testing.T) {
	for _, pair := range [][2]string{
		{"node", "hw/board"}, {"node/plugin", "internal/command"}, {"identity", "node"}, {"internal/robot", "internal/command"},
		{"internal/robot", "hw/servo/feetech"}, {"internal/motion", "internal/robot"}, {"hw/servo/feetech", "hw/arm"},
		{"hw/board", "hw/servo"}, {"hw/arm", "internal/motion"}, {"internal/doctor", "daemon"}, {"unheard/of", "node"},
	} {
		if allowed(pair[0], pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
