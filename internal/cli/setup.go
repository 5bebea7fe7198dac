package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/setup"
)

type setupCmd struct {
	Steps  []string `arg:"" optional:"" help:"Take only these steps, of: arm, wiring, calibrate, trim, move, gateway."`
	Import string   `name:"import-lerobot" xor:"lerobot" placeholder:"FILE" help:"Check a LeRobot calibration file against the arm, and store it in the servos."`
	Export string   `name:"export-lerobot" xor:"lerobot" placeholder:"FILE" help:"Write the servos' calibration as a new file for LeRobot."`
}

func (c setupCmd) Run(a *app) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	t := newTerminal(a)
	request.Scripted = t.keyboard == nil
	dial, parting := a.folders.Find, ""
	switch client, err := dial(); {
	case err == nil:
		_ = client.Close()
	case !errors.Is(err, local.ErrNotRunning):
		return err
	default:
		settings, err := daemon.ConfigFromEnv()
		if err != nil {
			return err
		}
		var stop func()
		dial, stop = a.runForSetup(settings)
		defer stop()
		parting = " Start the robot with `robotnode run`."
		if strings.EqualFold(settings.Hardware, config.Real) {
			parting = " Start the robot with `ROBOT_HARDWARE=real robotnode run`."
		}
	}
	result, err := setup.Attend(a.ctx, dial, request, t)
	switch {
	case err != nil && a.ctx.Err() != nil:
		return errors.New("set-up was interrupted, and the arm stays as it is; `robotnode setup` goes on from what is saved")
	case err != nil:
		return err
	case c.Export != "":
		return c.export(t, result.LeRobot)
	}
	t.Show(setup.Screen{Text: "\nDone." + parting})
	return nil
}

func (c setupCmd) request() (request setup.Request, err error) {
	for _, name := range c.Steps {
		if !slices.Contains(setup.Steps, name) {
			return request, misused("there is no step %q; the steps are %s", name, strings.Join(setup.Steps, ", "))
		}
	}
	switch request.Steps = c.Steps; {
	case c.Export != "" && len(c.Steps) > 0:
		return request, misused("--export-lerobot takes no steps")
	case c.Export != "":
		request.Steps = []string{setup.Export}
	case c.Import != "":
		if !slices.Contains(c.Steps, setup.Calibrate) {
			request.Steps = slices.Concat([]string{setup.Calibrate}, c.Steps)
		}
		// The file is read here, since the service cannot see the user's folders.
		request.LeRobot, err = readJSON(c.Import, setup.MaxLeRobotBytes)
	}
	return request, err
}

func (c setupCmd) export(t *terminal, text string) error {
	file, err := os.OpenFile(c.Export, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s is there already, and may be the only copy of a calibration: move it away first", c.Export)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		t.Show(setup.Screen{Text: "Wrote " + c.Export + "."})
	}
	return err
}

// runForSetup runs a robot in this process until stop, which waits for it to end.
func (a *app) runForSetup(settings daemon.Config) (dial func() (*local.Client, error), stop func()) {
	ctx, cancel := context.WithCancel(a.ctx)
	ended := make(chan struct{})
	var failure error
	go func() {
		defer close(ended)
		failure = daemon.Run(ctx, settings, daemon.Options{Log: slog.New(slog.DiscardHandler)})
	}()
	dial = func() (*local.Client, error) {
		select {
		case <-ended:
			return nil, errors.Join(failure, ctx.Err())
		default:
			return a.folders.Find()
		}
	}
	return dial, func() { cancel(); <-ended }
}
