package node_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestURLs(t *testing.T) {
	for typed, want := range map[string]string{
		"":                        "ws://localhost:18789",
		"http://Gateway:18789/":   "ws://gateway:18789",
		"gateway:18789":           "ws://gateway:18789",
		"192.168.1.5":             "ws://192.168.1.5:18789",
		"[fd7a:115c:a1e0::1]":     "ws://[fd7a:115c:a1e0::1]:18789",
		"100.101.102.103:1":       "ws://100.101.102.103:1",
		"HTTPS://203.0.113.9/gw/": "wss://203.0.113.9/gw",
	} {
		n, err := node.New(node.Options{URL: typed + "\n", Token: "x", Identity: identity.New()})
		if err != nil || n.Status().URL != want {
			t.Errorf("%q: %v, want %s", typed, err, want)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, tc := range []struct {
		want string
		opts node.Options
	}{
		{"public address", node.Options{URL: "203.0.113.9"}},
		{"public address", node.Options{URL: "ws://[2001:db8::1]:1"}},
		{"public address", node.Options{URL: "ws://[::ffff:203.0.113.9]"}},
		{"OPENCLAW_GATEWAY_URL", node.Options{URL: "ftp://host"}},
		{"OPENCLAW_GATEWAY_URL", node.Options{URL: "host:99999"}},
		{"OPENCLAW_GATEWAY_URL", node.Options{URL: "ws://host:SECRET"}},
		{"OPENCLAW_GATEWAY_TOKEN", node.Options{URL: "http://host/#token=SECRET"}},
		{"OPENCLAW_GATEWAY_TOKEN", node.Options{URL: "ws://me:SECRET@host"}},
		{"OPENCLAW_SETUP_CODE", node.Options{SetupCode: "SECRET"}},
		{"64 hex digits", node.Options{Fingerprint: "abcd"}},
		{"needs a wss://", node.Options{URL: "ws://host", Fingerprint: strings.Repeat("a", 64)}},
		{"NODE_LINK_TIMEOUT", node.Options{LinkTimeout: 100 * time.Millisecond}},
		{"NODE_TOOL_PREFIX", node.Options{ToolPrefix: "left arm"}},
		{"Capabilities", node.Options{Capabilities: []string{""}}},
	} {
		tc.opts.Token, tc.opts.Identity = "SECRET", identity.New()
		_, err := node.New(tc.opts)
		if !strings.Contains(fmt.Sprint(err), tc.want) || strings.Contains(fmt.Sprintf("%v %+v", err, tc.opts), "SECRET") {
			t.Errorf("want %s, got %v", tc.want, err)
		}
	}
}

func TestBadCommandsAreNamed(t *testing.T) {
	h := func(context.Context, node.Call) (any, error) { return nil, nil }
	var many []node.Command
	for i := range 129 {
		many = append(many, node.Command{Name: fmt.Sprint("c", i), Handler: h})
	}
	for want, commands := range map[string][]node.Command{
		"a name is":      {{Name: "it's", Handler: h}},
		"up to 127":      {{Name: strings.Repeat("a", 129), Unlisted: true, Handler: h}},
		"no Handler":     {{Name: "a"}},
		"twice":          {{Name: "a", Handler: h}, {Name: "a", Handler: h}},
		"same tool name": {{Name: "a.b", Handler: h}, {Name: "a_b", Handler: h}},
		"over 64":        {{Name: strings.Repeat("a", 65), Handler: h}},
		"1024":           {{Name: "a", Description: strings.Repeat("a", 1025), Handler: h}},
		"128 tools":      many,
	} {
		if _, err := node.New(node.Options{Token: "x", Identity: identity.New()}, commands...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestOptionsFromEnv(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	for name, value := range map[string]string{
		"OPENCLAW_GATEWAY_URL": "u", "OPENCLAW_GATEWAY_TOKEN": "t", "OPENCLAW_GATEWAY_PASSWORD": "p", "OPENCLAW_SETUP_CODE": "s",
		"OPENCLAW_GATEWAY_FINGERPRINT": "f", "NODE_NAME": "../n", "NODE_LINK_TIMEOUT": "1s", "NODE_TOOL_PREFIX": "x",
	} {
		t.Setenv(name, value)
	}
	o, err := node.OptionsFromEnv()
	if got := fmt.Sprint(o.URL, o.Token, o.Password, o.SetupCode, o.Fingerprint, o.Name, o.ToolPrefix, o.LinkTimeout); err != nil || got != "utpsf../nx1s" {
		t.Errorf("%s, %v", got, err)
	}
	o.SetupCode, o.Fingerprint = "", ""
	ids := map[string]bool{}
	for _, o.Name = range []string{"../n", "../n", "other"} {
		n, err := node.New(o)
		if err != nil {
			t.Fatal(err)
		}
		ids[n.Status().DeviceID] = true
	}
	if len(ids) != 2 {
		t.Errorf("two names have %d default identities", len(ids))
	}
	t.Setenv("NODE_LINK_TIMEOUT", "3")
	if _, err := node.OptionsFromEnv(); !strings.Contains(fmt.Sprint(err), "NODE_LINK_TIMEOUT") {
		t.Error(err)
	}
}

// publicPipe is a pipe that claims to lead to a public address.
type publicPipe struct{ net.Conn }

func (publicPipe) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(203, 0, 113, 9), Port: 1} }

func TestNameThatResolvesToAPublicAddress(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.opts.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := r.gw.Dial(ctx, network, addr)
			return publicPipe{conn}, err
		}
		r.start()
		if r.expect(node.StateRefused, "wss://"); len(r.gw.Logins()) > 0 {
			t.Error("a credential was sent")
		}
	})
}

// The e2e module runs these steps on real gateways.
func TestPairingSteps(t *testing.T) {
	commands := func(s node.Status) (lines string) {
		for line := range strings.Lines(node.PairingSteps(s, []string{"a.b", "it's"}, "")) {
			if rest, ok := strings.CutPrefix(line, "openclaw "); ok {
				lines += rest
			}
		}
		return lines
	}
	const allow = ` '["a.b","it\u0027s"]' --strict-json` + "\n"
	want := `config set tools.alsoAllow '["robotnode"]' --strict-json` + "\nconfig set gateway.nodes.commands.allow" + allow +
		"devices approve r-1\nnodes pending\nnodes approve REQUEST_ID\nnodes status\n"
	if got := commands(node.Status{GatewayVersion: "2026.10.1-beta", RequestID: "r-1"}); got != want {
		t.Errorf("got\n%s", got)
	}
	want = `config set tools.alsoAllow '["robotnode","nodes"]' --strict-json` + "\nconfig set gateway.nodes.allowCommands" + allow + "nodes status\n"
	if got := commands(node.Status{GatewayVersion: nodetest.March, State: node.StateConnected}); got != want {
		t.Errorf("got\n%s", got)
	}
	for url, binds := range map[string]int{"ws://192.168.1.5:18789": 3, "ws://localhost:18789": 0} {
		if got := commands(node.Status{URL: url}); strings.Count(got, "gateway.bind lan") != binds || strings.Count(got, "devices list") != 3 {
			t.Errorf("for %s:\n%s", url, got)
		}
	}
	for _, id := range []string{"x; reboot", strings.Repeat("reboot", 22)} {
		if got := commands(node.Status{RequestID: id}); strings.Contains(got, "reboot") {
			t.Errorf("the gateway's text reached a shell command:\n%s", got)
		}
	}
}
