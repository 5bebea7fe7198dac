// Package view serves the live view: a page, and a relay from that page to the
// daemon's socket. The daemon places every shape, so nothing here knows the arm.
package view

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
)

const (
	maxPages        = 8
	maxRequestBytes = 4 << 10
	maxHeaderBytes  = 16 << 10
	// patience is how long a browser has to send a request, or to take a reply.
	patience = 10 * time.Second
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var embedded embed.FS

// Server is a live view with an address and a token of its own.
type Server struct {
	listener net.Listener
	dial     func() (*local.Client, error)
	token    string
	// host is for the URL, and names is every name that a browser may know us by.
	host  string
	names []string
	seats chan struct{}
}

// Listen opens a TCP address for a view of the daemon that dial reaches.
func Listen(address string, dial func() (*local.Client, error)) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	return newServer(listener, host, dial), nil
}

func newServer(listener net.Listener, host string, dial func() (*local.Client, error)) *Server {
	machine, _ := os.Hostname()
	machine = strings.ToLower(machine)
	short, _, _ := strings.Cut(machine, ".")
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = short + ".local"
	}
	return &Server{
		listener: listener, dial: dial, token: rand.Text(), seats: make(chan struct{}, maxPages),
		host: host, names: []string{"localhost", strings.ToLower(host), machine, short, short + ".local"},
	}
}

// URL returns the page's address. Whoever has it can move the arm.
func (s *Server) URL() string {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	return "http://" + net.JoinHostPort(s.host, port) + "/" + s.token + "/"
}

// Private reports whether only this computer can reach the view.
func (s *Server) Private() bool {
	address, err := netip.ParseAddrPort(s.listener.Addr().String())
	return err == nil && address.Addr().IsLoopback()
}

// Serve serves until ctx ends, which cancels whatever the pages have started.
func (s *Server) Serve(ctx context.Context) error {
	page, err := fs.Sub(embedded, "page")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.HandleFunc("GET /link", s.link)
	routes.HandleFunc("POST /stop", s.stop)
	server := &http.Server{
		Handler: http.MaxBytesHandler(s.guard(routes), maxRequestBytes), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard passes on a request from our own page, without the token that begins its path.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.StripPrefix("/"+s.token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		token, _, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch origin := r.Header.Get("Origin"); {
		case !s.knownAs(r.Host):
			http.Error(w, "The live view does not answer to that name. Use the robot's IP address, or start it with --listen NAME:PORT.", http.StatusForbidden)
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			http.Error(w, "The live view takes no requests from other sites.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			http.Error(w, "Open the whole address that `robotnode view` printed. It is new each time.", http.StatusForbidden)
		case !slash:
			http.Redirect(w, r, "/"+s.token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knownAs refuses names that are not ours, since a site can point its own name at
// this computer. Any port will do, as a tunnel may change it.
func (s *Server) knownAs(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	return net.ParseIP(name) != nil || slices.Contains(s.names, name)
}

// stop latches the stop. It has a request and a connection to the daemon to itself,
// and needs no seat, so that nothing is ever ahead of it.
func (s *Server) stop(w http.ResponseWriter, r *http.Request) {
	client, err := s.dial()
	if err == nil {
		defer client.Close()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), patience)
		defer cancel()
		err = client.Call(ctx, command.Stop, map[string]bool{"latch": true}, nil)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	fmt.Fprintln(w, "The stop is latched.")
}
