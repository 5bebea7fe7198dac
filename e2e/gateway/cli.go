package gateway

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/robotnode/robotnode/node/nodetest"
)

var scopeUpgrade = regexp.MustCompile(`scope upgrade pending approval \(requestId: ([\w-]+)\)`)

// Command returns the matching CLI with the given arguments, aimed at the gateway.
func (g *Gateway) Command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(g.Dir, "openclaw"), args...)
}

// CLI runs the matching CLI and returns its standard output. The error holds both outputs.
func (g *Gateway) CLI(args ...string) (string, error) {
	return g.Shell(`openclaw "$@"`, args...)
}

// Shell runs a line of shell in which "openclaw" is the matching CLI. If the CLI's
// own access needs approving first, it does so and repeats the line, as an owner would.
func (g *Gateway) Shell(line string, args ...string) (string, error) {
	out, err := g.shell(line, args)
	if m := scopeUpgrade.FindStringSubmatch(fmt.Sprint(err)); m != nil {
		if _, err := g.shell("openclaw devices approve "+m[1], nil); err != nil {
			return "", err
		}
		return g.shell(line, args)
	}
	return out, err
}

func (g *Gateway) shell(line string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(g.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", line, "sh"}, args...)...)
	cmd.Env = []string{"PATH=" + g.Dir + ":" + os.Getenv("PATH")}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %q: %w\n%s%s", line, args, err, out, &stderr)
	}
	return string(out), err
}

// Follow does what the text of node.PairingSteps says, as an owner would. It runs
// each line that begins with "openclaw ", taking only this version's part of a text
// that has several, and puts the waiting request's id in place of REQUEST_ID. For
// "openclaw gateway restart" it stops and starts the process, as the text allows.
func (g *Gateway) Follow(steps string) {
	g.t.Helper()
	if parts := strings.Split(steps, "\n== "); len(parts) > 1 {
		steps = parts[map[string]int{nodetest.September: 1, nodetest.May: 2, nodetest.March: 3}[g.Version]]
	}
	previous := ""
	for line := range strings.Lines(steps) {
		if !strings.HasPrefix(line, "openclaw ") {
			continue
		}
		switch {
		case strings.HasPrefix(line, "openclaw devices list"):
			g.awaitRequest("device")
		case strings.HasPrefix(line, "openclaw nodes pending"):
			g.awaitRequest("node")
		case strings.Contains(line, "REQUEST_ID"):
			id := g.awaitRequest(strings.TrimSuffix(strings.Fields(line)[1], "s"))
			// A table may wrap the id, so look only for its start.
			if !strings.Contains(previous, id[:8]) {
				g.t.Fatalf("the command before %q does not show the request %s:\n%s", line, id, previous)
			}
			line = strings.Replace(line, "REQUEST_ID", id, 1)
		}
		g.t.Log(strings.TrimSpace(line))
		switch {
		case strings.HasPrefix(line, "openclaw gateway restart"):
			g.Restart() // that command is for a gateway installed as a service
		case strings.HasPrefix(line, "openclaw config set gateway.nodes.") && g.Version != nodetest.September:
			g.runAndAwaitRestart(line)
		default:
			var err error
			previous, err = g.Shell(line)
			g.check(err)
		}
	}
}

// runAndAwaitRestart runs a command after which the gateway restarts itself.
func (g *Gateway) runAndAwaitRestart(line string) {
	g.t.Helper()
	watch, err := g.send(g.t.Context(), "node.list", nil)
	g.check(err)
	_, err = g.Shell(line)
	g.check(err)
	g.await("the gateway to restart itself", func() bool {
		select {
		case _, open := <-watch:
			return !open
		default:
			return false
		}
	})
	g.WaitReady()
}

func (g *Gateway) awaitRequest(kind string) (id string) {
	g.t.Helper()
	g.await("a "+kind+" request", func() bool {
		for _, r := range g.pending(kind) {
			if r.Role != "operator" {
				id = r.RequestID
			}
		}
		return id != ""
	})
	return id
}
