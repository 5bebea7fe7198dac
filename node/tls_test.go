package node_test

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// tlsGateway serves wss:// on loopback, in real time. Its certificate is signed by
// itself and lasts from 1970 to 2084; pin is its SHA-256.
func tlsGateway(t *testing.T) (gw *nodetest.Gateway, opts node.Options, pin [sha256.Size]byte) {
	t.Helper()
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	ln, err := tls.Listen("tcp", "127.0.0.1:0", donor.TLS)
	if err != nil {
		t.Fatal(err)
	}
	gw = nodetest.New(nodetest.Options{})
	t.Cleanup(gw.Close)
	gw.Serve(ln)
	opts = gw.NodeOptions()
	opts.URL, opts.Dial = "wss://"+ln.Addr().String(), nil
	return gw, opts, sha256.Sum256(donor.Certificate().Raw)
}

// connectOnce returns nil if a node's first attempt gets it connected.
func connectOnce(t *testing.T, opts node.Options) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts.NoReconnect, opts.Logger = true, slog.New(slog.DiscardHandler)
	opts.OnEvent = func(e node.Event) {
		if e.Kind == node.EventConnected {
			cancel()
		}
	}
	n, err := node.New(opts)
	if err != nil {
		return err
	}
	return n.Run(ctx)
}

func TestCertificatePinning(t *testing.T) {
	gw, opts, sum := tlsGateway(t)
	for pin, want := range map[string]string{
		strings.Repeat("0", 64): fmt.Sprintf("does not match OPENCLAW_GATEWAY_FINGERPRINT: its SHA-256 is %x", sum),
		"":                      "set OPENCLAW_GATEWAY_FINGERPRINT",
	} {
		opts.Fingerprint = pin
		if err := connectOnce(t, opts); !strings.Contains(fmt.Sprint(err), want) || len(gw.Logins()) > 0 {
			t.Errorf("pin %q: %v, after %d logins", pin, err, len(gw.Logins()))
		}
	}
	opts.Fingerprint = "SHA256:" + strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")
	if err := connectOnce(t, opts); err != nil || len(gw.Logins()) != 1 {
		t.Errorf("the right pin: %v, after %d logins", err, len(gw.Logins()))
	}
}
