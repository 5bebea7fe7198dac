package conformance

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

type object = map[string]any

type frame struct {
	Type, Event string
	OK          bool
	Payload     json.RawMessage
	Error       struct {
		Message string
		Details struct {
			Code, RequestID  string
			ExpectedProtocol int
		}
	}
}

// client speaks the protocol by hand, to send what the SDK never would.
type client struct {
	t    *testing.T
	opts node.Options
	ws   *websocket.Conn
}

func dial(t *testing.T, opts node.Options) *client {
	t.Helper()
	dialer := websocket.Dialer{NetDialContext: opts.Dial}
	ws, resp, err := dialer.DialContext(t.Context(), opts.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	t.Cleanup(func() { ws.Close() })
	_ = ws.SetReadDeadline(time.Now().Add(time.Minute))
	return &client{t, opts, ws}
}

// next returns the next event of the given name, or for "" the next response.
func (c *client) next(event string, payload any) frame {
	c.t.Helper()
	for {
		var f frame
		if err := c.ws.ReadJSON(&f); err != nil {
			c.t.Fatalf("awaiting %s: %v", cmp.Or(event, "a response"), err)
		}
		if f.Event == event {
			_ = json.Unmarshal(f.Payload, &payload) // a refusal has none
			return f
		}
	}
}

func (c *client) request(method string, params object) frame {
	c.t.Helper()
	if err := c.ws.WriteJSON(object{"type": "req", "id": method, "method": method, "params": params}); err != nil {
		c.t.Fatal(err)
	}
	return c.next("", nil)
}

// login is a connect request before it is signed.
type login struct {
	params, client object
	claim          identity.Claim
	afterSigning   func(*identity.Proof)
}

func (c *client) connect(alter func(*login)) frame {
	c.t.Helper()
	var challenge struct {
		Nonce string
		TS    int64
	}
	c.next("connect.challenge", &challenge)
	l := login{
		client: object{"id": "node-host", "mode": "node", "version": "0", "platform": "linux", "deviceFamily": "Linux", "displayName": "by hand"},
		claim: identity.Claim{ClientID: "node-host", ClientMode: "node", Role: "node", Platform: "linux", DeviceFamily: "Linux",
			Token: c.opts.Token, Nonce: challenge.Nonce, SignedAt: challenge.TS},
		afterSigning: func(*identity.Proof) {},
	}
	l.params = object{"minProtocol": 3, "maxProtocol": 4, "client": l.client, "role": "node", "scopes": []string{},
		"caps": []string{}, "commands": Commands, "auth": object{"token": c.opts.Token}}
	if alter != nil {
		alter(&l)
	}
	proof := c.opts.Identity.Sign(l.claim)
	l.afterSigning(&proof)
	l.params["device"] = proof
	return c.request("connect", l.params)
}

func (c *client) closeCode() int {
	for {
		if _, _, err := c.ws.ReadMessage(); err != nil {
			closed, _ := errors.AsType[*websocket.CloseError](err)
			return cmp.Or(closed, &websocket.CloseError{}).Code
		}
	}
}

func refusals(t *testing.T, gw Gateway, version string) {
	const schema = ""
	for _, tc := range []struct {
		name, code string
		alter      func(*login)
	}{
		{"an unknown field", schema, func(l *login) { l.params["colour"] = 1 }},
		{"null for a list", schema, func(l *login) { l.params["caps"] = nil }},
		{"an empty name", schema, func(l *login) { l.client["displayName"] = "" }},
		{"a client id of our own", schema, func(l *login) { l.client["id"] = "robot" }},
		{"a wrong token", "AUTH_TOKEN_MISMATCH", func(l *login) { l.params["auth"], l.claim.Token = object{"token": "x"}, "x" }},
		{"another claim signed", "DEVICE_AUTH_SIGNATURE_INVALID", func(l *login) { l.claim.Role = "operator" }},
		{"another nonce", "DEVICE_AUTH_NONCE_MISMATCH", func(l *login) { l.claim.Nonce = "x" }},
		{"an old signature", "DEVICE_AUTH_SIGNATURE_EXPIRED", func(l *login) { l.claim.SignedAt -= 3_600_000 }},
		{"another device's id", "DEVICE_AUTH_DEVICE_ID_MISMATCH", func(l *login) {
			l.afterSigning = func(p *identity.Proof) { p.ID = identity.New().ID() }
		}},
	} {
		c := dial(t, gw.NodeOptions())
		f := c.connect(tc.alter)
		if f.OK || f.Error.Details.Code != tc.code || (tc.code == schema && !strings.HasPrefix(f.Error.Message, "invalid connect params")) {
			t.Errorf("%s: got %+v, want a refusal with code %q", tc.name, f.Error, tc.code)
		} else if code := c.closeCode(); code != websocket.ClosePolicyViolation {
			t.Errorf("%s: closed with %d", tc.name, code)
		}
	}
	c := dial(t, gw.NodeOptions())
	f := c.connect(func(l *login) { l.params["minProtocol"], l.params["maxProtocol"] = 1, 2 })
	want := cmp.Or(map[string]int{nodetest.March: 3}[version], 4)
	if code := c.closeCode(); f.Error.Details.ExpectedProtocol != want || code != websocket.CloseProtocolError {
		t.Errorf("no common protocol: %+v, closed with %d", f.Error, code)
	}
}

func admission(t *testing.T, gw Gateway, version string) {
	opts := gw.NodeOptions()
	first, second := dial(t, opts).connect(nil).Error.Details, dial(t, opts).connect(nil).Error.Details
	if first.Code != "PAIRING_REQUIRED" || first.RequestID == "" || first != second {
		t.Fatalf("an unpaired device got %+v, then %+v", first, second)
	}
	gw.Approve()
	c := dial(t, opts)
	var hello struct{ Features struct{ Methods []string } }
	if f := c.connect(nil); json.Unmarshal(f.Payload, &hello) != nil {
		t.Fatalf("a paired device got %+v", f.Error)
	}
	newest := version == nodetest.September
	tool := object{"pluginId": "check", "name": "check_echo", "description": "Echo.", "command": "check.echo"}
	publish := func() frame { return c.request("node.pluginTools.update", object{"tools": []object{tool}}) }
	if f := publish(); f.OK != newest || slices.Contains(hello.Features.Methods, "node.pluginTools.update") != newest ||
		strings.Contains(string(f.Payload), "check_echo") {
		t.Errorf("tools before approval: %s, %+v", f.Payload, f.Error)
	}
	if version != nodetest.March {
		_, err := gw.Invoke(t.Context(), "check.echo", nil, nodetest.WithNode(opts.Identity.ID()), nodetest.WithTimeout(time.Second))
		if !errors.Is(err, nodetest.ErrGateway) || strings.Contains(err.Error(), "TIMEOUT") {
			t.Errorf("a call before the commands are approved: %v", err)
		}
	}
	if newest {
		if f := c.request("node.pending.pull", object{}); f.Error.Details.Code != "PAIRING_CHANGED" {
			t.Errorf("the probe before approval: %+v", f)
		}
		gw.Approve()
		c.next("node.pair.resolved", nil)
		Eventually(t, "the tool to take effect", func() bool { return strings.Contains(string(publish().Payload), "check_echo") })
		if tool["name"] = "check.echo"; publish().OK {
			t.Error("a tool name with a dot was accepted")
		}
	}
	moved := dial(t, opts).connect(func(l *login) { l.client["deviceFamily"], l.claim.DeviceFamily = "Other", "Other" })
	if moved.Error.Details.Code != "PAIRING_REQUIRED" {
		t.Errorf("a changed device family: %+v", moved.Error)
	}
	gw.Remove(opts.Identity.ID())
}

func strictResults(t *testing.T, gw Gateway, version string) {
	opts := paired(t, gw)
	c := dial(t, opts)
	c.connect(nil)
	gw.Approve()
	id := opts.Identity.ID()
	result := make(chan error, 1)
	var call struct {
		ID         string
		ParamsJSON *string
		TimeoutMs  *int
	}
	invoke := func(opts ...nodetest.InvokeOption) {
		go func() {
			_, err := gw.Invoke(t.Context(), "check.echo", nil, append(opts, nodetest.WithNode(id))...)
			result <- err
		}()
		c.next("node.invoke.request", &call)
	}
	fail := func(e object) frame {
		return c.request("node.invoke.result", object{"id": call.ID, "nodeId": id, "ok": false, "error": e})
	}

	invoke()
	if call.ParamsJSON != nil || (call.TimeoutMs != nil) != (version == nodetest.September) {
		t.Errorf("a bare call arrived as %+v", call)
	}
	for _, e := range []object{{"code": "A", "message": "b", "details": 1}, {"code": "", "message": "b"}, {"code": "A", "message": ""}} {
		if fail(e).OK {
			t.Errorf("the error %v was accepted", e)
		}
	}
	fail(object{"code": "A", "message": "b"})
	if err := <-result; err == nil || err.Error() != "A: b" {
		t.Errorf("the caller got %v", err)
	}
	if f := fail(object{"code": "A", "message": "b"}); !strings.Contains(string(f.Payload), `"ignored":true`) {
		t.Errorf("a late result got %s, %+v", f.Payload, f.Error)
	}

	invoke(nodetest.WithTimeout(time.Second))
	if err := <-result; !errors.Is(err, nodetest.ErrGateway) {
		t.Errorf("an unanswered call got %v", err)
	}
	if version == nodetest.September {
		c.next("node.invoke.cancel", nil)
	}

	invoke()
	c.ws.Close()
	if err := <-result; !errors.Is(err, nodetest.ErrGateway) || strings.Contains(err.Error(), "TIMEOUT") {
		t.Errorf("a call whose node left got %v", err)
	}
}
