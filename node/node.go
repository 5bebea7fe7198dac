// Package node makes a Go program a node of an OpenClaw gateway: a device whose
// commands an AI agent can call.
//
// Declare commands with [Typed], pass them to [New], and call [Node.Run]. The
// node pairs, keeps its device token, publishes its commands as agent tools,
// watches the link and reconnects. One build works with gateway protocols 3 and 4.
//
// Package nodetest has a gateway to test a node with, and package plugin gives a
// node's tools to gateways that do not take them from the node itself.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// ErrNotConnected is returned by [Node.Emit] while the node has no link.
var ErrNotConnected = errors.New("not connected to the gateway")

// Node is an OpenClaw node. Its methods are safe for concurrent use.
type Node struct {
	opts     Options
	log      *slog.Logger
	gateway  endpoint
	setup    setupCode
	names    []string // the commands, in the order given
	commands map[string]*served
	tools    []tool

	running atomic.Bool
	link    atomic.Pointer[link]

	// These belong to Run's goroutine.
	said       map[string]bool // what has been logged since the last connection
	refused    []credential    // turned down by the gateway since then
	approved   bool            // the gateway has confirmed that the owner approved the commands
	reoffering bool            // the last link was ended with errReoffer

	lastReceived time.Time // belongs to the read loop, of which there is one at a time

	mu     sync.Mutex
	status Status
}

// New checks the options and the commands, and returns a node that has not yet
// connected. It returns [ErrNoCredentials] if it has nothing to log in with.
func New(opts Options, commands ...Command) (*Node, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{opts: opts, log: opts.Logger, said: map[string]bool{}}
	if n.setup, err = parseSetupCode(opts.SetupCode); err != nil {
		return nil, err
	}
	if n.gateway, err = chooseEndpoint(opts, n.setup); err != nil {
		return nil, err
	}
	if err := n.register(commands); err != nil {
		return nil, err
	}
	if opts.Identity == nil {
		if n.opts.Identity, err = defaultIdentity(opts.Name); err != nil {
			return nil, err
		}
	}
	if len(n.credentials()) == 0 {
		return nil, ErrNoCredentials
	}
	n.status = Status{State: StateStopped, URL: n.gateway.url, DeviceID: n.opts.Identity.ID()}
	return n, nil
}

// Run connects and serves commands until ctx ends, and then returns nil. On the
// way out it cancels running handlers and gives them two seconds to reply.
//
// It returns an error only if [Options.NoReconnect] or [Options.MaxReconnects]
// makes it give up, or if the node is already running.
func (n *Node) Run(ctx context.Context) error {
	if !n.running.CompareAndSwap(false, true) {
		return errors.New("the node is already running")
	}
	defer n.running.Store(false)
	n.setState(StateConnecting, "", "")
	err := n.keepConnected(ctx)
	detail := ""
	if err != nil {
		detail = err.Error()
	}
	n.setState(StateStopped, detail, "")
	return err
}

// Emit sends the gateway a node event and waits for it to be accepted. The event
// "agent.request", with a payload such as {"message": "the lamp has failed"},
// starts an agent turn. Nothing is queued: with no link, Emit returns
// [ErrNotConnected]. It waits for ten seconds at most.
func (n *Node) Emit(ctx context.Context, event string, payload any) error {
	l := n.link.Load()
	if l == nil {
		return ErrNotConnected
	}
	params := struct {
		Event   string `json:"event"`
		Payload any    `json:"payload,omitempty"`
	}{event, payload}
	if _, err := l.request(ctx, "node.event", params); err != nil {
		return fmt.Errorf("emit %s: %w", event, err)
	}
	return nil
}
