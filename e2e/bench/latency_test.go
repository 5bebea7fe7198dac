package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/hw/arm"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/rig"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

const (
	tick    = 10 * time.Millisecond
	trials  = 200
	stopPin = "GPIO17"
)

// anyPhase keeps a trial from always falling at the same point of a tick.
func anyPhase() { time.Sleep(rand.N(tick)) }

func TestFirstWrite(t *testing.T) {
	benchmark(t)
	b := newResults(t, "Command to first servo write, planning included")
	file := armFile(t, "extends = \"so101\"\n[[keep_out]]\nname = \"wall\"\nmin_mm = [170, -10, 0]\nmax_mm = [330, 10, 130]\n")
	bus := binary.NewArm(t, file)
	client := binary.Start(t, append(bus.Env(), "ROBOT_ARM="+file)...).Dial()
	random := rand.New(rand.NewPCG(1, 2))
	measure := func(way motion.Way, side int) (took times) {
		for tries := 0; len(took) < trials; tries++ {
			if tries > 20*trials {
				t.Fatalf("too few moves go by %s", way)
			}
			params := map[string]any{"x": 150 + random.IntN(100), "y": side * (80 + random.IntN(80)), "z": 30 + random.IntN(60), "dry_run": true}
			var plan struct{ Path motion.Way }
			if client.Call(t.Context(), command.Move, params, &plan) != nil || plan.Path != way {
				continue
			}
			delete(params, "dry_run")
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan struct{})
			bus.Take()
			anyPhase()
			sent := time.Now()
			go func() { _ = client.Call(ctx, command.Move, params, nil); close(ended) }() // only its start matters
			var writes []mock.Event
			binary.Await(t, "a write", func() bool { writes = bus.Take(); return len(writes) > 0 })
			took = append(took, writes[0].Time.Sub(sent))
			cancel()
			<-ended
		}
		return took
	}
	must(t, client.Call(t.Context(), command.Move, json.RawMessage(`{"x":190,"y":130,"z":60,"speed":300}`), nil))
	b.tail("A straight move", tick+5*time.Millisecond, measure(motion.Line, 1))
	b.tail("A way round a wall", 100*time.Millisecond, measure(motion.Around, -1))
}

// tapped is an SO-101's real driver on the mock bus, with the daemon in this process.
//
// The first step of braking is far smaller than an encoder's, so it cannot be seen
// in the bytes. The tap sees the goals before they are rounded, and hides the
// feedback so that no correction for sag is mixed into them. The time is still
// that of the mock's record.
type tapped struct {
	arm.Arm
	t      *testing.T
	mock   *mock.Robot
	client *local.Client

	// These are the control loop's.
	written    time.Time
	goal, step float64
	steady     int
	// cruising is set while the pan is at a steady speed, and braked is when it last left that.
	cruising atomic.Bool
	braked   atomic.Pointer[time.Time]
}

func (a *tapped) Traits() servo.Traits { return servo.Traits{Period: a.Arm.Traits().Period} }

func (a *tapped) Read(joints []servo.State) error {
	err := a.Arm.Read(joints)
	for j := range joints {
		if joints[j].Powered {
			joints[j].Position = joints[j].Goal
		}
	}
	return err
}

func (a *tapped) Move(goals []float64) error {
	err := a.Arm.Move(goals)
	step := math.Abs(goals[0] - a.goal)
	if a.steady++; !(math.Abs(step-a.step) < 1e-6*step) {
		a.steady = 0
	}
	if a.cruising.Swap(a.steady >= 3) && a.steady == 0 {
		a.braked.Store(new(a.written))
	}
	a.goal, a.step = goals[0], step
	return err
}

func newTapped(t *testing.T, link node.Options) *tapped {
	path := armFile(t, "extends = \"so101\"\nramp_ms = 20\n[gripper]\nkind = \"none\"\n")
	file, err := armfile.Load(path)
	must(t, err)
	a := &tapped{t: t}
	a.mock, err = mock.NewRobot(path, mock.RobotOptions{})
	must(t, err)
	for j, motor := range a.mock.Joints {
		motor.Turn(file.Model.Rest[j])
	}
	a.mock.Record(func(e mock.Event) { a.written = e.Time })
	a.mock.Board.Pin(stopPin).Drive(gpio.High)
	drivers, err := rig.Open(rig.Wiring{Board: a.mock.Board, File: file})
	must(t, err)
	a.Arm = drivers.Arm

	config, ended := daemon.Config{Arm: path, StopPin: stopPin, StateDir: t.TempDir(), Node: link}, make(chan error, 1)
	go func() {
		ended <- daemon.Run(t.Context(), config, daemon.Options{Board: a.mock.Board, Arm: a, Log: slog.New(slog.DiscardHandler)})
	}()
	t.Cleanup(func() { must(t, <-ended) })
	binary.Await(t, "the daemon", func() bool { a.client, err = local.Dial(config.StateDir); return err == nil })
	a.reset()
	return a
}

