//go:build linux

package limits

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node/nodetest"
)

// connect points a robot at a gateway of the test's own, on loopback.
func connect(t *testing.T, r *binary.Robot) *nodetest.Gateway {
	gateway := nodetest.New(nodetest.Options{})
	t.Cleanup(gateway.Close)
	r.Env = append(r.Env, "OPENCLAW_GATEWAY_URL="+must(gateway.Listen())(t), "OPENCLAW_GATEWAY_TOKEN="+gateway.NodeOptions().Token)
	return gateway
}

func awaitNode(t *testing.T, gateway *nodetest.Gateway) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := gateway.WaitConnected(ctx); err != nil {
		t.Fatal(err)
	}
}

// stopsAmid checks that a stop ends an action while callers call as fast as they can.
// They go on until it has, though not for ever.
func stopsAmid(t *testing.T, r *binary.Robot, callers int, call, stop func() error) {
	t.Helper()
	const before, most = 1000, 200_000
	stopsAction(t, r, func() {
		var calls atomic.Int32
		var flood sync.WaitGroup
		defer flood.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		for range callers {
			flood.Go(func() {
				for ctx.Err() == nil && calls.Add(1) < most {
					if err := call(); err != nil && !strings.Contains(err.Error(), "BUSY") {
						t.Errorf("a call of the flood: %.300v", err)
						cancel()
					}
				}
			})
		}
		binary.Await(t, "the flood to rise", func() bool { return calls.Load() > before || ctx.Err() != nil })
		if err := stop(); err != nil || calls.Load() >= most {
			t.Fatalf("the stop returned %v, after %d calls", err, calls.Load())
		}
	})
}

// tryParameters gives a way of calling the parameters that are alike for every way.
func tryParameters(t *testing.T, call func(name, params string) error) {
	t.Helper()
	deep := func(levels int) string { return `{"steps":` + nested("[", "]", levels-1) + `}` }
	for _, c := range [][3]string{
		{command.Sequence, deep(32), "steps[0]"},
		{command.Sequence, deep(33), "more than 32 deep"},
		{command.Sequence, deep(900), "more than 32 deep"},
		{command.Sequence, `{"steps":[` + strings.Repeat("{},", 300_000) + `{}]}`, "limit of 4096"},
		{command.Move, `{"joints_deg":{` + numbered(`"#":0,`, 70_000) + `"":0}}`, "limit of 4096"},
		{command.Move, `{` + numbered(`"#":0,`, 70_000) + `"":0}`, "INVALID_PARAMS"},
		{command.Move, `{"pose":"` + strings.Repeat("p", 1000*kib) + `"}`, "there is no pose"},
		{command.Move, `{"y":0,"z":0,"x":` + strings.Repeat("9", 1000*kib) + `}`, "INVALID_PARAMS"},
	} {
		refusal(t, call(c[0], c[1]), c[2])
	}
}

func TestTheGateway(t *testing.T) {
	t.Parallel()
	r := capped(t)
	gateway := connect(t, r)
	r.Start()
	awaitNode(t, gateway)
	call := func(name, params string) error {
		_, err := gateway.Invoke(t.Context(), name, params, nodetest.WithTimeout(patience))
		return err
	}
	if err := call(command.Status, padded("{}", mib)); err != nil {
		t.Error(err)
	}
	for _, size := range []int{mib + 1, 20 * mib} {
		refusal(t, call(command.Status, padded("{}", size)), "limit of 1048576 bytes")
	}
	tryParameters(t, call)
	var heavy sync.WaitGroup
	for range 40 {
		heavy.Go(func() {
			refusal(t, call(command.Sequence, `{"steps":[`+strings.Repeat("{},", 300_000)+`{}]}`), "limit of 4096")
		})
	}
	heavy.Wait()

	// Frames that name no call have nobody to be refused to.
	for _, frame := range []string{nested("[", "]", 2*mib), `{"type":"event","event":"presence","payload":{"presence":[` + strings.Repeat("{},", mib) + `{}]}}`} {
		gateway.Send(frame)
	}
	gateway.Send(strings.Repeat("a", memoryCap))
	stopsAmid(t, r, 200, func() error { return call(command.Status, "{}") }, func() error { return call(command.Stop, "{}") })
	if logins := len(gateway.Logins()); logins != 1 {
		t.Errorf("the node logged in %d times", logins)
	}
}

func dial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	conn := must(net.Dial(network, address))(t)
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

// exchange sends a request, for as long as it is taken, and returns the first line of the reply.
func exchange(conn net.Conn, request io.Reader) error {
	go func() { _, _ = io.Copy(conn, request) }()
	line, err := bufio.NewReader(conn).ReadString('\n')
	return fmt.Errorf("%s (%w)", line, err)
}

func TestTheSocket(t *testing.T) {
	t.Parallel()
	r := started(t)
	raw := func(request io.Reader) error {
		conn := dial(t, "unix", local.Socket(r.Dir))
		defer conn.Close()
		return exchange(conn, request)
	}
	if reply := raw(strings.NewReader(padded(`{"id":1,"command":"robot.status"}`, mib-1) + "\n")); !strings.Contains(reply.Error(), `"success":true`) {
		t.Error(reply)
	}
	refusal(t, raw(endless(`{"id":1,"command":"`)), "limit of 1024 KiB")
	refusal(t, raw(strings.NewReader(`{"id":1,"params":`+nested("[", "]", 500_000)+"}\n")), "exceeded max depth")

	client := r.Dial()
	call := func(name, params string) error { return client.Call(t.Context(), name, json.RawMessage(params), nil) }
	tryParameters(t, call)
	stopsAmid(t, r, 200, func() error { return call(command.Status, "{}") }, func() error { return call(command.Stop, "{}") })

	// One that reads no replies is dropped.
	if _, err := io.WriteString(dial(t, "unix", local.Socket(r.Dir)), numbered(`{"id":#,"command":"robot.status"}`+"\n", 1_000_000)); err == nil || strings.Contains(err.Error(), "timeout") {
		t.Errorf("a client that does not read: %v", err)
	}
	serves(t, r)
}

func TestTheSocketsClients(t *testing.T) {
	t.Parallel()
	r := started(t)
	stopsAction(t, r, func() {
		// The action has a seat, and so may the start-up's last probe.
		for seated := 1; ; seated++ {
			if err := r.Dial().Call(t.Context(), command.Status, nil, nil); err != nil || seated == 128 {
				if refusal(t, err, "128 clients are connected, which is the limit"); seated < 127 {
					t.Errorf("only %d were seated", seated)
				}
				break
			}
		}
		refusal(t, exchange(dial(t, "unix", local.Socket(r.Dir)), endless("{")), "limit of 4 KiB")
		for range 1000 {
			dial(t, "unix", local.Socket(r.Dir))
		}
		r.Do("stop")
	})
}
