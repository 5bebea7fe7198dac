package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

var errShutdown = &websocket.CloseError{Code: websocket.CloseNormalClosure, Text: "the node is stopping"}

// link is one connection. It has a reader, a writer and a watchdog, none of
// which waits for another or for a handler.
type link struct {
	node  *Node
	ws    *websocket.Conn
	raw   net.Conn
	hello hello
	// scratch is the reader's.
	scratch [4 << 10]byte

	alive context.Context // ends with the link; its cause says why
	end   context.CancelCauseFunc

	out      chan []byte // unbuffered: a sender knows that the writer has its frame
	refusals chan []byte // the reader's own replies
	pings    signal
	pongs    chan string
	busy     signal // a call has begun
	approval signal // the owner has approved the node's commands

	opened time.Time
	heard  atomic.Int64 // when the gateway last sent anything, as a Duration since opened
	pinged atomic.Bool  // a ping awaits its pong
	lastID atomic.Uint64

	handlers sync.WaitGroup

	mu       sync.Mutex
	waiting  map[string]chan frame              // our requests, by id
	calls    map[string]context.CancelCauseFunc // running handlers, by invoke id
	stopping bool
}

// signal wakes a goroutine without ever blocking the one that raises it.
type signal chan struct{}

func (s signal) raise() { offer(s, struct{}{}) }

// offer sends v if c has room.
func offer[T any](c chan<- T, v T) {
	select {
	case c <- v:
	default:
	}
}

func newLink(n *Node, ws *websocket.Conn, raw net.Conn) *link {
	l := &link{
		node: n, ws: ws, raw: raw, opened: time.Now(),
		out: make(chan []byte), refusals: make(chan []byte, maxRefusals), pongs: make(chan string, 1),
		pings: make(signal, 1), busy: make(signal, 1), approval: make(signal, 1),
		waiting: map[string]chan frame{}, calls: map[string]context.CancelCauseFunc{},
	}
	l.alive, l.end = context.WithCancelCause(context.Background())
	ws.SetPongHandler(func(string) error { l.markHeard(); l.pinged.Store(false); return nil })
	ws.SetPingHandler(func(data string) error { l.markHeard(); offer(l.pongs, data); return nil })
	return l
}

// run serves the link until it fails or ctx ends, and returns why it ended.
func (l *link) run(ctx context.Context) error {
	var wg sync.WaitGroup
	wg.Go(func() { l.end(l.readLoop(context.WithoutCancel(ctx))) })
	wg.Go(func() { l.end(l.writeLoop()) })
	wg.Go(func() { l.end(l.watch()) })
	wg.Go(func() {
		select {
		case <-ctx.Done():
			l.drain()
		case <-l.alive.Done():
		}
		l.cancelCalls(ErrLinkLost)
		l.raw.Close()
	})
	l.end(l.node.announce(l))
	wg.Wait()
	return context.Cause(l.alive)
}

// drain cancels the handlers, lets them reply, and closes the link politely.
func (l *link) drain() {
	l.cancelCalls(ErrCancelled)
	timer := time.AfterFunc(shutdownGrace, func() { l.end(errShutdown) })
	defer timer.Stop()
	// This outlives the link only as long as a handler ignores its context.
	go func() {
		l.handlers.Wait()
		l.send(context.Background(), nil)
	}()
	<-l.alive.Done()
}

func (l *link) cancelCalls(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopping = true
	for _, cancel := range l.calls {
		cancel(cause)
	}
}

// read returns the next frame. One that is malformed or too large comes back
// empty: dropping the link for it would cancel the calls that are running.
func (l *link) read() (frame, error) {
	_, r, err := l.ws.NextReader()
	if err != nil {
		return frame{}, err
	}
	r = heardReader{r, l}
	// Most frames fit, and a larger one's memory is not kept.
	data := bytes.NewBuffer(l.scratch[:0])
	if _, err := data.ReadFrom(io.LimitReader(r, maxFrameBytes+1)); err != nil {
		return frame{}, err
	}
	if data.Len() > maxFrameBytes {
		l.refuseOversized(data.Bytes())
		_, err := io.Copy(io.Discard, r)
		return frame{}, err
	}
	var f frame
	// A field of an unexpected type is skipped, and the others are still filled.
	if err := json.Unmarshal(data.Bytes(), &f); err != nil {
		l.node.log.Debug("malformed frame from the gateway", "bytes", data.Len())
	}
	return f, nil
}

