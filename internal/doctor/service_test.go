package doctor

import (
	"strings"
	"testing"
)

func TestWhatSystemdSays(t *testing.T) {
	const loaded = "LoadState=loaded\nUnitFileState=enabled\n"
	for _, c := range []struct {
		shown  string
		meant  bool
		result Result
		says   string
	}{
		{loaded + "ActiveState=active\nSubState=running\nResult=success\nStatusText=gateway: connected; arm: x=1\n", true, OK, "active (running); it last said: gateway: connected; arm: x=1"},
		{loaded + "ActiveState=failed\nSubState=failed\nResult=exit-code\nExecMainStatus=78\nNRestarts=0\n", true, Failed, "refused its settings"},
		{loaded + "ActiveState=activating\nSubState=auto-restart\nResult=watchdog\nExecMainStatus=6\nNRestarts=12\n", true, Failed, "result watchdog, exit status 6, after 12 restarts"},
		{loaded + "ActiveState=inactive\nSubState=dead\nResult=success\n", true, Failed, "inactive (dead)"},
		{loaded + "ActiveState=inactive\nSubState=dead\nResult=success\n", false, OK, "of your own"},
		{"LoadState=loaded\nUnitFileState=disabled\nActiveState=active\nSubState=running\n", true, Warning, "systemctl enable"},
	} {
		report := parseUnit(c.shown).Check(c.meant)
		if len(report) != 1 || report[0].Result != c.result || !strings.Contains(report[0].Detail, c.says) {
			t.Errorf("%q gave %+v", c.shown, report)
		} else if c.result == Failed && !strings.Contains(report[0].Remedy, "journalctl -u robotnode") {
			t.Errorf("%+v does not say where the log is", report)
		}
	}
	for _, shown := range []string{"", "LoadState=not-found\nActiveState=inactive\n"} {
		if report := parseUnit(shown).Check(true); len(report) > 0 {
			t.Errorf("with no service: %+v", report)
		}
	}
}
