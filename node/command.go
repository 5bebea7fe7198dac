package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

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
	// Schema describes the parameters to the model; the node does not hold a call
	// to it. Nil stands for an object with none.
	Schema *jsonschema.Schema
	// Handler is required.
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
	// Command is the command's name, for a handler that serves several.
	Command string
	// Params is valid JSON, or empty if the caller gave none.
	Params json.RawMessage
	// IdempotencyKey is the same when a caller retries. Gateways deliver repeats,
	// and a model may reuse a key for a different call.
	IdempotencyKey string
	// Received rises strictly in the order of arrival, which need not be the order
	// in which handlers start. It has a monotonic reading, so comparisons hold when
	// the clock is stepped.
	Received time.Time
}

// Error is a failure with a code for the caller. Gateways pass on nothing but
// these two fields, so the message should say what would work instead.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Error returns "CODE: message".
func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf returns an [*Error] with the given code and a formatted message.
func Errorf(code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Errorf(format, args...).Error()}
}

// The codes of the errors that the SDK itself replies with.
const (
	CodeInvalidParams  = "INVALID_PARAMS"  // see [Decode]
	CodeUnknownCommand = "UNKNOWN_COMMAND" // the node has no command of that name
	CodeBusy           = "BUSY"            // too many calls of one command are running
	CodeDeadline       = "DEADLINE"        // a handler returned context.DeadlineExceeded
	CodeCancelled      = "CANCELLED"       // a handler returned context.Canceled or ErrCancelled, or the node is stopping
	CodeFailed         = "FAILED"          // a handler returned an error with no code
	CodeInternal       = "INTERNAL"        // a handler panicked, or its result cannot be sent
)
