package view

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node"
)

// rig is a view of a daemon whose moves last until they are cancelled.
type rig struct {
	*Server
	t                  *testing.T
	web                *localtest.Listener
	endView, endDaemon func()
	moving, frames     atomic.Int32
	stops              chan string
}

func onRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, stops: make(chan string, 1)}
		commands := []node.Command{
			{Name: command.Move, Handler: func(ctx context.Context, _ node.Call) (any, error) {
				r.moving.Add(1)
				defer r.moving.Add(-1)
				<-ctx.Done()
				return nil, ctx.Err()
			}},
			{Name: command.Frame, Handler: func(context.Context, node.Call) (any, error) { return r.frames.Add(1), nil }},
		}
		personal := []node.Command{
			{Name: command.Stop, Handler: func(_ context.Context, call node.Call) (any, error) { r.stops <- string(call.Params); return 1, nil }},
		}
		daemon := &local.Server{Commands: func(_ context.Context, role local.Role) []node.Command {
			return map[local.Role][]node.Command{local.Page: commands, local.Person: personal}[role]
		}}
		var parts sync.WaitGroup
		serve := func(run func(context.Context, net.Listener)) (*localtest.Listener, func()) {
			ctx, cancel := context.WithCancel(t.Context())
			listener := localtest.Listen()
			parts.Go(func() { run(ctx, listener) })
			return listener, cancel
		}
		var socket *localtest.Listener
		socket, r.endDaemon = serve(daemon.Serve)
		r.web, r.endView = serve(func(ctx context.Context, listener net.Listener) {
			r.Server = newServer(listener, "127.0.0.1", func() (*local.Client, error) {
				conn, err := socket.Dial()
				if err != nil {
					return nil, local.ErrNotRunning
				}
				return local.NewClient(conn), nil
			})
			_ = r.Serve(ctx)
		})
		t.Cleanup(parts.Wait)
		synctest.Wait()
		test(t, r)
	})
}

func (r *rig) dialWeb(context.Context, string, string) (net.Conn, error) { return r.web.Dial() }

