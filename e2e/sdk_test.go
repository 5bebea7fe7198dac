package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/internal/conformance"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// sdkNode is a running node with a lamp's commands, and its log.
type sdkNode struct {
	*node.Node
	stop    func()
	started chan struct{} // lamp.fade has begun
	finish  chan struct{} // lets it end well
	ended   chan error    // why it ended otherwise

	mu  sync.Mutex
	log strings.Builder
}

var lampCommands = []string{"lamp.set", "lamp.fade"}

func (n *sdkNode) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(p)
}

func (n *sdkNode) logged() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.String()
}

func (n *sdkNode) await(t *testing.T, state node.State) {
	t.Helper()
	conformance.Eventually(t, "the state "+string(state), func() bool { return n.Status().State == state })
}

func (n *sdkNode) awaitFade(t *testing.T) {
	t.Helper()
	select {
	case <-n.started:
	case <-time.After(time.Minute):
		t.Fatal("lamp.fade was not called")
	}
}

func startLamp(t *testing.T, opts node.Options) *sdkNode {
	t.Helper()
	type setting struct {
		Level int `json:"level" min:"0" max:"100"`
	}
	n := &sdkNode{started: make(chan struct{}, 1), finish: make(chan struct{}), ended: make(chan error, 1)}
	opts.Logger = slog.New(slog.NewTextHandler(n, nil))
	var err error
	n.Node, err = node.New(opts,
		node.Typed(node.Command{Name: "lamp.set", Description: "Set the lamp's level."},
			func(_ context.Context, _ node.Call, s setting) (setting, error) { return s, nil }),
		node.Command{Name: "lamp.fade", Handler: func(ctx context.Context, _ node.Call) (any, error) {
			n.started <- struct{}{}
			select {
			case <-n.finish:
				return "faded", nil
			case <-ctx.Done():
				n.ended <- context.Cause(ctx)
				return nil, ctx.Err()
			}
		}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { _ = n.Run(ctx) }) // it fails only when reconnection is limited
	n.stop = func() { cancel(); wg.Wait() }
	t.Cleanup(func() {
		n.stop()
		if strings.Contains(n.logged(), opts.Token+opts.SetupCode) {
			t.Error("the log holds a secret")
		} else if t.Failed() {
			t.Logf("the node's log:\n%s", n.logged())
		}
	})
	return n
}

func (n *sdkNode) mustSet(t *testing.T, gw *gateway.Gateway) {
	t.Helper()
	got, err := gw.Invoke(t.Context(), "lamp.set", `{"level":"40"}`, nodetest.WithNode(n.Status().DeviceID))
	if err != nil || string(got) != `{"level":40}` {
		t.Fatalf("lamp.set: %s, %v", got, err)
	}
}

// Each version is started once, from the settings that an owner starts from.
func TestSDK(t *testing.T) {
	for _, version := range gateway.Versions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			all := append(append([]string{}, lampCommands...), conformance.Commands...)
			gw := gateway.Start(t, version, gateway.Options{Pairing: true, Model: true, Config: map[string]any{"tools.profile": "coding"}})
			opts := gw.NodeOptions()
			opts.LinkTimeout = 500 * time.Millisecond // the setting most easily upset by a stall
			lamp := startLamp(t, opts)
			pairFromPrintedSteps(t, gw, lamp, all)
			agentCallsLamp(t, gw, lamp)
			stallAndFreeze(t, gw, lamp)
			for _, check := range conformance.Checks {
				t.Run(check.Name, func(t *testing.T) { check.Run(t, gw, version) })
			}
			t.Run("both tokens refused", func(t *testing.T) { bothTokensRefused(t, gw) })
			if version == nodetest.September {
				abortCancels(t, gw, lamp)
			} else {
				readsOpenClawsKey(t, gw)
			}
		})
	}
}

