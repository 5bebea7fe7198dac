package node_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/node"
)

const sdkPage = "../docs/sdk.md"

// unindented joins the files, with no tabs at the start of their lines.
func unindented(t *testing.T, paths ...string) (text string) {
	t.Helper()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(text, "")
}

func TestThePagesSnippetsComeFromTestedCode(t *testing.T) {
	code := unindented(t, "example_test.go", "plugin/example_test.go", "../identity/example_test.go",
		"../examples/lamp/main.go", "../examples/lamp/main_test.go")
	snippets := regexp.MustCompile("(?s)```go(\n.*?)```").FindAllStringSubmatch(unindented(t, sdkPage), -1)
	if len(snippets) == 0 {
		t.Fatal("no snippet was found")
	}
	for _, snippet := range snippets {
		if !strings.Contains(code, snippet[1]) {
			t.Errorf("no example has these lines:%s", snippet[1])
		}
	}
}

func TestThePageHasEveryOption(t *testing.T) {
	page := unindented(t, sdkPage)
	for option := range reflect.TypeFor[node.Options]().Fields() {
		if !regexp.MustCompile("(?m)^\\| [^|]*`" + option.Name + "`").MatchString(page) {
			t.Errorf("no row has the option %s", option.Name)
		}
	}
}
