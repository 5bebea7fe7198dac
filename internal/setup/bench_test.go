package setup_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node/nodetest"
)

const degree = math.Pi / 180

// bench is a daemon that takes a mock robot for real hardware, on fake time, with
// a gateway within its reach.
type bench struct {
	t       *testing.T
	arm     *mock.Robot
	gateway *nodetest.Gateway
	config  daemon.Config
	stop    func()
	// closing is how long the listener of a daemon that is ending goes on accepting.
	closing time.Duration

	mu       sync.Mutex
	listener *localtest.Listener
	log      strings.Builder
	goals    []mock.Event
}

type slowListener struct {
	net.Listener
	closing time.Duration
}

func (l slowListener) Close() error {
	time.Sleep(l.closing)
	return l.Listener.Close()
}

func newBench(t *testing.T, arm string, servo func(string, *mock.ServoConfig)) *bench {
	t.Helper()
	robot, err := mock.NewRobot(arm, mock.RobotOptions{Servo: servo})
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{t: t, arm: robot, gateway: nodetest.New(nodetest.Options{Token: "sesame-7719", Pairing: true})}
	t.Cleanup(b.gateway.Close)
	b.config = daemon.Config{StateDir: t.TempDir(), Hardware: "real"}
	b.config.Node.Dial = b.gateway.Dial
	robot.Record(func(e mock.Event) {
		if e.Kind == mock.Goal || e.Kind == mock.PowerOn || e.Kind == mock.EEPROM {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.goals = append(b.goals, e)
		}
	})
	return b
}

// written returns the goals, starts and stored settings that reached the servos since it was last called.
func (b *bench) written() []mock.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.goals
	b.goals = nil
	return events
}

func (b *bench) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(p)
}

func (b *bench) start() *bench {
	options := daemon.Options{Sleep: localtest.Ticks(), Log: slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	if b.config.Hardware == "real" {
		options.Board = b.arm.Board
	}
	options.Listen = func() (net.Listener, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.listener = localtest.Listen()
		return slowListener{b.listener, b.closing}, nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := daemon.Run(ctx, b.config, options); err != nil {
			b.t.Errorf("the daemon ended: %v", err)
		}
	})
	b.stop = func() { cancel(); running.Wait() }
	b.t.Cleanup(b.stop)
	return b
}

func (b *bench) dial() (*local.Client, error) {
	b.mu.Lock()
	listener := b.listener
	b.mu.Unlock()
	if listener == nil {
		return nil, local.ErrNotRunning
	}
	conn, err := listener.Dial()
	if err != nil {
		return nil, local.ErrNotRunning
	}
	return local.NewClient(conn), nil
}

// call makes a local call, once any reload is over.
func (b *bench) call(command, params string) (string, error) {
	time.Sleep(600 * time.Millisecond)
	client, err := b.dial()
	if err != nil {
		return "", err
	}
	defer client.Close()
	var reply json.RawMessage
	err = client.Call(b.t.Context(), command, json.RawMessage(params), &reply)
	return string(reply), err
}

func (b *bench) status() string {
	b.t.Helper()
	reply, err := b.call("robot.status", "{}")
	if err != nil {
		b.t.Fatal(err)
	}
	return reply
}

// reaches checks where the tool truly goes when the gateway asks for a point.
func (b *bench) reaches(x, y, z, within float64) {
	b.t.Helper()
	if _, err := b.gateway.Invoke(b.t.Context(), "robot.move", fmt.Sprintf(`{"x":%v,"y":%v,"z":%v,"speed":150}`, x, y, z)); err != nil {
		b.t.Fatal(err)
	}
	atX, atY, atZ := b.arm.Tool()
	miss := math.Hypot(math.Hypot(atX-x, atY-y), atZ-z)
	if b.t.Logf("the tool is truly %.1f mm from %v, %v, %v", miss, x, y, z); miss > within {
		b.t.Errorf("that is more than %v mm", within)
	}
}

// has checks that a text, or an error's, has each of the phrases.
func has(t *testing.T, text any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(text), phrase) {
			t.Errorf("%q is not in: %v", phrase, text)
		}
	}
}

func lacks(t *testing.T, text any, phrase string) {
	t.Helper()
	if strings.Contains(fmt.Sprint(text), phrase) {
		t.Errorf("%q is in: %v", phrase, text)
	}
}
