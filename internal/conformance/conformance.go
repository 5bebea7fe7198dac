// Package conformance is one set of checks for both package nodetest's gateway and
// real ones, so that the first cannot drift from the second.
package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// Gateway is a gateway under test. It must require pairing, and allow [Commands].
type Gateway interface {
	NodeOptions() node.Options
	Approve() bool
	Remove(deviceID string)
	Invoke(ctx context.Context, command string, params any, opts ...nodetest.InvokeOption) (json.RawMessage, error)
}

// Commands is the allow-list that the checks need.
var Commands = []string{"check.echo", "check.fail", "check.wait"}

// Check is one behaviour. Its Run takes one of [nodetest.Versions].
type Check struct {
	Name string
	Run  func(t *testing.T, gw Gateway, version string)
}

// Checks lists them all. They may share a gateway, one after another.
var Checks = []Check{
	{"refusals", refusals},
	{"admission", admission},
	{"strict results", strictResults},
	{"calls", calls},
	{"deadlines and cancels", deadlines},
	{"device token", deviceToken},
	{"same device twice", sameDeviceTwice},
}

// Eventually waits up to a minute for done to be true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// subject is a running node with the commands that the checks call.
type subject struct {
	*node.Node
	gw      Gateway
	stop    func()
	waiting chan node.Call // check.wait has begun
	ended   chan error     // and why it ended
}

