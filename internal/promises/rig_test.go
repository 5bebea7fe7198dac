package promises

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

const (
	degree  = kinematics.Degree
	stopPin = "GPIO17"
)

type vec = kinematics.Vec

// rig is a daemon that takes a mock board for real hardware, with a gateway.
type rig struct {
	*mock.Robot
	t       *testing.T
	file    *armfile.Arm
	config  daemon.Config
	gateway *nodetest.Gateway
	client  *local.Client
	end     func()

	// starve makes the control loop's next sleep this much longer.
	starve chan time.Duration
	mu     sync.Mutex
	events []mock.Event
}

// scenario runs test on fake time, with a robot that is not yet started. arm is a
// built-in arm's name, or the text of an arm file.
func scenario(t *testing.T, arm string, test func(*rig)) {
	t.Helper()
	folder := t.TempDir()
	if strings.Contains(arm, "=") {
		path := filepath.Join(folder, "arm.toml")
		if err := os.WriteFile(path, []byte(arm), 0o600); err != nil {
			t.Fatal(err)
		}
		arm = path
	}
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, gateway: nodetest.New(nodetest.Options{}), starve: make(chan time.Duration, 1), end: func() {}}
		defer r.gateway.Close()
		var err error
		if r.file, err = armfile.Load(arm); err == nil {
			r.Robot, err = mock.NewRobot(arm, mock.RobotOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
		r.Board.Pin(stopPin).Drive(gpio.High)
		r.Record(func(e mock.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, e)
		})
		r.config = daemon.Config{Arm: arm, StateDir: folder, StopPin: stopPin, Node: r.gateway.NodeOptions()}
		defer func() { r.end() }()
		test(r)
	})
}

// running is a scenario whose robot is started and, if it needs that, confirmed at rest.
func running(t *testing.T, arm string, test func(*rig)) {
	t.Helper()
	scenario(t, arm, func(r *rig) {
		r.start()
		r.must(r.local(command.Reset, "{}"))
		test(r)
	})
}

func everyArm(t *testing.T, test func(*rig)) {
	t.Helper()
	for _, arm := range armfile.Builtins {
		t.Run(arm, func(t *testing.T) {
			t.Parallel()
			running(t, arm, test)
		})
	}
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	listener, sleep := localtest.Listen(), localtest.Ticks()
	options := daemon.Options{
		Board: r.Board, Bank: r.Bank, Log: slog.New(slog.DiscardHandler),
		Listen: func() (net.Listener, error) { return listener, nil },
		Sleep: func(d time.Duration) {
			select {
			case more := <-r.starve:
				d += more
			default:
			}
			sleep(d)
		},
	}
	ended := make(chan error, 1)
	go func() {
		defer listener.Close()
		ended <- daemon.Run(ctx, r.config, options)
	}()
	ours, err := listener.Dial()
	if err != nil {
		cancel()
		r.t.Fatal(<-ended)
	}
	client := local.NewClient(ours)
	r.client, r.end = client, sync.OnceFunc(func() {
		cancel()
		if err := errors.Join(<-ended, client.Close()); err != nil {
			r.t.Error(err)
		}
	})
	time.Sleep(50 * time.Millisecond)
	if err := r.gateway.WaitConnected(ctx); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) restart() {
	r.end()
	r.start()
}

// reply is any command's reply, or its error.
type reply struct {
	command.ActionReply
	Steps []command.Outcome
	Poses []string
	Raw   json.RawMessage `json:"-"`
	// Code is "" on success.
	Code, Message string `json:"-"`
}

func parse(raw json.RawMessage, err error) (a reply) {
	if e, ok := errors.AsType[*node.Error](err); ok {
		return reply{Code: e.Code, Message: e.Message}
	} else if err != nil {
		return reply{Code: "GATEWAY", Message: err.Error()}
	}
	a.Raw = raw
	_ = json.Unmarshal(raw, &a)
	return a
}

// call invokes a command through the gateway.
func (r *rig) call(name, params string, options ...nodetest.InvokeOption) reply {
	return parse(r.gateway.Invoke(context.Background(), name, params, options...))
}

// local calls as a person at the robot.
func (r *rig) local(name, params string) reply {
	return parse(r.client.Do(context.Background(), local.Request{Command: name, Params: json.RawMessage(params)}))
}

// later makes a call in the background.
func later(call func() reply) <-chan reply {
	done := make(chan reply, 1)
	go func() { done <- call() }()
	return done
}

func (r *rig) must(a reply) reply {
	r.t.Helper()
	if a.Code != "" || !a.Success {
		r.t.Fatalf("%s: %s %s", a.Code, a.Message, a.Raw)
	}
	return a
}

// do makes a call through the gateway that must succeed.
func (r *rig) do(name, format string, args ...any) reply {
	r.t.Helper()
	return r.must(r.call(name, fmt.Sprintf(format, args...)))
}

// fails checks a reply's code, and that its message says certain things.
func (r *rig) fails(a reply, code string, says ...string) reply {
	r.t.Helper()
	if a.Code != code {
		r.t.Fatalf("want %s; got %s: %s %s", code, a.Code, a.Message, a.Raw)
	}
	r.says(a.Message, says...)
	return a
}

