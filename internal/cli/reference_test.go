package cli

//go:generate go test -run TestReference -update

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"text/template"
	"time"

	"github.com/alecthomas/kong"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

var update = flag.Bool("update", false, "write docs/reference.md")

// They are called in the table's order. A command that is not here is given {}.
var examples = map[string]string{
	command.Move:     `{"x":200,"y":0,"z":80}`,
	command.Grab:     `{"action":"release"}`,
	command.Pick:     `{"x":200,"y":80,"z":10,"width_mm":25}`,
	command.Place:    `{"x":200,"y":0,"z":0}`,
	command.Remember: `{"name":"drop"}`,
	command.Sequence: `{"steps":[{"command":"robot.move","params":{"pose":"ready"}},{"wait_ms":500}]}`,
	command.Look:     `{"max_width":320}`,
}

// meanings has the error codes, and the variables that node reads. The names come
// from the source, and one that is missing here fails the test.
var meanings = map[string]string{
	"INVALID_PARAMS":  "A parameter is missing, unknown or out of range",
	"UNREACHABLE":     "The arm cannot reach the target. The message ends with the nearest point that it would accept",
	"COLLISION":       "The target or the path meets the table, a keep-out or the arm itself",
	"DEADLINE":        "The action does not fit in the call's time, or that time ran out",
	"BUSY":            "Another action has the arm, or too many calls are running",
	"STOPPED":         "A stop, a cancel, a lost link or a shutdown ended the action",
	"BLOCKED":         "A joint or the jaws did not arrive",
	"NOTHING_GRASPED": "The jaws closed on nothing, lost the object, or have nothing to place",
	"OVERHEATED":      "A servo is too hot for this action",
	"LATCHED":         "The stop is latched. A person at the robot clears it with `robotnode reset`",
	"NOT_READY":       "Hardware is absent or uncalibrated, or something must be done first",
	"HARDWARE":        "The hardware failed during the action",
	"UNKNOWN_COMMAND": "The robot does not offer that command",
	"CANCELLED":       "The caller gave up a call that moves nothing",
	"FAILED":          "A failure of no other kind",
	"INTERNAL":        "A fault in robotnode itself, or a reply that cannot be sent",

	"OPENCLAW_GATEWAY_URL":         "The gateway, as `ws://` or `wss://`. The default is the setup code's, or `ws://localhost:18789`",
	"OPENCLAW_GATEWAY_TOKEN":       "The gateway's shared token. With no credential of any kind, the robot is for local use only",
	"OPENCLAW_GATEWAY_PASSWORD":    "Its password, if it has one in place of a token",
	"OPENCLAW_SETUP_CODE":          "A code from the gateway, which pairs in one step",
	"OPENCLAW_GATEWAY_FINGERPRINT": "The SHA-256, in hex, of a `wss://` gateway's own certificate",
	"NODE_NAME":                    "What the gateway calls the robot. The default is physical-robot",
	"NODE_LINK_TIMEOUT":            "How soon a link that is cut during a command stops the arm, from 0.5s to 1m. The default is 3s",
	"NODE_TOOL_PREFIX":             "Begins the tools' names, to tell two robots apart: left gives left_robot_move",
}

type rows = [][]string

func backticked(text string) string { return "`" + text + "`" }

// defined returns what pattern finds in some source files, with the meanings.
func defined(t *testing.T, pattern string, files ...string) (table rows) {
	for _, file := range files {
		source, err := os.ReadFile("../../" + file)
		found := regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1)
		if found == nil {
			t.Fatalf("%s has no %s: %v", file, pattern, err)
		}
		for _, match := range found {
			if meanings[match[1]] == "" {
				t.Errorf("%s, in %s, needs a line in meanings", match[1], file)
			}
			if !slices.ContainsFunc(table, func(row []string) bool { return row[0] == backticked(match[1]) }) {
				table = append(table, []string{backticked(match[1]), meanings[match[1]]})
			}
		}
	}
	return table
}

func parameterRows(prefix string, schema *jsonschema.Schema) (table rows) {
	for _, name := range schema.PropertyOrder {
		p := schema.Properties[name]
		kind := p.Type
		if p.Enum != nil {
			kind = strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Enum), "[]"), " ", " or ")
		}
		if p.Minimum != nil && p.Maximum != nil {
			kind += fmt.Sprintf(", %g to %g", *p.Minimum, *p.Maximum)
		}
		if slices.Contains(schema.Required, name) {
			kind += ", required"
		}
		table = append(append(table, []string{backticked(prefix + name), kind, p.Description}), parameterRows(prefix+name+".", p)...)
		if p.Items != nil {
			table = append(table, parameterRows(prefix+name+"[].", p.Items)...)
		}
	}
	return table
}

