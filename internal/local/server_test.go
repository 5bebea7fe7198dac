package local

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node"
)

// pipes is a server on a listener in memory, with commands that show what it does.
type pipes struct {
	*localtest.Listener
	ctx      context.Context
	shutDown func()
	// ended has the cause with which each robot.wait, and each session, ended.
	ended, sessions chan error
}

func echo(_ context.Context, call node.Call) (any, error) { return call, nil }

func onPipes(t *testing.T, test func(*testing.T, *pipes)) {
	synctest.Test(t, func(t *testing.T) {
		p := &pipes{Listener: localtest.Listen(), ended: make(chan error, 1<<12), sessions: make(chan error, 2*maxClients)}
		p.ctx, p.shutDown = context.WithCancel(t.Context())
		commands := []node.Command{
			{Name: "robot.stop", Handler: echo},
			{Name: "robot.echo", Handler: echo},
			{Name: "robot.fail", Handler: func(context.Context, node.Call) (any, error) { return nil, errors.New("plain") }},
			{Name: "robot.odd", Handler: func(context.Context, node.Call) (any, error) { return func() {}, nil }},
			{Name: "robot.wait", Handler: func(ctx context.Context, _ node.Call) (any, error) {
				<-ctx.Done()
				p.ended <- context.Cause(ctx)
				return nil, node.Errorf("STOPPED", "at x=1")
			}},
		}
		server := &Server{Commands: func(ctx context.Context, role Role) []node.Command {
			if role != Person {
				return commands[:1]
			}
			context.AfterFunc(ctx, func() { p.sessions <- context.Cause(ctx) })
			return append(commands, node.Command{Name: "local.own", Handler: echo})
		}}
		var serving sync.WaitGroup
		serving.Go(func() { server.Serve(p.ctx, p) })
		defer serving.Wait()
		defer p.shutDown()
		test(t, p)
	})
}

func (p *pipes) dial() net.Conn {
	conn, _ := p.Dial() // No test dials a server that it has shut down.
	return conn
}

func (p *pipes) client() *Client { return NewClient(p.dial()) }

// begin starts a call that waits, and returns once it is under way.
func begin(ctx context.Context, c *Client) <-chan error {
	result := make(chan error, 1)
	go func() { result <- c.Call(ctx, "robot.wait", nil, nil) }()
	synctest.Wait()
	return result
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if failure, ok := errors.AsType[*node.Error](err); !ok || failure.Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func wantPromptStop(t *testing.T, c *Client) {
	t.Helper()
	start := time.Now()
	if err := c.Call(t.Context(), "robot.stop", nil, nil); err != nil || time.Since(start) > 0 {
		t.Errorf("the stop gave %v after %v", err, time.Since(start))
	}
}

func TestCalls(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		c := p.client()
		answer, err := c.Do(t.Context(), Request{Command: "robot.echo", Params: []byte("{\n\"a\": \"b\\nc\"}"), Key: "k"})
		var call node.Call
		if err != nil || json.Unmarshal(answer, &call) != nil || string(call.Params) != `{"a":"b\nc"}` || call.IdempotencyKey != "k" {
			t.Errorf("%s, %v", answer, err)
		}
		wantCode(t, c.Call(t.Context(), "robot.fly", nil, nil), node.CodeUnknownCommand)
		wantCode(t, c.Call(t.Context(), "robot.fail", nil, nil), node.CodeFailed)
		wantCode(t, c.Call(t.Context(), "robot.odd", nil, nil), node.CodeFailed)
		for _, kept := range []string{"robot.echo", "local.own"} {
			if err := c.Call(t.Context(), kept, nil, nil); err != nil {
				t.Error(err)
			}
			_, err = c.Do(t.Context(), Request{Command: kept, Role: Agent})
			wantCode(t, err, node.CodeUnknownCommand)
			_, err = c.Do(t.Context(), Request{Command: kept, Role: "owner"})
			wantCode(t, err, node.CodeInvalidParams)
		}
	})
}

func TestACancelEndsOnlyItsCallAndGetsTheReply(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		c := p.client()
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, other := begin(ctx, c), begin(t.Context(), c)
		cancel()
		wantCode(t, <-cancelled, "STOPPED")
		if cause := <-p.ended; !errors.Is(cause, node.ErrCancelled) {
			t.Errorf("ended by %v", cause)
		}
		if time.Sleep(time.Hour); len(other) > 0 {
			t.Error("the other call ended too")
		}
		p.shutDown()
		wantCode(t, <-other, "STOPPED")
	})
}

func TestTheDaemonKeepsTheDeadline(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		start := time.Now()
		_, err := p.client().Do(t.Context(), Request{Command: "robot.wait", TimeoutMS: 1500})
		wantCode(t, err, "STOPPED")
		if cause := <-p.ended; !errors.Is(cause, context.DeadlineExceeded) || time.Since(start) != 1500*time.Millisecond {
			t.Errorf("%v after %v", cause, time.Since(start))
		}
	})
}

