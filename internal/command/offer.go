package command

import (
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/robotnode/robotnode/node"
)

// Calls on the local socket that tell of the robot as a node. Offered gives an
// [Offer], and Gateway a [node.Status].
const (
	Offered = "local.offered"
	Gateway = "local.gateway"
)

// Offer is what a running robot offers to agents.
type Offer struct {
	Name       string        `json:"name"`
	ToolPrefix string        `json:"tool_prefix,omitempty"`
	Commands   []Declaration `json:"commands"`
}

// Declaration is a [node.Command] without its handler.
type Declaration struct {
	Name        string             `json:"name"`
	Label       string             `json:"label"`
	Description string             `json:"description"`
	Timeout     time.Duration      `json:"timeout_ns"`
	ReadOnly    bool               `json:"read_only,omitempty"`
	Unlisted    bool               `json:"unlisted,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

// NewOffer returns the offer of a node.
func NewOffer(options node.Options, commands []node.Command) Offer {
	offer := Offer{Name: options.Name, ToolPrefix: options.ToolPrefix}
	for _, c := range commands {
		offer.Commands = append(offer.Commands, Declaration{c.Name, c.Label, c.Description, c.Timeout, c.ReadOnly, c.Unlisted, c.Schema})
	}
	return offer
}

// Command returns the declaration as a command with no handler.
func (d Declaration) Command() node.Command {
	return node.Command{Name: d.Name, Label: d.Label, Description: d.Description, Timeout: d.Timeout, ReadOnly: d.ReadOnly, Unlisted: d.Unlisted, Schema: d.Schema}
}
