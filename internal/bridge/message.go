package bridge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/robotnode/robotnode/node"
)

// The codes of a call's errors, beside the SDK's.
const (
	codeToolError   = "TOOL_ERROR"
	codeUnavailable = "UNAVAILABLE"
)

// JSON-RPC's own error codes.
const (
	rpcNoMethod      = -32601
	rpcInvalidParams = -32602
)

// message is a JSON-RPC 2.0 request, notification or response.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// reply is what a successful call returns to the gateway.
type reply struct {
	Success bool   `json:"success"`
	Content string `json:"content"`
}

func parse(line []byte) (m message, err error) {
	if json.Unmarshal(line, &m) != nil || m.Method == "" && m.ID == nil {
		return m, fmt.Errorf("not a JSON-RPC message: %s", quote(string(line)))
	}
	return m, nil
}

// line encodes a message, whose raw fields must be valid JSON.
func (m message) line() []byte {
	m.Version = "2.0"
	return append(encode(m), '\n')
}

func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v) // only strings, numbers and JSON already checked
	return data
}

// outcome turns a response into a call's reply or error.
func (m message) outcome() (reply, error) {
	if m.Error != nil {
		return reply{}, node.Errorf(codeToolError, "%s", cmp.Or(m.Error.Message, "the program gave no reason"))
	}
	var result struct {
		Content json.RawMessage `json:"content"`
		IsError bool            `json:"is_error"`
	}
	if json.Unmarshal(m.Result, &result) != nil || result.Content == nil {
		return reply{}, node.Errorf(codeToolError, `the program's result is not like {"content":"…","is_error":false}: %s`, quote(string(m.Result)))
	}
	// Always text: a gateway would take a list for a tool result of its own format.
	content := string(result.Content)
	if result.Content[0] == '"' {
		_ = json.Unmarshal(result.Content, &content) // a valid JSON string
	}
	if result.IsError {
		return reply{}, node.Errorf(codeToolError, "%s", cmp.Or(content, "the program gave no reason"))
	}
	return reply{true, content}, nil
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

const commandPrefix = "ext."

// declaration reads the parameters of tools.register into a command with no handler.
// It refuses all that node.New would, since that would fail every program's tools.
func declaration(params json.RawMessage, toolPrefix string) (node.Command, error) {
	var p struct {
		Name, Description string
		Schema            json.RawMessage
	}
	if json.Unmarshal(params, &p) != nil {
		return node.Command{}, errors.New(`the params must be like {"name":"…","description":"…","schema":{…}}`)
	}
	c := node.Command{Name: commandPrefix + p.Name, Description: p.Description}
	switch {
	case !toolName.MatchString(p.Name):
		return c, fmt.Errorf("the name %s must be letters, digits, _ or -", quote(p.Name))
	case len(c.ToolName(toolPrefix)) > maxToolName:
		return c, fmt.Errorf("the tool's name, %s, is over %d characters", quote(c.ToolName(toolPrefix)), maxToolName)
	case utf8.RuneCountInString(p.Description) > maxDescription:
		return c, fmt.Errorf("the description of %s is over %d characters", p.Name, maxDescription)
	case len(p.Schema) > maxSchemaBytes:
		return c, fmt.Errorf("the schema of %s is over %d bytes", p.Name, maxSchemaBytes)
	}
	schema, err := objectSchema(p.Schema)
	if err != nil {
		return c, fmt.Errorf("the schema of %s: %w", p.Name, err)
	}
	c.Schema = schema
	return c, nil
}

func objectSchema(text json.RawMessage) (*jsonschema.Schema, error) {
	schema := new(jsonschema.Schema)
	if !absent(text) {
		var tree map[string]any
		if json.Unmarshal(text, &tree) != nil {
			return nil, errors.New("it must be an object")
		}
		if depth(tree) > maxSchemaDepth {
			return nil, fmt.Errorf("it is nested more than %d deep", maxSchemaDepth)
		}
		if err := json.Unmarshal(text, schema); err != nil {
			return nil, err
		}
	}
	if schema.Type = cmp.Or(schema.Type, "object"); schema.Type != "object" || schema.Types != nil {
		return nil, errors.New(`its type must be "object"`)
	}
	// Some model providers refuse a whole request over an object with no properties.
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	_, err := json.Marshal(schema)
	return schema, err
}

// depth returns how deeply the objects and lists of decoded JSON are nested.
func depth(tree any) (deepest int) {
	switch tree := tree.(type) {
	case map[string]any:
		return depth(slices.Collect(maps.Values(tree)))
	case []any:
		for _, item := range tree {
			deepest = max(deepest, depth(item))
		}
		return deepest + 1
	}
	return 0
}

// execution returns the parameters of tools.execute for a call.
func execution(call node.Call) (json.RawMessage, error) {
	arguments := json.RawMessage(bytes.TrimSpace(call.Params))
	if absent(arguments) {
		arguments = json.RawMessage("{}")
	}
	if arguments[0] != '{' {
		return nil, node.Errorf(node.CodeInvalidParams, "the parameters of %s must be an object", call.Command)
	}
	return json.Marshal(struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}{strings.TrimPrefix(call.Command, commandPrefix), arguments})
}

func absent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

func quote(text string) string {
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "…"
	}
	return fmt.Sprintf("%q", text)
}
