package daemon

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/rig"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// instance is a robot under one set of settings.
type instance struct {
	config  Config
	options Options

	file     *armfile.Arm
	board    board.Board
	mock     *mock.Robot // nil on real hardware
	rig      *rig.Rig
	robot    *robot.Robot
	commands *command.Set
	gateway  *gateway
	metrics  *meters
	service  service
	// reload ends this instance, and starts another from the settings as they are saved.
	reload func(reserved string)
}

// build makes every part, and touches no hardware. Whatever fails here is the
// settings' fault, or that of a file which they name.
func build(config Config, options Options) (*instance, error) {
	i := &instance{config: config, options: options}
	for _, part := range []func() error{i.openHardware, i.buildRobot, i.openEyes, i.buildGateway} {
		if err := part(); err != nil {
			if _, disk := errors.AsType[*os.PathError](err); disk && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission) {
				return nil, err // A full or failing disk may recover.
			}
			return nil, &ConfigError{Err: err}
		}
	}
	return i, nil
}

func (i *instance) buildRobot() (err error) {
	config := robot.Config{
		File: i.file, Arm: i.rig.Arm, Gripper: i.rig.Gripper, StopPin: i.rig.StopPin,
		Folder: i.config.Folder(i.file.ID), IdlePark: i.config.IdlePark, Reserved: i.options.reserved, Log: i.options.Log,
		Sleep: i.options.Sleep, OnTick: i.onTick, OnFault: func(text string) { i.gateway.report(text) },
	}
	if config.Sleep == nil {
		config.Sleep = preciseSleep
	}
	if i.robot, err = robot.New(config); err != nil {
		return err
	}
	i.commands = &command.Set{
		Robot: i.robot, Sensors: sensors.NewPoller(i.rig.Sensors), Mock: i.mock, Log: i.options.Log,
		Warnings: i.warnings, Gateway: func() node.Status { return i.gateway.status() },
	}
	if i.config.Metrics != "" {
		i.metrics = newMeters(i)
		i.commands.Observe = i.metrics.command
	}
	return nil
}

func (i *instance) listen() (net.Listener, error) {
	if i.options.Listen != nil {
		return i.options.Listen()
	}
	return local.Listen(local.Socket(i.config.StateDir))
}

// socketCommands returns what gives each connection to the socket its commands.
func (i *instance) socketCommands() func(context.Context, local.Role) []node.Command {
	// Each command line is a connection of its own, and a pixel must outlast it.
	personal := slices.Concat(i.commands.Local(), i.doctorCommands(), []node.Command{i.gateway.offerCommand(), i.gateway.statusCommand()})
	return func(ctx context.Context, role local.Role) []node.Command {
		switch role {
		case local.Agent:
			commands, _ := i.commands.Remote(i.config.Commands) // The gateway's were made of the same names.
			return append(commands, i.gateway.offerCommand())
		case local.Page:
			return i.commands.Page(ctx)
		}
		return slices.Concat(personal, i.setupCommands())
	}
}

// run runs every part until ctx ends, or until reload, for which it returns a *reloading.
func (i *instance) run(ctx context.Context) error {
	defer i.rig.Close()
	defer i.commands.Eyes.Close()
	ctx, end := context.WithCancelCause(ctx)
	var parts sync.WaitGroup
	defer parts.Wait()
	defer end(nil)
	i.reload = func(reserved string) { end(&reloading{reserved}) }

	listener, err := i.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if i.metrics != nil {
		serve, err := i.metrics.listen(i.config.Metrics)
		if err != nil {
			return err
		}
		parts.Go(func() { serve(ctx) })
	}
	i.options.Log.Info("starting", "version", Version, "arm", i.file.Name, "hardware", i.config.Hardware, "state", i.config.StateDir)
	parts.Go(func() { i.runControlLoop(ctx) })
	parts.Go(func() { i.commands.Sensors.Run(ctx) })
	parts.Go(func() { i.gateway.run(ctx) })

	server := &local.Server{Commands: i.socketCommands()}
	<-i.robot.Started()
	parts.Go(func() { server.Serve(ctx, listener) })
	i.supervise(ctx)
	if next, ok := errors.AsType[*reloading](context.Cause(ctx)); ok {
		return next
	}
	return nil
}
