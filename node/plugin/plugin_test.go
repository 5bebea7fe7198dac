package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/node"
)

func lamp() []node.Command {
	type setting struct {
		Level int `json:"level" max:"100"`
	}
	return []node.Command{
		node.Typed(node.Command{Name: "lamp.set", Description: "Say \"on\" </script>`${x}`", Timeout: time.Minute},
			func(_ context.Context, _ node.Call, s setting) (setting, error) { return s, nil }),
		{Name: "lamp.off"},
		{Name: "lamp.look", ReadOnly: true, Unlisted: true},
		{Name: "camera.snap", Unlisted: true},
	}
}

func read[T any](t *testing.T, dir, name string) (v T) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		err = json.Unmarshal(text, &v)
	}
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "plugin")
	// The second plugin replaces the first.
	for _, n := range []Node{{"old", "old"}, {Name: "desk"}} {
		if err := Write(dir, Options{Nodes: []Node{n}, Stop: "lamp.off", Approval: []string{"lamp.set"}}, lamp()...); err != nil {
			t.Fatal(err)
		}
	}
	manifest := read[struct {
		ID        string
		Contracts struct{ Tools []string }
	}](t, dir, "openclaw.plugin.json")
	if want := []string{"lamp_set", "lamp_off", "lamp_look"}; manifest.ID != "robotnode" || !slices.Equal(manifest.Contracts.Tools, want) {
		t.Errorf("the manifest is %+v, want the tools %v", manifest, want)
	}
	d := read[data](t, dir, dataFile)
	set, off := d.Commands["lamp.set"], d.Commands["lamp.off"]
	if set.TimeoutMs != 60000 || !set.Approval || set.Description != lamp()[0].Description || !strings.Contains(fmt.Sprint(set.Parameters), "maximum:100") {
		t.Errorf("lamp.set is %+v", set)
	}
	if off.TimeoutMs != 30000 || off.Approval || fmt.Sprint(off.Parameters) != "map[properties:map[] type:object]" {
		t.Errorf("lamp.off is %+v", off)
	}
	if _, ok := d.Commands["camera.snap"]; ok {
		t.Error("the plugin would allow camera.snap on every node")
	}
}

func TestWriteKeepsOtherFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(`"mine"`), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Write(dir, Options{Nodes: []Node{{Name: "desk"}}}, lamp()...)
	if err == nil || !strings.Contains(err.Error(), dir) || read[string](t, dir, "package.json") != "mine" {
		t.Errorf("got %v, want a refusal that leaves the file alone", err)
	}
}

func TestSeveralNodes(t *testing.T) {
	nodes := []Node{{Name: "Left arm!"}, {Name: "2nd", ToolPrefix: "second"}}
	for i := range 10 {
		nodes = append(nodes, Node{Name: fmt.Sprint("lamp-", i)})
	}
	for _, count := range []int{2, 12} {
		d, err := describe(Options{Nodes: nodes[:count]}, lamp())
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []tool{
			{"left_arm_lamp_set", "Left arm!", "lamp.set", count == 2},
			{"second_lamp_look", "2nd", "lamp.look", true},
		} {
			if !slices.Contains(d.Tools, want) {
				t.Errorf("%d nodes: no tool %+v among %+v", count, want, d.Tools)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	one := []Node{{Name: "desk"}}
	for want, opts := range map[string]Options{
		"1 to 64 nodes":        {},
		"needs a name":         {Nodes: []Node{{Name: " "}}},
		"named twice":          {Nodes: []Node{{"a", "x"}, {"a", "y"}}},
		"a_b_lamp_set is take": {Nodes: []Node{{Name: "a b"}, {Name: "A-B"}}},
		`"2_lamp_set" is not`:  {Nodes: []Node{{Name: "a"}, {Name: "2"}}},
		`"../x" is not`:        {Nodes: one, ID: "../x"},
		`aaa" is not a small`:  {Nodes: one, ID: strings.Repeat("a", 33)},
		`aaa_lamp_set" is not`: {Nodes: []Node{{"a", strings.Repeat("a", 56)}}},
		`"lamp.halt"`:          {Nodes: one, Stop: "lamp.halt"},
		`"lamp.sett"`:          {Nodes: one, Approval: []string{"lamp.sett"}},
		"never wait":           {Nodes: one, Stop: "lamp.off", Approval: []string{"lamp.off"}},
		"no verbs":             {Nodes: one, Chat: Chat{Name: "lamp"}},
		`"lamp.dim"`:           {Nodes: one, Chat: Chat{"lamp", []Verb{{Name: "dim", Command: "lamp.dim"}}}},
	} {
		dir := filepath.Join(t.TempDir(), "plugin")
		if err := Write(dir, opts, lamp()...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s: the folder was made all the same", want)
		}
	}
}

func TestInstallStepsNameAFolder(t *testing.T) {
	for dir, want := range map[string]string{"out": "./out", "/tmp/p/": "/tmp/p", "it's $x": `'./it'\''s $x'`} {
		if steps := InstallSteps(dir, ""); !strings.Contains(steps, "\nopenclaw plugins install "+want+"\n") {
			t.Errorf("the steps for %q do not install %s:\n%s", dir, want, steps)
		}
	}
}

func TestAStopIsNeitherOvertakenNorLost(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	dir := t.TempDir()
	if err := Write(dir, Options{Nodes: []Node{{Name: "desk"}}, Stop: "lamp.off", Approval: []string{"lamp.set"}}, lamp()...); err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), "node", "testdata/order.js", dir).CombinedOutput()
	if want := "sent lamp.off\nSTOPPED\nsent lamp.off\nAllow lamp.set?\nAllow lamp.set?\n"; err != nil || string(out) != want {
		t.Errorf("%v\n%s", err, out)
	}
}
