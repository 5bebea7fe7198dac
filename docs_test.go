package robotnode_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/internal/armfile"
)

func page(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsInTheReadme(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	for _, path := range append(pages, "README.md") {
		if path != "README.md" && !strings.Contains(page(t, "README.md"), "("+path+")") {
			t.Errorf("the README does not link to %s", path)
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(page(t, path), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestTheExampleArmFileLoads(t *testing.T) {
	example := regexp.MustCompile("(?s)```toml\n(extends.*?)```").FindStringSubmatch(page(t, "docs/arm-files.md"))
	path := filepath.Join(t.TempDir(), "arm.toml")
	if err := os.WriteFile(path, []byte(example[1]), 0o600); err != nil {
		t.Fatal(err)
	}
	if arm, err := armfile.Load(path); err != nil || len(arm.Model.KeepOuts) != 1 || !arm.Scene(arm.Model.Chain, 0, nil).Legal(arm.Model.Ready) {
		t.Error(arm, err)
	}
}
