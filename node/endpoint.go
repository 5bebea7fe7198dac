package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"github.com/gorilla/websocket"
)

var (
	errPublicAddress = errors.New("ws:// would send credentials unencrypted to a public address: " +
		"set OPENCLAW_GATEWAY_URL to a wss:// address, or one on a private network or Tailscale")
	errWrongCertificate = errors.New("the gateway's certificate does not match OPENCLAW_GATEWAY_FINGERPRINT")

	tailscale = netip.MustParsePrefix("100.64.0.0/10")
)

// endpoint is a checked gateway address.
type endpoint struct {
	url    string // canonical, since device tokens are filed under it
	secure bool
	pin    string // SHA-256 of the certificate, in lower-case hex
}

func chooseEndpoint(opts Options, code setupCode) (endpoint, error) {
	pin := strings.ToLower(strings.TrimSpace(cmp.Or(opts.Fingerprint, code.Fingerprint)))
	pin = strings.ReplaceAll(strings.TrimPrefix(pin, "sha256:"), ":", "")
	if sum, err := hex.DecodeString(pin); pin != "" && (err != nil || len(sum) != sha256.Size) {
		return endpoint{}, errors.New("OPENCLAW_GATEWAY_FINGERPRINT must be the certificate's SHA-256: 64 hex digits")
	}
	u, err := parseURL(cmp.Or(strings.TrimSpace(opts.URL), code.URL, "localhost"), pin != "")
	if err != nil {
		return endpoint{}, fmt.Errorf("OPENCLAW_GATEWAY_URL %w", err)
	}
	e := endpoint{url: u.String(), secure: u.Scheme == "wss", pin: pin}
	if !e.secure && opts.Fingerprint != "" {
		return e, errors.New("OPENCLAW_GATEWAY_FINGERPRINT needs a wss:// address in OPENCLAW_GATEWAY_URL")
	}
	return e, e.permit(net.JoinHostPort(u.Hostname(), defaultPort))
}

// parseURL takes an address as people type it. Its errors do not quote the
// address, which may have a secret pasted into it.
func parseURL(text string, pinned bool) (*url.URL, error) {
	bare := !strings.Contains(text, "://")
	switch {
	case bare && pinned:
		text = "wss://" + text
	case bare:
		text = "ws://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("is not an address such as ws://192.168.1.20:18789")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("must have no user, ? or # part; a token goes in OPENCLAW_GATEWAY_TOKEN")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16); err != nil {
		return nil, errors.New("has a port above 65535")
	}
	scheme, ok := map[string]string{"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}[u.Scheme]
	if !ok {
		return nil, errors.New("must begin with ws:// or wss://")
	}
	host := u.Host
	if bare && u.Port() == "" {
		host = net.JoinHostPort(u.Hostname(), defaultPort)
	}
	return &url.URL{Scheme: scheme, Host: strings.ToLower(host), Path: strings.TrimRight(u.Path, "/")}, nil
}

// permit refuses a public IP address and port for an unencrypted link. A name
// passes, to be judged by the addresses that it resolves to.
func (e endpoint) permit(hostPort string) error {
	addr, err := netip.ParseAddrPort(hostPort)
	ip := addr.Addr().Unmap()
	if e.secure || err != nil || !ip.IsGlobalUnicast() || ip.IsPrivate() || tailscale.Contains(ip) {
		return nil
	}
	return errPublicAddress
}

// dial opens the WebSocket, and also returns the connection beneath any TLS.
func (n *Node) dial(ctx context.Context) (*websocket.Conn, net.Conn, error) {
	var raw net.Conn
	release := func() bool { return false }
	dialer := websocket.Dialer{
		HandshakeTimeout: handshakeTimeout,
		TLSClientConfig:  n.gateway.tlsConfig(),
		NetDialContext: func(dialCtx context.Context, network, addr string) (conn net.Conn, err error) {
			if conn, err = n.dialTCP(dialCtx, network, addr); err == nil {
				// The library does not watch ctx while it awaits the HTTP reply.
				raw, release = conn, context.AfterFunc(ctx, func() { conn.Close() })
			}
			return conn, err
		},
	}
	ws, resp, err := dialer.DialContext(ctx, n.gateway.url, nil) //nolint:bodyclose // the library has read it into memory
	release()
	if errors.Is(err, websocket.ErrBadHandshake) {
		err = fmt.Errorf("HTTP %d %s in place of a WebSocket", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return ws, raw, err
}

func (n *Node) dialTCP(ctx context.Context, network, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if n.opts.Dial == nil {
		// Judging each address in turn lets a name with both a public IPv6 and a
		// private IPv4 address, as on most home networks, use the private one.
		dialer := net.Dialer{Control: func(_, addr string, _ syscall.RawConn) error { return n.gateway.permit(addr) }}
		return dialer.DialContext(ctx, network, addr)
	}
	conn, err := n.opts.Dial(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	if err := n.gateway.permit(fmt.Sprint(conn.RemoteAddr())); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (e endpoint) tlsConfig() *tls.Config {
	if e.pin == "" {
		return nil
	}
	return &tls.Config{
		// The pin replaces the usual checks, which a gateway's own certificate,
		// self-signed and without a name, cannot pass.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			sum := sha256.Sum256(state.PeerCertificates[0].Raw)
			if got := hex.EncodeToString(sum[:]); got != e.pin {
				return fmt.Errorf("%w: its SHA-256 is %s", errWrongCertificate, got)
			}
			return nil
		},
	}
}
