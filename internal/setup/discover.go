package setup

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/mdns"
)

const (
	gatewayService = "_openclaw-gw._tcp"
	searchTime     = 2 * time.Second
	// Announcements of any service past this many are dropped.
	mostAnnounced = 64
)

// announced is a gateway as it describes itself, which anyone on the network can forge.
type announced struct{ name, url, fingerprint string }

// discover asks the local network for gateways, by mDNS over IPv4.
func discover(ctx context.Context) (found []announced, err error) {
	entries, done := make(chan *mdns.ServiceEntry, mostAnnounced), make(chan error, 1)
	// The query runs its time even once ctx has ended, and a stop must not wait for it.
	go func() {
		done <- mdns.QueryContext(ctx, &mdns.QueryParam{
			Service: gatewayService, Timeout: searchTime, Entries: entries, DisableIPv6: true, Logger: log.New(io.Discard, "", 0),
		})
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err = <-done:
	}
	close(entries)
	for entry := range entries {
		if g, ok := readAnnouncement(entry); ok && !slices.Contains(found, g) {
			found = append(found, g)
		}
	}
	slices.SortFunc(found, func(a, b announced) int { return strings.Compare(a.url, b.url) })
	return found, err
}

// readAnnouncement takes the address from the A and SRV records, never from the text.
func readAnnouncement(entry *mdns.ServiceEntry) (g announced, ok bool) {
	instance, ok := strings.CutSuffix(entry.Name, "."+gatewayService+".local.")
	if !ok || entry.AddrV4 == nil {
		return g, false
	}
	text := map[string]string{}
	for _, field := range entry.InfoFields {
		key, value, _ := strings.Cut(field, "=")
		text[key] = value
	}
	address := net.JoinHostPort(entry.AddrV4.String(), strconv.Itoa(entry.Port))
	g.name, g.url = cmp.Or(text["displayName"], instance), "ws://"+address
	if text["gatewayTls"] == "1" {
		g.url, g.fingerprint = "wss://"+address, text["gatewayTlsSha256"]
	}
	return g, true
}
