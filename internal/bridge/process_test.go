package bridge

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/node"
)

func script(t *testing.T, text string) Program {
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o700); err != nil {
		t.Fatal(err)
	}
	p, err := Executable(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAProgramGetsNoCredentials(t *testing.T) {
	for _, name := range []string{"OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD", "OPENCLAW_SETUP_CODE", "CREDENTIALS_DIRECTORY"} {
		t.Setenv(name, "the-gateway's")
	}
	t.Setenv("SCALE_PORT", "7")
	var out strings.Builder
	if err := script(t, "env").Run(t.Context(), strings.NewReader(""), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "the-gateway's") || !strings.Contains(out.String(), "SCALE_PORT=7") {
		t.Error("want the program's own setting in its environment, and none of the gateway's")
	}
}

func TestAProgramThatIgnoresSIGTERMEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	go func() { _, _ = bufio.NewReader(r).ReadString('\n'); cancel() }()
	err := script(t, "trap '' TERM; sleep 600 & echo ready; wait").Run(ctx, strings.NewReader(""), w, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("got %v, want it killed", err)
	}
}

func TestAMissingProgramIsRefused(t *testing.T) {
	if _, err := Executable("./bridge.go"); err == nil || !strings.Contains(err.Error(), "chmod +x") {
		t.Errorf("got %v, want the remedy", err)
	}
}

// BenchmarkCall is a whole call of the Python example, from the node's handler and
// back. It includes Python's own time, so the bridge adds less than this.
func BenchmarkCall(b *testing.B) {
	if _, err := exec.LookPath("python3"); err != nil {
		b.Skip(err)
	}
	p, err := Executable("../../examples/bridge/scale.py")
	if err != nil {
		b.Fatal(err)
	}
	bridge, stop, err := start(b.Context(), node.Options{Logger: slog.New(slog.DiscardHandler)}, []Program{p})
	if err != nil {
		b.Fatal(err)
	}
	defer stop()
	weigh := bridge.firstCommands(b.Context())[0]
	for b.Loop() {
		got, err := weigh.Handler(b.Context(), node.Call{Command: weigh.Name, Params: []byte(`{"unit":"g"}`)})
		if err != nil || got != (reply{true, "41 g"}) {
			b.Fatal(got, err)
		}
	}
}
