package cli

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/robotnode/robotnode/daemon"
)

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	const steps = "[\r\n{\"wait_ms\":250}\r\n]"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(steps)
	if err != nil {
		t.Fatal(err)
	}
	d, path := newDesk(t, daemon.Options{}), filepath.Join(t.TempDir(), "steps.json")
	for _, c := range []struct {
		text string
		exit int
		says string
	}{
		{"\uFEFF" + steps, 0, `"duration_ms":250`},
		{wide, 0, `"duration_ms":250`},
		{`{"steps":` + steps + `}`, 0, `"duration_ms":250`},
		{`{"speed":20,"steps":` + steps + `}`, exitMisused, "must be a list"},
		{"[\n{\"wait_ms\":250},\n]", exitMisused, "is not JSON: line 3"},
		{"\n", exitMisused, "is empty"},
	} {
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		d.expect("sequence --json --dry-run "+path, c.exit, c.says)
	}
}
