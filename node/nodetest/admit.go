package nodetest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSkew    = 2 * time.Minute
	maxStrikes = 10 // in a minute
	lockout    = 5 * time.Minute
)

var clientIDs = []string{"node-host", "gateway-client", "cli", "test", "openclaw-macos", "openclaw-ios", "openclaw-android"}

type connectParams struct {
	MinProtocol, MaxProtocol int
	Client                   struct {
		ID, Mode, Version, Platform, DeviceFamily, ModelIdentifier, InstanceID string
		DisplayName                                                            *string
	}
	Role                       string
	Scopes, Caps, Commands     []string
	Permissions                map[string]bool
	Locale, UserAgent, PathEnv string
	Auth                       Login
	Device                     struct {
		ID, PublicKey, Signature, Nonce string
		SignedAt                        int64
	}
}

func denied(code string) *refusal {
	r := invalid(strings.ToLower(strings.ReplaceAll(code, "_", " ")))
	r.Details = object{"code": code}
	return r
}

// admitLocked answers the first request of a connection.
func (g *Gateway) admitLocked(s *session, req request, failure Failure) (hello object, r *refusal) {
	defer func() {
		if r != nil {
			r.closeCode = cmp.Or(r.closeCode, websocket.ClosePolicyViolation)
		}
	}()
	if failure == Starting {
		return nil, &refusal{Code: "UNAVAILABLE", Message: "gateway starting", Retryable: true, RetryAfterMs: 500,
			Details: object{"reason": "startup-sidecars"}, closeCode: websocket.CloseTryAgainLater}
	}
	p, r := parseConnect(req)
	if r != nil {
		return nil, r
	}
	g.logins = append(g.logins, p.Auth)
	protocol, r := g.negotiateLocked(p)
	if r = cmp.Or(r, verify(p, s.nonce)); r != nil {
		return nil, r
	}
	if g.devices[p.Device.ID] == nil {
		g.devices[p.Device.ID] = &device{id: p.Device.ID}
	}
	d := g.devices[p.Device.ID]
	invited, r := g.authenticateLocked(d, p.Auth)
	if r != nil {
		return nil, r
	}
	if r := d.pair(p.Client.Platform+"/"+p.Client.DeviceFamily, invited || !g.opts.Pairing); r != nil {
		return nil, r
	}

	s.device = d
	s.offered = slices.DeleteFunc(append([]string{}, p.Commands...), func(c string) bool { return !g.allowedLocked(c) })
	if invited || !g.opts.Pairing || s.version == March {
		d.approved = s.offered
	}
	if d.approved == nil && s.version == September {
		g.strikeLocked()
	}
	g.sessions = append(slices.DeleteFunc(g.sessions, func(old *session) bool { return old.device == d }), s)
	return welcome(s, protocol, g.opts.MaxPayload), nil
}

func welcome(s *session, protocol, maxPayload int) object {
	methods := []string{"node.invoke.result", "node.event", "node.pending.pull"}
	if s.version == September {
		methods = append(methods, "node.pluginTools.update")
	}
	hello := object{
		"type": "hello-ok", "protocol": protocol,
		"server":   object{"version": s.version, "connId": s.nonce},
		"features": object{"methods": methods, "events": []string{"tick", "node.invoke.request"}},
		"policy":   object{"maxPayload": maxPayload, "tickIntervalMs": tickInterval.Milliseconds()},
	}
	if s.version != March {
		s.device.token = cmp.Or(s.device.token, rand.Text())
		hello["auth"] = object{"deviceToken": s.device.token, "role": "node", "scopes": []string{}}
	}
	return hello
}

func parseConnect(req request) (p connectParams, r *refusal) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(req.Params, &members) // strictly reports what is wrong
	problem := ""
	switch err := strictly(req.Params, &p); {
	case req.Method != "connect": //nolint:usestdlibvars // not an HTTP method
		return p, invalid("invalid handshake: first request must be connect")
	case err != nil:
		problem = err.Error()
	case !slices.Contains(clientIDs, p.Client.ID):
		problem = "unknown client id"
	case p.Client.Version == "" || p.Client.Platform == "" || p.Client.Mode == "" || (p.Client.DisplayName != nil && *p.Client.DisplayName == ""):
		problem = "an empty string in client"
	case slices.Contains(p.Caps, "") || slices.Contains(p.Commands, ""):
		problem = "an empty string in a list"
	case p.Role != "node":
		problem = "this gateway admits only nodes"
	}
	for name, value := range members {
		if string(value) == "null" {
			problem = name + " is null"
		}
	}
	if problem != "" {
		return p, invalid("invalid connect params: " + problem)
	}
	return p, nil
}

