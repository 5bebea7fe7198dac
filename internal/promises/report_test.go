package promises

import (
	"testing"
	"time"

	"github.com/robotnode/robotnode/internal/command"
)

func TestFaultsAreReportedOnlyIfAskedAndAtABoundedRate(t *testing.T) {
	for _, asked := range []bool{false, true} {
		scenario(t, "mearm", func(r *rig) {
			r.config.ReportFaults, r.config.Node.Name = asked, "desk arm"
			r.start()
			r.must(r.local(command.Reset, "{}"))
			time.Sleep(time.Second)
			for range 20 {
				r.do(command.Stop, `{"latch":true}`)
				time.Sleep(time.Second)
				r.must(r.local(command.Reset, "{}"))
				time.Sleep(time.Second)
			}
			events := r.gateway.Events()
			r.check(len(events) == map[bool]int{true: 1}[asked], "%d reports", len(events))
			if asked {
				r.says(events[0].Name+string(events[0].Payload), "agent.request", "desk arm")
				// A fault that has gone by the time of the next report is not reported.
				time.Sleep(6 * time.Minute)
				r.check(len(r.gateway.Events()) == 1, "%d reports", len(r.gateway.Events()))
				r.do(command.Stop, `{"latch":true}`)
				time.Sleep(time.Second)
				r.check(len(r.gateway.Events()) == 2, "%d reports", len(r.gateway.Events()))
				r.says(string(r.gateway.Events()[1].Payload), "latched")
			}
		})
	}
}