func start(t *testing.T, gw Gateway, opts node.Options) *subject {
	t.Helper()
	s := &subject{gw: gw, waiting: make(chan node.Call, 8), ended: make(chan error, 8)}
	echo := func(ctx context.Context, call node.Call) (any, error) {
		deadline, _ := ctx.Deadline()
		return echoed{call.Params, call.IdempotencyKey, deadline.Sub(call.Received).Round(time.Second).Seconds()}, nil
	}
	opts.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	var err error
	s.Node, err = node.New(opts,
		node.Command{Name: "check.echo", Handler: echo},
		node.Command{Name: "check.forbidden", Handler: echo, Unlisted: true},
		node.Typed(node.Command{Name: "check.fail"}, func(_ context.Context, _ node.Call, e node.Error) (any, error) { return nil, &e }),
		node.Command{Name: "check.wait", Handler: func(ctx context.Context, call node.Call) (any, error) {
			s.waiting <- call
			<-ctx.Done()
			s.ended <- context.Cause(ctx)
			return nil, ctx.Err()
		}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := s.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	s.stop = func() { cancel(); <-done }
	t.Cleanup(s.stop)
	s.ready(t)
	return s
}

type echoed struct {
	Params  json.RawMessage `json:"params,omitempty"`
	Key     string          `json:"key"`
	Seconds float64         `json:"seconds"`
}

// ready approves whatever waits, until the node answers.
func (s *subject) ready(t *testing.T) {
	t.Helper()
	Eventually(t, "the node to answer", func() bool {
		s.gw.Approve()
		_, err := s.call(t, "check.echo", nil, nodetest.WithTimeout(5*time.Second))
		return err == nil && s.Status().State == node.StateConnected
	})
}

func (s *subject) call(t *testing.T, command string, params any, opts ...nodetest.InvokeOption) (e echoed, err error) {
	payload, err := s.gw.Invoke(t.Context(), command, params, append(opts, nodetest.WithNode(s.Status().DeviceID))...)
	if err == nil {
		err = json.Unmarshal(payload, &e)
	}
	return e, err
}

// hold starts check.wait, and returns a channel that gets the caller's error.
func (s *subject) hold(t *testing.T, opts ...nodetest.InvokeOption) <-chan error {
	t.Helper()
	result := make(chan error, 1)
	go func() {
		_, err := s.call(t, "check.wait", nil, opts...)
		result <- err
	}()
	select {
	case <-s.waiting:
	case err := <-result:
		t.Fatalf("check.wait did not start: %v", err)
	}
	return result
}

// paired returns options whose device is approved, which saves the node a wait.
func paired(t *testing.T, gw Gateway) node.Options {
	t.Helper()
	opts := gw.NodeOptions()
	dial(t, opts).connect(nil)
	gw.Approve()
	return opts
}

func calls(t *testing.T, gw Gateway, version string) {
	s := start(t, gw, paired(t, gw))
	protocol := map[string]int{nodetest.March: 3}[version]
	if got := s.Status(); got.GatewayVersion != version || got.Protocol != cmp.Or(protocol, 4) {
		t.Errorf("status %+v", got)
	}
	// A repeated key is delivered again, and one call does not hold up another.
	held := s.hold(t)
	for _, params := range []string{`{"a":["é",1.5]}`, `{"b":null}`, ""} {
		got, err := s.call(t, "check.echo", params, nodetest.WithKey("same"))
		if err != nil || string(got.Params) != params || got.Key != "same" {
			t.Errorf("echo of %s: %+v, %v", params, got, err)
		}
	}
	for sent, want := range map[node.Error]node.Error{
		{Code: "TOO_FAR", Message: "x=900"}:       {Code: "TOO_FAR", Message: "x=900"},
		{Code: "NODE_NOT_READY", Message: "wait"}: {Code: "NOT_READY", Message: "wait"},
		{}: {Code: node.CodeFailed, Message: "no reason was given"},
	} {
		_, err := s.call(t, "check.fail", sent)
		if got, ok := errors.AsType[*node.Error](err); !ok || *got != want {
			t.Errorf("error %v arrived as %v", sent, err)
		}
	}
	for _, size := range []int{2 << 20, 5 << 20} {
		_, err := s.call(t, "check.echo", map[string]string{"a": strings.Repeat("x", size)})
		if got, ok := errors.AsType[*node.Error](err); !ok || got.Code != node.CodeInvalidParams {
			t.Errorf("%d bytes of parameters: %.200v", size, err)
		}
	}
	if _, err := s.call(t, "check.forbidden", nil); !errors.Is(err, nodetest.ErrGateway) {
		t.Errorf("a command that is not allow-listed: %v", err)
	}
	if err := s.Emit(t.Context(), "check.event", map[string]int{"a": 1}); err != nil {
		t.Error(err)
	}
	s.stop()
	if got, ok := errors.AsType[*node.Error](<-held); !ok || got.Code != node.CodeCancelled {
		t.Errorf("a call in flight at shutdown got %v", got)
	}
}

func deadlines(t *testing.T, gw Gateway, version string) {
	s := start(t, gw, paired(t, gw))
	// The newest gateway sends the time that is left, which a stall shortens.
	if got, err := s.call(t, "check.echo", nil); err != nil || got.Seconds < 25 || got.Seconds > 30 {
		t.Errorf("the default deadline: %+v, %v", got, err)
	}
	if got, err := s.call(t, "check.echo", nil, nodetest.WithTimeout(90*time.Second)); err != nil || got.Seconds < 85 || got.Seconds > 90 {
		t.Errorf("a 90 s deadline: %+v, %v", got, err)
	}
	if err := <-s.hold(t, nodetest.WithTimeout(time.Second)); err == nil {
		t.Error("a call outlived its deadline")
	}
	// That gateway's cancel races the node's own timer.
	causes := []error{context.DeadlineExceeded}
	if version == nodetest.September {
		causes = append(causes, node.ErrCancelled)
	}
	if cause := <-s.ended; !slices.Contains(causes, cause) {
		t.Errorf("after the deadline, the cause was %v", cause)
	}
}

func deviceToken(t *testing.T, gw Gateway, version string) {
	opts := paired(t, gw)
	s := start(t, gw, opts)
	s.stop()
	url, id := s.Status().URL, opts.Identity
	issued := id.Token(url)
	if (issued == "") != (version == nodetest.March) {
		t.Fatalf("a device token of %d characters", len(issued))
	}
	if issued != "" {
		alone := opts
		alone.Token = ""
		start(t, gw, alone).stop()
	}

	if err := id.SetToken(url, "stale"); err != nil {
		t.Fatal(err)
	}
	s = start(t, gw, opts)
	if got := id.Token(url); got == "stale" || (got == "") != (issued == "") {
		t.Errorf("after a stale token, one of %d characters is stored", len(got))
	}

	s.stop()
	gw.Remove(id.ID())
	start(t, gw, opts)
}

func sameDeviceTwice(t *testing.T, gw Gateway, version string) {
	opts := paired(t, gw)
	older := start(t, gw, opts)
	newer := start(t, gw, opts)
	older.stop()
	if version == nodetest.March {
		Eventually(t, "the newer node to register again", func() bool { return newer.Status().Reconnects > 0 })
	}
	newer.ready(t)
	if got := newer.Status().Reconnects; version != nodetest.March && got != 0 {
		t.Errorf("%d reconnections", got)
	}
}
