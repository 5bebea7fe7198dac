package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/doctor"
	"github.com/robotnode/robotnode/internal/local"
)

type doctorCmd struct{}

func (doctorCmd) Run(a *app) error {
	report := a.examine()
	if a.ctx.Err() != nil {
		return errors.New("the checks were interrupted")
	}
	var err error
	if a.json {
		err = a.printJSON(map[string]any{"success": report.Failures() == 0, "findings": report})
	} else {
		err = a.printReport(report)
	}
	if err == nil && report.Failures() > 0 {
		return errReported
	}
	return err
}

// examine asks the daemon for its report, or with none running makes one itself.
func (a *app) examine() doctor.Report {
	var unit doctor.Unit
	if slices.Contains(a.folders, local.ServiceStateDir) {
		unit = doctor.AskSystemd(a.ctx)
	}
	// A person who has settings of their own means a robot of their own.
	service := unit.Installed() && (len(a.folders) == 1 || !slices.ContainsFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "ROBOT_") || strings.HasPrefix(entry, "OPENCLAW_GATEWAY_URL=")
	}))
	client, err := a.folders.Find()
	if err == nil {
		defer client.Close()
		ctx, cancel := context.WithTimeout(a.ctx, doctor.Patience)
		defer cancel()
		var found doctor.Report
		if err = client.Call(ctx, doctor.Command, nil, &found); err == nil {
			return append(unit.Check(client.StateDir == local.ServiceStateDir), found...)
		}
	}
	report := unit.Check(service)
	switch {
	case !errors.Is(err, local.ErrNotRunning):
		report.Fail("daemon", doctor.NoSocket, "%v", err)
		return report
	case service && os.Geteuid() != 0:
		report.Warn("settings", doctor.NotChecked, "only root can read the service's settings, so use sudo to check them and the hardware")
		return report
	}
	load := daemon.ConfigFromEnv
	if service {
		load = becomeService
	}
	settings, err := load()
	if err != nil {
		report.Fail("settings", doctor.BadSettings, "%v", err)
		return report
	}
	return append(report, daemon.Examine(a.ctx, settings, daemon.Options{})...)
}

// becomeService takes on the settings, the user and the groups that the unit gives
// the service, so that the checks meet what it would, and leave no file of root's.
func becomeService() (settings daemon.Config, err error) {
	err = errors.Join(os.Setenv("ROBOT_HARDWARE", config.Real), os.Setenv("ROBOT_STATE_DIR", local.ServiceStateDir),
		os.Setenv("CREDENTIALS_DIRECTORY", "/etc/robotnode"))
	if err == nil {
		settings, err = daemon.ConfigFromEnv() // Only root can read the file.
	}
	if err != nil {
		return settings, err
	}
	return settings, becomeServiceUser()
}

func becomeServiceUser() error {
	account, err := user.Lookup("robotnode")
	if err != nil {
		return err
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	groups := []int{gid}
	for _, name := range []string{"i2c", "gpio", "dialout", "video"} {
		group, err := user.LookupGroup(name)
		if err != nil {
			return err
		}
		id, err := strconv.Atoi(group.Gid)
		if err != nil {
			return err
		}
		groups = append(groups, id)
	}
	return errors.Join(syscall.Setgroups(groups), syscall.Setgid(gid), syscall.Setuid(uid))
}

func (a *app) printReport(report doctor.Report) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	marks := map[doctor.Result]string{doctor.OK: "ok", doctor.Warning: "warning", doctor.Failed: "FAILED"}
	for _, f := range report {
		fmt.Fprintf(table, "%s\t%s\t%s\n", marks[f.Result], oneLine(f.Check), strings.ReplaceAll(printable(f.Detail), "\n", "\n\t\t"))
		if f.Result != doctor.OK {
			fmt.Fprintf(table, "\t\t→ %s [%s]\n", oneLine(f.Remedy), oneLine(string(f.Cause)))
		}
	}
	if n := report.Failures(); n > 0 {
		fmt.Fprintf(table, "\n%d of %d checks failed. Mend the first one first.\n", n, len(report))
	} else {
		fmt.Fprintln(table, "\nNothing failed.")
	}
	return table.Flush()
}
