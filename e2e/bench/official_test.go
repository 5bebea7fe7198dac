package bench

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

// Both nodes dial this, which can be cut while the gateway's operator goes on.
const nodesAddress = "127.0.0.2"

// contender is a node's program, paired with a gateway.
type contender struct {
	t               *testing.T
	gateway         *gateway.Gateway
	program         func() *exec.Cmd
	command, params string // its lightest call
	greeting        string // what it logs once connected
	farewell        string // and once it has given a connection up

	id      string
	process *exec.Cmd
	log     string
}

// contenders pairs robotnode and the official node with a real gateway, in a
// network namespace. It returns nil in the process that is outside that.
func contenders(t *testing.T) (ours, theirs *contender) {
	benchmark(t)
	if !gateway.Isolate(t, nodetest.September) {
		return nil, nil
	}
	var allowed []string
	for _, c := range command.Declared() {
		allowed = append(allowed, c.Name)
	}
	gw := gateway.Start(t, nodetest.September, gateway.Options{Allow: allowed, Config: map[string]any{"gateway.bind": "lan"}})
	port, home := strconv.Itoa(gw.Port), t.TempDir()
	gw.URL = "ws://" + nodesAddress + ":" + port
	robot := binary.New(t, gw.Env()...)
	// This gives the official node a state folder of its own, with the gateway's token.
	setup := exec.Command(filepath.Join(binary.Checkout(), "scripts/run-gateway"), gw.Version, port, home)
	setup.Env = append(os.Environ(), "RUN_GATEWAY_INSTALL_ONLY=1", "OPENCLAW_GATEWAY_TOKEN="+gw.Token)
	must(t, setup.Run())

	ours = &contender{command: command.Status, params: `{}`, greeting: "connected to the gateway", program: func() *exec.Cmd { return robot.Command("run") }}
	theirs = &contender{command: "system.which", params: `{"bins":["sh"]}`, greeting: "node host gateway connected", program: func() *exec.Cmd {
		return exec.Command(filepath.Join(home, "openclaw"), "node", "run", "--host", nodesAddress, "--port", port)
	}}
	ours.farewell, theirs.farewell = "disconnected from the gateway", "node host gateway closed"
	for _, c := range []*contender{ours, theirs} {
		c.t, c.gateway, c.log = t, gw, filepath.Join(t.TempDir(), "log")
		t.Cleanup(func() {
			c.stop()
			t.Logf("%s", c.logged())
		})
		c.launch()
		c.id = gw.Admit(c.command)
	}
	return ours, theirs
}

func (c *contender) launch() {
	log, err := os.Create(c.log)
	must(c.t, err)
	defer log.Close()
	c.process = c.program()
	c.process.Stdout, c.process.Stderr = log, log
	must(c.t, c.process.Start())
}

func (c *contender) stop() { _, _ = c.process.Process.Signal(syscall.SIGTERM), c.process.Wait() }

func (c *contender) logged() string {
	log, err := os.ReadFile(c.log)
	must(c.t, err)
	return string(log)
}

// startTime is the median time from exec until the node logs that it is connected.
// Asking the gateway instead would slow the very login that is being timed.
func (c *contender) startTime(runs int) time.Duration {
	var took times
	for range runs {
		c.stop()
		time.Sleep(time.Second) // for the gateway to finish with that
		took.measure(func() {
			c.launch()
			for start := time.Now(); !strings.Contains(c.logged(), c.greeting); time.Sleep(max(time.Millisecond, time.Since(start)/200)) {
				if time.Since(start) > 5*time.Minute {
					c.t.Fatal("the node did not connect")
				}
			}
		})
		c.gateway.WaitFor(c.command)
	}
	return took.at(50)
}

func (c *contender) call() {
	_, err := c.gateway.Invoke(c.t.Context(), c.command, c.params, nodetest.WithNode(c.id))
	must(c.t, err)
}

