package node

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"
)

// setback is why a node is not connected, and what to do about it.
type setback struct {
	state     State
	kind      string // setbacks of one kind are logged once
	advice    string
	requestID string
	wait      time.Duration // the least time before the next attempt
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
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return setback{state: StateRefused, kind: "clock", advice: text + ": if this device's clock is wrong, the node connects " +
			"once it is set; if not, renew the certificate. One pinned by OPENCLAW_GATEWAY_FINGERPRINT needs no clock"}
	}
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

func (n *Node) awaitingPairing(id string) setback {
	request := "request " + id
	if !shellSafe(id) {
		id, request = "", "see `openclaw devices list`"
	}
	return setback{state: StateWaiting, kind: "pairing " + id, requestID: id, advice: fmt.Sprintf(
		"device %s is waiting for approval (%s): on the gateway, allow its commands first, then run `openclaw %s`",
		n.opts.Identity.ID(), request, approveCommand(id))}
}
