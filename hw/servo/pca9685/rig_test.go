package pca9685_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
)

const (
	degree = math.Pi / 180
	// Half a count, on a servo that turns 180 degrees in 2000 us.
	rounding = 0.23 * degree
)

var _ servo.Bank = (*pca9685.Bank)(nil)

// rig is a bank over a mock chip, with a tap on the bus between them.
type rig struct {
	hwtest.Checks
	*pca9685.Bank
	config pca9685.Config
	board  *mock.Board
	world  *mock.World
	bus    *mock.I2CBus
	chip   *mock.PCA9685
	motors []*mock.Motor
	events []mock.Event
	writes []string
	// ackLost makes writes fail after they have taken effect.
	ackLost bool
}

func (r *rig) Tx(w, read []byte) error {
	err := r.chip.Tx(w, read)
	if len(read) == 0 {
		if r.writes = append(r.writes, fmt.Sprintf("% X", w)); r.ackLost {
			return board.ErrNoAnswer
		}
	}
	return err
}

func newRig(t testing.TB, channels ...int) *rig {
	world := mock.NewWorld()
	r := &rig{Checks: hwtest.Checks{TB: t}, world: world, board: mock.NewBoard(), chip: world.AddPCA9685()}
	r.bus = r.board.Bus("1")
	r.bus.Attach(0x40, r)
	r.config.Bus = r.bus
	for _, channel := range channels {
		motor := world.AddMotor(mock.HobbyServo, 0, -2, 2)
		r.motors = append(r.motors, motor)
		r.chip.Connect(channel, motor, [2]mock.PulsePoint{{Angle: -90 * degree, PulseUS: 500}, {Angle: 90 * degree, PulseUS: 2500}})
		r.config.Servos = append(r.config.Servos, pca9685.Servo{
			Name: fmt.Sprint("joint", channel), Channel: channel, MinUS: 500, MaxUS: 2500,
			Points: [2]pca9685.Point{{Angle: 0, PulseUS: 1500}, {Angle: 45 * degree, PulseUS: 2000}},
		})
	}
	world.Record(func(e mock.Event) { r.events = append(r.events, e) })
	r.Bank = pca9685.New(r.config)
	return r
}

// run runs a test on fake time, and then checks what must never happen.
func run(t *testing.T, channels []int, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, channels...)
		test(r)
		if cut, forbidden := r.chip.CutPulses(), r.chip.ForbiddenWrites(); cut+forbidden > 0 {
			t.Errorf("%d pulses were cut short, and %d reserved registers written", cut, forbidden)
		}
	})
}

// wantWrites checks the writes since it was last called.
func (r *rig) wantWrites(want ...string) {
	r.Helper()
	if got, want := strings.Join(r.writes, "; "), strings.Join(want, "; "); got != want {
		r.Fatalf("wrote %q, want %q", got, want)
	}
	r.writes = nil
}

func (r *rig) wantPowered(want bool) {
	r.Helper()
	for i := range r.motors {
		if r.State(i).Powered != want {
			r.Fatalf("servo %d is %+v, want Powered %v", i, r.State(i), want)
		}
	}
}

func (r *rig) engageAll() {
	r.Helper()
	r.Must(r.Poll())
	for i := range r.motors {
		r.Must(r.Engage(i, 0))
	}
	r.writes, r.events = nil, nil
}

func (r *rig) restart() {
	r.Must(r.Close())
	r.Bank = pca9685.New(r.config)
}

func (r *rig) settle() { time.Sleep(time.Second) }

func (r *rig) wireOE() *mock.Pin {
	pin := r.board.Pin("GPIO17")
	r.chip.ConnectOE(pin)
	r.config.Enable = func() (board.Output, error) { return r.board.Output("GPIO17") }
	r.restart()
	return pin
}
