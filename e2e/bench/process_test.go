package bench

import (
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// fields returns the words of every file of a process that a pattern matches.
func fields(pid int, pattern string) (files [][]string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", pid, pattern)) // the patterns are ours
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			files = append(files, strings.Fields(string(text)))
		}
	}
	return files
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(text, 64)
	must(t, err)
	return n
}

// megabytes returns the resident memory of a process and its descendants.
func megabytes(t *testing.T, pid int) (total float64) {
	for _, statm := range fields(pid, "statm") {
		total = number(t, statm[1]) * float64(os.Getpagesize()) / 1e6
	}
	for _, children := range fields(pid, "task/*/children") {
		for _, child := range children {
			total += megabytes(t, int(number(t, child)))
		}
	}
	return total
}

// cpuPercent returns the share of one core that a process takes over a time.
func cpuPercent(t *testing.T, pid int, over time.Duration) float64 {
	used := func() (ns float64) {
		for _, schedstat := range fields(pid, "task/*/schedstat") {
			ns += number(t, schedstat[0])
		}
		return ns
	}
	before, start := used(), time.Now()
	time.Sleep(over)
	return 100 * (used() - before) / float64(time.Since(start))
}

// metrics is the address at which a robot serves its metrics.
type metrics string

func newMetrics(t *testing.T) metrics {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return metrics(listener.Addr().String())
}

func (m metrics) env() string { return "ROBOT_METRICS=" + string(m) }

func (m metrics) read(t *testing.T) readings {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + string(m) + "/metrics")
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	values := readings{}
	for line := range strings.Lines(string(text)) {
		if at := strings.LastIndex(line, " "); at > 0 && line[0] != '#' {
			values[line[:at]] = number(t, strings.TrimSpace(line[at:]))
		}
	}
	return values
}

// readings is the value of each metric, by its name with its labels.
type readings map[string]float64

// growth returns by how much each metric grows while fn runs.
func (m metrics) growth(t *testing.T, fn func()) readings {
	before := m.read(t)
	fn()
	grown := m.read(t)
	for name := range grown {
		grown[name] -= before[name]
	}
	return grown
}

// histogram returns, in milliseconds, the mean and the bound of the bucket that
// holds the 99th percentile. The label may be empty.
func (r readings) histogram(t *testing.T, name, label string) (p99, mean float64) {
	bucket := name + `_bucket{le="`
	if label != "" {
		bucket, label = name+"_bucket{"+label+`,le="`, "{"+label+"}"
	}
	count, p99 := r[name+"_count"+label], math.Inf(1)
	if count == 0 {
		t.Fatalf("%s%s counted nothing", name, label)
	}
	for metric, within := range r {
		if bound, is := strings.CutPrefix(metric, bucket); is && within >= 0.99*count {
			p99 = min(p99, 1000*number(t, strings.TrimSuffix(bound, `"}`)))
		}
	}
	return p99, 1000 * r[name+"_sum"+label] / count
}
