package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// peer is a program's end of the protocol.
type peer struct {
	ctx      context.Context
	in       *bufio.Scanner
	out, log io.Writer
}

func fake(name string, main func(peer) error) Program {
	return Program{name, func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
		return main(peer{ctx, bufio.NewScanner(stdin), stdout, stderr})
	}}
}

// register returns the bridge's answer.
func (p peer) register(name string) string {
	fmt.Fprintf(p.out, `{"jsonrpc":"2.0","id":"r","method":"tools.register","params":{"name":%q,"description":"A tool."}}`+"\n", name)
	p.in.Scan()
	return p.in.Text()
}

// serve answers each call with its parameters, after before has run.
func (p peer) serve(before func(params string) error) error {
	for p.in.Scan() {
		m, err := parse(p.in.Bytes())
		if err == nil {
			err = before(string(m.Params))
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(p.out, `{"jsonrpc":"2.0","id":%s,"result":{"content":%q,"is_error":false}}`+"\n", m.ID, m.Params)
	}
	return nil
}

func echo(name string) Program {
	return fake(name, func(p peer) error {
		p.register(name)
		return p.serve(func(string) error { return nil })
	})
}

func running(t *testing.T, programs ...Program) *nodetest.Gateway {
	gw := nodetest.New(nodetest.Options{})
	opts := gw.NodeOptions()
	opts.Logger = slog.New(slog.DiscardHandler)
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := Run(t.Context(), opts, programs...); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { wg.Wait(); gw.Close() })
	if err := gw.WaitConnected(t.Context()); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return gw
}

func mustEcho(t *testing.T, gw *nodetest.Gateway, name string) {
	t.Helper()
	got, err := gw.Invoke(t.Context(), "ext."+name, "{\n\"a\": 1}")
	want := encode(reply{true, `{"name":"` + name + `","arguments":{"a":1}}`})
	if err != nil || string(got) != string(want) {
		t.Errorf("ext.%s: %s, %v; want %s", name, got, err, want)
	}
}

func TestAProgramFailsOnlyItsOwnCalls(t *testing.T) {
	forever := func(w io.Writer, text string) (err error) {
		for err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}
	for name, c := range map[string]struct {
		misbehave func(peer) error
		want      string
	}{
		"crash":        {func(peer) error { return errors.New("exit status 1") }, "failed (exit status 1)"},
		"hang":         {func(p peer) error { <-p.ctx.Done(); return p.ctx.Err() }, "did not answer ext.bad within 25s"},
		"endless line": {func(p peer) error { return forever(p.out, strings.Repeat("x", 1<<16)) }, "a line of over"},
		"junk":         {func(p peer) error { return forever(p.out, "junk\n") }, "lines a second"},
		"stray ids":    {func(p peer) error { return forever(p.out, `{"id":0,"result":{}}`+"\n") }, "lines a second"},
		"deaf":         {func(p peer) error { return forever(p.out, `{"id":1,"method":"x"}`+"\n") }, "does not read"},
		"logs":         {func(p peer) error { return forever(p.log, "log\n") }, "did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gw := running(t, echo("good"), fake("bad.py", func(p peer) error {
					p.register("bad")
					return p.serve(func(params string) error {
						if strings.Contains(params, "misbehave") {
							return c.misbehave(p)
						}
						return nil
					})
				}))
				var call sync.WaitGroup
				call.Go(func() {
					_, err := gw.Invoke(t.Context(), "ext.bad", `{"misbehave":true}`)
					if e, ok := errors.AsType[*node.Error](err); !ok || e.Code != codeUnavailable || !strings.Contains(e.Message, c.want) {
						t.Errorf("got %v, want %s with %q", err, codeUnavailable, c.want)
					}
				})
				synctest.Wait()
				before := time.Now()
				if mustEcho(t, gw, "good"); time.Since(before) != 0 {
					t.Errorf("the other program's call waited %v", time.Since(before))
				}
				call.Wait()
				time.Sleep(time.Minute)
				if mustEcho(t, gw, "bad"); len(gw.Logins()) != 1 {
					t.Errorf("the node connected %d times", len(gw.Logins()))
				}
			})
		})
	}
}

func TestRegistration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := make(chan string, 3)
		gw := running(t, echo("weigh"), fake("greedy", func(p peer) error {
			time.Sleep(time.Second) // a slow start, which the first connection waits for
			fmt.Fprintln(p.out, "a stray print")
			answers <- p.register("Weigh")
			answers <- p.register("t0")
			for i := range maxTools {
				p.register(fmt.Sprint("t", i))
			}
			answers <- p.register("extra")
			return p.serve(func(string) error { return nil })
		}))
		for _, want := range []string{"weigh already has ext.weigh", `{"jsonrpc":"2.0","id":"r","result":{"command":"ext.t0"}}`, "may have 32 tools"} {
			if got := <-answers; !strings.Contains(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if got := len(gw.Tools()); got != maxTools+1 {
			t.Errorf("the agent has %d tools, want %d", got, maxTools+1)
		}
		mustEcho(t, gw, "weigh")
		mustEcho(t, gw, "t31")
	})
}