func pairFromPrintedSteps(t *testing.T, gw *gateway.Gateway, lamp *sdkNode, commands []string) {
	lamp.await(t, node.StateWaiting)
	waiting := lamp.Status()
	gw.Follow(node.PairingSteps(waiting, commands, ""))
	for _, command := range lampCommands {
		gw.WaitFor(command)
	}
	lamp.await(t, node.StateConnected)
	out, err := gw.CLI("nodes", "invoke", "--node", "test-node", "--command", "lamp.set", "--params", `{"level":7}`)
	var reply struct{ Payload struct{ Level int } }
	if err != nil || json.Unmarshal([]byte(out), &reply) != nil || reply.Payload.Level != 7 {
		t.Errorf("nodes invoke: %s, %v", out, err)
	}
	for _, once := range []string{"device " + waiting.DeviceID, "`openclaw devices approve " + waiting.RequestID + "`"} {
		if got := strings.Count(lamp.logged(), once); got != 1 {
			t.Errorf("%s is logged %d times", once, got)
		}
	}
}

func agentCallsLamp(t *testing.T, gw *gateway.Gateway, lamp *sdkNode) {
	call := gateway.ToolCall{Name: "lamp_set", Args: `{"level":61}`}
	if gw.Version != nodetest.September {
		call = gateway.ToolCall{Name: "nodes", Args: `{"action":"invoke","node":"` + lamp.Status().DeviceID +
			`","invokeCommand":"lamp.set","invokeParamsJson":"{\"level\":61}"}`}
	}
	results, err := gw.Turn(call).Wait()
	// The built-in tool dials the gateway, as a device that may need approving once.
	if gw.Version != nodetest.September && gw.Approve() {
		t.Logf("approved the nodes tool after %q", results)
		results, err = gw.Turn(call).Wait()
	}
	if err != nil || len(results) != 1 || !strings.Contains(results[0], `"level": 61`) {
		t.Errorf("the model got %q, %v", results, err)
	}
}

func stallAndFreeze(t *testing.T, gw *gateway.Gateway, lamp *sdkNode) {
	result := make(chan error, 1)
	fade := func() {
		go func() {
			_, err := gw.Invoke(t.Context(), "lamp.fade", nil)
			result <- err
		}()
		lamp.awaitFade(t)
		gw.Signal(syscall.SIGSTOP)
	}
	before := lamp.Status().Reconnects
	fade()
	time.Sleep(4 * time.Second)
	gw.Signal(syscall.SIGCONT)
	select {
	case lamp.finish <- struct{}{}:
	case cause := <-lamp.ended:
		t.Fatalf("a 4 s stall ended the call: %v", cause)
	}
	if err := <-result; err != nil {
		t.Errorf("after a 4 s stall: %v", err)
	}
	if lamp.mustSet(t, gw); lamp.Status().Reconnects != before {
		t.Errorf("a 4 s stall made the node reconnect: %+v", lamp.Status())
	}

	fade()
	if cause := <-lamp.ended; !errors.Is(cause, node.ErrLinkLost) {
		t.Errorf("a frozen gateway ended the call with %v", cause)
	}
	gw.Signal(syscall.SIGCONT)
	if err := <-result; !errors.Is(err, nodetest.ErrGateway) {
		t.Errorf("the caller got %v", err)
	}
	conformance.Eventually(t, "the node to return", func() bool {
		_, err := gw.Invoke(t.Context(), "lamp.set", `{"level":1}`)
		return err == nil
	})
}

func bothTokensRefused(t *testing.T, gw *gateway.Gateway) {
	opts := gw.NodeOptions()
	opts.Token = "not-the-token"
	if err := opts.Identity.SetToken(gw.URL, "not-the-device-token"); err != nil {
		t.Fatal(err)
	}
	lamp := startLamp(t, opts)
	lamp.await(t, node.StateRefused)
	if detail := lamp.Status().Detail; !strings.Contains(detail, "stored device token, and then OPENCLAW_GATEWAY_TOKEN") {
		t.Errorf("detail: %s", detail)
	}
}

// The older CLIs keep their own key in a device.json.
func readsOpenClawsKey(t *testing.T, gw *gateway.Gateway) {
	path := filepath.Join(gw.Dir, "identity", "device.json")
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	id, err := identity.OpenWithTokens(path, filepath.Join(t.TempDir(), "tokens.json"))
	if err != nil || !strings.Contains(string(written), id.ID()) {
		t.Errorf("OpenClaw's device.json opened as %v, %v", id, err)
	}
}

