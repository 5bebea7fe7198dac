package main

import (
	"testing"
	"testing/synctest"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gw := nodetest.New(nodetest.Options{})
		t.Cleanup(gw.Close)
		lamp, err := node.New(gw.NodeOptions(), node.Typed(node.Command{Name: "lamp.set"}, set))
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = lamp.Run(t.Context()) }()
		if err := gw.WaitConnected(t.Context()); err != nil {
			t.Fatal(err)
		}
		if reply, err := gw.Invoke(t.Context(), "lamp.set", `{"brightness":"40"}`); string(reply) != `{"brightness":40}` {
			t.Errorf("got %s, %v", reply, err)
		}
	})
}
