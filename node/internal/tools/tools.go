// Package tools holds what a node and its plugin must agree on, since either may
// give the agent the node's tools.
package tools

import "regexp"

const (
	// DefaultPluginID groups the tools in a gateway's tool policy.
	DefaultPluginID = "robotnode"
	// ServesMethod and a node's name make a gateway method that a plugin adds.
	// A node that finds it publishes no tools of its own.
	ServesMethod = "node-plugin."
	// NoParams is the schema of a command that has none.
	NoParams = `{"type":"object","properties":{}}`
)

var toolName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// ValidName reports whether a gateway takes name for a tool.
func ValidName(name string) bool { return len(name) <= 64 && toolName.MatchString(name) }
