package nodetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/robotnode/robotnode/node"
)

const defaultTimeout = 30 * time.Second

// ErrGateway marks a call that the gateway itself failed: it timed out, the node
// was away or left, or the command is not in effect. A node's own error is a [*node.Error].
var ErrGateway = errors.New("gateway")

func gatewayError(code, message string) error {
	return fmt.Errorf("%w: %s: %s", ErrGateway, code, message)
}

// Invocation is a call as an operator asks for it. Only a client of a real gateway
// needs it; see [NewInvocation].
type Invocation struct {
	Command string
	// Params is JSON, or nil for none.
	Params json.RawMessage
	// NodeID is the device to call; empty for the one that connected last.
	NodeID string
	// Key is the idempotency key.
	Key string
	// Timeout is nil for the gateway's 30 s.
	Timeout *time.Duration
}

// InvokeOption changes an [Invocation].
type InvokeOption func(*Invocation)

// WithKey sets the idempotency key, which is otherwise random.
func WithKey(key string) InvokeOption { return func(i *Invocation) { i.Key = key } }

// WithTimeout sets how long the gateway waits; 0 is for ever.
func WithTimeout(d time.Duration) InvokeOption { return func(i *Invocation) { i.Timeout = &d } }

// WithNode picks the node, by device id.
func WithNode(deviceID string) InvokeOption { return func(i *Invocation) { i.NodeID = deviceID } }

// NewInvocation gathers the arguments of [Gateway.Invoke], so that a client of a
// real gateway can take the same ones.
func NewInvocation(command string, params any, opts ...InvokeOption) (inv Invocation, err error) {
	inv = Invocation{Command: command, Key: rand.Text()}
	for _, opt := range opts {
		opt(&inv)
	}
	switch p := params.(type) {
	case nil:
	case string:
		inv.Params = json.RawMessage(p)
	case json.RawMessage:
		inv.Params = p
	default:
		inv.Params, err = json.Marshal(p)
	}
	return inv, err
}

type outcome struct {
	payload json.RawMessage
	err     error
}

type pendingCall struct {
	session *session
	done    chan outcome
}

func (c *pendingCall) finish(payload json.RawMessage, err error) {
	select {
	case c.done <- outcome{payload, err}:
	default:
	}
}

// Invoke calls a command and returns the node's payload. Params may be nil, a
// string or [json.RawMessage] (sent as it is), or a value to encode.
//
// Ending ctx abandons the call. On that and on a timeout, only [September] sends
// the node a cancel.
func (g *Gateway) Invoke(ctx context.Context, command string, params any, opts ...InvokeOption) (json.RawMessage, error) {
	inv, err := NewInvocation(command, params, opts...)
	if err != nil {
		return nil, err
	}
	id, timeout := rand.Text(), *cmp.Or(inv.Timeout, new(defaultTimeout))
	call, err := g.dispatch(id, inv, timeout)
	if err != nil {
		return nil, err
	}
	defer g.update(func() { delete(g.calls, id) })
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case o := <-call.done:
		return o.payload, o.err
	case <-expired:
		err = gatewayError("TIMEOUT", "node invoke timed out")
	case <-ctx.Done():
		err = ctx.Err()
	}
	if s := call.session; s.version == September {
		s.event("node.invoke.cancel", object{"invokeId": id, "nodeId": s.device.id})
	}
	return nil, err
}

func (g *Gateway) dispatch(id string, inv Invocation, timeout time.Duration) (*pendingCall, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.sessionLocked(inv.NodeID)
	if s == nil {
		return nil, gatewayError("NOT_CONNECTED", "node not connected")
	}
	if !g.inEffectLocked(s, inv.Command) {
		return nil, gatewayError("INVALID_REQUEST", "node command not allowed: "+inv.Command)
	}
	request := struct {
		ID             string  `json:"id"`
		NodeID         string  `json:"nodeId"`
		Command        string  `json:"command"`
		ParamsJSON     *string `json:"paramsJSON"`
		TimeoutMs      *int64  `json:"timeoutMs,omitempty"`
		IdempotencyKey string  `json:"idempotencyKey"`
	}{ID: id, NodeID: s.device.id, Command: inv.Command, IdempotencyKey: inv.Key}
	if len(inv.Params) > 0 {
		request.ParamsJSON = new(string(inv.Params))
	}
	if inv.Timeout != nil || s.version == September {
		request.TimeoutMs = new(timeout.Milliseconds())
	}
	g.calls[id] = &pendingCall{s, make(chan outcome, 1)}
	s.event("node.invoke.request", request)
	return g.calls[id], nil
}

func (g *Gateway) resultLocked(s *session, params json.RawMessage) (any, *refusal) {
	var p struct {
		ID, NodeID  string
		OK          *bool
		Payload     json.RawMessage
		PayloadJSON string
		Error       *struct{ Code, Message *string }
	}
	empty := func(text *string) bool { return text != nil && *text == "" }
	if strictly(params, &p) != nil || p.OK == nil || p.ID == "" || (p.Error != nil && (empty(p.Error.Code) || empty(p.Error.Message))) {
		return nil, invalid("invalid node.invoke.result params")
	}
	if p.NodeID != s.device.id {
		return nil, invalid("nodeId mismatch")
	}
	call := g.calls[p.ID]
	switch {
	case call == nil || call.session != s:
		return object{"ok": true, "ignored": true}, nil
	case *p.OK && p.PayloadJSON != "":
		call.finish(json.RawMessage(p.PayloadJSON), nil)
	case *p.OK:
		call.finish(p.Payload, nil)
	case p.Error == nil:
		call.finish(nil, gatewayError("UNAVAILABLE", "node invoke failed"))
	default:
		call.finish(nil, &node.Error{Code: *cmp.Or(p.Error.Code, new("")), Message: *cmp.Or(p.Error.Message, new(""))})
	}
	return object{"ok": true}, nil
}