func (r *rig) fetch(method, url string, change func(*http.Request)) (status int, body string) {
	r.t.Helper()
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	if change != nil {
		change(request)
	}
	response, err := (&http.Client{Transport: &http.Transport{DialContext: r.dialWeb, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// tab is a browser's end of the link. It answers pings until it is cut off.
type tab struct {
	*websocket.Conn
	replies chan reply
	cut     atomic.Bool
}

func (r *rig) open() *tab {
	r.t.Helper()
	conn, response, err := (&websocket.Dialer{NetDialContext: r.dialWeb}).Dial("ws"+strings.TrimPrefix(r.URL(), "http")+"link", nil)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	page, pong := &tab{Conn: conn, replies: make(chan reply, 1000)}, conn.PingHandler()
	conn.SetPingHandler(func(data string) error {
		if page.cut.Load() {
			return nil
		}
		return pong(data)
	})
	go func() {
		defer close(page.replies)
		for {
			var answer reply
			if conn.ReadJSON(&answer) != nil {
				return
			}
			page.replies <- answer
		}
	}()
	return page
}

func (p *tab) send(name string) {
	_ = p.WriteJSON(request{ID: 1, Command: name})
	synctest.Wait()
}

func (p *tab) refusal() string {
	if answer := <-p.replies; answer.Error != nil {
		return answer.Error.Error()
	}
	return ""
}

func TestOnlyOurOwnPageWithTheTokenIsServed(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		host := func(name string) func(*http.Request) { return func(q *http.Request) { q.Host = name } }
		origin := func(site string) func(*http.Request) { return func(q *http.Request) { q.Header.Set("Origin", site) } }
		for _, change := range []func(*http.Request){nil, host("localhost:9000"), host("[::1]:8377"), origin("http://127.0.0.1:8377")} {
			if status, body := r.fetch("GET", r.URL(), change); status != http.StatusOK || !strings.Contains(body, "<canvas") {
				t.Errorf("the page was answered %d %q", status, body)
			}
		}
		if status, _ := r.fetch("GET", strings.TrimSuffix(r.URL(), "/"), nil); status != http.StatusOK {
			t.Errorf("without its last slash, the address was answered %d", status)
		}
		for _, route := range [][2]string{{"GET", ""}, {"GET", "main.js"}, {"GET", "link"}, {"POST", "stop"}} {
			refused := func(why, url string, change func(*http.Request)) {
				if status, body := r.fetch(route[0], url+route[1], change); status != http.StatusForbidden || strings.Contains(body, r.token) {
					t.Errorf("%v with %s was answered %d %q", route, why, status, body)
				}
			}
			refused("no token", "http://127.0.0.1:8377/", nil)
			refused("part of the token", "http://127.0.0.1:8377/"+r.token[1:]+"/", nil)
			refused("another name", r.URL(), host("other.example:8377"))
			refused("another site", r.URL(), origin("http://other.example"))
			refused("another port's site", r.URL(), origin("http://127.0.0.1:8378"))
		}
		if len(r.stops) > 0 {
			t.Error("a refused request reached the daemon")
		}
	})
}

func TestAMoveEndsWithItsPage(t *testing.T) {
	for name, end := range map[string]func(*rig, *tab){
		"the page is closed": func(_ *rig, page *tab) { _ = page.Close() },
		"the view is ended":  func(r *rig, _ *tab) { r.endView() },
		"the link is lost":   func(_ *rig, page *tab) { page.cut.Store(true); time.Sleep(silence) },
		"a request is too big": func(_ *rig, page *tab) {
			page.send(strings.Repeat("x", maxRequestBytes))
		},
	} {
		onRig(t, func(t *testing.T, r *rig) {
			page, other := r.open(), r.open()
			page.send(command.Move)
			_ = other.Close()
			time.Sleep(time.Minute)
			// A ping falls due at this very moment, and a pipe has no buffer for it to wait in.
			if synctest.Wait(); r.moving.Load() != 1 {
				t.Fatal("the move did not last while its page was there")
			}
			end(r, page)
			if synctest.Wait(); r.moving.Load() != 0 {
				t.Errorf("%s, and the move goes on", name)
			}
		})
	}
}

func TestStopLatchesAtOnceWhenEverySeatIsTakenAndBusy(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		for range maxPages {
			r.open().send(command.Move)
		}
		if refusal := r.open().refusal(); !strings.Contains(refusal, "8 pages are open") {
			t.Errorf("a ninth page was told %q", refusal)
		}
		start := time.Now()
		if status, _ := r.fetch("POST", r.URL()+"stop", nil); status != http.StatusOK || <-r.stops != `{"latch":true}` || time.Since(start) > 0 {
			t.Errorf("the stop was answered %d after %v", status, time.Since(start))
		}
	})
}

func TestAPageIsHeldToItsCommandsAndItsPace(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		page := r.open()
		if page.send(command.Stop); !strings.Contains(page.refusal(), node.CodeUnknownCommand) || len(r.stops) != 0 {
			t.Error("the page was given a person's command")
		}
		page.send(command.Move)
		if page.send(command.Move); !strings.Contains(page.refusal(), node.CodeBusy) || r.moving.Load() != 1 {
			t.Error("a second move was passed on")
		}
		for start := time.Now(); time.Since(start) < time.Second; <-page.replies {
			page.send(command.Frame)
		}
		if frames := r.frames.Load(); frames < callsPerSecond || frames > callsPerSecond+callBurst {
			t.Errorf("the daemon drew %d frames in a second", frames)
		}
	})
}

func TestAnAbsentDaemonIsReported(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		page := r.open()
		synctest.Wait()
		r.endDaemon()
		synctest.Wait()
		if _, open := <-page.replies; open {
			t.Error("the page's link outlived the daemon")
		}
		if refusal := r.open().refusal(); !strings.Contains(refusal, "not running") {
			t.Errorf("a new page was told %q", refusal)
		}
		if status, body := r.fetch("POST", r.URL()+"stop", nil); status != http.StatusBadGateway || !strings.Contains(body, "not running") {
			t.Errorf("the stop was answered %d %q", status, body)
		}
	})
}
