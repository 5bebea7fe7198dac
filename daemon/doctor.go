package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/doctor"
	"github.com/robotnode/robotnode/node"
)

// Report is what `robotnode doctor` finds.
type Report = doctor.Report

// doctorCommands returns the call behind `robotnode doctor`. Of the arm and the
// link, it reads only what the control loop and the node have published.
func (i *instance) doctorCommands() []node.Command {
	return []node.Command{
		node.Typed(node.Command{Name: doctor.Command, ReadOnly: true}, func(ctx context.Context, _ node.Call, _ struct{}) (Report, error) {
			subject := i.subject(i.published, func(context.Context) node.Status { return i.gateway.status() })
			subject.Running = true
			return doctor.Check(ctx, subject), nil
		}),
	}
}

func (i *instance) subject(sample func() doctor.Sample, gateway func(context.Context) node.Status) doctor.Subject {
	return doctor.Subject{
		Config: i.config, File: i.file, Board: i.board, Rig: i.rig, Sensors: i.commands.Sensors,
		Sample: sample, Calibration: i.warnings, Gateway: gateway, Snap: i.snap,
	}
}

// snap goes by the command, which takes its turn at the camera and does not change
// what any caller's pixels mean.
func (i *instance) snap(ctx context.Context, camera string) error {
	commands := i.commands.Local()
	snap := commands[slices.IndexFunc(commands, func(c node.Command) bool { return c.Name == command.Snap })]
	params, _ := json.Marshal(map[string]any{"deviceId": camera, "maxWidth": 64})
	_, err := snap.Handler(ctx, node.Call{Command: command.Snap, Params: params})
	return err
}

// published returns the control loop's latest reading.
func (i *instance) published() doctor.Sample {
	status := i.robot.Status()
	return doctor.Sample{
		Fault: status.Cause, Servos: i.withJaws(status.Servos, status.Gripper), BusErrors: status.BusErrors,
		Latch: status.Latch, PinOpen: status.PinOpen, PinFault: status.PinFault,
	}
}

// readRig reads the hardware itself, which only the owner of the hardware may do.
func (i *instance) readRig() doctor.Sample {
	joints := make([]servo.State, len(i.file.Model.Chain.Joints))
	sample := doctor.Sample{Fault: i.rig.Arm.Read(joints), BusErrors: i.rig.Arm.Errors(), Latch: i.robot.Status().Latch}
	var grip gripper.Status
	if i.rig.Gripper != nil && sample.Fault == nil {
		grip, sample.Fault = i.rig.Gripper.Read()
	}
	if sample.Servos = i.withJaws(joints, grip); i.rig.StopPin != nil {
		sample.PinOpen, sample.PinFault = i.rig.StopPin()
	}
	return sample
}

func (i *instance) withJaws(joints []servo.State, grip gripper.Status) []servo.State {
	if len(i.file.Wiring) > len(joints) && grip.Servo != (servo.State{}) {
		return append(slices.Clone(joints), grip.Servo)
	}
	return joints
}

// Examine checks a robot that is not running, as `robotnode doctor` does. It builds
// what [Run] would, but starts no control loop, so it writes nothing to a servo.
func Examine(ctx context.Context, given Config, options Options) (report Report) {
	options.Log = slog.New(slog.DiscardHandler)
	options.imply(&given)
	failed := func(check string, cause doctor.Cause, err error) Report {
		if _, disk := errors.AsType[*os.PathError](err); disk {
			check, cause = "state", doctor.StateFolder
		}
		report.Fail(check, cause, "%v", err)
		return report
	}
	settings, err := given.Complete()
	if err != nil {
		return failed("settings", doctor.BadSettings, err)
	}
	// What root made in another user's folder would lock that user's daemon out.
	if folder := new(unix.Stat_t); os.Geteuid() == 0 && unix.Stat(settings.StateDir, folder) == nil && folder.Uid != 0 {
		return failed("state", doctor.StateFolder, fmt.Errorf("%s belongs to the user with id %d, and not to root", settings.StateDir, folder.Uid))
	}
	// While this is held, no daemon is using the port or the identity.
	lock, err := lockFolder(settings.StateDir)
	if err != nil {
		return failed("daemon", doctor.NoSocket, err)
	}
	defer lock.Close()
	i, err := build(settings, options)
	if err != nil {
		report.Fail("settings", doctor.BadSettings, "%v", err)
		return report
	}
	defer i.rig.Close()
	defer i.commands.Eyes.Close()

	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	polling.Go(func() { i.commands.Sensors.Run(ctx) })
	return doctor.Check(ctx, i.subject(i.readRig, i.tryGateway))
}
