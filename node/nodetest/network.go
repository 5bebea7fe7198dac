package nodetest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorilla/websocket"
)

const pipeURL = "ws://gateway.test"

var errClosed = errors.New("the test gateway is closed")

// Failure is a way of turning new connections away.
type Failure int

// The failures that [Gateway.Fail] can stage.
const (
	Healthy    Failure = iota // none: connections are served
	Refusing                  // connections are refused
	BadGateway                // a proxy answers HTTP 502
	Restarting                // the WebSocket opens, and closes with 1012
	Starting                  // the login is answered UNAVAILABLE, and closed with 1013
	Mute                      // connections are accepted, and nothing is ever sent
)

// Fail sets how new connections are met. It leaves existing ones alone.
func (g *Gateway) Fail(f Failure) { g.update(func() { g.failure = f }) }

// Cut silently drops every packet of the present connections, for good, and lets
// no new one through until [Gateway.Restore]. Over TCP the node's kernel still gets
// acknowledgements, so there it looks like [Gateway.Freeze].
func (g *Gateway) Cut() {
	g.update(func() {
		g.cut = true
		for w := range g.wires {
			w.cutAt.CompareAndSwap(nil, new(time.Now()))
		}
	})
}

// Freeze stalls the gateway until [Gateway.Restore]. It answers nothing, not even
// pings, and loses nothing.
func (g *Gateway) Freeze() { g.update(func() { g.frozen = true }) }

// Restore ends a cut or a freeze.
func (g *Gateway) Restore() { g.update(func() { g.cut, g.frozen = false, false }) }

// DropStale has the gateway notice at last that the cut connections are dead.
func (g *Gateway) DropStale() {
	g.update(func() {
		for w := range g.wires {
			if w.isCut() {
				w.Close()
			}
		}
	})
}

// Dial connects over an in-memory pipe. It fits [node.Options].Dial.
func (g *Gateway) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	if err := g.wait(ctx, func() bool { return !g.cut }); err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	w := g.accept(far)
	if w == nil {
		return nil, syscall.ECONNREFUSED
	}
	return pipeEnd{near, w}, nil
}

// Listen serves on a free loopback port, and returns the URL.
func (g *Gateway) Listen() (string, error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	url := "ws://" + ln.Addr().String()
	g.update(func() { g.url = url })
	g.Serve(ln)
	return url, nil
}

// Serve accepts connections from ln, in the background, until the gateway is closed.
func (g *Gateway) Serve(ln net.Listener) {
	g.update(func() { g.listeners = append(g.listeners, ln) })
	g.wg.Go(func() {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return
			}
			g.accept(conn)
		}
	})
}

// accept starts serving conn, or closes it and returns nil.
func (g *Gateway) accept(conn net.Conn) *wire {
	g.mu.Lock()
	defer g.mu.Unlock()
	failure := g.failure
	if g.closed || g.cut || failure == Refusing {
		conn.Close()
		return nil
	}
	w := &wire{Conn: conn, gateway: g}
	w.open, w.stop = context.WithCancel(context.Background())
	g.wires[w] = true
	g.wg.Go(func() {
		defer g.update(func() { delete(g.wires, w) })
		defer w.Close()
		if ws := upgrade(w, failure); ws != nil {
			g.serve(ws, w, failure)
		}
	})
	return w
}

func upgrade(w *wire, failure Failure) *websocket.Conn {
	buffered := bufio.NewReadWriter(bufio.NewReader(w), bufio.NewWriter(w))
	r, err := http.ReadRequest(buffered.Reader)
	switch {
	case err != nil:
	case failure == Mute:
		_, _ = buffered.ReadByte() // until the node gives up
	case failure == BadGateway:
		fmt.Fprint(w, "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
	case r.Header.Get("Origin") != "":
		fmt.Fprint(w, "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
	default:
		ws, _ := new(websocket.Upgrader).Upgrade(hijacker{httptest.NewRecorder(), w, buffered}, r, nil)
		return ws
	}
	return nil
}

// hijacker hands the upgrader a connection that no http.Server stands behind.
type hijacker struct {
	http.ResponseWriter
	conn     net.Conn
	buffered *bufio.ReadWriter
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) { return h.conn, h.buffered, nil }

// wire is the gateway's end of a connection, which can be cut or frozen.
type wire struct {
	net.Conn
	gateway *Gateway
	cutAt   atomic.Pointer[time.Time]
	open    context.Context
	stop    context.CancelFunc
}

func (w *wire) isCut() bool { return w.cutAt.Load() != nil }

func (w *wire) thawed() error {
	return w.gateway.wait(w.open, func() bool { return !w.gateway.frozen })
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	for w.isCut() && err == nil {
		n, err = w.Conn.Read(p)
	}
	if w.isCut() {
		<-w.open.Done() // the node's close is lost too
		return 0, net.ErrClosed
	}
	if err := w.thawed(); err != nil {
		return 0, err
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	if err := w.thawed(); err != nil || w.isCut() {
		return len(p), err
	}
	return w.Conn.Write(p)
}

func (w *wire) Close() error {
	w.stop()
	return w.Conn.Close()
}

// pipeEnd is the node's end of a pipe. It reports a cut as a kernel would.
type pipeEnd struct {
	net.Conn
	far *wire
}

// Unacknowledged is what a node's watchdog asks of a connection that is no socket.
func (p pipeEnd) Unacknowledged() time.Duration {
	if at := p.far.cutAt.Load(); at != nil {
		return time.Since(*at)
	}
	return 0
}
