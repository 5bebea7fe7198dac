// Package gateway runs real OpenClaw gateways on loopback, for tests. The first
// use of a version installs it from npm; see scripts/run-gateway.
package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

const patience = 2 * time.Minute

// Options configure a [Gateway].
type Options struct {
	// Allow is the allow-list of node commands.
	Allow []string
	// Config is merged over the configuration. Its keys may be dotted paths, such as "tools.profile".
	Config map[string]any
	// Pairing makes devices wait for approval, which on loopback they otherwise skip.
	Pairing bool
	// Model gives the agent a scripted model, for [Gateway.Turn].
	Model bool
}

// Gateway is a running gateway. Methods that return no error fail the test
// instead, so call those only from the test's own goroutine.
type Gateway struct {
	Version string
	// URL is where nodes connect. With [Options.Pairing] it may be a proxy.
	URL   string
	Token string
	// Port is the gateway's own. Dir is its state folder, with its CLI at Dir/openclaw.
	Port int
	Dir  string

	t        testing.TB
	opts     Options
	model    *model
	operator operator
	process  *exec.Cmd
	exited   chan struct{}
}

// Versions returns the versions to test: those in GATEWAY_VERSIONS, or all three.
func Versions() []string {
	return strings.Fields(cmp.Or(os.Getenv("GATEWAY_VERSIONS"), strings.Join(nodetest.Versions, " ")))
}

// Start runs a gateway from empty state on a free port, until the test ends.
func Start(t testing.TB, version string, opts Options) *Gateway {
	t.Helper()
	g := &Gateway{t: t, opts: opts, Dir: t.TempDir(), Port: freePort(t)}
	g.operator.identity = identity.New()
	g.URL = "ws://" + g.address()
	if opts.Pairing && version != nodetest.September {
		g.URL = g.remoteProxy()
	}
	if opts.Model {
		g.model = newModel(t)
	}
	t.Cleanup(func() {
		g.Stop()
		if t.Failed() {
			t.Logf("the end of the gateway's output:\n%s", g.output())
		}
	})
	g.Upgrade(version)
	return g
}

// Upgrade restarts the gateway as another version, with its port and pairings.
// The configuration is written afresh from the options.
func (g *Gateway) Upgrade(version string) {
	g.t.Helper()
	g.Stop()
	g.Version = version
	install(g.t, version, g.Port, g.Dir, "RUN_GATEWAY_ALLOW="+strings.Join(g.opts.Allow, " "), "RUN_GATEWAY_CONFIG="+g.config())
	token, err := os.ReadFile(filepath.Join(g.Dir, "token"))
	g.check(err)
	g.Token = string(token)
	g.Restart()
}

// install fetches a version if need be, and writes its state folder.
func install(t testing.TB, version string, port int, dir string, env ...string) {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	setup := exec.Command(filepath.Join(filepath.Dir(source), "../../scripts/run-gateway"), version, strconv.Itoa(port), dir)
	setup.Env = slices.Concat(os.Environ(), env, []string{"RUN_GATEWAY_INSTALL_ONLY=1", "OPENCLAW_GATEWAY_TOKEN="})
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("run-gateway: %v\n%s", err, out)
	}
}

func (g *Gateway) config() string {
	root := map[string]any{}
	set := func(path string, value any) {
		at, keys := root, strings.Split(path, ".")
		for _, key := range keys[:len(keys)-1] {
			if at[key] == nil {
				at[key] = map[string]any{}
			}
			at = at[key].(map[string]any)
		}
		at[keys[len(keys)-1]] = value
	}
	if g.opts.Pairing && g.Version == nodetest.September {
		set("gateway.nodes.pairing.autoApproveLocal", false)
	}
	if g.model != nil {
		g.model.configure(g.Version, set)
	}
	for path, value := range g.opts.Config {
		set(path, value)
	}
	data, err := json.Marshal(root)
	g.check(err)
	return string(data)
}

// Restart stops the gateway if it runs, starts it with its configuration as that
// now stands, and waits until it is ready.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Stop()
	out, err := os.OpenFile(filepath.Join(g.Dir, "output.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	g.check(err)
	defer out.Close()
	cmd := exec.Command(filepath.Join(g.Dir, "openclaw"), "gateway", "run", "--port", strconv.Itoa(g.Port))
	cmd.Stdout, cmd.Stderr = out, out
	g.check(cmd.Start())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	g.process, g.exited = cmd, exited
	g.WaitReady()
}

// WaitReady waits until the gateway answers an operator.
func (g *Gateway) WaitReady() {
	g.t.Helper()
	g.await("the gateway to be ready", func() bool {
		select {
		case <-g.exited:
			g.t.Fatal("the gateway has exited")
		default:
		}
		return g.Call(g.t.Context(), "node.list", nil, nil) == nil
	})
}

// Stop ends the gateway with SIGTERM and waits for it.
func (g *Gateway) Stop() {
	g.operator.hangUp()
	if g.process == nil {
		return
	}
	g.Signal(syscall.SIGCONT)
	g.Signal(syscall.SIGTERM)
	select {
	case <-g.exited:
	case <-time.After(10 * time.Second):
		g.Signal(syscall.SIGKILL)
		<-g.exited
	}
	g.process = nil
}

// Signal signals the gateway's process. SIGSTOP freezes it, and SIGCONT thaws it.
func (g *Gateway) Signal(sig syscall.Signal) { _ = g.process.Process.Signal(sig) }

// NodeOptions returns options that connect a node with a fresh identity in memory.
func (g *Gateway) NodeOptions() node.Options {
	return node.Options{URL: g.URL, Token: g.Token, Name: "test-node", Identity: identity.New()}
}

// Env returns the environment variables that aim a node's process at the gateway.
func (g *Gateway) Env() []string {
	return []string{"OPENCLAW_GATEWAY_URL=" + g.URL, "OPENCLAW_GATEWAY_TOKEN=" + g.Token}
}

// remoteProxy makes nodes look remote to the older gateways, which have no
// setting that makes a local device wait for approval.
func (g *Gateway) remoteProxy() string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: g.address()})
			r.Out.Header.Set("X-Forwarded-For", "192.0.2.7")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	g.t.Cleanup(proxy.Close)
	return "ws://" + proxy.Listener.Addr().String()
}

func (g *Gateway) address() string { return fmt.Sprintf("127.0.0.1:%d", g.Port) }

func (g *Gateway) output() []byte {
	data, _ := os.ReadFile(filepath.Join(g.Dir, "output.log"))
	return data[max(0, len(data)-4000):]
}

func (g *Gateway) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *Gateway) await(what string, done func() bool) {
	g.t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > patience {
			g.t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func freePort(t testing.TB) int {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	return ln.Addr().(*net.TCPAddr).Port
}