func abortCancels(t *testing.T, gw *gateway.Gateway, lamp *sdkNode) {
	lamp.await(t, node.StateConnected)
	turn := gw.Turn(gateway.ToolCall{Name: "lamp_fade", Args: `{}`})
	lamp.awaitFade(t)
	if err := turn.Abort(); err != nil {
		t.Fatal(err)
	}
	select {
	case cause := <-lamp.ended:
		if !errors.Is(cause, node.ErrCancelled) {
			t.Errorf("an aborted turn ended the call with %v", cause)
		}
	case <-time.After(20 * time.Second): // before the gateway's own timeout would cancel it
		t.Error("an aborted turn did not cancel the call")
	}
}

func TestSDKSurvivesAnUpgrade(t *testing.T) {
	t.Parallel()
	gw := gateway.Start(t, nodetest.March, gateway.Options{Allow: lampCommands})
	lamp := startLamp(t, gw.NodeOptions())
	gw.Admit("lamp.set")
	lamp.await(t, node.StateConnected)
	before := lamp.Status()
	gw.Upgrade(nodetest.May)
	gw.Admit("lamp.set")
	lamp.mustSet(t, gw)
	if after := lamp.Status(); before.Protocol != 3 || after.Protocol != 4 || after.GatewayVersion != nodetest.May {
		t.Errorf("%+v, then %+v", before, after)
	}
}

func TestSDKLateAllowListAndSetupCode(t *testing.T) {
	t.Parallel()
	gw := gateway.Start(t, nodetest.September, gateway.Options{})

	// On loopback the node is connected before its commands are allowed, and the
	// owner's first approval is of an empty list.
	early := startLamp(t, gw.NodeOptions())
	early.await(t, node.StateWaiting)
	gw.Follow(node.PairingSteps(early.Status(), lampCommands, ""))
	gw.Admit("lamp.set")
	early.mustSet(t, gw)
	early.stop()

	opts := node.Options{SetupCode: gw.SetupCode(), Identity: gw.NodeOptions().Identity}
	for range 2 { // the second time the code is spent, and the device token serves
		invited := startLamp(t, opts)
		invited.await(t, node.StateConnected)
		invited.mustSet(t, gw)
		invited.stop()
	}
}

// The node starts out unable to reach a gateway that listens on loopback only,
// and so does not know its version.
func TestSDKFromAnotherMachine(t *testing.T) {
	t.Parallel()
	for _, version := range gateway.Versions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			if !gateway.Isolate(t, version) {
				return
			}
			gw := gateway.Start(t, version, gateway.Options{})
			opts := gw.NodeOptions()
			opts.URL = fmt.Sprintf("http://%s:%d/", gateway.LANAddress, gw.Port)
			lamp := startLamp(t, opts)
			lamp.await(t, node.StateReconnecting)
			gw.Follow(node.PairingSteps(lamp.Status(), lampCommands, ""))
			gw.WaitFor("lamp.set")
			lamp.mustSet(t, gw)
			cutLink(t, gw, lamp, "nft add table t \\; add chain t c '{type filter hook input priority 0;}' \\; "+
				"add rule t c ip daddr "+gateway.LANAddress+" drop", "nft delete table t")
			if version == nodetest.March {
				lamp.stop()
				opts.LinkTimeout = 500 * time.Millisecond
				address := gateway.LANAddress + "/32 dev lo"
				cutLink(t, gw, startLamp(t, opts), "ip addr del "+address, "ip addr add "+address)
			}
		})
	}
}

// cutLink checks that the kernel's account of the socket, and not the slower wait
// for a pong, is what notices a cut.
func cutLink(t *testing.T, gw *gateway.Gateway, lamp *sdkNode, cut, mend string) {
	run := func(line string) {
		if out, err := exec.Command("sh", "-c", line).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", line, err, out)
		}
	}
	answers := func() bool {
		_, err := gw.Invoke(t.Context(), "lamp.set", `{"level":1}`, nodetest.WithTimeout(time.Second))
		return err == nil
	}
	conformance.Eventually(t, "the node to answer", answers)
	go func() { _, _ = gw.Invoke(t.Context(), "lamp.fade", nil) }()
	lamp.awaitFade(t)
	run(cut)
	start := time.Now()
	cause := <-lamp.ended
	t.Logf("noticed after %v: %s", time.Since(start), cut)
	lamp.await(t, node.StateReconnecting)
	if !errors.Is(cause, node.ErrLinkLost) || !strings.Contains(lamp.logged(), "the link is cut") {
		t.Errorf("the call ended with %v", cause)
	}
	run(mend)
	conformance.Eventually(t, "the node to return", answers)
}
