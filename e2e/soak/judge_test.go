package soak

import (
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
)

func tick(n int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(n) * 10 * time.Millisecond) }

func (r *round) add(name, params string, from, to int) *call {
	c := &call{order: order{name: name, params: params}, sent: tick(from), replied: tick(to), ended: tick(to), outcome: ok}
	r.calls = append(r.calls, c)
	return c
}

func stepped(said time.Time) []clockReading {
	return []clockReading{{said: said, from: tick(4), to: tick(6), offset: time.Hour}}
}

// A soak that passes means something only if the judge can tell a broken promise.
func TestJudge(t *testing.T) {
	for _, c := range []struct {
		want  string
		spoil func(r *round, move *call)
	}{
		{"", func(*round, *call) {}},
		{"1 every write", func(_ *round, move *call) { move.ended = tick(900) }},
		{"1 every write", func(_ *round, move *call) { move.outcome = "UNREACHABLE" }},
		{"1 every write", func(_ *round, move *call) { move.reply.Repeated = true }},
		{"1 every write", func(r *round, _ *call) { r.writes[500].servo = jaw }},
		{"1 every write", func(r *round, move *call) { move.outcome, r.drained = lost, tick(990) }},
		{"1 torque comes on", func(r *round, _ *call) { r.writes[0].value = 0.1 }},
		{"2 goals never leap", func(r *round, _ *call) { r.writes[500].value = 0.05 }},
		{"2 the object", func(r *round, _ *call) { r.heldBefore = true }},
		{"2 torque is ramped", func(r *round, move *call) {
			move.name, r.writes[998].kind, r.writes[998].value, r.writes[999].kind = command.Park, mock.Strength, 1, mock.PowerOff
		}},
		{"3 the tool", func(r *round, _ *call) { r.samples[7].tool = command.Point{X: 300, Y: 100, Z: 50} }},
		{"4 a stop", func(r *round, _ *call) { r.add(command.Stop, "{}", 950, 960) }},
		{"4 a stop", func(r *round, _ *call) { r.add(command.Stop, "{}", 100, 1001) }},
		{"4 a cancel", func(_ *round, move *call) { move.cancelled = tick(700) }},
		{"4 a cancel", func(r *round, move *call) {
			move.remote, move.outcome, r.slowLink, r.linkLost = true, lost, true, tick(100)
		}},
		{"5 one action", func(r *round, _ *call) { r.add(command.Grab, "{}", 100, 200) }},
		{"5 status", func(r *round, _ *call) { r.add(command.Status, "{}", 100, 101).outcome = "BUSY" }},
		{"6 a retry", func(r *round, move *call) { r.add(command.Move, "{}", 1002, 1100).retries = move }},
		{"7 replies", func(_ *round, move *call) { move.reply.Position = &command.Point{X: 203, Z: 80} }},
		{"8 the latch", func(r *round, _ *call) { r.add(command.Stop, `{"latch":true}`, 1002, 1003) }},
		{"8 only a local", func(r *round, _ *call) { r.add(command.Stop, `{"latch":true}`, -9, -8); r.latchedAfter = true }},
		{"", func(r *round, _ *call) { r.undisturbed, r.clocks = true, stepped(tick(5).Add(time.Hour)) }},
		{"the timestamp follows", func(r *round, _ *call) { r.clocks = stepped(tick(5)) }},
		{"a clock step ends", func(r *round, move *call) {
			r.undisturbed, r.clocks, move.outcome = true, stepped(tick(5).Add(time.Hour)), "DEADLINE"
		}},
	} {
		r := &round{}
		for n := range 1000 {
			r.writes = append(r.writes, write{time: tick(n + 1), kind: mock.Goal})
			r.samples = append(r.samples, sample{time: tick(n), tool: command.Point{X: 200, Z: 80}})
		}
		r.writes[0].kind = mock.PowerOn
		c.spoil(r, r.add(command.Move, "{}", 0, 1001))
		got := append((&judge{checked: map[string]int{}}).rule(r), "")[0]
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("wanted %q, and got %q", c.want, got)
		}
	}
}
