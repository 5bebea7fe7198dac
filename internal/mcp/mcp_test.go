package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node"
)

// rig is a client of a server whose daemon has a move that takes ten seconds. That
// daemon's stop ends nothing, so a move that ends early was cancelled by the server.
type rig struct {
	t       *testing.T
	in      *io.PipeWriter
	quit    context.CancelFunc
	replies chan string

	mu   sync.Mutex
	done []string
	conn net.Conn // the latest connection
}

func start(t *testing.T) *rig {
	r := &rig{t: t, replies: make(chan string, 100)}
	lasting := func(d time.Duration, reply string) node.Handler {
		return func(ctx context.Context, call node.Call) (any, error) {
			select {
			case <-time.After(d):
			case <-ctx.Done():
				return nil, node.Errorf("STOPPED", "on the way")
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.done = append(r.done, call.Command)
			return json.RawMessage(reply), nil
		}
	}
	remote := []node.Command{
		{Name: command.Move, Handler: lasting(10*time.Second, `{}`)},
		{Name: command.Stop, Handler: lasting(time.Second, `{}`)},
		{Name: "robot.look", ReadOnly: true, Unlisted: true, Handler: lasting(time.Second, `{"format":"jpg","base64":"/9j/","width":4}`)},
		{Name: "camera.snap", Unlisted: true},
	}
	offer := node.Command{Name: command.Offered, Handler: func(context.Context, node.Call) (any, error) { return command.NewOffer(node.Options{}, remote), nil }}
	daemon := local.Server{Commands: func(_ context.Context, role local.Role) []node.Command {
		if role != local.Agent {
			t.Errorf("a call was made in the role %q", role)
		}
		return append(remote, offer)
	}}
	listener := localtest.Listen()
	server := Server{Dial: func() (_ *local.Client, err error) {
		r.conn, err = listener.Dial()
		return local.NewClient(r.conn), err
	}}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	var ctx context.Context
	ctx, r.quit = context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { daemon.Serve(t.Context(), listener) })
	wg.Go(func() { _ = server.Serve(ctx, in, out); out.Close() })
	wg.Go(func() {
		for lines := bufio.NewScanner(fromServer); lines.Scan(); {
			r.replies <- lines.Text()
		}
		close(r.replies)
	})
	t.Cleanup(func() { toServer.Close(); wg.Wait() })
	r.in = toServer
	r.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"0"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	<-r.replies
	return r
}

func (r *rig) send(lines ...string) {
	if _, err := io.WriteString(r.in, strings.Join(lines, "\n")+"\n"); err != nil {
		r.t.Fatal(err)
	}
}

func call(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, tool)
}

// expect lets a minute pass, and checks which commands ran to their end.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	time.Sleep(time.Minute)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.done, want) {
		r.t.Errorf("the daemon finished %v, want %v", r.done, want)
	}
}

func TestToolsAreTheGatewaysAndPicturesAreImages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		var list struct {
			Result struct {
				Tools []struct {
					Name        string
					Annotations struct{ ReadOnlyHint bool }
				}
			}
		}
		if err := json.Unmarshal([]byte(<-r.replies), &list); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(list.Result.Tools); got != "[{robot_look {true}} {robot_move {false}} {robot_stop {false}}]" {
			t.Errorf("the tools are %s", got)
		}
		for i, c := range [][2]string{
			{"robot_look", `[{"type":"text","text":"{\"format\":\"jpg\",\"width\":4}"},{"type":"image","mimeType":"image/jpeg","data":"/9j/"}]`},
			{"local_reset", "unknown tool"},
		} {
			r.send(call(2+i, c[0]))
			if got := <-r.replies; !strings.Contains(got, c[1]) {
				t.Errorf("%s gives %s, want %s", c[0], got, c[1])
			}
		}
	})
}

func TestAStopEndsWhatCameBeforeItAndNothingAfter(t *testing.T) {
	// Repeated, since the handlers start in no fixed order.
	for range 50 {
		synctest.Test(t, func(t *testing.T) {
			r := start(t)
			r.send(call(1, "robot_move"), call(2, "robot_move"), call(3, "robot_stop"), call(4, "robot_move"))
			began := time.Now()
			for _, want := range []string{`"STOPPED: `, `"STOPPED: `, `"id":3,"result"`, `"id":4,"result"`} {
				if got := <-r.replies; !strings.Contains(got, want) {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
			if took := time.Since(began); took != 11*time.Second {
				t.Errorf("the last move ended after %v, so it did not wait for the stop", took)
			}
			r.expect(command.Stop, command.Move)
		})
	}
}

func TestAMoveEndsWithItsCaller(t *testing.T) {
	for name, leave := range map[string]func(*rig){
		"cancel": func(r *rig) { r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`) },
		"hangup": func(r *rig) { r.in.Close() },
		"junk":   func(r *rig) { r.send("junk") },
		"signal": func(r *rig) { r.quit() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t)
				r.send(call(1, "robot_move"))
				time.Sleep(9500 * time.Millisecond)
				leave(r)
				r.expect()
			})
		})
	}
}

func TestALastStopOutlivesThePipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(call(1, "robot_stop"))
		r.in.Close()
		r.expect(command.Stop)
	})
}

func TestARestartedDaemonIsFoundAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(call(1, "robot_move"))
		synctest.Wait()
		r.conn.Close()
		if got := <-r.replies; !strings.Contains(got, "FAILED: the connection to robotnode was lost") {
			t.Errorf("got %s", got)
		}
		r.send(call(2, "robot_move"))
		r.expect(command.Move)
	})
}