// sockets returns the inodes of the node's established connections to the gateway.
func (c *contender) sockets() map[string]bool {
	table, err := os.ReadFile("/proc/net/tcp")
	must(c.t, err)
	own, found := map[string]bool{}, map[string]bool{}
	for pids := []int{c.process.Process.Pid}; len(pids) > 0; pids = pids[1:] {
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pids[0]))
		for _, path := range paths {
			target, _ := os.Readlink(path) // it may have closed
			own[target] = true
		}
		for _, child := range slices.Concat(fields(pids[0], "task/*/children")...) {
			pids = append(pids, int(number(c.t, child)))
		}
	}
	for line := range strings.Lines(string(table)) {
		const remote, state, inode, established = 2, 3, 9, "01"
		if f := strings.Fields(line); strings.HasSuffix(f[remote], fmt.Sprintf(":%04X", c.gateway.Port)) && f[state] == established && own["socket:["+f[inode]+"]"] {
			found[f[inode]] = true
		}
	}
	return found
}

func versus(t *testing.T, title string) (compare func(what, unit string, factor, ours, theirs float64)) {
	b := newTable(t, title, "What", "Target", "robotnode", "`openclaw node run` "+nodetest.September, "Ratio", "Result")
	return func(what, unit string, factor, ours, theirs float64) {
		target := fmt.Sprintf("%g times less", factor)
		if factor == 1 {
			target = "no slower"
		}
		b.row(what, target, fmt.Sprintf("%.1f %s", ours, unit), fmt.Sprintf("%.1f %s", theirs, unit), fmt.Sprintf("%.1f", theirs/ours), verdict(theirs >= factor*ours))
	}
}

func TestOfficial(t *testing.T) {
	ours, theirs := contenders(t)
	if ours == nil {
		return
	}
	compare := versus(t, "Beside the official node, on one real gateway")
	theirStart := theirs.startTime(3)
	time.Sleep(5 * time.Second) // it goes on loading after it has connected
	compare("Exec to connected, median", "ms", 50, 1000*ours.startTime(9).Seconds(), 1000*theirStart.Seconds())
	time.Sleep(10 * time.Second)
	compare("Memory, idle and connected", "MB", 20, megabytes(t, ours.process.Process.Pid), megabytes(t, theirs.process.Process.Pid))

	const warmUp, calls = 50, 300
	var our, their times
	for range warmUp + calls {
		our.measure(ours.call)
		their.measure(theirs.call)
	}
	compare("Round trip, median: `robot.status`, and `system.which`", "ms", 1, 1000*our[warmUp:].at(50).Seconds(), 1000*their[warmUp:].at(50).Seconds())
}

// A node has noticed once it has said so in its log, or closed its socket.
func TestDeadLink(t *testing.T) {
	ours, theirs := contenders(t)
	if ours == nil {
		return
	}
	time.Sleep(10 * time.Second)
	sign, before, noticed := func(c *contender) string {
		return fmt.Sprint(slices.Sorted(maps.Keys(c.sockets())), strings.Count(c.logged(), c.farewell))
	}, map[*contender]string{}, map[*contender]float64{}
	for _, c := range []*contender{ours, theirs} {
		c.call()
		if before[c] = sign(c); len(c.sockets()) != 1 {
			t.Fatalf("the node has the sockets %v", c.sockets())
		}
	}
	defer binary.Cut(t, nodesAddress)()
	for start := time.Now(); len(noticed) < 2; time.Sleep(100 * time.Millisecond) {
		for c, was := range before {
			if noticed[c] == 0 && sign(c) != was {
				noticed[c] = time.Since(start).Seconds()
			}
		}
		if time.Since(start) > 5*time.Minute {
			t.Fatal("a node has not noticed in five minutes")
		}
	}
	versus(t, "A dead idle link")("Time to notice, with every packet dropped", "s", 10, noticed[ours], noticed[theirs])
}
