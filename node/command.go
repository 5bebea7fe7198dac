package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

// The causes, besides [context.DeadlineExceeded], that [context.Cause] gives for
// a handler's context.
var (
	// ErrCancelled means that the caller gave up, or that the node is stopping.
	ErrCancelled = errors.New("the call was cancelled")
	// ErrLinkLost means that the connection is gone, and the reply with it.
	ErrLinkLost = errors.New("the link to the gateway was lost")
)

// Command is something that a node can do. [Typed] fills Schema and Handler from
// a Go function; set them yourself for a command known only at run time.
type Command struct {
	// Name is what the gateway invokes, such as "lamp.set".
	Name string
	// Label is a short title for people.
	Label string
	// Description tells the model how to call the command. By default a model sees
	// only the first 180 characters; the limit is 1024.
	Description string
	// Timeout is the time that a plugin asks the gateway to allow. A call's deadline
	// is the gateway's; this applies only when the gateway sets no limit.
	Timeout time.Duration
	// ReadOnly marks a command that changes nothing.
	ReadOnly bool
	// Unlisted commands are served, but not published as tools.
	Unlisted bool
	// Schema describes the parameters. Nil stands for an object with none.
	Schema  *jsonschema.Schema
	Handler Handler
}

// ToolName returns the name of the agent's tool for the command: robot_move for
// "robot.move", or left_robot_move with the prefix "left".
func (c Command) ToolName(prefix string) string {
	name := strings.ReplaceAll(c.Name, ".", "_")
	if prefix == "" {
		return name
	}
	return strings.TrimSuffix(prefix, "_") + "_" + name
}

// Handler carries out a call, and returns a result that can be encoded as JSON.
// Handlers run concurrently, and must return soon after ctx ends.
type Handler = func(ctx context.Context, call Call) (any, error)

// Call is one invocation of a command.
type Call struct {
	Command string
	// Params is valid JSON, or empty if the caller gave none.
	Params json.RawMessage
	// IdempotencyKey is the same when a caller retries. Gateways deliver repeats,
	// and a model may reuse a key for a different call.
	IdempotencyKey string
	// Received rises strictly in the order of arrival, which need not be the order
	// in which handlers start.
	Received time.Time
}

// Error is a failure with a code for the caller. Gateways pass on nothing but
// these two fields, so the message should say what would work instead.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf returns an [*Error] with the given code and a formatted message.
func Errorf(code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Errorf(format, args...).Error()}
}

// The codes of the errors that the SDK itself replies with.
const (
	CodeInvalidParams  = "INVALID_PARAMS"
	CodeUnknownCommand = "UNKNOWN_COMMAND"
	CodeBusy           = "BUSY"      // too many calls of one command are running
	CodeDeadline       = "DEADLINE"  // a handler returned its context's error
	CodeCancelled      = "CANCELLED" // likewise
	CodeFailed         = "FAILED"    // a handler returned an error with no code
	CodeInternal       = "INTERNAL"  // a handler panicked, or its result cannot be sent
)

var (
	commandName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,127}$`)
	toolName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
)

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
		case !commandName.MatchString(c.Name):
			return fmt.Errorf("command %q: a name is a letter followed by up to 127 letters, digits, dots, _ or -", c.Name)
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
		Parameters:  json.RawMessage(`{"type":"object","properties":{}}`),
	}
	switch {
	case !toolName.MatchString(t.Name):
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