func TestASchemasNestingHasALimit(t *testing.T) {
	for levels, want := range map[int]string{maxSchemaDepth: "<nil>", maxSchemaDepth + 1: "nested more than 32"} {
		schema := strings.Repeat(`{"not":`, levels-2) + `{"enum":[1]}` + strings.Repeat("}", levels-2)
		if _, err := objectSchema([]byte(schema)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d levels: %v", levels, err)
		}
	}
}

func TestALateToolWaitsForRunningCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gw := running(t, fake("slow", func(p peer) error {
			p.register("slow")
			return p.serve(func(string) error { time.Sleep(20 * time.Second); return nil })
		}), fake("late", func(p peer) error {
			time.Sleep(8 * time.Second)
			p.register("late")
			return p.serve(func(string) error { return nil })
		}))
		mustEcho(t, gw, "slow")
		time.Sleep(2 * time.Second)
		mustEcho(t, gw, "late")
	})
}

func TestCallsBeyondTheLimitAreRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gw := running(t, fake("stuck", func(p peer) error { p.register("stuck"); <-p.ctx.Done(); return nil }))
		for i := range maxPending + 1 {
			_, err := gw.Invoke(t.Context(), "ext.stuck", nil, nodetest.WithTimeout(time.Second))
			if busy := strings.HasPrefix(fmt.Sprint(err), node.CodeBusy); err == nil || busy != (i == maxPending) {
				t.Errorf("call %d: %v", i, err)
			}
		}
	})
}

func TestRestartsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts atomic.Int32
		gw := running(t, fake("broken", func(p peer) error { starts.Add(1); p.register("broken"); return nil }))
		time.Sleep(5 * time.Minute)
		// Eight starts in the first 32 s, then one every 30 s.
		if got := starts.Load(); got != 16 {
			t.Errorf("it was started %d times, want 16", got)
		}
		if _, err := gw.Invoke(t.Context(), "ext.broken", nil); !strings.Contains(fmt.Sprint(err), "nothing was done") {
			t.Errorf("got %v, want to hear that nothing was done", err)
		}
	})
}

func TestOutcomes(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":1,"result":{"content":"41 g","is_error":false}}`: "41 g",
		`{"id":1,"result":{"content": [1,2]}}`:                  "[1,2]",
		`{"id":1,"result":{"content":"empty","is_error":true}}`: "TOOL_ERROR: empty",
		`{"id":1,"error":{"code":-1,"message":"no"}}`:           "TOOL_ERROR: no",
		`{"id":1,"result":41}`:                                  "TOOL_ERROR: the program's result is not like",
	} {
		m, err := parse([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		r, err := m.outcome()
		if err != nil {
			r.Content = err.Error()
		}
		if !strings.HasPrefix(r.Content, want) {
			t.Errorf("%s gives %q, want %q", line, r.Content, want)
		}
	}
}

// Whatever a program writes, the node can be made of the tools that are accepted.
func FuzzLine(f *testing.F) {
	for _, schema := range []string{`null`, `true`, `{"type":["object","null"]}`, `{"type":"object","properties":{"a":{"$ref":"#"}},"x":1}`,
		`{"$defs":{},"definitions":{}}`, `{"properties":{"a":null}}`} {
		f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools.register","params":{"name":"weigh","description":"d","schema":` + schema + `}}`))
	}
	f.Add([]byte(`{"jsonrpc":"2.0","id":2,"result":{"content":"41 g","is_error":false}}`))
	f.Add([]byte(`{"id":null,"error":{"code":1,"message":""}}`))
	gw := nodetest.New(nodetest.Options{})
	defer gw.Close()
	opts := gw.NodeOptions()
	opts.ToolPrefix = "left"
	f.Fuzz(func(t *testing.T, line []byte) {
		m, err := parse(line)
		if err != nil {
			return
		}
		if answer := (message{ID: m.ID}).line(); !json.Valid(answer) || strings.Count(string(answer), "\n") != 1 {
			t.Errorf("the answer is not one line of JSON: %q", answer)
		}
		if _, err := m.outcome(); err != nil && !strings.HasPrefix(err.Error(), codeToolError) {
			t.Errorf("the error has no code: %v", err)
		}
		if c, err := declaration(m.Params, opts.ToolPrefix); err == nil {
			c.Handler = new(supervisor).call
			if _, err := node.New(opts, c); err != nil {
				t.Errorf("accepted a tool that the node refuses: %v", err)
			}
		}
	})
}

func BenchmarkLine(b *testing.B) {
	for _, times := range []int{1, 10, 100} {
		b.Run(fmt.Sprint("answer of ", times, " KiB"), func(b *testing.B) {
			line := []byte(`{"jsonrpc":"2.0","id":1,"result":{"content":"` + strings.Repeat("x", times<<10) + `"}}`)
			for b.Loop() {
				m, _ := parse(line) // or else it has no outcome
				if _, err := m.outcome(); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprint("tool of ", 3*times, " parameters"), func(b *testing.B) {
			properties := map[string]any{}
			for i := range 3 * times {
				properties[fmt.Sprint("p", i)] = map[string]string{"type": "number", "description": "In grams"}
			}
			params := encode(map[string]any{"name": "weigh", "schema": map[string]any{"properties": properties}})
			for b.Loop() {
				if _, err := declaration(params, ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
