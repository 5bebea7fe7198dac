package nodetest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	tickInterval = 30 * time.Second
	pingInterval = 25 * time.Second
)

type object = map[string]any

type request struct {
	Type, ID, Method string
	Params           json.RawMessage
}

// refusal is the error of a response.
type refusal struct {
	Code         string `json:"code"`
	Message      string `json:"message"`
	Retryable    bool   `json:"retryable,omitempty"`
	RetryAfterMs int64  `json:"retryAfterMs,omitempty"`
	Details      object `json:"details,omitempty"`
	closeCode    int
}

func invalid(message string) *refusal { return &refusal{Code: "INVALID_REQUEST", Message: message} }

// session is one WebSocket. The gateway's lock guards the fields from device on.
type session struct {
	ws    *websocket.Conn
	wire  *wire
	nonce string

	// Frames queue without limit, so that nothing waits for a node under the gateway's lock.
	queueMu sync.Mutex
	queue   []message
	queued  chan struct{}

	device  *device
	version string
	offered []string // declared, and allowed at the time
	tools   []Tool
}

type message struct {
	kind int
	data []byte
}

func (s *session) push(kind int, data []byte) {
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	s.queue = append(s.queue, message{kind, data})
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

func (s *session) send(frame any) {
	data, _ := json.Marshal(frame) // made only of what encodes
	s.push(websocket.TextMessage, data)
}

func (s *session) event(name string, payload any) {
	s.send(struct {
		Type    string `json:"type"`
		Event   string `json:"event"`
		Payload any    `json:"payload"`
	}{"event", name, payload})
}

func (s *session) respond(id string, payload any, r *refusal) {
	if r != nil {
		s.send(object{"type": "res", "id": id, "ok": false, "error": r})
		return
	}
	s.send(object{"type": "res", "id": id, "ok": true, "payload": payload})
}

func (s *session) close(code int, reason string) {
	s.push(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason))
}

func (s *session) writeLoop(pings bool) {
	tick, ping := time.NewTicker(tickInterval), time.NewTicker(pingInterval)
	defer tick.Stop()
	defer ping.Stop()
	for {
		select {
		case <-s.wire.open.Done():
			return
		case now := <-tick.C:
			s.event("tick", object{"ts": now.UnixMilli()})
		case <-ping.C:
			if pings {
				s.push(websocket.PingMessage, nil)
			}
		case <-s.queued:
		}
		s.queueMu.Lock()
		batch := s.queue
		s.queue = nil
		s.queueMu.Unlock()
		for _, m := range batch {
			err := s.ws.WriteMessage(m.kind, m.data)
			if !s.wire.isCut() && (err != nil || m.kind == websocket.CloseMessage) {
				s.wire.Close()
			}
		}
	}
}

func (g *Gateway) serve(ws *websocket.Conn, w *wire, failure Failure) {
	s := &session{ws: ws, wire: w, nonce: rand.Text(), queued: make(chan struct{}, 1)}
	g.update(func() {
		s.version = g.opts.Version
		ws.SetReadLimit(int64(g.opts.MaxPayload))
	})
	ws.SetPingHandler(func(data string) error { s.push(websocket.PongMessage, []byte(data)); return nil })
	g.wg.Go(func() { s.writeLoop(s.version != March) })
	defer g.update(func() { g.leaveLocked(s) })

	if failure == Restarting {
		s.close(websocket.CloseServiceRestart, "service restart")
	}
	s.event("connect.challenge", object{"nonce": s.nonce, "ts": time.Now().UnixMilli()})
	for {
		_, data, err := ws.ReadMessage()
		if err != nil {
			return
		}
		var req request
		if json.Unmarshal(data, &req) != nil || req.Type != "req" {
			continue
		}
		g.update(func() {
			if s.device != nil {
				payload, r := g.handleLocked(s, req)
				s.respond(req.ID, payload, r)
				return
			}
			hello, r := g.admitLocked(s, req, failure)
			s.respond(req.ID, hello, r)
			if r != nil {
				s.close(r.closeCode, r.Code)
			}
		})
	}
}

func (g *Gateway) leaveLocked(gone *session) {
	for _, c := range g.calls {
		if c.session == gone {
			c.finish(nil, gatewayError("DISCONNECTED", "node disconnected"))
		}
	}
	g.sessions = slices.DeleteFunc(g.sessions, func(s *session) bool {
		// This version unregisters by device, and so forgets a newer socket too.
		stale := gone.version == March && s.version == March && s.device == gone.device
		if stale {
			s.event("presence", object{"presence": []object{{"deviceId": s.device.id, "reason": "disconnect"}}})
		}
		return s == gone || stale
	})
}

// strictly decodes params, refusing unknown fields as gateways do.
func strictly(params json.RawMessage, into any) error {
	dec := json.NewDecoder(bytes.NewReader(params))
	dec.DisallowUnknownFields()
	return dec.Decode(into)
}

// The gateway's rule is written here again, so that it checks the node's.
var toolName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

func (g *Gateway) handleLocked(s *session, req request) (any, *refusal) {
	gated := req.Method == "node.event" || req.Method == "node.pending.pull"
	if gated && s.version == September && (s.device.approved == nil || !slices.Contains(g.sessions, s)) {
		return nil, &refusal{Code: "UNAVAILABLE", Message: "node pairing changed", Details: object{"code": "PAIRING_CHANGED"}}
	}
	switch {
	case req.Method == "node.invoke.result":
		return g.resultLocked(s, req.Params)
	case req.Method == "node.pending.pull":
		return object{"nodeId": s.device.id, "actions": []any{}}, nil
	case req.Method == "node.event":
		var p struct {
			Event, PayloadJSON string
			Payload            json.RawMessage
		}
		if strictly(req.Params, &p) != nil || p.Event == "" {
			return nil, invalid("invalid node.event params")
		}
		g.events = append(g.events, Event{p.Event, p.Payload})
		return object{"ok": true}, nil
	case req.Method == "node.pluginTools.update" && s.version == September:
		var p struct{ Tools []Tool }
		if strictly(req.Params, &p) != nil || p.Tools == nil || slices.ContainsFunc(p.Tools, func(t Tool) bool {
			return len(t.Name) > 64 || !toolName.MatchString(t.Name) || t.PluginID == "" || t.Description == ""
		}) {
			return nil, invalid("invalid node.pluginTools.update params")
		}
		s.tools = p.Tools
		return object{"nodeId": s.device.id, "tools": g.toolsLocked(s)}, nil
	}
	return nil, invalid("unauthorized role: node")
}

func (g *Gateway) toolsLocked(s *session) []Tool {
	return slices.DeleteFunc(append([]Tool{}, s.tools...), func(t Tool) bool { return !g.inEffectLocked(s, t.Command) })
}
