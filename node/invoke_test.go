package node_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestDeadlines(t *testing.T) {
	eachVersion(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.start()
		for want, opts := range map[time.Duration][]nodetest.InvokeOption{
			30 * time.Second: nil,
			2 * time.Second:  {nodetest.WithTimeout(2 * time.Second)},
			4 * time.Minute:  {nodetest.WithTimeout(4 * time.Minute)},
			3 * time.Minute:  {nodetest.WithTimeout(0)}, // the command's own
		} {
			start := time.Now()
			r.begin(t.Context(), "wait", opts...)
			cause := <-r.ended
			raced := r.Status().GatewayVersion == nodetest.September && errors.Is(cause, node.ErrCancelled)
			if time.Since(start) != want || !errors.Is(cause, context.DeadlineExceeded) && !raced {
				t.Errorf("want %v, got %v after %v", want, cause, time.Since(start))
			}
		}
	})
}

func TestCancelEndsOnlyItsOwnCall(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.start()
		ctx, cancel := context.WithCancel(t.Context())
		r.begin(t.Context(), "wait")
		r.begin(ctx, "wait")
		cancel()
		if pass(time.Second); len(r.ended) != 1 || !errors.Is(<-r.ended, node.ErrCancelled) {
			t.Error("want one call cancelled")
		}
	})
}

func TestShutdownLetsHandlersReplyBriefly(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		defer close(release)
		r.start(
			node.Command{Name: "brake", Handler: func(ctx context.Context, _ node.Call) (any, error) {
				<-ctx.Done()
				time.Sleep(time.Second)
				return nil, node.Errorf("STOPPED", "%v", context.Cause(ctx))
			}},
			node.Command{Name: "deaf", Handler: func(context.Context, node.Call) (any, error) { <-release; return nil, nil }})
		brake, deaf, start := r.begin(t.Context(), "brake"), r.begin(t.Context(), "deaf"), time.Now()
		if err := r.stop(); err != nil || time.Since(start) != 2*time.Second {
			t.Errorf("%v after %v", err, time.Since(start))
		}
		if brake, deaf := <-brake, <-deaf; brake.Error() != "STOPPED: "+node.ErrCancelled.Error() || !errors.Is(deaf, nodetest.ErrGateway) {
			t.Errorf("the callers got %v and %v", brake, deaf)
		}
		if err := r.Emit(t.Context(), "x", nil); !errors.Is(err, node.ErrNotConnected) {
			t.Error(err)
		}
	})
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("boom") }

func TestEveryFailureIsAnswered(t *testing.T) {
	withRig(t, nodetest.Options{MaxPayload: 4096}, func(t *testing.T, r *rig) {
		var outcome func() (any, error)
		r.start(node.Command{Name: "do", Handler: func(context.Context, node.Call) (any, error) { return outcome() }})
		for _, tc := range []struct {
			want    string
			outcome func() (any, error)
		}{
			{"INTERNAL: do failed because of a bug", func() (any, error) { panic("boom") }},
			{"INTERNAL: do failed because of a bug", func() (any, error) { return explosive{}, nil }},
			{"INTERNAL: do failed because of a bug", func() (any, error) { return nil, (*node.Error)(nil) }},
			{"INTERNAL: do ran, but", func() (any, error) { return math.NaN(), nil }},
			{"INTERNAL: do ran, but", func() (any, error) { return make([]byte, 4096), nil }},
			{"FAILED: xxx", func() (any, error) { return nil, errors.New(strings.Repeat("x", 4096)) }},
			{"FAILED: plain", func() (any, error) { return 1, errors.New("plain") }},
			{"FAR: x=9", func() (any, error) { return nil, fmt.Errorf("wrapped: %w", node.Errorf("FAR", "x=%d", 9)) }},
			{"DEADLINE: ", func() (any, error) { return nil, context.DeadlineExceeded }},
		} {
			outcome = tc.outcome
			if _, err := r.gw.Invoke(t.Context(), "do", nil); !strings.HasPrefix(fmt.Sprint(err), tc.want) {
				t.Errorf("want %s, got %v", tc.want, err)
			}
		}
		for _, params := range []string{`{"a":`, strings.Repeat("[", 33) + strings.Repeat("]", 33)} {
			if _, err := r.gw.Invoke(t.Context(), "echo", params); codeOf(err) != node.CodeInvalidParams {
				t.Errorf("%s: %v", params, err)
			}
		}
		if r.expectWorking(); r.Status().Reconnects != 0 || r.logged("refused a result") != 0 {
			t.Error("a failure disturbed the link")
		}
	})
}

func TestARawHandlerGetsJSONOrNothing(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.start(node.Command{Name: "show", Handler: func(_ context.Context, c node.Call) (any, error) { return string(c.Params), nil }})
		for params, want := range map[string]string{"\t\n": `""`, "\u00a0{}\v": `"{}"`} {
			if got, err := r.gw.Invoke(t.Context(), "show", params); string(got) != want {
				t.Errorf("%q arrived as %s, %v", params, got, err)
			}
		}
	})
}

