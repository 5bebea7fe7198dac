// Package bench measures the whole program, for `make bench`. Each test is one
// section of scripts/bench.sh, and adds a Markdown table to the file that
// ROBOTNODE_BENCH names. A missed target is a row, never a failure.
package bench

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/node/nodetest"
)

type table struct {
	text strings.Builder
}

func benchmark(t *testing.T) {
	if os.Getenv("ROBOTNODE_BENCH") == "" {
		t.Skip("`make bench` runs this")
	}
	binary.Path(t)
}

// newTable begins a table, which is written when the test ends.
func newTable(t *testing.T, title string, columns ...string) *table {
	b := &table{}
	fmt.Fprintf(&b.text, "\n## %s\n\n", title)
	b.row(columns...)
	b.row(slices.Repeat([]string{"---"}, len(columns))...)
	t.Cleanup(func() {
		file, err := os.OpenFile(os.Getenv("ROBOTNODE_BENCH"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		must(t, err)
		defer file.Close()
		_, err = file.WriteString(b.text.String())
		must(t, err)
	})
	return b
}

func newResults(t *testing.T, title string) *table {
	return newTable(t, title, "What", "Target", "Figure", "Result")
}

func (b *table) row(cells ...string) { fmt.Fprintf(&b.text, "| %s |\n", strings.Join(cells, " | ")) }

// result adds a figure. With no target, it is neither met nor missed.
func (b *table) result(what, target string, met bool, format string, args ...any) {
	result := ""
	if target != "" {
		result = verdict(met)
	}
	b.row(what, target, fmt.Sprintf(format, args...), result)
}

func verdict(met bool) string { return map[bool]string{true: "met", false: "**missed**"}[met] }

// tail adds the 99th percentile of some times.
func (b *table) tail(what string, target time.Duration, times times) {
	b.result(what, "p99 of "+ms(target), times.at(99) <= target, "p99 %s, median %s, of %d", ms(times.at(99)), ms(times.at(50)), len(times))
}

type times []time.Duration

// at returns a percentile, by nearest rank.
func (ts times) at(percent int) time.Duration {
	return slices.Sorted(slices.Values(ts))[(len(ts)*percent+99)/100-1]
}

func (ts *times) measure(fn func()) {
	start := time.Now()
	fn()
	*ts = append(*ts, time.Since(start))
}

func millis(d time.Duration) string {
	value := d.Seconds() * 1000
	return strconv.FormatFloat(value, 'f', max(0, min(2, 2-int(math.Log10(max(1, value))))), 64)
}

func ms(d time.Duration) string { return millis(d) + " ms" }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// armFile writes an arm file, and returns its path.
func armFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "arm.toml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// connected starts the program, with a gateway in this process.
func connected(t *testing.T, env ...string) (*binary.Robot, *nodetest.Gateway) {
	gw := nodetest.New(nodetest.Options{})
	t.Cleanup(gw.Close)
	url, err := gw.Listen()
	must(t, err)
	robot := binary.Start(t, append(env, "OPENCLAW_GATEWAY_URL="+url, "OPENCLAW_GATEWAY_TOKEN="+gw.NodeOptions().Token)...)
	must(t, gw.WaitConnected(t.Context()))
	return robot, gw
}
