package binary

import (
	"net"
	"os/exec"
	"testing"
)

// Cut silently drops every packet to and from an address, until mend is called. It refuses
// outside a network namespace that has only a loopback interface in use.
func Cut(t testing.TB, address string) (mend func()) {
	t.Helper()
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			t.Fatalf("%s is up, so this network is not the test's own", i.Name)
		}
	}
	nft := func(rules string) {
		if out, err := exec.Command("nft", rules).CombinedOutput(); err != nil {
			t.Fatalf("nft %s: %v: %s", rules, err, out)
		}
	}
	nft("add table cut; add chain cut input {type filter hook input priority 0;}; " +
		"add rule cut input ip daddr " + address + " drop; add rule cut input ip saddr " + address + " drop")
	return func() { nft("delete table cut") }
}