var oddFrames = []string{
	``, `not JSON`, `[]`, `{"type":7}`, `{"type":"res","id":"nobody's","ok":true}`,
	`{"type":"event","event":"voicewake.changed","payload":{}}`,
	`{"type":"event","event":"presence","payload":{"presence":[{"deviceId":"another","reason":"disconnect"}]}}`,
	`{"type":"event","event":"node.invoke.cancel","payload":null}`,
	`{"type":"event","event":"node.invoke.request","payload":{"id":"1","command":"undeclared"}}`,
	`{"type":"event","event":"node.invoke.request","payload":{"id":"2","command":"echo","timeoutMs":"soon"}}`,
	`{"type":"event","event":"node.invoke.request","payload":{"id":"3","command":"echo","timeoutMs":1e300,"paramsJSON":"["}}`,
}

func FuzzFrameDisturbsNothing(f *testing.F) {
	for _, frame := range oddFrames {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame string) {
		withRig(t, nodetest.Options{Version: nodetest.March}, func(t *testing.T, r *rig) {
			r.start()
			r.begin(t.Context(), "wait")
			r.gw.Send(frame)
			if r.expectWorking(); len(r.ended) > 0 || r.logged("refused a result") > 0 && !strings.Contains(frame, "result-") {
				t.Error("the frame ended a call, or drew an invalid reply")
			}
		})
	})
}

func TestRefusedResultIsLoggedWithoutSecrets(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.start()
		r.gw.Send(`{"type":"res","id":"result-1","ok":false,"error":{"message":"bad\n` + r.opts.Token + `"}}`)
		if pass(time.Second); r.logged(`refused a result, so its caller will time out" reason="bad [secret]"`) != 1 {
			t.Error("not logged")
		}
	})
}

func TestAFloodOfOneCommandSparesAnother(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.start()
		var results []<-chan error
		for range 500 {
			results = append(results, r.begin(t.Context(), "wait"))
		}
		start := time.Now()
		if r.expectWorking(); time.Since(start) > 0 {
			t.Errorf("echo waited %v", time.Since(start))
		}
		for i, result := range results {
			if err := <-result; (codeOf(err) == node.CodeBusy) != (i >= 64) {
				t.Fatalf("call %d: %v", i, err)
			}
		}
		if pass(time.Second); codeOf(<-r.begin(t.Context(), "wait")) == node.CodeBusy {
			t.Error("the slots were not given back")
		}
	})
}

func TestReceivedRisesEvenWithinOneInstant(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		var last time.Time
		r.start(node.Command{Name: "stamp", Handler: func(_ context.Context, c node.Call) (any, error) {
			later := c.Received.After(last)
			last = c.Received
			return later, nil
		}})
		for range 5 {
			if got, err := r.gw.Invoke(t.Context(), "stamp", nil); string(got) != "true" {
				t.Fatalf("%s, %v", got, err)
			}
		}
	})
}

func TestToolsAndEvents(t *testing.T) {
	eachVersion(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		type params struct {
			On bool `json:"on"`
		}
		set := func(_ context.Context, _ node.Call, p params) (params, error) { return p, nil }
		r.opts.ToolPrefix, r.opts.PluginID = "left", "lamps"
		r.start(node.Typed(node.Command{Name: "lamp.set", Label: "Switch"}, set), node.Typed(node.Command{Name: "lamp.raw", Unlisted: true}, set))
		version := r.Status().GatewayVersion
		r.gw.Restart(nodetest.Options{Version: version})
		pass(time.Second)
		want := "[]"
		if version == nodetest.September {
			want = `[{lamps left_lamp_set Switch lamp.set {"type":"object","properties":{"on":{"type":"boolean"}},"required":["on"]}} ` +
				`{lamps left_echo echo echo {"type":"object","properties":{}}} {lamps left_wait wait wait {"type":"object","properties":{}}}]`
		}
		if got := fmt.Sprintf("%s", r.gw.Tools()); got != want {
			t.Errorf("tools %s", got)
		}
		if got, err := r.gw.Invoke(t.Context(), "lamp.raw", `{"on":"true"}`); string(got) != `{"on":true}` {
			t.Errorf("%s, %v", got, err)
		}
		err := r.Emit(t.Context(), "agent.request", map[string]string{"message": "hot"})
		if got := fmt.Sprintf("%s", r.gw.Events()); err != nil || got != `[{agent.request {"message":"hot"}}]` {
			t.Errorf("%s, %v", got, err)
		}
	})
}

func BenchmarkRoundTripOverTCP(b *testing.B) {
	gw := nodetest.New(nodetest.Options{})
	defer gw.Close()
	if _, err := gw.Listen(); err != nil {
		b.Fatal(err)
	}
	opts := gw.NodeOptions()
	opts.Logger = slog.New(slog.DiscardHandler)
	n, err := node.New(opts, node.Typed(node.Command{Name: "move"}, func(_ context.Context, _ node.Call, m move) (move, error) { return m, nil }))
	if err != nil {
		b.Fatal(err)
	}
	go func() { _ = n.Run(b.Context()) }()
	if err := gw.WaitConnected(b.Context()); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := gw.Invoke(b.Context(), "move", `{"x":200,"y":0,"z":80}`); err != nil {
			b.Fatal(err)
		}
	}
}