func (g *Gateway) negotiateLocked(p connectParams) (int, *refusal) {
	spoken := map[string][]int{March: {3}, May: {4}, September: {4, 3}}[g.opts.Version]
	if g.opts.Protocol != 0 {
		spoken = []int{g.opts.Protocol}
	}
	for _, protocol := range spoken {
		if p.MinProtocol <= protocol && protocol <= p.MaxProtocol {
			return protocol, nil
		}
	}
	r := denied("PROTOCOL_MISMATCH")
	r.Details["expectedProtocol"], r.closeCode = spoken[0], websocket.CloseProtocolError
	if g.opts.Version == March {
		delete(r.Details, "code")
	}
	return 0, r
}

// verify shares no code with package identity, so that each checks the other.
func verify(p connectParams, nonce string) *refusal {
	key, _ := base64.RawURLEncoding.DecodeString(p.Device.PublicKey)
	signature, _ := base64.RawURLEncoding.DecodeString(p.Device.Signature)
	sum := sha256.Sum256(key)
	signed := fmt.Sprintf("|%s|%s|%s|%s|%s|%d|%s|%s", p.Device.ID, p.Client.ID, p.Client.Mode, p.Role, strings.Join(p.Scopes, ","),
		p.Device.SignedAt, cmp.Or(p.Auth.Token, p.Auth.DeviceToken, p.Auth.BootstrapToken), p.Device.Nonce)
	metadata := strings.ToLower("|" + strings.TrimSpace(p.Client.Platform) + "|" + strings.TrimSpace(p.Client.DeviceFamily))
	switch {
	case len(key) != ed25519.PublicKeySize || hex.EncodeToString(sum[:]) != p.Device.ID:
		return denied("DEVICE_AUTH_DEVICE_ID_MISMATCH")
	case time.Since(time.UnixMilli(p.Device.SignedAt)).Abs() > maxSkew:
		return denied("DEVICE_AUTH_SIGNATURE_EXPIRED")
	case p.Device.Nonce != nonce:
		return denied("DEVICE_AUTH_NONCE_MISMATCH")
	case !ed25519.Verify(key, []byte("v3"+signed+metadata), signature) && !ed25519.Verify(key, []byte("v2"+signed), signature):
		return denied("DEVICE_AUTH_SIGNATURE_INVALID")
	}
	return nil
}

// authenticateLocked checks the credentials. A device with a setup code is
// invited: it needs no approval.
func (g *Gateway) authenticateLocked(d *device, auth Login) (invited bool, r *refusal) {
	if left := time.Until(g.locked); left > 0 {
		r = denied("AUTH_RATE_LIMITED")
		r.RetryAfterMs = left.Milliseconds()
		return false, r
	}
	password := g.opts.Password
	switch {
	case password == "" && auth.Token == g.opts.Token, password != "" && auth.Password == password:
		return false, nil
	case g.opts.Version != March && d.token != "" && auth.DeviceToken == d.token:
		return false, nil
	case g.codes[auth.BootstrapToken]:
		delete(g.codes, auth.BootstrapToken)
		return true, nil
	case auth.BootstrapToken != "":
		r = denied("AUTH_BOOTSTRAP_TOKEN_INVALID")
	case auth.DeviceToken != "":
		r = denied("AUTH_DEVICE_TOKEN_MISMATCH")
	case password != "":
		r = denied("AUTH_PASSWORD_MISMATCH")
	case auth.Token == "":
		r = denied("AUTH_TOKEN_MISSING")
	default:
		r = denied("AUTH_TOKEN_MISMATCH")
	}
	if g.opts.Version != March {
		g.strikeLocked()
	}
	return false, r
}

func (g *Gateway) strikeLocked() {
	g.strikes = slices.DeleteFunc(append(g.strikes, time.Now()), func(t time.Time) bool { return time.Since(t) > time.Minute })
	if len(g.strikes) >= maxStrikes {
		g.locked = time.Now().Add(lockout)
	}
}
