package node_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a gateway and a node on fake time. The node has "echo", and "wait",
// which runs until its context ends.
type rig struct {
	*node.Node
	t     *testing.T
	gw    *nodetest.Gateway
	opts  node.Options
	stop  func() error
	ended chan error // why each "wait" ended

	mu     sync.Mutex
	log    strings.Builder
	events []node.Event
}

func withRig(t *testing.T, opts nodetest.Options, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, opts)) })
}

func newRig(t *testing.T, opts nodetest.Options) *rig {
	r := &rig{t: t, gw: nodetest.New(opts), ended: make(chan error, 1000)}
	t.Cleanup(r.gw.Close)
	r.opts = r.gw.NodeOptions()
	return r
}

func (r *rig) launch(extra ...node.Command) {
	r.t.Helper()
	r.opts.Logger = slog.New(slog.NewTextHandler(r, nil))
	r.opts.OnEvent = func(e node.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	n, err := node.New(r.opts, append(extra,
		node.Command{Name: "echo", Handler: func(_ context.Context, c node.Call) (any, error) { return c.Params, nil }},
		node.Command{Name: "wait", Timeout: 3 * time.Minute, Handler: func(ctx context.Context, _ node.Call) (any, error) {
			<-ctx.Done()
			r.ended <- context.Cause(ctx)
			return nil, ctx.Err()
		}})...)
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- n.Run(ctx) }()
	stop := sync.OnceValue(func() error { cancel(); return <-done })
	r.Node, r.stop = n, stop
	r.t.Cleanup(func() {
		_ = stop() // the tests that expect an error have checked it
		for _, l := range r.gw.Logins() {
			for _, secret := range []string{l.Token, l.Password, l.DeviceToken, l.BootstrapToken} {
				if secret != "" && r.logged(secret) > 0 {
					r.t.Errorf("the log holds the secret %s", secret)
				}
			}
		}
		if r.t.Failed() {
			r.t.Log(r.log.String())
		}
	})
}

// start runs the node until it has nothing more to do at this instant.
func (r *rig) start(extra ...node.Command) {
	r.t.Helper()
	r.launch(extra...)
	synctest.Wait()
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), text)
}

func (r *rig) seen(kind node.EventKind) []node.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e node.Event) bool { return e.Kind != kind })
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) expect(state node.State, details ...string) {
	r.t.Helper()
	synctest.Wait()
	s := r.Status()
	if s.State != state || slices.ContainsFunc(details, func(d string) bool { return !strings.Contains(s.Detail, d) }) {
		r.t.Fatalf("want %s with %q, got %+v", state, details, s)
	}
}

func (r *rig) expectWorking() {
	r.t.Helper()
	r.expect(node.StateConnected)
	if got, err := r.gw.Invoke(r.t.Context(), "echo", `{"a":1}`); err != nil || string(got) != `{"a":1}` {
		r.t.Fatalf("echo: %s, %v", got, err)
	}
}

// begin starts a call, and returns a channel that gets the caller's error.
func (r *rig) begin(ctx context.Context, command string, opts ...nodetest.InvokeOption) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := r.gw.Invoke(ctx, command, json.RawMessage(nil), opts...)
		result <- err
	}()
	synctest.Wait()
	return result
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*node.Error](err); ok {
		return e.Code
	}
	return ""
}

func eachVersion(t *testing.T, opts nodetest.Options, test func(*testing.T, *rig)) {
	for _, opts.Version = range nodetest.Versions {
		t.Run(opts.Version, func(t *testing.T) { withRig(t, opts, test) })
	}
}
