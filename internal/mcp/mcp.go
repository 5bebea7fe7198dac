// Package mcp serves a running robot's commands to an MCP client. It passes each
// call to the daemon as an agent's, so it has what the gateway has and no more.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node"
)

const maxMessageBytes = 1 << 20

// Server is an MCP server for one client.
type Server struct {
	Version string
	// Dial connects to the daemon: at the start, and again after it has restarted.
	Dial func() (*local.Client, error)

	mu     sync.Mutex
	client *local.Client
}

// Serve answers the client until its input or ctx ends, either of which stops
// whatever the client had set moving.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	client, err := s.daemon()
	if err != nil {
		return err
	}
	defer s.hangUp()
	var offer command.Offer
	if err := client.Call(ctx, command.Offered, nil, &offer); err != nil {
		return err
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "robotnode", Title: offer.Name, Version: s.Version},
		&sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	order := &ordered{
		transport: &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}, MaxLineLength: maxMessageBytes},
		kinds:     map[string]kind{}, pending: map[jsonrpc.ID]*arrival{}, refusals: make(chan jsonrpc.ID, maxRefusals),
	}
	for _, declared := range offer.Commands {
		// That one is for the gateway's own camera tool; a model has robot.look.
		if declared.Name != command.Snap {
			s.addTool(server, order, declared.Command(), offer.ToolPrefix)
		}
	}
	session, err := server.Connect(ctx, order, nil)
	if err != nil {
		return err
	}
	open, closed := context.WithCancel(ctx)
	defer closed()
	go order.refuse(open)
	// Closing a session waits for its calls, so they are ended first.
	defer context.AfterFunc(ctx, func() { order.drain(); _ = session.Close() })()
	return session.Wait()
}

func (s *Server) addTool(server *sdk.Server, order *ordered, c node.Command, prefix string) {
	tool := &sdk.Tool{
		Name: c.ToolName(prefix), Title: c.Label, Description: c.Description, InputSchema: &jsonschema.Schema{Type: "object"},
		Annotations: &sdk.ToolAnnotations{Title: c.Label, ReadOnlyHint: c.ReadOnly},
	}
	if c.Schema != nil {
		tool.InputSchema = c.Schema
	}
	switch {
	case c.Name == command.Stop:
		// Clients ask a person before a destructive call, and a stop must not wait.
		tool.Annotations.DestructiveHint, tool.Annotations.IdempotentHint = new(false), true
		order.kinds[tool.Name] = stop
	case !c.ReadOnly:
		order.kinds[tool.Name] = action
	}
	// The daemon checks the arguments, so that its refusals read the same everywhere.
	server.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		reply, err := order.inTurn(ctx, request.Extra, func(ctx context.Context) (json.RawMessage, error) {
			client, err := s.daemon()
			if err != nil {
				return nil, err
			}
			return client.Do(ctx, local.Request{Command: c.Name, Params: request.Params.Arguments, TimeoutMS: c.Timeout.Milliseconds()})
		})
		return result(reply, err), nil
	})
}

// daemon returns the connection to the daemon, making one if there is none.
func (s *Server) daemon() (_ *local.Client, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		select {
		case <-s.client.Done():
			_ = s.client.Close()
		default:
			return s.client, nil
		}
	}
	if s.client, err = s.Dial(); err == nil {
		s.client.Role = local.Agent
	}
	return s.client, err
}

func (s *Server) hangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		_ = s.client.Close()
	}
}

// result makes a tool's result of a reply. A picture goes as an image, never as text.
func result(reply json.RawMessage, err error) *sdk.CallToolResult {
	if err != nil {
		if _, coded := errors.AsType[*node.Error](err); !coded {
			err = node.Errorf(node.CodeFailed, "%v", err)
		}
		return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
	}
	var fields map[string]json.RawMessage
	var jpeg []byte
	if !bytes.Contains(reply, []byte(`"base64"`)) || json.Unmarshal(reply, &fields) != nil ||
		string(fields["format"]) != `"jpg"` || json.Unmarshal(fields["base64"], &jpeg) != nil {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(reply)}}}
	}
	delete(fields, "base64")
	rest, _ := json.Marshal(fields) // it has just been decoded
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(rest)}, &sdk.ImageContent{Data: jpeg, MIMEType: "image/jpeg"}}}
}

// unclosed leaves a stream for its owner to close.
type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
