package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

type object = map[string]any

var errHungUp = errors.New("the operator's connection closed")

// Error is a gateway's refusal of a request.
type Error struct {
	Code, Message string
	Details       struct{ NodeError *node.Error }
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

type frame struct {
	ID      string
	Event   string
	Payload json.RawMessage
	Error   *Error
}

// operator is an administrator's connection, made when first needed and again
// after a restart. A call takes milliseconds, where the CLI takes seconds.
type operator struct {
	identity *identity.Identity

	mu      sync.Mutex
	ws      *websocket.Conn
	waiting map[string]chan frame
	events  []frame // those of chats and approvals
}

func (o *operator) hangUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ws != nil {
		o.ws.Close()
		o.ws = nil
	}
}

func (o *operator) logIn(ws *websocket.Conn, token string) error {
	_ = ws.SetReadDeadline(time.Now().Add(30 * time.Second))
	var challenge struct {
		Payload struct {
			Nonce string
			TS    int64
		}
	}
	if err := ws.ReadJSON(&challenge); err != nil {
		return err
	}
	c := identity.Claim{ClientID: "gateway-client", ClientMode: "backend", Role: "operator", Scopes: []string{"operator.admin"},
		Platform: "linux", Token: token, Nonce: challenge.Payload.Nonce, SignedAt: challenge.Payload.TS}
	err := ws.WriteJSON(object{"type": "req", "id": "connect", "method": "connect", "params": object{
		"minProtocol": 3, "maxProtocol": 4, "role": c.Role, "scopes": c.Scopes, "auth": object{"token": token},
		"caps":   []string{"approvals"}, // the newest version asks for approval only of a client that says it can answer
		"client": object{"id": c.ClientID, "mode": c.ClientMode, "version": "0", "platform": c.Platform}, "device": o.identity.Sign(c),
	}})
	var f frame
	for err == nil && f.ID == "" {
		err = ws.ReadJSON(&f)
	}
	if f.Error != nil {
		return f.Error
	}
	return cmp.Or(err, ws.SetReadDeadline(time.Time{}))
}

func (o *operator) readLoop(ws *websocket.Conn, waiting map[string]chan frame) {
	for {
		var f frame
		err := ws.ReadJSON(&f)
		o.mu.Lock()
		if err != nil {
			for _, answers := range waiting {
				close(answers)
			}
			if ws.Close(); o.ws == ws {
				o.ws = nil
			}
			o.mu.Unlock()
			return
		}
		if f.Event == chatEvent || f.Event == approvalEvent {
			o.events = append(o.events, f)
		}
		select {
		case waiting[f.ID] <- f:
		default:
		}
		o.mu.Unlock()
	}
}

// send makes a request. The channel has room for two answers, as "agent" gives.
func (g *Gateway) send(ctx context.Context, method string, params any) (<-chan frame, error) {
	o := &g.operator
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ws == nil {
		ws, resp, err := new(websocket.Dialer).DialContext(ctx, "ws://"+g.address(), nil)
		if err != nil {
			return nil, err
		}
		resp.Body.Close()
		if err := o.logIn(ws, g.Token); err != nil {
			ws.Close()
			return nil, err
		}
		o.ws, o.waiting = ws, map[string]chan frame{}
		go o.readLoop(ws, o.waiting)
	}
	if params == nil {
		params = object{}
	}
	id := rand.Text()
	o.waiting[id] = make(chan frame, 2)
	return o.waiting[id], o.ws.WriteJSON(object{"type": "req", "id": id, "method": method, "params": params})
}

