package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// noCallers stands in for the local socket, on which fake time could not advance.
type noCallers struct {
	net.Listener
	ctx context.Context
}

func (l noCallers) Accept() (net.Conn, error) { <-l.ctx.Done(); return nil, net.ErrClosed }
func (noCallers) Close() error                { return nil }

// start runs a robot on fake time, behind a gateway, until it is stopped or the test ends.
func start(t *testing.T, options daemon.Options) (gateway *nodetest.Gateway, stop func()) {
	gateway = nodetest.New(nodetest.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	options.Log, options.Sleep = slog.New(slog.DiscardHandler), time.Sleep
	options.Listen = func() (net.Listener, error) { return noCallers{ctx: ctx}, nil }
	config := daemon.Config{Arm: "arm.toml", StateDir: t.TempDir(), Node: gateway.NodeOptions()}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		if err := daemon.Run(ctx, config, options); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(gateway.Close)
	t.Cleanup(stop)
	if err := gateway.WaitConnected(ctx); err != nil {
		t.Fatal(err)
	}
	return gateway, stop
}

func call[Reply any](t *testing.T, gateway *nodetest.Gateway, command, params string) (reply Reply) {
	t.Helper()
	payload, err := gateway.Invoke(t.Context(), command, params)
	if err == nil {
		err = json.Unmarshal(payload, &reply)
	}
	if err != nil {
		t.Fatalf("%s %s: %v", command, params, err)
	}
	return reply
}

func TestItMovesThroughAGateway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		servos := newStandIn(ids)
		gateway, stop := start(t, hardware(servos))
		if reply := call[struct{ Mock, Measured bool }](t, gateway, "robot.move", `{"x":180,"y":60,"z":50}`); reply.Mock || !reply.Measured {
			t.Errorf("%+v", reply)
		}
		for action, want := range map[string]string{"release": "open", "grab": "empty"} {
			if reply := call[struct{ State string }](t, gateway, "robot.grab", `{"action":"`+action+`"}`); reply.State != want {
				t.Errorf("%s left the gripper %s", action, reply.State)
			}
		}
		type value struct{ Value float64 }
		status := call[struct {
			Sensors map[string]struct{ Values map[string]value }
		}](t, gateway, "robot.status", `{}`)
		if got := status.Sensors["room"].Values["temperature"].Value; got != 21.5 {
			t.Errorf("the room is at %v", got)
		}

		// Where the tip is, worked out afresh from the servos' own counts.
		stop()
		q := func(joint int) float64 { return angle(servos[ids[joint]].position) }
		out := 130*math.Sin(q(1)) + 125*math.Cos(q(1)+q(2)) + 110*math.Cos(q(1)+q(2)+q(3))
		z := 80 + 130*math.Cos(q(1)) - 125*math.Sin(q(1)+q(2)) - 110*math.Sin(q(1)+q(2)+q(3))
		x, y := out*math.Cos(q(0)), out*math.Sin(q(0))
		if math.Hypot(math.Hypot(x-180, y-60), z-50) > 1 || !servos[ids[1]].torque {
			t.Errorf("the tip is at %.1f %.1f %.1f; holding: %v", x, y, z, servos[ids[1]].torque)
		}
	})
}

type cuttable struct {
	bus
	cut atomic.Bool
}

func (c *cuttable) SyncRead(ids []byte, into []reading) error {
	if c.cut.Load() {
		return errors.New("timeout")
	}
	return c.bus.SyncRead(ids, into)
}

func TestACutCableFailsTheMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cable := &cuttable{bus: newStandIn(ids)}
		gateway, _ := start(t, hardware(cable))
		time.AfterFunc(time.Second, func() { cable.cut.Store(true) })
		_, err := gateway.Invoke(t.Context(), "robot.move", `{"x":180,"y":60,"z":50}`)
		if failure, ok := errors.AsType[*node.Error](err); !ok || failure.Code != "HARDWARE" {
			t.Errorf("got %v", err)
		}
	})
}

// The mock robot takes the same arm file, and adds gravity and objects.
func TestTheArmFileOnTheMock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		robot, err := mock.NewRobot("arm.toml", mock.RobotOptions{})
		if err != nil {
			t.Fatal(err)
		}
		robot.Add(mock.Object{Name: "block", X: 180, Y: 60, Width: 25, Height: 25})
		gateway, _ := start(t, daemon.Options{Mock: robot})

		_, err = gateway.Invoke(t.Context(), "robot.pick", `{"x":180,"y":60,"z":12}`)
		if block := robot.Objects()[0]; err != nil || !block.Held || block.Z < 50 {
			t.Errorf("%+v: %v", block, err)
		}
	})
}