func (l *link) readLoop(ctx context.Context) error {
	for {
		f, err := l.read()
		if err != nil {
			return err
		}
		if f.Type == "res" {
			l.answered(f)
			continue
		}
		switch f.Event {
		case "node.invoke.request":
			l.invoke(ctx, f.Payload)
		case "node.invoke.cancel":
			l.cancel(f.Payload)
		case "node.pair.resolved":
			var p struct{ NodeID, Decision string }
			if json.Unmarshal(f.Payload, &p) == nil && p.NodeID == l.node.opts.Identity.ID() && p.Decision == "approved" {
				l.approval.raise()
			}
		case "presence":
			if l.forgotten(f.Payload) {
				return errors.New("the gateway unregistered this node when an older socket of its closed")
			}
		}
	}
}

// writeLoop sends frames until the link ends, or a nil one asks for a close. It
// needs no deadline: the watchdog closes a link that is stuck.
func (l *link) writeLoop() (err error) {
	for err == nil {
		select {
		case <-l.alive.Done():
			return nil
		case <-l.pings:
			err = l.probe()
		case data := <-l.pongs:
			err = l.ws.WriteMessage(websocket.PongMessage, []byte(data))
		case data := <-l.refusals:
			err = l.write(data)
		case data := <-l.out:
			if data == nil {
				_ = l.ws.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(errShutdown.Code, errShutdown.Text))
				l.linger()
				return errShutdown
			}
			err = l.write(data)
		}
	}
	l.linger()
	return err
}

// linger gives the reader a moment to get the gateway's close frame, which says
// more than a failed write does. Closing with data unread would also reset the
// connection, and could lose the last replies.
func (l *link) linger() {
	select {
	case <-l.alive.Done():
	case <-time.After(closeTimeout):
	}
}

func (l *link) write(data []byte) error { return l.ws.WriteMessage(websocket.TextMessage, data) }

// send hands a frame to the writer, unless the link or ctx ends first.
func (l *link) send(ctx context.Context, data []byte) {
	select {
	case l.out <- data:
	case <-l.alive.Done():
	case <-ctx.Done():
	}
}

// encode makes a request that the gateway will not close the link for.
func (l *link) encode(id, method string, params any) ([]byte, error) {
	data, err := encodeRequest(id, method, params)
	if limit := cmp.Or(l.hello.Policy.MaxPayload, defaultMaxPayload); len(data) > limit {
		return nil, fmt.Errorf("%d bytes is more than the gateway's limit of %d", len(data), limit)
	}
	return data, err
}

func (l *link) newID() string { return strconv.FormatUint(l.lastID.Add(1), 10) }

// request calls a method of the gateway. A failure there is a *refusal.
func (l *link) request(ctx context.Context, method string, params any) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	id, answer := l.newID(), make(chan frame, 1)
	data, err := l.encode(id, method, params)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.waiting[id] = answer
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, id)
	}()
	l.send(ctx, data)
	select {
	case f := <-answer:
		if !f.OK {
			f.Error.Message = l.node.redact(f.Error.Message)
			return nil, &f.Error
		}
		return f.Payload, nil
	case <-l.alive.Done():
		return nil, ErrLinkLost
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *link) answered(f frame) {
	l.mu.Lock()
	answer := l.waiting[f.ID]
	l.mu.Unlock()
	offer(answer, f)
	if !f.OK && strings.HasPrefix(f.ID, resultIDPrefix) {
		l.node.log.Error("the gateway refused a result, so its caller will time out", "reason", l.node.redact(f.Error.Message))
	}
}