func TestAHangUpCancelsItsCallsAndItsSession(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		c := p.client()
		result, other := begin(t.Context(), c), begin(t.Context(), p.client())
		_ = c.Close()
		if err, cause, session := <-result, <-p.ended, <-p.sessions; !errors.Is(err, ErrClosed) || !errors.Is(cause, errGone) || !errors.Is(session, errGone) {
			t.Errorf("%v; %v; %v", err, cause, session)
		}
		if synctest.Wait(); len(other) > 0 {
			t.Error("another client's call ended")
		}
	})
}

func TestAHungDaemonIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer ours.Close()
		go func() { _, _ = io.Copy(io.Discard, theirs) }()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := NewClient(ours).Call(ctx, "robot.stop", nil, nil); err == nil || !strings.Contains(err.Error(), "does not answer") {
			t.Error(err)
		}
	})
}

func TestEveryCommandButTheStopIsPaced(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		clients := []*Client{p.client(), p.client()}
		for name, want := range map[string]time.Duration{"robot.echo": time.Second, "robot.stop": 0} {
			start := time.Now()
			for n := range callBurst + callsPerSecond {
				if err := clients[n%2].Call(t.Context(), name, nil, nil); err != nil {
					t.Fatal(err)
				}
			}
			if took := time.Since(start).Round(10 * time.Millisecond); took != want {
				t.Errorf("the calls of %s took %v of fake time, not %v", name, took, want)
			}
		}
	})
}

func TestAFloodOfCallsNeverDelaysAStop(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		c := p.client()
		for i := range 10 * maxCalls {
			if result := begin(t.Context(), c); i >= maxCalls {
				wantCode(t, <-result, node.CodeBusy)
			} else if len(result) > 0 {
				t.Fatalf("call %d: %v", i, <-result)
			}
		}
		wantPromptStop(t, c)
	})
}

func TestACrowdNeverDelaysAStop(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		first := p.client()
		for range maxClients - 1 {
			p.client()
		}
		synctest.Wait()
		late := p.client()
		wantCode(t, late.Call(t.Context(), "robot.echo", nil, nil), node.CodeBusy)
		wantPromptStop(t, late)
		<-late.Done()

		_ = first.Close()
		synctest.Wait()
		if err := p.client().Call(t.Context(), "robot.echo", nil, nil); err != nil {
			t.Errorf("with a seat free: %v", err)
		}
	})
}

func TestAClientThatNeverReadsIsDroppedAndDelaysNoOther(t *testing.T) {
	onPipes(t, func(t *testing.T, p *pipes) {
		deaf := p.dial()
		fmt.Fprintln(deaf, `{"id":1,"command":"robot.wait"}`+"\n"+`{"id":2,"command":"robot.echo"}`)
		synctest.Wait()
		wantPromptStop(t, p.client())
		start := time.Now()
		if cause := <-p.ended; !errors.Is(cause, errGone) || time.Since(start) != writeTimeout {
			t.Errorf("%v after %v", cause, time.Since(start))
		}
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	for says, sent := range map[string]string{
		"not a line of JSON":    "GET / HTTP/1.1\n",
		"limit of 1024 KiB":     strings.Repeat(" ", maxRequestBytes+1),
		"call 7 is still runni": strings.Repeat(`{"id":7,"command":"robot.wait"}`+"\n", 2),
	} {
		onPipes(t, func(t *testing.T, p *pipes) {
			conn := p.dial()
			defer conn.Close()
			go fmt.Fprint(conn, sent)
			if line, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, says) || !strings.Contains(line, node.CodeInvalidParams) {
				t.Errorf("got %q, want %q", line, says)
			}
		})
	}
	onPipes(t, func(t *testing.T, p *pipes) {
		c := p.client()
		if err := c.Call(t.Context(), "robot.echo", strings.Repeat("a", maxRequestBytes), nil); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Error(err)
		}
		wantPromptStop(t, c)
	})
}

// Whatever arrives, each reply is a line of JSON with one outcome, there are no more
// replies than requests, and the server goes on serving.
func FuzzRequests(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"command":"robot.echo","params":{"x":1},"key":"k"}`, `{"id":1,"command":"robot.wait"}` + "\n" + `{"id":1,"cancel":true}`,
		`{"id":2,"command":"robot.wait","timeout_ms":9223372036854775807}`, `{"command":"local.own","role":"agent","timeout_ms":-1}`,
		"null\n\n", `{"id":-1}`, "\xff\x00", `{"command":"robot.odd"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		onPipes(t, func(t *testing.T, p *pipes) {
			conn := p.dial()
			go fmt.Fprintf(conn, "%s\n", sent)
			_ = conn.SetReadDeadline(time.Now().Add(time.Second))
			answers, _ := io.ReadAll(conn)
			_ = conn.Close()
			for line := range bytes.Lines(answers) {
				var r reply[json.RawMessage]
				if err := json.Unmarshal(line, &r); err != nil || (r.Result == nil) == (r.Error == nil) {
					t.Errorf("the reply %q: %v", line, err)
				}
			}
			if newline := []byte("\n"); bytes.Count(answers, newline) > bytes.Count(sent, newline)+1 {
				t.Errorf("too many replies: %q", answers)
			}
			wantPromptStop(t, p.client())
		})
	})
}
