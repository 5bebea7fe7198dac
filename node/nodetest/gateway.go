// Package nodetest is an OpenClaw gateway that runs inside a test or a demo.
//
// It verifies signatures and refuses what real gateways refuse; package
// conformance holds it and them to the same behaviour. Nodes reach it over
// in-memory pipes, which work under testing/synctest, or over loopback TCP.
//
// Most tests need only [New], [Gateway.NodeOptions], [Gateway.WaitConnected] and
// [Gateway.Invoke]. The other methods play the gateway's owner, stage faults, or
// show what a node has sent.
package nodetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node"
)

// The gateway versions whose behaviour a [Gateway] can take on.
const (
	March     = "2026.3.28" // protocol 3; no device tokens, no approval of commands
	May       = "2026.5.28" // protocol 4; no node tools, no cancels
	September = "2026.9.6"  // protocol 4, with node tools and cancels
)

// Versions lists them, oldest first.
var Versions = []string{March, May, September}

// Options configure a [Gateway]. The zero value admits any node that has the token.
type Options struct {
	// Version is one of [Versions]. The default is the newest.
	Version string
	// Token is the shared token, random by default. Password, if set, is taken instead.
	Token, Password string
	// Pairing makes devices and their commands wait for [Gateway.Approve].
	Pairing bool
	// Allow is the allow-list of commands. Nil allows all.
	Allow []string
	// Protocol, if set, is the only protocol spoken, whatever the version.
	Protocol int
	// MaxPayload is the largest frame taken, in bytes. The default is 25 MiB.
	MaxPayload int
}

// Gateway is an in-process gateway. Its methods are safe for concurrent use.
type Gateway struct {
	wg sync.WaitGroup

	mu        sync.Mutex
	opts      Options
	changed   chan struct{} // closed and replaced at each change, to wake waiters
	closed    bool
	url       string
	listeners []net.Listener
	failure   Failure
	cut       bool
	frozen    bool
	wires     map[*wire]bool
	devices   map[string]*device
	sessions  []*session // those that get invokes, oldest first
	codes     map[string]bool
	strikes   []time.Time // what counts toward a lock-out
	locked    time.Time
	logins    []Login
	events    []Event
	calls     map[string]*pendingCall
}

// Login is the credentials of one connect request.
type Login struct {
	Token          string `json:"token"`
	Password       string `json:"password"`
	DeviceToken    string `json:"deviceToken"`
	BootstrapToken string `json:"bootstrapToken"`
}

// Event is a node.event that a node sent.
type Event struct {
	Name    string
	Payload json.RawMessage
}

// Tool is an agent tool that a node published.
type Tool struct {
	PluginID    string          `json:"pluginId"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Command     string          `json:"command"`
	Parameters  json.RawMessage `json:"parameters"`
}

// New returns a gateway. Close it when done. It panics on an unknown version.
func New(opts Options) *Gateway {
	g := &Gateway{
		changed: make(chan struct{}), wires: map[*wire]bool{}, devices: map[string]*device{},
		codes: map[string]bool{}, calls: map[string]*pendingCall{},
	}
	g.opts.Token = rand.Text()
	g.configureLocked(opts)
	return g
}

func (g *Gateway) configureLocked(opts Options) {
	opts.Version = cmp.Or(opts.Version, September)
	opts.Token = cmp.Or(opts.Token, g.opts.Token)
	opts.MaxPayload = cmp.Or(opts.MaxPayload, 25<<20)
	if !slices.Contains(Versions, opts.Version) {
		panic("nodetest: unknown gateway version " + opts.Version)
	}
	g.opts = opts
}

// NodeOptions returns options that connect a node, with a fresh identity in
// memory, to this gateway: over pipes, or over TCP once [Gateway.Listen] has been called.
func (g *Gateway) NodeOptions() node.Options {
	g.mu.Lock()
	defer g.mu.Unlock()
	opts := node.Options{URL: g.url, Token: g.opts.Token, Name: "test-node", Identity: identity.New()}
	if g.opts.Password != "" {
		opts.Token, opts.Password = "", g.opts.Password
	}
	if g.url == "" {
		opts.URL, opts.Dial = pipeURL, g.Dial
	}
	return opts
}

// Restart closes every connection with code 1012 and takes on new options, as an
// upgrade does. Pairings survive, and so does the token unless opts has one.
func (g *Gateway) Restart(opts Options) {
	g.update(func() {
		for _, s := range g.sessions {
			s.event("shutdown", object{"reason": "gateway restarting"})
			s.close(websocket.CloseServiceRestart, "service restart")
		}
		g.sessions, g.strikes, g.locked = nil, nil, time.Time{}
		g.configureLocked(opts)
	})
}

// Close drops every connection and waits for the gateway's goroutines to end.
func (g *Gateway) Close() {
	g.update(func() {
		g.closed = true
		for _, ln := range g.listeners {
			ln.Close()
		}
		for w := range g.wires {
			w.Close()
		}
	})
	g.wg.Wait()
}

// WaitConnected waits until a node is connected with its commands approved.
func (g *Gateway) WaitConnected(ctx context.Context) error {
	return g.wait(ctx, func() bool {
		return slices.ContainsFunc(g.sessions, func(s *session) bool { return !s.wire.isCut() && s.device.approved != nil })
	})
}

// Send sends every connected node a frame as it is, whether or not it makes sense.
func (g *Gateway) Send(frame string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.sessions {
		s.push(websocket.TextMessage, []byte(frame))
	}
}

// Logins returns the credentials of every connect request so far.
func (g *Gateway) Logins() []Login {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.logins)
}

// Events returns the events that nodes have sent.
func (g *Gateway) Events() []Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.events)
}

// Tools returns the tools that an agent would see.
func (g *Gateway) Tools() (tools []Tool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.sessions {
		tools = append(tools, g.toolsLocked(s)...)
	}
	return tools
}

// update makes a change under the lock and wakes those who wait for one.
func (g *Gateway) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	close(g.changed)
	g.changed = make(chan struct{})
}

// wait returns once done, which is called under the lock, is true.
func (g *Gateway) wait(ctx context.Context, done func() bool) error {
	for {
		g.mu.Lock()
		ok, closed, changed := done(), g.closed, g.changed
		g.mu.Unlock()
		switch {
		case ok:
			return nil
		case closed:
			return errClosed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
