package node

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gorilla/websocket"
)

func (n *Node) keepConnected(ctx context.Context) error {
	var attempt, failures, polls int
	backoff := firstRetry
	for {
		var s setback
		l, err := n.connect(ctx)
		switch {
		case err == nil:
			began := time.Now()
			s = n.serve(ctx, l)
			attempt, failures, polls = 0, 0, 0
			if time.Since(began) >= steadyLink {
				backoff = firstRetry
			}
		case ctx.Err() == nil:
			s, n.reoffering = n.diagnose(err), false
			n.report(s)
		}
		if ctx.Err() != nil {
			return nil
		}
		// The jitter keeps many nodes from returning to a gateway in step.
		delay := max(s.wait, backoff-rand.N(backoff/4))
		backoff = min(2*backoff, lastRetry)
		if s.state == StateWaiting {
			failures, backoff, delay = 0, firstRetry, gentlePoll
			if polls++; polls <= eagerPolls {
				delay = eagerPoll
			}
		} else {
			failures++
		}
		if n.opts.NoReconnect && !n.reoffering || (n.opts.MaxReconnects > 0 && failures > n.opts.MaxReconnects) {
			return errors.New(s.advice)
		}
		if s.state != StateWaiting {
			attempt++
			n.notify(Event{Kind: EventReconnecting, Attempt: attempt, Delay: delay})
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
		}
	}
}

// serve runs one connection to its end.
func (n *Node) serve(ctx context.Context, l *link) setback {
	n.setGateway(l.hello)
	// A reconnection that the node chose, which may recur, is not news.
	if !n.reoffering {
		clear(n.said)
		n.log.Info("connected to the gateway", "url", n.gateway.url, "version", n.Status().GatewayVersion, "name", n.opts.Name)
	}
	n.link.Store(l)
	cause := l.run(ctx)
	n.link.Store(nil)

	code, reason := websocket.CloseAbnormalClosure, cause.Error()
	if closed, ok := errors.AsType[*websocket.CloseError](cause); ok {
		code, reason = closed.Code, closed.Text
	}
	reason = n.redact(reason)
	s := setback{state: StateReconnecting, advice: fmt.Sprintf("the link to the gateway ended (%d): %s", code, reason)}
	if l.publishesTools() && !n.approved {
		s.wait = unapprovedRetry
	}
	switch n.reoffering = errors.Is(cause, errReoffer); {
	case n.reoffering:
		s.state = StateWaiting
		n.setState(s.state, "reconnecting, so that the gateway looks at its allow-list again", "")
	case ctx.Err() == nil:
		n.log.Warn("disconnected from the gateway", "code", code, "reason", reason)
		n.setState(s.state, s.advice, "")
	}
	n.notify(Event{Kind: EventDisconnected, Code: code, Reason: reason})
	return s
}

func (n *Node) report(s setback) {
	first := n.sayOnce(s.kind, s.advice)
	n.setState(s.state, s.advice, s.requestID)
	switch {
	case s.state != StateWaiting:
		n.notify(Event{Kind: EventError, Err: errors.New(s.advice)})
	case first:
		n.notify(Event{Kind: EventWaiting, RequestID: s.requestID, Reason: s.advice})
	}
}
