package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"
)

const resultIDPrefix = "result-"

type invokeRequest struct {
	ID, Command, ParamsJSON, IdempotencyKey string
	TimeoutMs                               *float64
}

// limit returns how long the gateway will wait, or 0 for ever. The node has to
// enforce it, since older gateways say nothing when they give up.
func (r invokeRequest) limit(c *served) time.Duration {
	const year = 365 * 24 * 3600 * 1000 // in ms; far from overflowing a Duration
	switch {
	case r.TimeoutMs == nil:
		return defaultInvokeWait
	case *r.TimeoutMs <= 0:
		return c.Timeout
	}
	return time.Duration(min(*r.TimeoutMs, year) * float64(time.Millisecond))
}

// invoke starts a handler, or refuses the call. It runs in the read loop, so it never waits.
func (l *link) invoke(ctx context.Context, payload json.RawMessage) {
	n := l.node
	received := time.Now()
	if !received.After(n.lastReceived) {
		received = n.lastReceived.Add(time.Nanosecond)
	}
	n.lastReceived = received

	var r invokeRequest
	err := json.Unmarshal(payload, &r)
	c := n.commands[r.Command]
	switch {
	case r.ID == "":
		return
	case err != nil:
		err = Errorf(CodeInvalidParams, "the gateway's request is malformed: %v", err)
	case c == nil:
		err = Errorf(CodeUnknownCommand, "%s is not a command of this node, which has %s", quote(r.Command), strings.Join(n.names, ", "))
	case len(r.ParamsJSON) > maxParamsBytes:
		err = paramsTooLarge()
	default:
		call := Call{Command: r.Command, IdempotencyKey: r.IdempotencyKey, Received: received}
		if params := strings.TrimSpace(r.ParamsJSON); params != "" {
			call.Params = json.RawMessage(params)
		}
		err = l.start(ctx, r, c, call)
	}
	if err != nil {
		l.refuse(r.ID, err)
	}
}

func (l *link) start(ctx context.Context, r invokeRequest, c *served, call Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping {
		return Errorf(CodeCancelled, "the node is stopping")
	}
	if l.calls[r.ID] != nil {
		return nil // the call that is running will answer for both
	}
	select {
	case c.slots <- struct{}{}:
	default:
		return Errorf(CodeBusy, "%d calls of %s are already running: wait for their replies", maxCalls, c.Name)
	}
	if len(l.calls) == 0 {
		l.busy.raise()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	l.calls[r.ID] = cancel
	stop := func() {}
	if limit := r.limit(c); limit > 0 {
		ctx, stop = context.WithTimeout(ctx, limit)
	}
	l.handlers.Go(func() {
		defer cancel(nil)
		defer stop()
		l.send(context.Background(), l.handle(ctx, r.ID, c, call))
		<-c.slots
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, r.ID)
	})
	return nil
}

// handle runs a handler and returns its reply. A result's own MarshalJSON may
// panic too, so encoding is inside the recovery.
func (l *link) handle(ctx context.Context, id string, c *served, call Call) (reply []byte) {
	defer func() {
		if p := recover(); p != nil {
			l.node.log.Error("a handler panicked", "command", c.Name, "panic", fmt.Sprint(p), "stack", string(debug.Stack()))
			reply = l.failure(id, Errorf(CodeInternal, "%s failed because of a bug in the node; its log has the details", c.Name))
		}
	}()
	if err := checkParams(call.Params); err != nil {
		return l.failure(id, err)
	}
	result, err := c.Handler(ctx, call)
	if err != nil {
		return l.failure(id, err)
	}
	if reply, err = l.result(id, result, nil); err != nil {
		l.node.log.Error("a result cannot be sent", "command", c.Name, "error", err)
		return l.failure(id, Errorf(CodeInternal, "%s ran, but its result cannot be sent: %v", c.Name, err))
	}
	return reply
}

func (l *link) result(id string, payload any, failure *Error) ([]byte, error) {
	return l.encode(resultIDPrefix+l.newID(), "node.invoke.result", struct {
		ID      string `json:"id"`
		NodeID  string `json:"nodeId"`
		OK      bool   `json:"ok"`
		Payload any    `json:"payload,omitempty"`
		Error   *Error `json:"error,omitempty"`
	}{id, l.node.opts.Identity.ID(), failure == nil, payload, failure})
}

// failure encodes an error reply. A gateway drops one with an empty code or message.
func (l *link) failure(id string, err error) []byte {
	e := Error{Message: err.Error()}
	coded, ok := errors.AsType[*Error](err)
	switch {
	case ok:
		e = *coded
	case errors.Is(err, context.DeadlineExceeded):
		e.Code = CodeDeadline
	case errors.Is(err, context.Canceled), errors.Is(err, ErrCancelled):
		e.Code = CodeCancelled
	}
	if e.Code == "NODE_NOT_READY" {
		e.Code = "NOT_READY" // the gateway would send the call again
	}
	e.Code = cmp.Or(e.Code, CodeFailed)
	e.Message = cmp.Or(e.Message, "no reason was given")
	reply, err := l.result(id, nil, &e)
	if err != nil {
		reply, _ = l.result(id, nil, &Error{Code: printable(e.Code, maxQuoted), Message: printable(e.Message, maxDescription)})
	}
	return reply
}

// refuse answers from the read loop. If the gateway is not reading and the queue
// is full, the refusal is dropped and that caller times out.
func (l *link) refuse(id string, err error) { offer(l.refusals, l.failure(id, err)) }

// refuseOversized answers a call whose frame is too large to parse. Every gateway
// writes the call's id first.
func (l *link) refuseOversized(start []byte) {
	rest, isCall := bytes.CutPrefix(start, []byte(`{"type":"event","event":"node.invoke.request","payload":{"id":"`))
	if id, _, _ := bytes.Cut(rest, []byte(`"`)); isCall && len(id) <= maxID {
		l.refuse(string(id), paramsTooLarge())
	}
}

func (l *link) cancel(payload json.RawMessage) {
	var p struct{ InvokeID string }
	_ = json.Unmarshal(payload, &p) // a malformed cancel names no call
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.calls[p.InvokeID]; cancel != nil {
		cancel(ErrCancelled)
	}
}
