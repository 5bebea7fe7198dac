package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Unit is what systemd says of the service, by the names of its properties.
type Unit map[string]string

// AskSystemd returns the service's unit, which is empty where there is no systemd.
func AskSystemd(ctx context.Context) Unit {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "systemctl", "show", "robotnode.service",
		"--property=LoadState,ActiveState,SubState,UnitFileState,Result,ExecMainStatus,NRestarts,StatusText").Output()
	return parseUnit(string(out))
}

func parseUnit(text string) Unit {
	unit := Unit{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		unit[name] = value
	}
	return unit
}

// Installed reports whether this computer has the service.
func (u Unit) Installed() bool { return u["LoadState"] != "" && u["LoadState"] != "not-found" }

// Check reports on the service. One that is down is a failure only if it is the
// robot that is meant, since a person who runs their own has to stop it.
func (u Unit) Check(meant bool) (r Report) {
	state := fmt.Sprintf("systemd says %s (%s)", u["ActiveState"], u["SubState"])
	if result := u["Result"]; result != "" && result != "success" {
		state += fmt.Sprintf(", result %s, exit status %s, after %s restarts", result, u["ExecMainStatus"], u["NRestarts"])
	}
	if text := u["StatusText"]; text != "" {
		state += "; it last said: " + text
	}
	switch {
	case !u.Installed():
	case !meant:
		r.Pass("service", "%s; the rest is about a robotnode of your own", state)
	case u["ActiveState"] == "active" && u["UnitFileState"] == "disabled":
		r.Warn("service", ServiceDown, "%s; it will not start at boot until `sudo systemctl enable robotnode`", state)
	case u["ActiveState"] == "active":
		r.Pass("service", "%s", state)
	case u["ExecMainStatus"] == "78":
		r.Fail("service", ServiceDown, "%s; 78 means that it refused its settings", state)
	default:
		r.Fail("service", ServiceDown, "%s", state)
	}
	return r
}
