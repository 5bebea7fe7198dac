package e2e

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/robotnode/robotnode/e2e/binary"
)

func makeDemo() *exec.Cmd { return exec.Command("make", "-C", binary.Checkout(), "demo") }

var demoReplies = regexp.MustCompile(`(?s)robot\.move.*state: "empty".*state: "open".*robot\.pick.*state: "holding".*robot\.place.*state: "open"`)

func TestDemo(t *testing.T) {
	t.Parallel()
	if out, err := makeDemo().CombinedOutput(); err != nil || !demoReplies.Match(out) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestDemoOnATerminalServesTheViewUntilCtrlC(t *testing.T) {
	t.Parallel()
	cmd := makeDemo()
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = terminal.Close(), cmd.Wait() }() // make fails, having been interrupted
	screen, lines := "", bufio.NewScanner(terminal)
	for !strings.Contains(screen, "Ctrl-C ends the demo") && lines.Scan() {
		screen += lines.Text() + "\n"
	}
	address := regexp.MustCompile(`yours, at (http://127\.0\.0\.1:\S+)`).FindStringSubmatch(screen)
	if address == nil || !demoReplies.MatchString(screen) {
		t.Fatal(screen)
	}
	served := func() bool {
		page, err := http.Get(address[1])
		return err == nil && page.Body.Close() == nil && page.StatusCode == http.StatusOK
	}
	if !served() {
		t.Error("the live view is not served")
	}
	if _, err := terminal.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	binary.Await(t, "the demo to end", func() bool { return !served() })
	_, _ = io.Copy(io.Discard, terminal) // until it has tidied up and gone
}
