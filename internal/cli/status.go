package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/doctor"
	"github.com/robotnode/robotnode/internal/robot"
)

const watchEvery = 250 * time.Millisecond

type statusCmd struct {
	Watch bool `help:"Go on showing it, until Ctrl-C."`
}

func (c statusCmd) Run(a *app) error {
	client, err := a.folders.Find()
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		var reply json.RawMessage
		if err := client.Call(a.ctx, command.Status, nil, &reply); c.Watch && a.ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.show(a, reply); err != nil || !c.Watch {
			return err
		}
		select {
		case <-a.ctx.Done():
			return nil
		case <-time.After(watchEvery):
		}
	}
}

func (c statusCmd) show(a *app, reply json.RawMessage) error {
	if a.json {
		return a.printJSON(reply)
	}
	var status command.StatusReply
	if err := json.Unmarshal(reply, &status); err != nil {
		return err
	}
	var page bytes.Buffer
	if c.Watch && asTerminal(a.stdout) != nil {
		page.WriteString("\x1b[H\x1b[2J")
	}
	writeStatus(&page, &status)
	_, err := page.WriteTo(a.stdout)
	return err
}

func writeStatus(w io.Writer, s *command.StatusReply) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(name, format string, args ...any) {
		fmt.Fprintf(table, "%s\t%s\n", oneLine(name), strings.ReplaceAll(printable(fmt.Sprintf(format, args...)), "\n", "\n\t"))
	}
	arm := string(s.Arm.State)
	if s.Arm.Action != "" {
		arm += ", busy with " + s.Arm.Action
	}
	if s.Mock {
		arm += " (mock hardware)"
	}
	row("arm", "%s", arm)
	if p := s.Arm.Position; p != nil {
		how := map[bool]string{true: "measured", false: "as commanded"}[s.Arm.Measured]
		row("position", "x=%g y=%g z=%g mm, pitch %g°, roll %g° (%s)", p.X, p.Y, p.Z, *s.Arm.PitchDeg, *s.Arm.RollDeg, how)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Arm.JointsDeg)) {
		if servo, ok := s.Servos[name]; ok {
			row("  "+name, "%6.1f°  load %3.0f%%  %.0f °C", s.Arm.JointsDeg[name], servo.LoadPercent, servo.TempC)
		} else {
			row("  "+name, "%6.1f°", s.Arm.JointsDeg[name])
		}
	}
	if s.GripperWidthMM != nil {
		row("gripper", "%s, %g mm", s.Gripper, *s.GripperWidthMM)
	} else {
		row("gripper", "%s", s.Gripper)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sensors)) {
		reading := s.Sensors[name]
		row("sensor "+name, "%s%s", doctor.Values(reading.Values), reading.Error)
	}
	if g := s.Gateway; g != nil {
		row("gateway", "%s", strings.TrimSpace(fmt.Sprintf("%s %s %s\n%s", g.State, g.URL, g.GatewayVersion, g.Detail)))
	}
	for _, call := range s.Recent {
		row("recent", "%s %s %s: %s", time.UnixMilli(call.Timestamp).Format(time.TimeOnly), call.Command, call.Params, call.Outcome)
	}
	for _, warning := range s.Warnings {
		row("warning", "%s", warning)
	}
	if s.Fault != nil {
		row("fault", "%s", *s.Fault)
	}
	if s.Arm.State == robot.StateLatched {
		row("", resetAdvice)
	}
}