func (r *rig) says(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%q does not say %q", text, part)
		}
	}
}

func (r *rig) check(ok bool, format string, args ...any) {
	r.t.Helper()
	if !ok {
		r.t.Fatalf(format, args...)
	}
}

func (r *rig) status() (status command.StatusReply) {
	r.t.Helper()
	if err := r.client.Call(context.Background(), command.Status, nil, &status); err != nil {
		r.t.Fatal(err)
	}
	return status
}

func (r *rig) state(want string, faultSays ...string) {
	r.t.Helper()
	status := r.status()
	r.check(string(status.Arm.State) == want, "the arm is %s, not %s", status.Arm.State, want)
	if faultSays != nil {
		r.check(status.Fault != nil, "there is no fault")
		r.says(*status.Fault, faultSays...)
	}
}

// tip returns where the tool truly is.
func (r *rig) tip() vec {
	x, y, z := r.Tool()
	return vec{X: x, Y: y, Z: z}
}

// taken returns the events since the last call.
func (r *rig) taken() []mock.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}

// untouched fails if anything reaches a motor during what is done and for some
// seconds after.
func (r *rig) untouched(what string, during func()) {
	r.t.Helper()
	time.Sleep(5 * time.Millisecond) // A write may still be on the wire.
	r.taken()
	during()
	time.Sleep(3 * time.Second)
	if events := r.taken(); len(events) > 0 {
		r.t.Fatalf("%s: %d events reached the motors, the first %v %g", what, len(events), events[0].Kind, events[0].Value)
	}
}

// holds fails unless the arm is powered, and stays where it is with no new goal.
func (r *rig) holds() {
	r.t.Helper()
	before := r.tip()
	r.untouched("holding", func() {})
	for j, m := range r.Joints {
		r.check(m.Powered(), "joint %d is limp", j)
	}
	r.check(r.tip().Dist(before) < 1.5, "the tip drifted %.1f mm", r.tip().Dist(before))
}

// steady fails if a goal steps further than its joint's speed allows. last has each
// motor's goal before the events, or its angle if it was limp.
func (r *rig) steady(events []mock.Event, last map[*mock.Motor]float64) {
	r.t.Helper()
	period, rounding := 0.01, 0.09*degree
	if r.PWM != nil {
		period, rounding = 0.02, 0.5*degree
	}
	for _, e := range events {
		r.check(e.Kind != mock.EEPROM && e.Kind != mock.CutPulse, "%v %g", e.Kind, e.Value)
		for j, m := range r.Joints {
			if m != e.Motor || e.Kind != mock.Goal && e.Kind != mock.PowerOn {
				continue
			}
			before, known := last[m]
			step := math.Abs(e.Value - before)
			r.check(!known || step <= r.file.Model.Limits[j].Speed*period+rounding, "joint %d's goal steps by %.2f degrees at a %v", j, step/degree, e.Kind)
			last[m] = e.Value
		}
	}
}

func (r *rig) angles() map[*mock.Motor]float64 {
	angles := map[*mock.Motor]float64{}
	for _, m := range r.Joints {
		angles[m] = m.Angle()
	}
	return angles
}

// swing is a long, slow move that every arm can make from its ready pose.
func (r *rig) swing(degrees float64) string {
	return fmt.Sprintf(`{"joints_deg":{%q:%g},"speed":60}`, r.file.Model.Chain.Joints[0].Name, degrees)
}

// swinging starts that move, and returns when the arm is well on its way.
func (r *rig) swinging(options ...nodetest.InvokeOption) <-chan reply {
	r.t.Helper()
	r.do(command.Move, `{"pose":"ready"}`)
	done := later(func() reply { return r.call(command.Move, r.swing(70), options...) })
	time.Sleep(700 * time.Millisecond)
	r.state("moving")
	return done
}

// spot is a place on the table that the arm can reach, a share of a right angle to the left.
func (r *rig) spot(left float64) (x, y float64) {
	radius := map[string]float64{"MeArm": 190, "Braccio": 260}[r.file.Name]
	if radius == 0 {
		radius = 220
	}
	return radius * math.Cos(left*math.Pi/2), radius * math.Sin(left*math.Pi/2)
}

// carrying has the arm pick a block up.
func (r *rig) carrying() {
	r.t.Helper()
	x, y := r.spot(0)
	r.Add(mock.Object{Name: "block", X: x, Y: y, Width: 25, Height: 30})
	r.do(command.Pick, `{"x":%g,"y":%g,"z":%g,"width_mm":25}`, x, y, r.Objects()[0].Z)
	r.stillCarrying()
}

func (r *rig) stillCarrying() {
	r.t.Helper()
	r.check(r.Objects()[0].Held, "the block is not held")
}

// brief reports whether this run is ten times slower, under emulation or the race detector.
func brief() bool {
	info, _ := debug.ReadBuildInfo()
	return testing.Short() || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func cases(full int) int {
	if brief() {
		return max(2, full/25)
	}
	return full
}
