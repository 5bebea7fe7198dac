package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/internal/local"
)

func TestMCPWithTheOfficialClient(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/mcp-client")); err != nil {
		t.Fatal(err)
	}
	robot := binary.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	install := exec.CommandContext(ctx, "npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts")
	client := exec.CommandContext(ctx, "node", "client.js", binary.Path(t))
	client.Env = robot.Command().Env
	for _, cmd := range []*exec.Cmd{install, client} {
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
}

// BenchmarkMCP reports how much longer robot.status takes through the pipes of
// `robotnode mcp` than on the daemon's socket.
func BenchmarkMCP(b *testing.B) {
	robot := binary.Start(b)
	socket, server := robot.Dial(), robot.Command("mcp")
	in, _ := server.StdinPipe()   // these fail only after a start, or when out of descriptors,
	out, _ := server.StdoutPipe() // which Start reports too
	if err := server.Start(); err != nil {
		b.Fatal(err)
	}
	defer in.Close()
	replies := bufio.NewScanner(out)
	ask := func(request, want string) {
		if fmt.Fprintln(in, request); !replies.Scan() || !strings.Contains(replies.Text(), want) {
			b.Fatalf("the reply is %q", replies.Text())
		}
	}
	ask(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},`+
		`"clientInfo":{"name":"benchmark","version":"0"}}}`, "serverInfo")
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)

	var direct, through []time.Duration
	for id := 1; b.Loop(); id++ {
		time.Sleep(2 * time.Millisecond) // the socket takes 1,000 calls a second
		start := time.Now()
		if _, err := socket.Do(b.Context(), local.Request{Command: "robot.status", Role: local.Agent}); err != nil {
			b.Fatal(err)
		}
		direct = append(direct, time.Since(start))
		start = time.Now()
		ask(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"robot_status","arguments":{}}}`, id), "joints_deg")
		through = append(through, time.Since(start))
	}
	b.ReportMetric(0, "ns/op")
	directMean, directMedian := meanAndMedianMS(direct)
	mean, median := meanAndMedianMS(through)
	b.ReportMetric(directMedian, "direct-median-ms")
	b.ReportMetric(median-directMedian, "added-median-ms")
	b.ReportMetric(mean-directMean, "added-mean-ms")
	// On a busy machine the times above are mostly waits for a processor; this one is not.
	if err := errors.Join(in.Close(), server.Wait()); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric((server.ProcessState.UserTime()+server.ProcessState.SystemTime()).Seconds()*1000/float64(b.N), "mcp-cpu-ms/op")
}

func meanAndMedianMS(times []time.Duration) (mean, median float64) {
	slices.Sort(times)
	for _, t := range times {
		mean += t.Seconds() * 1000 / float64(len(times))
	}
	return mean, times[len(times)/2].Seconds() * 1000
}