// reset closes the stop circuit and clears the latch, which waits for a still arm.
func (a *tapped) reset() {
	a.mock.Board.Pin(stopPin).Drive(gpio.High)
	binary.Await(a.t, "a reset", func() bool { return a.client.Call(a.t.Context(), command.Reset, nil, nil) == nil })
}

// trial swings the arm by move, and returns how soon after interrupt it began to brake.
func (a *tapped) trial(move func(ctx context.Context, params string) error, interrupt func(cancel func())) time.Duration {
	ctx, cancel := context.WithCancel(a.t.Context())
	defer cancel()
	ended, pan := make(chan error, 1), math.Copysign(100, -a.mock.Joints[0].Angle())
	go func() { ended <- move(ctx, fmt.Sprintf(`{"joints_deg":{"shoulder_pan":%g},"speed":20}`, pan)) }()
	binary.Await(a.t, "the move to cruise", func() bool {
		if len(ended) > 0 {
			a.t.Fatalf("the move ended first: %v", <-ended)
		}
		return a.cruising.Load()
	})
	anyPhase()
	start := time.Now()
	interrupt(cancel)
	if <-ended == nil {
		a.t.Fatal("the move was not cut short")
	}
	a.reset()
	took := a.braked.Load().Sub(start)
	if took < 0 {
		return a.trial(move, interrupt) // the loop was starved, and had slowed by itself
	}
	return took
}

// brakings tries each way to stop a move from the robot itself.
func (a *tapped) brakings(b *table, count int) {
	move := func(ctx context.Context, params string) error {
		return a.client.Call(ctx, command.Move, json.RawMessage(params), nil)
	}
	var stops, cancels, pins times
	for range count {
		stops = append(stops, a.trial(move, func(func()) { must(a.t, a.client.Call(a.t.Context(), command.Stop, nil, nil)) }))
		cancels = append(cancels, a.trial(move, func(cancel func()) { cancel() }))
		pins = append(pins, a.trial(move, func(func()) { a.mock.Board.Pin(stopPin).Drive(gpio.Low) }))
	}
	const target = tick + 2*time.Millisecond
	b.tail("Stop", target, stops)
	b.tail("Cancel", target, cancels)
	b.tail("Stop pin", target, pins)
}

func TestBraking(t *testing.T) {
	benchmark(t)
	if !gateway.Isolate(t, nodetest.September) {
		return
	}
	b := newResults(t, "To the first braking write")
	gw := nodetest.New(nodetest.Options{})
	t.Cleanup(gw.Close)
	listener, err := net.Listen("tcp", gateway.LANAddress+":0")
	must(t, err)
	gw.Serve(listener)
	a := newTapped(t, node.Options{URL: "ws://" + listener.Addr().String(), Token: gw.NodeOptions().Token})

	a.brakings(b, trials)

	remotely := func(ctx context.Context, params string) error {
		_, err := gw.Invoke(ctx, command.Move, params, nodetest.WithTimeout(2*time.Minute))
		return err
	}
	awaitLink := func() {
		binary.Await(t, "the link", func() bool {
			_, err := gw.Invoke(t.Context(), command.Status, nil, nodetest.WithTimeout(time.Second))
			return err == nil
		})
	}
	awaitLink()
	var cuts times
	for range 5 {
		cuts = append(cuts, a.trial(remotely, func(cancel func()) {
			mend := binary.Cut(t, gateway.LANAddress)
			a.reset()
			cancel()
			mend()
			awaitLink()
		}))
	}
	b.result("Cut link, with every packet dropped", "3 s", cuts.at(100) <= 3*time.Second, "at most %.2f s, of %d", cuts.at(100).Seconds(), len(cuts))
}
