package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/robotnode/robotnode/identity"
)

// The client id comes from a fixed list, and this is the one that is sent cancels.
const clientID, role = "node-host", "node"

// hello is the gateway's welcome.
type hello struct {
	Protocol int
	Server   struct{ Version string }
	Features struct{ Methods []string }
	Auth     struct{ DeviceToken string }
	Policy   struct{ MaxPayload int }
}

// connect logs in with the first credential that the gateway accepts.
func (n *Node) connect(ctx context.Context) (*link, error) {
	for _, c := range n.credentials() {
		l, err := n.connectWith(ctx, c)
		r, ok := errors.AsType[*refusal](err)
		if ok && strings.HasPrefix(r.Details.Code, "AUTH_") && r.Details.Code != "AUTH_RATE_LIMITED" {
			n.refused = append(n.refused, c)
			n.log.Debug("the gateway refused a credential", "credential", c.source(), "code", n.redact(r.Details.Code))
			continue
		}
		if err == nil {
			n.keepToken(c, l.hello.Auth.DeviceToken)
			n.refused = nil
		}
		return l, err
	}
	err := loginError{n.refused}
	n.refused = nil
	return nil, err
}

// keepToken stores a newly issued device token. A gateway that took another
// credential and issued none has no use for the stored one.
func (n *Node) keepToken(used credential, issued string) {
	if err := n.opts.Identity.SetToken(n.gateway.url, cmp.Or(issued, used.DeviceToken)); err != nil {
		n.log.Warn("the device token will be lost at the next restart", "error", err)
	}
}

func (n *Node) connectWith(ctx context.Context, c credential) (*link, error) {
	ws, raw, err := n.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	l := newLink(n, ws, raw)
	_ = raw.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := l.logIn(c); err != nil {
		raw.Close()
		return nil, err
	}
	_ = raw.SetDeadline(time.Time{})
	return l, nil
}

func (l *link) logIn(c credential) error {
	f, err := l.await(func(f frame) bool { return f.Event == "connect.challenge" })
	if err != nil {
		return fmt.Errorf("awaiting the gateway's challenge: %w", err)
	}
	var challenge struct {
		Nonce string
		TS    int64
	}
	if json.Unmarshal(f.Payload, &challenge) != nil || challenge.Nonce == "" {
		return errors.New("the gateway's challenge has no nonce")
	}
	request, err := encodeRequest("connect", "connect", l.node.connectParams(c, challenge.Nonce, challenge.TS))
	if err != nil {
		return err
	}
	if err := l.write(request); err != nil {
		return err
	}
	if f, err = l.await(func(f frame) bool { return f.Type == "res" && f.ID == "connect" }); err != nil {
		return fmt.Errorf("awaiting the gateway's welcome: %w", err)
	}
	if !f.OK {
		return &f.Error
	}
	if err := json.Unmarshal(f.Payload, &l.hello); err != nil {
		return fmt.Errorf("the gateway's welcome: %w", err)
	}
	if l.hello.Protocol < minProtocol || l.hello.Protocol > maxProtocol {
		f.Error.Details.ExpectedProtocol = cmp.Or(l.hello.Protocol, -1)
		return &f.Error
	}
	return nil
}

func (l *link) await(wanted func(frame) bool) (frame, error) {
	for {
		if f, err := l.read(); err != nil || wanted(f) {
			return f, err
		}
	}
}

// connectParams has exactly the fields that every gateway knows: any other is fatal.
// It signs with the time of the challenge, as the device's own clock may be years out.
func (n *Node) connectParams(c credential, nonce string, challengedAt int64) map[string]any {
	// Pairing pins these two, so they must not change between releases.
	platform, family := runtime.GOOS, "Linux"
	if platform == "darwin" {
		platform, family = "macos", "Mac"
	}
	return map[string]any{
		"minProtocol": minProtocol,
		"maxProtocol": maxProtocol,
		"client": map[string]string{
			"id": clientID, "mode": role, "version": n.opts.Version,
			"platform": platform, "deviceFamily": family, "displayName": n.opts.Name,
		},
		"role":     role,
		"scopes":   []string{},
		"caps":     n.opts.Capabilities,
		"commands": n.names,
		"auth":     c,
		"device": n.opts.Identity.Sign(identity.Claim{
			ClientID: clientID, ClientMode: role, Role: role, Platform: platform, DeviceFamily: family,
			Token: cmp.Or(c.Token, c.DeviceToken, c.BootstrapToken),
			Nonce: nonce, SignedAt: cmp.Or(challengedAt, time.Now().UnixMilli()),
		}),
	}
}
