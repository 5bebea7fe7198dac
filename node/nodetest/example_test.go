package nodetest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// A test runs its node against the gateway, and calls it as an agent would.
func Example() {
	gw := nodetest.New(nodetest.Options{Version: nodetest.March})
	defer gw.Close()
	n, err := node.New(gw.NodeOptions(), node.Command{Name: "door.state",
		Handler: func(_ context.Context, call node.Call) (any, error) {
			return map[string]string{"door": "shut", "key": call.IdempotencyKey}, nil
		}})
	if err != nil {
		fmt.Println(err)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- n.Run(ctx) }()
	if err := gw.WaitConnected(ctx); err != nil {
		fmt.Println(err)
		return
	}

	reply, err := gw.Invoke(ctx, "door.state", nil, nodetest.WithKey("first"), nodetest.WithTimeout(time.Minute))
	fmt.Println(string(reply), err)
	_, err = gw.Invoke(ctx, "door.open", nil)
	fmt.Println(err)

	cancel()
	fmt.Println(<-ended)
	// Output:
	// {"door":"shut","key":"first"} <nil>
	// gateway: INVALID_REQUEST: node command not allowed: door.open
	// <nil>
}
