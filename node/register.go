package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/robotnode/robotnode/node/internal/tools"
)

var commandName = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

// served is a command with its own share of goroutines, so that a flood of one
// cannot shut out another.
type served struct {
	Command
	slots chan struct{}
}

// tool is a command as the gateway's agent sees it.
type tool struct {
	PluginID    string          `json:"pluginId"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Command     string          `json:"command"`
	Parameters  json.RawMessage `json:"parameters"`
}

// register refuses whatever a gateway would refuse, or cut without a word.
func (n *Node) register(commands []Command) error {
	n.names, n.tools, n.commands = []string{}, []tool{}, map[string]*served{}
	for _, c := range commands {
		switch {
		case len(c.Name) > maxCommandName || !commandName.MatchString(c.Name):
			return fmt.Errorf("command %q: a name is a letter followed by up to %d letters, digits, dots, _ or -", c.Name, maxCommandName-1)
		case n.commands[c.Name] != nil:
			return fmt.Errorf("command %s is declared twice", c.Name)
		case c.Handler == nil:
			return fmt.Errorf("command %s has no Handler", c.Name)
		}
		n.names = append(n.names, c.Name)
		n.commands[c.Name] = &served{c, make(chan struct{}, maxCalls)}
		if c.Unlisted {
			continue
		}
		if err := n.addTool(c); err != nil {
			return fmt.Errorf("command %s: %w", c.Name, err)
		}
	}
	return nil
}

func (n *Node) addTool(c Command) (err error) {
	t := tool{
		PluginID: n.opts.PluginID, Name: c.ToolName(n.opts.ToolPrefix), Command: c.Name,
		Description: cmp.Or(c.Description, c.Label, c.Name),
		Parameters:  json.RawMessage(tools.NoParams),
	}
	switch {
	case !tools.ValidName(t.Name):
		return fmt.Errorf("its tool's name, %s, is over 64 characters: shorten it or NODE_TOOL_PREFIX", t.Name)
	case utf8.RuneCountInString(t.Description) > maxDescription:
		return fmt.Errorf("its description is over the gateway's limit of %d characters", maxDescription)
	case len(n.tools) == maxTools:
		return fmt.Errorf("a gateway takes %d tools: mark the rest Unlisted", maxTools)
	}
	for _, other := range n.tools {
		if other.Name == t.Name {
			return fmt.Errorf("%s has the same tool name, %s", other.Command, t.Name)
		}
	}
	if c.Schema != nil {
		t.Parameters, err = json.Marshal(c.Schema)
	}
	n.tools = append(n.tools, t)
	return err
}
