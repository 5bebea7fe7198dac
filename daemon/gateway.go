package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node"
)

// The agent is told of a fault no more often than this, since each report costs a turn.
const reportEvery = 5 * time.Minute

const unpairedDetail = "no gateway credentials are set, so the robot is for local use only; connect it with `robotnode setup gateway`, or set OPENCLAW_GATEWAY_TOKEN and see `robotnode pair`"

// gateway is the robot as a node.
type gateway struct {
	node     *node.Node // nil with no credentials
	deviceID string
	options  node.Options
	commands []node.Command
	log      *slog.Logger
	// faults has the latest fault that is still to be reported, or is nil if none are.
	faults chan string
}

func (i *instance) buildGateway() error {
	c := &i.config
	g := &gateway{options: c.Node, log: i.options.Log}
	var err error
	if g.commands, err = i.commands.Remote(c.Commands); err != nil {
		return fmt.Errorf("NODE_COMMANDS: %w", err)
	}
	if g.options.Identity == nil {
		if g.options.Identity, err = identity.OpenWithTokens(c.Identity, filepath.Join(c.StateDir, "device.tokens.json")); err != nil {
			return fmt.Errorf("ROBOT_IDENTITY: %w", err)
		}
	}
	g.deviceID = g.options.Identity.ID()
	g.options.Version, g.options.Logger = Version, g.log
	g.options.Capabilities = []string{"robot-arm", "gripper", "sensors"}

	offered := slices.Clone(g.commands)
	for n, own := range offered {
		// The gateway may be quicker to connect than the servos are to answer.
		offered[n].Handler = func(ctx context.Context, call node.Call) (any, error) {
			<-i.robot.Started()
			return own.Handler(ctx, call)
		}
	}
	if g.node, err = node.New(g.options, offered...); err != nil && !errors.Is(err, node.ErrNoCredentials) {
		return err
	}
	if c.ReportFaults {
		g.faults = make(chan string, 1)
	}
	i.gateway = g
	return nil
}

func (g *gateway) run(ctx context.Context) {
	if g.node == nil {
		g.log.Warn(unpairedDetail)
		return
	}
	var reporting sync.WaitGroup
	defer reporting.Wait()
	reporting.Go(func() { g.reportFaults(ctx) })
	if err := g.node.Run(ctx); err != nil {
		g.log.Error("the gateway is no longer tried", "error", err)
	}
}

func (g *gateway) status() node.Status {
	if g.node == nil {
		return node.Status{State: "not paired", Detail: unpairedDetail, DeviceID: g.deviceID}
	}
	return g.node.Status()
}

// report queues a fault for the agent, or none for "", in place of any that is still waiting.
func (g *gateway) report(fault string) {
	select {
	case <-g.faults:
	default:
	}
	if g.faults != nil && fault != "" {
		g.faults <- fault
	}
}

func (g *gateway) reportFaults(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case fault := <-g.faults:
			message := fmt.Sprintf("The robot %q reports a fault: %s. Tell the user, and check robot_status before you move it.", g.options.Name, fault)
			if err := g.node.Emit(ctx, "agent.request", map[string]string{"message": message, "sessionKey": "agent:main:main"}); err != nil {
				continue // The agent finds it in the status once the link is back.
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(reportEvery):
		}
	}
}

// offerCommand tells programs on the robot what an agent is offered.
func (g *gateway) offerCommand() node.Command {
	return node.Typed(node.Command{Name: command.Offered}, func(context.Context, node.Call, struct{}) (command.Offer, error) {
		return command.NewOffer(g.options, g.commands), nil
	})
}

// statusCommand tells them the state of the link, and how to pair.
func (g *gateway) statusCommand() node.Command {
	return node.Typed(node.Command{Name: command.Gateway}, func(context.Context, node.Call, struct{}) (node.Status, error) {
		return g.status(), nil
	})
}
