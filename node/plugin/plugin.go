// Package plugin writes an OpenClaw gateway plugin for a node's commands: plain
// JavaScript, with no dependencies and no build.
//
// The plugin gives the agent a typed tool for each command on every gateway
// version, with the command's own timeout. A reply with the fields "base64" and
// "format": "jpg" reaches the model as an image.
package plugin

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/robotnode/robotnode/node"
)

//go:embed index.js
var script []byte

const dataFile = "plugin-data.json"

// Options describe a plugin. Only Nodes is required.
type Options struct {
	// ID names the plugin on the gateway. The default is "robotnode".
	ID string
	// Nodes are the nodes to serve, which all have the same commands.
	Nodes []Node
	// Stop is the command to send when a turn is aborted during a command that is
	// not ReadOnly. Without it, only gateways that send cancels end such a call.
	Stop string
	// Chat is a chat command that works without the model.
	Chat Chat
	// MetricsMethod names a gateway method that reports each node's connection,
	// and each tool's calls, errors and time.
	MetricsMethod string
	// Approval lists the commands that wait for a person once the owner turns on
	// the plugin's requireApproval setting.
	Approval []string
}

// Node is a node that a plugin serves.
type Node struct {
	// Name is the node's [node.Options.Name], by which the plugin finds it.
	Name string
	// ToolPrefix is as in [node.Command.ToolName]. With several nodes the default
	// is made from Name: "Left arm" gives left_arm.
	ToolPrefix string
}

// Chat is the chat command "/NAME VERB [NODE]".
type Chat struct {
	// Name is the command without its slash.
	Name  string `json:"name"`
	Verbs []Verb `json:"verbs"`
}

// Verb is a word of a chat command, and the call that it makes.
type Verb struct {
	Name    string         `json:"name"`
	Command string         `json:"command"`
	Params  map[string]any `json:"params,omitempty"`
}

// Write writes the plugin into dir, which must be new, empty, or an earlier
// plugin of this package's. Every command becomes a tool, Unlisted ones too,
// except camera.snap: the gateway has a tool and a permission of its own for that.
// Handlers are not used.
func Write(dir string, opts Options, commands ...node.Command) error {
	d, err := describe(opts, commands)
	if err != nil {
		return err
	}
	// The data file goes first, since it marks the folder as ours.
	names := []string{dataFile, "package.json", "openclaw.plugin.json", "index.js"}
	var contents [][]byte
	for _, v := range []any{d, d.packageFile(), d.manifest(len(opts.Approval) > 0)} {
		text, err := json.MarshalIndent(v, "", "  ")
		if err != nil {
			return fmt.Errorf("encode the plugin: %w", err)
		}
		contents = append(contents, append(text, '\n'))
	}
	if err := claim(dir); err != nil {
		return err
	}
	for i, content := range append(contents, script) {
		if err := renameio.WriteFile(filepath.Join(dir, names[i]), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// claim makes dir, and refuses one in which someone else's files would be replaced.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) == 0 {
		return err
	}
	if _, err = os.Stat(filepath.Join(dir, dataFile)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s holds other files: name a new or empty folder", dir)
	}
	return err
}

func (d data) packageFile() object {
	return object{
		"name": d.ID, "version": "1.0.0", "private": true, "type": "module",
		"openclaw": object{"extensions": []string{"./index.js"}},
	}
}

func (d data) manifest(approval bool) object {
	settings := object{}
	if approval {
		settings["requireApproval"] = object{
			"type": "boolean", "default": false,
			"description": "Make the agent's actions wait for a person's approval.",
		}
	}
	var tools []string
	for _, t := range d.Tools {
		tools = append(tools, t.Name)
	}
	return object{
		"id": d.ID, "name": d.ID, "description": "Agent tools for the commands of a node.",
		"activation":   object{"onStartup": true},
		"contracts":    object{"tools": tools},
		"configSchema": object{"type": "object", "additionalProperties": false, "properties": settings},
	}
}
