package node

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/gorilla/websocket"
)

// ackReporter is a connection that stands in for the kernel, as nodetest's pipes do.
type ackReporter interface {
	// Unacknowledged returns how long the other machine has been silent while
	// data sent to it awaits acknowledgement, or 0 if none does.
	Unacknowledged() time.Duration
}

// watch pings the gateway, and returns when the link is dead.
//
// A gateway answers pings from its event loop, which can stall for seconds, so
// pongs alone cannot show a cut quickly. Its kernel acknowledges the pings even
// then, and so it is the acknowledgements that are held to LinkTimeout.
func (l *link) watch() error {
	timeout := l.node.opts.LinkTimeout
	busyPing := min(timeout/10, maxBusyPing)
	timer := time.NewTimer(idlePing)
	defer timer.Stop()
	var before time.Duration // unacked, at the previous look
	for {
		select {
		case <-l.alive.Done():
			return nil
		case <-l.busy:
			// The call itself has just shown that the link is alive.
			timer.Reset(busyPing)
			continue
		case <-timer.C:
		}
		unacked, uploading := l.transport()
		if uploading {
			l.markHeard() // the ping is queued behind a large reply
		}
		interval, patience := idlePing, idleSilence
		if !l.idle() {
			interval, patience = busyPing, busySilence
			// One look is not enough: after a pause of our own, the silence is long
			// although the data has only just left.
			if before >= timeout/2 && unacked >= timeout-2*busyPing {
				return fmt.Errorf("the link is cut: nothing acknowledged for %v", unacked.Round(time.Millisecond))
			}
		}
		if silence := time.Since(l.opened) - time.Duration(l.heard.Load()); silence >= max(patience, timeout) {
			return fmt.Errorf("the gateway has been silent for %v", silence.Round(time.Millisecond))
		}
		before = unacked
		l.pings.raise()
		timer.Reset(interval)
	}
}

// probe gives the other kernel something to acknowledge. A gateway that wakes
// from a stall to 60 pings drops the link, so while one is unanswered the probe
// is an unsolicited pong, which needs no reply (RFC 6455, section 5.5.3).
func (l *link) probe() error {
	if l.pinged.Swap(true) {
		return l.ws.WriteMessage(websocket.PongMessage, nil)
	}
	return l.ws.WriteMessage(websocket.PingMessage, nil)
}

func (l *link) transport() (unacked time.Duration, uploading bool) {
	if r, ok := l.raw.(ackReporter); ok {
		return r.Unacknowledged(), false
	}
	return socketState(l.raw)
}

func (l *link) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.calls) == 0
}

func (l *link) markHeard() { l.heard.Store(int64(time.Since(l.opened))) }

// heardReader counts each part of a frame as a sign of life, so that a large one
// on a slow link is not taken for silence.
type heardReader struct {
	io.Reader
	link *link
}

func (r heardReader) Read(p []byte) (int, error) {
	defer r.link.markHeard()
	return r.Reader.Read(p)
}

// forgotten reports whether a presence event shows this node as gone. When an
// older socket of a device closes, a protocol 3 gateway unregisters the newer one
// too, leaves it open, and gives no other sign.
func (l *link) forgotten(payload json.RawMessage) bool {
	var p struct {
		Presence []struct{ DeviceID, Reason string }
	}
	if l.hello.Protocol != 3 || json.Unmarshal(payload, &p) != nil {
		return false
	}
	for _, entry := range p.Presence {
		if entry.DeviceID == l.node.opts.Identity.ID() && entry.Reason == "disconnect" {
			return true
		}
	}
	return false
}
