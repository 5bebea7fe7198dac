package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// setback is why a node is not connected, and what to do about it.
type setback struct {
	state     State
	kind      string // setbacks of one kind are logged once
	advice    string
	requestID string
	wait      time.Duration // the least time before the next attempt
}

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

// loginError says that the gateway refused every credential.
type loginError struct{ tried []credential }

func (e loginError) Error() string {
	var sources []string
	for _, c := range e.tried {
		sources = append(sources, c.source())
	}
	return "the gateway refused " + strings.Join(sources, ", and then ") + ": set OPENCLAW_GATEWAY_TOKEN to its " +
		"gateway.auth.token (or OPENCLAW_GATEWAY_PASSWORD to its password, or a new OPENCLAW_SETUP_CODE) and restart this node"
}

func (n *Node) diagnose(err error) setback {
	if r, ok := errors.AsType[*refusal](err); ok {
		return n.diagnoseRefusal(r)
	}
	if _, ok := errors.AsType[loginError](err); ok {
		return setback{state: StateRefused, kind: "login", advice: err.Error(), wait: refusedRetry}
	}
	text := n.redact(err.Error())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return setback{state: StateRefused, kind: "certificate",
			advice: text + ": for a gateway's own certificate, set OPENCLAW_GATEWAY_FINGERPRINT to its SHA-256"}
	}
	if errors.Is(err, errPublicAddress) || errors.Is(err, errWrongCertificate) {
		return setback{state: StateRefused, kind: "unsafe", advice: text}
	}
	return setback{state: StateReconnecting, kind: "unreachable", advice: fmt.Sprintf(
		"cannot reach the gateway at %s (%s): check OPENCLAW_GATEWAY_URL (wss:// if it has TLS), that the gateway is running, "+
			"and, if it is on another machine, that its gateway.bind is lan", n.gateway.url, text)}
}

func (n *Node) diagnoseRefusal(r *refusal) setback {
	after := time.Duration(min(max(r.RetryAfterMs, 0), float64(maxLockout.Milliseconds()))) * time.Millisecond
	switch theirs := r.Details.ExpectedProtocol; {
	case r.Details.Code == "PAIRING_REQUIRED" || r.Code == "NOT_PAIRED":
		return n.awaitingPairing(r.Details.RequestID)
	case r.Details.Code == "AUTH_RATE_LIMITED":
		after = cmp.Or(after, defaultLockout)
		return setback{state: StateRefused, kind: "locked out", wait: after, advice: fmt.Sprintf(
			"the gateway has locked this address out after too many attempts: trying again in %v", after.Round(time.Second))}
	case theirs != 0:
		older := "this node"
		if theirs < minProtocol {
			older = "the gateway"
		}
		return setback{state: StateRefused, kind: "protocol", wait: gentlePoll, advice: fmt.Sprintf(
			"the gateway speaks protocol %d and this node speaks %d to %d: upgrade %s", theirs, minProtocol, maxProtocol, older)}
	case r.Retryable || r.Code == "UNAVAILABLE":
		return setback{state: StateReconnecting, kind: "starting", wait: after, advice: "the gateway is not ready: " + n.redact(r.Message)}
	}
	advice := n.redact(r.Error())
	return setback{state: StateRefused, kind: advice, wait: refusedRetry, advice: advice}
}
