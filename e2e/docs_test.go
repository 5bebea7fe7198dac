package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
)

// Each page's examples are typed into a shell, in order, at a fresh mock robot.
func TestTheExamplesInTheDocsWork(t *testing.T) {
	for _, page := range []string{"README.md", "docs/motion.md", "docs/cameras.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(binary.Checkout(), page))
			lines := regexp.MustCompile(`(?m)^robotnode (move|pick|place|park|look|status|pair|sequence)\b.*$`).FindAllString(string(text), -1)
			if err != nil || len(lines) < 3 {
				t.Fatal(lines, err)
			}
			robot := binary.Start(t)
			for _, line := range lines {
				shell := exec.Command("sh", "-c", `robotnode() { "$PROGRAM" "$@"; }; `+line)
				shell.Dir, shell.Env = t.TempDir(), []string{"PROGRAM=" + binary.Path(t), "ROBOT_STATE_DIR=" + robot.Dir}
				if out, err := shell.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", line, err, out)
				}
			}
		})
	}
}
