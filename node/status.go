package node

import (
	"context"
	"log/slog"
	"time"
)

// State is where a node stands with its gateway.
type State string

// The states of a node.
//
//	stopped → connecting → connected → reconnecting → connected …
//
// An attempt may also end in "waiting for approval" or "refused". The node goes
// on trying from both.
const (
	StateStopped      State = "stopped"
	StateConnecting   State = "connecting"
	StateConnected    State = "connected"
	StateReconnecting State = "reconnecting"
	StateWaiting      State = "waiting for approval"
	StateRefused      State = "refused"
)

// Status is a snapshot of a node's connection. It holds no secret.
type Status struct {
	State State `json:"state"`
	// Detail says what is wrong and what a person should do, or is empty.
	Detail string `json:"detail,omitempty"`
	// URL is the gateway's address, in the form under which its device token is kept.
	URL string `json:"url"`
	// GatewayVersion and Protocol are those of the latest connection. A gateway
	// tells them only to a device that it has admitted.
	GatewayVersion string `json:"gateway_version,omitempty"`
	Protocol       int    `json:"protocol,omitempty"`
	// DeviceID is the id by which the gateway lists the node.
	DeviceID string `json:"device_id"`
	// RequestID is the device pairing request that awaits approval, if any.
	RequestID string `json:"request_id,omitempty"`
	// Reconnects counts the connections made after the first.
	Reconnects int `json:"reconnects"`
}

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event, with the fields that each fills.
const (
	EventConnected    EventKind = "connected"            // Protocol, Methods
	EventDisconnected EventKind = "disconnected"         // Code, Reason
	EventReconnecting EventKind = "reconnecting"         // Attempt, Delay
	EventWaiting      EventKind = "waiting for approval" // RequestID (empty if it is the commands that wait), Reason
	EventError        EventKind = "error"                // Err
)

// Event is a change in a node's connection, given to [Options.OnEvent].
type Event struct {
	Kind      EventKind
	Protocol  int
	Methods   []string // the methods that the gateway offers
	Code      int      // the WebSocket close code; 1006 if the link just died
	Reason    string
	Attempt   int // counts from 1 after each connection
	Delay     time.Duration
	RequestID string
	Err       error
}

// Status returns the present state of the connection.
func (n *Node) Status() Status {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.status
}

func (n *Node) setState(state State, detail, requestID string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.status.State, n.status.Detail, n.status.RequestID = state, detail, requestID
}

func (n *Node) setGateway(h hello) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.status.Protocol != 0 {
		n.status.Reconnects++
	}
	n.status.GatewayVersion, n.status.Protocol = printable(h.Server.Version, 40), h.Protocol
}

func (n *Node) notify(e Event) {
	if n.opts.OnEvent != nil {
		n.opts.OnEvent(e)
	}
}

// sayOnce logs a warning unless one with this key has been logged since the last
// connection, and reports whether it did.
func (n *Node) sayOnce(key, msg string) bool {
	first := !n.said[key]
	level := slog.LevelDebug
	if first {
		level = slog.LevelWarn
		if len(n.said) >= maxRemembered {
			clear(n.said)
		}
		n.said[key] = true
	}
	n.log.Log(context.Background(), level, msg)
	return first
}
