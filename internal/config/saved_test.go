package config

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/internal/store"
	"github.com/robotnode/robotnode/node"
)

func TestSavedFillsOnlyWhatIsEmpty(t *testing.T) {
	saved := Saved{
		Version: 1, Real: SavedHardware{Arm: "mearm", Sensors: "bme280"},
		Gateway: SavedGateway{URL: "wss://den", Fingerprint: "ab", Token: "kept"},
	}
	for _, test := range []struct {
		given Config
		want  string // the arm, the sensors, the address, the fingerprint and the token
	}{
		{Config{Hardware: "REAL"}, "mearm|bme280|wss://den|ab|kept"},
		{Config{}, "so101||wss://den|ab|kept"},
		{Config{Hardware: Real, Arm: "so100"}, "so100|bme280|wss://den|ab|kept"},
		{Config{Node: node.Options{URL: "wss://den"}}, "so101||wss://den|ab|kept"},
		{Config{Node: node.Options{URL: "ws://attic"}}, "so101||ws://attic||"},
		{Config{Node: node.Options{SetupCode: "code"}}, "so101||||"},
		{Config{Node: node.Options{Password: "own"}}, "so101||wss://den|ab|"},
	} {
		test.given.StateDir = t.TempDir()
		if err := store.Save(test.given.SavedPath(), saved); err != nil {
			t.Fatal(err)
		}
		c, err := test.given.Complete()
		if got := strings.Join([]string{c.Arm, c.Sensors, c.Node.URL, c.Node.Fingerprint, c.Node.Token}, "|"); err != nil || got != test.want {
			t.Errorf("got %s, want %s: %v", got, test.want, err)
		}
	}
}

func TestBadSavedFileIsNamed(t *testing.T) {
	for _, text := range []string{`{"version":2}`, `{"version":1,"gateway":{"token":"sesame`} {
		c := Config{StateDir: t.TempDir()}
		if err := os.WriteFile(c.SavedPath(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := c.Complete()
		if _, ours := errors.AsType[*Error](err); !ours || !strings.Contains(err.Error(), c.SavedPath()) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
