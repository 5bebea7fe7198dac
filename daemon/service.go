package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
)

// service is what systemd is told.
type service struct{ ticks atomic.Uint32 }

func (i *instance) onTick(late time.Duration) {
	i.service.ticks.Add(1)
	if i.metrics != nil {
		i.metrics.lateness.Update(late.Seconds())
	}
}

// supervise keeps systemd informed until ctx ends. The watchdog is fed only while
// the control loop ticks, which it does with or without hardware.
func (i *instance) supervise(ctx context.Context) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		<-ctx.Done()
		return
	}
	every := time.Second
	if watchdog, _ := systemd.SdWatchdogEnabled(false); watchdog > 0 {
		every = min(every, watchdog/4)
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for news, seen := systemd.SdNotifyReady+"\n", uint32(0); ctx.Err() == nil; news = "" {
		if ticks := i.service.ticks.Load(); ticks != seen {
			news, seen = news+systemd.SdNotifyWatchdog+"\n", ticks
		}
		status := i.robot.Status()
		line := fmt.Sprintf("gateway: %s; arm: %s %s", i.gateway.status().State, status.State, status.Fault)
		_, _ = systemd.SdNotify(false, news+"STATUS="+strings.Join(strings.Fields(line), " "))
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
