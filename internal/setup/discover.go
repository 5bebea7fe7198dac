package setup

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	gatewayService = "_openclaw-gw._tcp.local."
	mdnsGroup      = "224.0.0.251:5353"
	// Wi-Fi loses multicast, so the question is asked more than once.
	searches   = 3
	searchTime = 700 * time.Millisecond
	// RFC 6762 allows no larger packet. Gateways past mostAnnounced are dropped.
	mdnsPacketBytes = 9000
	mostAnnounced   = 20
)

// announced is a gateway as it describes itself, which anyone on the network can forge.
type announced struct{ name, url, fingerprint string }

// discover asks the local network for gateways, by mDNS over IPv4. A question from
// an ordinary port is answered directly (RFC 6762, section 6.7), so this joins no
// group and shares no port with Avahi.
func discover(ctx context.Context) (found []announced, err error) {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(gatewayService), Type: dnsmessage.TypePTR, Class: dnsmessage.ClassINET}
	query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	packet := make([]byte, mdnsPacketBytes)
	for range searches {
		_, err := conn.WriteToUDPAddrPort(query, netip.MustParseAddrPort(mdnsGroup))
		for err = errors.Join(err, conn.SetReadDeadline(time.Now().Add(searchTime))); err == nil; {
			var n int
			var from netip.AddrPort
			n, from, err = conn.ReadFromUDPAddrPort(packet)
			for _, g := range readAnnouncements(packet[:n], from.Addr()) {
				if len(found) < mostAnnounced && !slices.Contains(found, g) {
					found = append(found, g)
				}
			}
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return found, err
		}
	}
	slices.SortFunc(found, func(a, b announced) int { return strings.Compare(a.url, b.url) })
	return found, nil
}

// readAnnouncements returns the gateways in a reply. Their address is the one that
// it came from, so that no device can point the robot at another.
func readAnnouncements(packet []byte, from netip.Addr) (found []announced) {
	var reply dnsmessage.Message
	if reply.Unpack(packet) != nil {
		return nil
	}
	records := slices.Concat(reply.Answers, reply.Additionals)
	for _, record := range records {
		service, isService := record.Body.(*dnsmessage.SRVResource)
		instance, isGateway := strings.CutSuffix(record.Header.Name.String(), "."+gatewayService)
		if !isService || !isGateway {
			continue
		}
		text := map[string]string{}
		for _, other := range records {
			if fields, ok := other.Body.(*dnsmessage.TXTResource); ok && other.Header.Name == record.Header.Name {
				for _, field := range fields.TXT {
					key, value, _ := strings.Cut(field, "=")
					text[key] = value
				}
			}
		}
		address := netip.AddrPortFrom(from.Unmap(), service.Port).String()
		g := announced{name: cmp.Or(text["displayName"], instance), url: "ws://" + address}
		if text["gatewayTls"] == "1" {
			g.url, g.fingerprint = "wss://"+address, text["gatewayTlsSha256"]
		}
		found = append(found, g)
	}
	return found
}
