package robotnode_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func page(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	link       = regexp.MustCompile(`\]\(([^)#:]*)(#[^)]*)?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlugs = regexp.MustCompile(`[^\w -]`)
)

// anchors returns those that GitHub gives a page's headings.
func anchors(text string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, "#"+strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

// The pages' commands and examples are run by TestDocs, in e2e.
func TestEveryLinkLeadsSomewhereAndEveryPageIsInTheReadme(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	for _, path := range append(pages, "README.md") {
		if path != "README.md" && !strings.Contains(page(t, "README.md"), "("+path+")") {
			t.Errorf("the README does not link to %s", path)
		}
		for _, to := range link.FindAllStringSubmatch(page(t, path), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(to[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if to[2] != "" && !slices.Contains(anchors(page(t, target)), to[2]) {
				t.Errorf("%s: %s has no heading %s", path, target, to[2])
			}
		}
	}
}