func receive(ctx context.Context, answers <-chan frame, result any) error {
	select {
	case f, ok := <-answers:
		switch {
		case !ok:
			return errHungUp
		case f.Error != nil:
			return f.Error
		case result == nil:
			return nil
		}
		return json.Unmarshal(f.Payload, result)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Call calls a method as an administrator. Params and result may be nil.
func (g *Gateway) Call(ctx context.Context, method string, params, result any) error {
	answers, err := g.send(ctx, method, params)
	if err != nil {
		return err
	}
	return receive(ctx, answers, result)
}

// Invoke is [nodetest.Gateway.Invoke] on a real gateway, except that ending ctx
// never cancels the call: only the CLI's disconnection and [Turn.Abort] do.
func (g *Gateway) Invoke(ctx context.Context, command string, params any, opts ...nodetest.InvokeOption) (json.RawMessage, error) {
	inv, err := nodetest.NewInvocation(command, params, opts...)
	if err == nil && inv.NodeID == "" {
		inv.NodeID, err = g.nodeWith(ctx, command)
	}
	if err != nil {
		return nil, err
	}
	request := object{"nodeId": inv.NodeID, "command": command, "idempotencyKey": inv.Key}
	if len(inv.Params) > 0 {
		request["params"] = inv.Params
	}
	if inv.Timeout != nil {
		request["timeoutMs"] = inv.Timeout.Milliseconds()
	}
	var result struct{ Payload json.RawMessage }
	err = g.Call(ctx, "node.invoke", request, &result)
	if refused, ok := errors.AsType[*Error](err); ok {
		// Gateways report their own timeouts and disconnections as a node's errors.
		if e := refused.Details.NodeError; e != nil && !slices.Contains([]string{"TIMEOUT", "DISCONNECTED", "NOT_CONNECTED"}, e.Code) {
			return nil, e
		}
		return nil, fmt.Errorf("%w: %w", nodetest.ErrGateway, err)
	}
	return result.Payload, err
}

// nodeWith returns the id of a connected node on which the command is in effect.
func (g *Gateway) nodeWith(ctx context.Context, command string) (string, error) {
	var list struct {
		Nodes []struct {
			NodeID    string
			Connected bool
			Commands  []string
		}
	}
	if err := g.Call(ctx, "node.list", nil, &list); err != nil {
		return "", err
	}
	for _, n := range list.Nodes {
		if n.Connected && slices.Contains(n.Commands, command) {
			return n.NodeID, nil
		}
	}
	return "", fmt.Errorf("%w: no connected node has %s", nodetest.ErrGateway, command)
}

// WaitFor waits until a connected node has the command in effect, and returns its id.
func (g *Gateway) WaitFor(command string) (nodeID string) {
	g.t.Helper()
	g.await("a node with "+command, func() bool {
		nodeID, _ = g.nodeWith(g.t.Context(), command)
		return nodeID != ""
	})
	return nodeID
}

// Admit is [Gateway.WaitFor], approving everything meanwhile.
func (g *Gateway) Admit(command string) (nodeID string) {
	g.t.Helper()
	g.await("a node with "+command, func() bool {
		g.Approve()
		nodeID, _ = g.nodeWith(g.t.Context(), command)
		return nodeID != ""
	})
	return nodeID
}

type pairingRequest struct{ RequestID, Role string }

// pending lists the requests of one kind, "device" or "node". A gateway that is restarting has none.
func (g *Gateway) pending(kind string) []pairingRequest {
	var list struct{ Pending []pairingRequest }
	_ = g.Call(g.t.Context(), kind+".pair.list", nil, &list)
	return list.Pending
}

// Approve approves every device and command list that is waiting, and reports whether any was.
func (g *Gateway) Approve() (approved bool) {
	for _, kind := range []string{"device", "node"} {
		for _, r := range g.pending(kind) {
			err := g.Call(g.t.Context(), kind+".pair.approve", object{"requestId": r.RequestID}, nil)
			approved = approved || err == nil
		}
	}
	return approved
}

// Remove unpairs a device.
func (g *Gateway) Remove(deviceID string) {
	if err := g.Call(g.t.Context(), "device.pair.remove", object{"deviceId": deviceID}, nil); err != nil {
		g.t.Errorf("remove the device: %v", err)
	}
}

// SetupCode returns a code that pairs a node in one step. Only the newest version has them.
func (g *Gateway) SetupCode() string {
	g.t.Helper()
	var result struct{ SetupCode string }
	g.check(g.Call(g.t.Context(), "device.pair.setupCode", object{"bootstrapProfile": "node", "includeQr": false, "publicUrl": g.URL}, &result))
	return result.SetupCode
}
