package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"golang.org/x/net/netutil"

	"github.com/robotnode/robotnode/node"
)

// meters is what is served to Prometheus.
type meters struct {
	instance *instance
	set      *metrics.Set
	lateness *metrics.PrometheusHistogram
}

var (
	latenessBounds = []float64{0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.1}
	commandBounds  = []float64{0.0001, 0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60}
	labelEscapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
)

func newMeters(i *instance) *meters {
	set := metrics.NewSet()
	return &meters{i, set, set.NewPrometheusHistogramExt("robotnode_tick_lateness_seconds", latenessBounds)}
}

func (m *meters) command(name, outcome string, took time.Duration) {
	m.set.GetOrCreateCounter(`robotnode_commands_total{command="` + name + `",outcome="` + outcome + `"}`).Inc()
	m.set.GetOrCreatePrometheusHistogramExt(`robotnode_command_seconds{command="`+name+`"}`, commandBounds).Update(took.Seconds())
}

func (m *meters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	m.set.WritePrometheus(w)
	status, link := m.instance.commands.Status(m.instance.robot.Status()), m.instance.gateway.status()
	for name, servo := range status.Servos {
		metrics.WriteGaugeFloat64(w, `robotnode_servo_temperature_celsius{servo="`+labelEscapes.Replace(name)+`"}`, servo.TempC)
	}
	metrics.WriteGaugeUint64(w, `robotnode_arm_state{state="`+string(status.Arm.State)+`"}`, 1)
	metrics.WriteCounterUint64(w, "robotnode_bus_errors_total", status.BusErrors)
	metrics.WriteCounterUint64(w, "robotnode_gateway_reconnects_total", uint64(link.Reconnects))
	metrics.WriteGaugeUint64(w, "robotnode_gateway_connected", map[node.State]uint64{node.StateConnected: 1}[link.State])
	metrics.WriteProcessMetrics(w)
}

// listen opens the address, and returns what serves it until its context ends.
func (m *meters) listen(address string) (serve func(context.Context), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("ROBOT_METRICS: %w", err)
	}
	const patience, maxClients = 10 * time.Second, 32
	server := &http.Server{Handler: m, ReadTimeout: patience, WriteTimeout: patience, MaxHeaderBytes: 8 << 10}
	return func(ctx context.Context) {
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		_ = server.Serve(netutil.LimitListener(listener, maxClients))
	}, nil
}