// shape describes a field of a reply.
func shape(m member) string {
	switch m.value[0] {
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	case '[':
		if items := members(m.value); items != nil {
			return "[" + shape(items[0]) + ", …]"
		}
		return "[…]"
	case '{':
		fields := members(m.value)
		if slices.Contains([]string{"joints_deg", "servos", "sensors", "values"}, m.name) && fields != nil {
			return "{NAME: " + shape(fields[0]) + "}"
		}
		var parts []string
		for _, field := range fields {
			if inner := shape(field); strings.ContainsAny(inner, "{[") {
				field.name += ": " + inner
			}
			parts = append(parts, field.name)
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "number"
}

type commandPage struct {
	node.Command
	Params, Reply rows
	Example       string
}

// idleListener stands in for the socket, on which fake time could not advance.
type idleListener struct {
	net.Listener
	ctx context.Context
}

func (l idleListener) Accept() (net.Conn, error) { <-l.ctx.Done(); return nil, net.ErrClosed }
func (idleListener) Close() error                { return nil }

// commandPages calls each command on a mock robot, to learn what it truly replies.
func commandPages(t *testing.T) (pages []commandPage) {
	synctest.Test(t, func(t *testing.T) {
		gateway := nodetest.New(nodetest.Options{})
		t.Cleanup(gateway.Close)
		var running sync.WaitGroup
		t.Cleanup(running.Wait)
		settings := daemon.Config{StateDir: t.TempDir(), Node: gateway.NodeOptions()}
		running.Go(func() {
			listen := func() (net.Listener, error) { return idleListener{ctx: t.Context()}, nil }
			if err := daemon.Run(t.Context(), settings, daemon.Options{Log: slog.New(slog.DiscardHandler), Sleep: time.Sleep, Listen: listen}); err != nil {
				t.Error(err)
			}
		})
		time.Sleep(time.Second)
		for _, c := range command.Declared() {
			page := commandPage{Command: c, Params: parameterRows("", c.Schema), Example: cmp.Or(examples[c.Name], "{}")}
			reply, err := gateway.Invoke(t.Context(), c.Name, json.RawMessage(page.Example))
			if err != nil {
				t.Fatalf("%s %s: %v", c.Name, page.Example, err)
			}
			for _, field := range members(reply) {
				if field.name != "success" && field.name != "mock" {
					page.Reply = append(page.Reply, []string{backticked(field.name), shape(field)})
				}
			}
			pages = append(pages, page)
		}
	})
	return pages
}

type verbPage struct {
	Usage, Help string
	Values      rows
}

func verbPages(parent *kong.Node) (pages []verbPage) {
	for _, verb := range parent.Children {
		if verb.Hidden {
			continue
		}
		page := verbPage{Usage: strings.TrimSuffix(verb.Summary(), " [flags]"), Help: verb.Help}
		for _, argument := range verb.Positional {
			page.Values = append(page.Values, []string{backticked(argument.Summary()), argument.Help})
		}
		for _, flag := range verb.Flags {
			name := flag.String()
			if flag.Tag.Negatable != "" {
				name = "--[no-]" + flag.Name
			}
			page.Values = append(page.Values, []string{backticked(name), flag.Help})
		}
		pages = append(append(pages, page), verbPages(verb)...)
	}
	return pages
}

func TestReference(t *testing.T) {
	const path = "../../docs/reference.md"
	settings := defined(t, `envconfig:"(\w+)"`, "node/options.go")
	for _, variable := range config.Variables() {
		settings = append(settings, []string{backticked(variable[0]), variable[1]})
	}
	row := func(cells []string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.Join(cells, "\x00"), "|", `\|`), "\x00", " | ")
	}
	var page strings.Builder
	err := template.Must(template.New("reference.md.tmpl").Funcs(template.FuncMap{"row": row}).ParseFiles("testdata/reference.md.tmpl")).Execute(&page, map[string]any{
		"Commands": commandPages(t), "Settings": settings, "Verbs": verbPages(model().Node),
		"Errors": defined(t, `\bCode\w*\s+= "([A-Z_]+)"`, "internal/robot/errors.go", "node/command.go"),
		"Exits": rows{
			{"0", "It worked"}, {fmt.Sprint(exitFailed), "It failed"}, {fmt.Sprint(exitMisused), "It was called wrongly"},
			{fmt.Sprint(exitSettings), "A setting, or a file that one names, is wrong"},
		},
	})
	if err == nil && *update && !t.Failed() {
		err = os.WriteFile(path, []byte(page.String()), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if saved, _ := os.ReadFile(path); string(saved) != page.String() {
		t.Error("docs/reference.md is stale: run `go generate ./internal/cli`")
	}
}
