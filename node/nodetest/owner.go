package nodetest

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"
)

const (
	requestLife        = 5 * time.Minute
	closeDeviceRemoved = 4001
)

// device is what the gateway remembers of a key.
type device struct {
	id       string
	platform string // as approved; empty if the device is not paired
	token    string
	approved []string // nil until the first approval

	request, requestedPlatform string
	requestedAt                time.Time
}

// pair admits the device, or files a request for the owner.
func (d *device) pair(platform string, silently bool) *refusal {
	if silently || d.platform == platform {
		d.platform = platform
		return nil
	}
	if d.request == "" || time.Since(d.requestedAt) > requestLife {
		d.request, d.requestedAt = rand.Text(), time.Now()
	}
	d.requestedPlatform = platform
	reason := "not-paired"
	if d.platform != "" {
		reason = "metadata-upgrade"
	}
	return &refusal{Code: "NOT_PAIRED", Message: "pairing required",
		Details: object{"code": "PAIRING_REQUIRED", "reason": reason, "requestId": d.request}}
}

// Approve approves all that is waiting, and reports whether anything was. A new
// node needs it twice: for the device, and once it has connected, for its commands.
func (g *Gateway) Approve() (approved bool) {
	g.update(func() {
		for _, d := range g.devices {
			if d.request != "" {
				d.platform, d.request, approved = d.requestedPlatform, "", true
			}
		}
		for _, s := range g.sessions {
			d := s.device
			if d.approved != nil && !slices.ContainsFunc(s.offered, func(c string) bool { return !slices.Contains(d.approved, c) }) {
				continue
			}
			d.approved, approved = s.offered, true
			if s.version == September {
				s.event("node.pair.resolved", object{"decision": "approved", "nodeId": d.id})
			}
		}
	})
	return approved
}

// Allow replaces the allow-list. A connected node gains no command by it until it reconnects.
func (g *Gateway) Allow(commands ...string) {
	g.update(func() { g.opts.Allow = append([]string{}, commands...) })
}

// Remove unpairs a device, voids its token and closes its connection.
func (g *Gateway) Remove(deviceID string) {
	g.update(func() {
		delete(g.devices, deviceID)
		if s := g.sessionLocked(deviceID); s != nil {
			s.close(closeDeviceRemoved, "device removed")
		}
	})
}

// SetupCode returns a code that pairs one node, once, with no approval.
func (g *Gateway) SetupCode() string {
	code := object{"bootstrapToken": rand.Text()}
	g.update(func() {
		g.codes[code["bootstrapToken"].(string)] = true
		code["url"] = cmp.Or(g.url, pipeURL)
	})
	data, _ := json.Marshal(code) // strings always encode
	return base64.RawURLEncoding.EncodeToString(data)
}

func (g *Gateway) allowedLocked(command string) bool {
	return g.opts.Allow == nil || slices.Contains(g.opts.Allow, command)
}

func (g *Gateway) inEffectLocked(s *session, command string) bool {
	return g.allowedLocked(command) && slices.Contains(s.offered, command) && slices.Contains(s.device.approved, command)
}

// sessionLocked returns a device's session, or for "" the newest of any.
func (g *Gateway) sessionLocked(deviceID string) *session {
	for _, s := range slices.Backward(g.sessions) {
		if deviceID == "" || s.device.id == deviceID {
			return s
		}
	}
	return nil
}
