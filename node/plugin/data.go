package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/internal/tools"
)

const (
	dataFormat     = 1
	defaultTimeout = 30 * time.Second
	maxNodes       = 64
	// Up to this many tools are all put before the model. Past it, the listed ones
	// are left to the gateway's Tool Search, where it has one.
	maxDirectTools = 32

	snapCommand = "camera.snap"
)

var (
	plainName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	separator = regexp.MustCompile(`[^a-z0-9]+`)
)

type object = map[string]any

// data is what index.js reads; its types are declared there too.
type data struct {
	Format        int                `json:"format"`
	ID            string             `json:"id"`
	Nodes         []served           `json:"nodes"`
	Commands      map[string]command `json:"commands"`
	Tools         []tool             `json:"tools"`
	Stop          string             `json:"stop,omitempty"`
	Chat          Chat               `json:"chat,omitzero"`
	MetricsMethod string             `json:"metricsMethod,omitempty"`
}

type served struct {
	Name   string `json:"name"`
	Method string `json:"method"`
}

type command struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Parameters  any    `json:"parameters"`
	TimeoutMs   int64  `json:"timeoutMs"`
	ReadOnly    bool   `json:"readOnly"`
	Approval    bool   `json:"approval"`
}

type tool struct {
	Name    string `json:"name"`
	Node    string `json:"node"`
	Command string `json:"command"`
	Direct  bool   `json:"direct"`
}

func describe(opts Options, commands []node.Command) (data, error) {
	d := data{
		Format: dataFormat, ID: cmp.Or(opts.ID, tools.DefaultPluginID), Commands: map[string]command{},
		Stop: opts.Stop, Chat: opts.Chat, MetricsMethod: opts.MetricsMethod,
	}
	commands = slices.DeleteFunc(slices.Clone(commands), func(c node.Command) bool { return c.Name == snapCommand })
	switch {
	case len(commands) == 0:
		return d, errors.New("a plugin needs at least one command")
	case len(opts.Nodes) == 0 || len(opts.Nodes) > maxNodes:
		return d, fmt.Errorf("a plugin serves 1 to %d nodes, not %d", maxNodes, len(opts.Nodes))
	}
	for _, c := range commands {
		var parameters any = json.RawMessage(tools.NoParams)
		if c.Schema != nil {
			parameters = c.Schema
		}
		d.Commands[c.Name] = command{
			Label: cmp.Or(c.Label, c.Name), Description: cmp.Or(c.Description, c.Label, c.Name), Parameters: parameters,
			TimeoutMs: max(cmp.Or(c.Timeout, defaultTimeout).Milliseconds(), 1),
			ReadOnly:  c.ReadOnly, Approval: slices.Contains(opts.Approval, c.Name),
		}
	}
	for _, n := range opts.Nodes {
		if err := d.addNode(n, len(opts.Nodes), commands); err != nil {
			return d, fmt.Errorf("node %q: %w", n.Name, err)
		}
	}
	return d, d.check(opts.Approval)
}

func (d *data) addNode(n Node, nodes int, commands []node.Command) error {
	name := strings.TrimSpace(n.Name)
	if name == "" {
		return errors.New("it needs a name")
	}
	if slices.ContainsFunc(d.Nodes, func(s served) bool { return s.Name == name }) {
		return errors.New("it is named twice")
	}
	d.Nodes = append(d.Nodes, served{name, tools.ServesMethod + name})
	if nodes > 1 {
		n.ToolPrefix = cmp.Or(n.ToolPrefix, strings.Trim(separator.ReplaceAllString(strings.ToLower(name), "_"), "_"))
	}
	for _, c := range commands {
		t := tool{c.ToolName(n.ToolPrefix), name, c.Name, c.Unlisted || nodes*len(commands) <= maxDirectTools}
		if !tools.ValidName(t.Name) {
			return fmt.Errorf("the tool name %q is not a letter followed by up to 63 letters, digits, _ or -: choose another prefix", t.Name)
		}
		if slices.ContainsFunc(d.Tools, func(other tool) bool { return strings.EqualFold(other.Name, t.Name) }) {
			return fmt.Errorf("the tool name %s is taken: choose another prefix", t.Name)
		}
		d.Tools = append(d.Tools, t)
	}
	return nil
}

// check refuses options that would fail only on the gateway, or never take effect.
func (d *data) check(approval []string) error {
	names, used := []string{d.ID}, slices.Clone(approval)
	if d.Stop != "" {
		used = append(used, d.Stop)
	}
	if d.Chat.Name != "" || d.Chat.Verbs != nil {
		if len(d.Chat.Verbs) == 0 {
			return fmt.Errorf("the chat command /%s has no verbs", d.Chat.Name)
		}
		names = append(names, d.Chat.Name)
	}
	for _, v := range d.Chat.Verbs {
		names, used = append(names, v.Name), append(used, v.Command)
	}
	for _, name := range names {
		if len(name) > 32 || !plainName.MatchString(name) {
			return fmt.Errorf("%q is not a small letter followed by up to 31 small letters, digits, _ or -", name)
		}
	}
	for _, name := range used {
		if _, ok := d.Commands[name]; !ok {
			return fmt.Errorf("the options name %q, which is not among the commands", name)
		}
	}
	if slices.Contains(approval, d.Stop) {
		return fmt.Errorf("%s is the stop command, which must never wait for approval", d.Stop)
	}
	return nil
}
