package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node"
)

const (
	// A page that has answered no ping for silence is gone, and so is its move.
	pingEvery, silence = 250 * time.Millisecond, 1500 * time.Millisecond
	// The page asks for 25 frames a second at most, and little else.
	callsPerSecond, callBurst = 50, 20
)

type request struct {
	ID      uint64          `json:"id"`
	Command string          `json:"command"`
	Params  json.RawMessage `json:"params"`
}

// reply answers the request with its ID. With no ID, it says why the link is ending.
type reply struct {
	ID     uint64          `json:"id,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *node.Error     `json:"error,omitempty"`
}

// page is one browser tab's WebSocket.
type page struct {
	socket  *websocket.Conn
	writing sync.Mutex
	// running has the commands under way, of which a page may have one each.
	running sync.Map
}

// link gives a page a connection to the daemon of its own. The daemon cancels a
// connection's calls when it closes, so a move never outlives the page that began it.
func (s *Server) link(w http.ResponseWriter, r *http.Request) {
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	p := &page{socket: socket}
	select {
	case s.seats <- struct{}{}:
		defer func() { <-s.seats }()
	default:
		p.send(0, nil, fmt.Errorf("%d pages are open, which is the limit; close one", maxPages))
		return
	}
	daemon, err := s.dial()
	if err != nil {
		p.send(0, nil, err)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	var work sync.WaitGroup
	defer work.Wait()
	defer cancel()
	defer daemon.Close()
	work.Go(func() { p.watch(ctx, daemon) })
	p.relay(ctx, daemon, &work)
}

// watch pings the page, and hangs up on it once the daemon or the server has gone.
func (p *page) watch(ctx context.Context, daemon *local.Client) {
	defer p.socket.Close()
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-daemon.Done():
			return
		case <-ticker.C:
			if p.socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(silence)) != nil {
				return
			}
		}
	}
}

// relay passes the page's calls on until the link ends.
func (p *page) relay(ctx context.Context, daemon *local.Client, work *sync.WaitGroup) {
	alive := func(string) error { return p.socket.SetReadDeadline(time.Now().Add(silence)) }
	p.socket.SetPongHandler(alive)
	p.socket.SetReadLimit(maxRequestBytes)
	_ = alive("")
	for pace := rate.NewLimiter(callsPerSecond, callBurst); pace.Wait(ctx) == nil; {
		var r request
		if p.socket.ReadJSON(&r) != nil {
			return
		}
		if _, busy := p.running.LoadOrStore(r.Command, true); busy {
			p.send(r.ID, nil, node.Errorf(node.CodeBusy, "this page's last %.60s has not ended", r.Command))
			continue
		}
		work.Go(func() {
			result, err := daemon.Do(ctx, local.Request{Command: r.Command, Params: r.Params, Role: local.Page})
			p.running.Delete(r.Command)
			p.send(r.ID, result, err)
		})
	}
}

func (p *page) send(id uint64, result json.RawMessage, err error) {
	failure, coded := errors.AsType[*node.Error](err)
	if err != nil && !coded {
		failure = &node.Error{Code: node.CodeFailed, Message: err.Error()}
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = p.socket.SetWriteDeadline(time.Now().Add(silence))
	if p.socket.WriteJSON(reply{id, result, failure}) != nil {
		_ = p.socket.Close()
	}
}
