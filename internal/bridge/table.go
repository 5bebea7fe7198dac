package bridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/robotnode/robotnode/node"
)

// table holds the registered tools. It only grows, which bounds how often any
// program can make the node reconnect.
type table struct {
	toolPrefix string
	share      int          // the tools that one program may have
	calls      atomic.Int32 // running now

	mu    sync.Mutex
	tools []tool
}

type tool struct {
	node.Command
	owner *supervisor
}

// register adds a program's tool, and returns the name of its command.
func (t *table) register(p *supervisor, params json.RawMessage) (string, error) {
	c, err := declaration(params, t.toolPrefix)
	if err != nil {
		return "", err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	owned := 0
	for _, known := range t.tools {
		if known.owner == p {
			owned++
		}
		// Gateways ignore case in tool names.
		if !strings.EqualFold(known.Name, c.Name) {
			continue
		}
		if known.owner != p || known.Name != c.Name {
			return "", fmt.Errorf("%s already has %s: choose another name", known.owner.Name, known.Name)
		}
		if known.Description != c.Description || !bytes.Equal(encode(known.Schema), encode(c.Schema)) {
			p.log.Warn("a tool has changed: restart the bridge to show the agent its new form", "command", c.Name)
		}
		return c.Name, nil
	}
	if owned == t.share {
		return "", fmt.Errorf("a program may have %d tools, so %s is left out", t.share, c.Name)
	}
	c.Handler = p.call
	t.tools = append(t.tools, tool{c, p})
	p.log.Info("registered", "command", c.Name)
	return c.Name, nil
}

// list returns the commands by name, and the number of programs that have any.
func (t *table) list() (commands []node.Command, programs int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	owners := map[*supervisor]bool{}
	for _, known := range t.tools {
		commands, owners[known.owner] = append(commands, known.Command), true
	}
	slices.SortFunc(commands, func(a, b node.Command) int { return strings.Compare(a.Name, b.Name) })
	return commands, len(owners)
}
