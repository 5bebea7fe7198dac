package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// serve connects a node with the given commands to a gateway in this process.
func serve(commands ...node.Command) (gw *nodetest.Gateway, stop func()) {
	gw = nodetest.New(nodetest.Options{})
	_, stopNode := run(gw.NodeOptions(), commands...)
	if err := gw.WaitConnected(context.Background()); err != nil {
		log.Fatal(err)
	}
	return gw, func() { stopNode(); gw.Close() }
}

// run runs a node in the background until stop is called.
func run(opts node.Options, commands ...node.Command) (n *node.Node, stop func()) {
	opts.Logger = slog.New(slog.DiscardHandler)
	n, err := node.New(opts, commands...)
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := n.Run(ctx); err != nil {
			log.Fatal(err)
		}
	})
	return n, func() { cancel(); running.Wait() }
}

// show calls a command as an agent would, and prints the reply or the error.
func show(gw *nodetest.Gateway, command, params string) {
	if reply, err := gw.Invoke(context.Background(), command, params); err != nil {
		fmt.Println(err)
	} else {
		fmt.Println(string(reply))
	}
}

func ExampleTyped() {
	type setting struct {
		Brightness int    `json:"brightness" min:"0" max:"100" jsonschema:"percent; 0 is off"`
		Tone       string `json:"tone,omitempty" enum:"warm,cold"`
	}
	set := node.Typed(node.Command{Name: "lamp.set", Description: "Set the lamp's brightness and tone."},
		func(_ context.Context, _ node.Call, s setting) (setting, error) {
			if s.Tone == "warm" && s.Brightness > 80 {
				return s, node.Errorf("TOO_BRIGHT", "warm light goes up to 80%%, not %d%%", s.Brightness)
			}
			return s, nil
		})

	gw, stop := serve(set)
	defer stop()
	show(gw, "lamp.set", `{"brightness":"40","tone":"Warm"}`)
	show(gw, "lamp.set", `{"brightness":140}`)
	show(gw, "lamp.set", `{"brightness":90,"tone":"warm"}`)
	// Output:
	// {"brightness":40,"tone":"warm"}
	// INVALID_PARAMS: brightness must be a whole number from 0 to 100, not 140
	// TOO_BRIGHT: warm light goes up to 80%, not 90%
}

// Commands that are known only at run time have a Schema and a Handler of their own.
func ExampleCommand() {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"on": {Type: "boolean"}}}
	handler := func(_ context.Context, call node.Call) (any, error) {
		return map[string]any{"relay": call.Command, "asked": call.Params}, nil
	}
	var relays []node.Command
	for _, name := range []string{"fan", "pump"} {
		relays = append(relays, node.Command{Name: "relay." + name, Schema: schema, Handler: handler})
	}

	gw, stop := serve(relays...)
	defer stop()
	show(gw, "relay.pump", `{"on":true}`)
	// Output:
	// {"asked":{"on":true},"relay":"relay.pump"}
}

func ExampleDecode() {
	type timer struct {
		Minutes float64 `json:"minutes" min:"0"`
	}
	fmt.Println(node.Decode[timer](json.RawMessage(`{"minutes":"1.5"}`)))
	fmt.Println(node.Decode[timer](json.RawMessage(`{"seconds":90}`)))
	// Output:
	// {1.5} <nil>
	// {0} INVALID_PARAMS: "seconds" is not a known field; the fields are minutes
}

// OnEvent follows the connection, here until the gateway restarts.
func ExampleEvent() {
	gw := nodetest.New(nodetest.Options{Version: nodetest.May})
	defer gw.Close()
	ctx, opts := context.Background(), gw.NodeOptions()
	opts.NoReconnect = true

	opts.OnEvent = func(e node.Event) {
		switch e.Kind {
		case node.EventConnected:
			fmt.Println("connected with protocol", e.Protocol)
		case node.EventDisconnected:
			fmt.Println("disconnected:", e.Reason)
		}
	}

	n, err := node.New(opts)
	if err != nil {
		fmt.Println(err)
		return
	}
	go func() {
		if gw.WaitConnected(ctx) == nil {
			gw.Restart(nodetest.Options{})
		}
	}()
	fmt.Println(n.Run(ctx))
	// Output:
	// connected with protocol 4
	// disconnected: service restart
	// the link to the gateway ended (1012): service restart
}

func ExampleNode_Emit() {
	gw := nodetest.New(nodetest.Options{})
	defer gw.Close()
	ctx, opts, connected := context.Background(), gw.NodeOptions(), make(chan bool, 1)
	opts.OnEvent = func(e node.Event) {
		if e.Kind == node.EventConnected {
			connected <- true
		}
	}
	lamp, stop := run(opts)
	defer stop()
	<-connected

	err := lamp.Emit(ctx, "agent.request", map[string]string{"message": "The lamp has failed."})

	fmt.Printf("%s %v\n", gw.Events(), err)
	// Output:
	// [{agent.request {"message":"The lamp has failed."}}] <nil>
}
