package feetech_test

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
)

const (
	degree = math.Pi / 180
	tick   = 2 * math.Pi / 4096
	period = 10 * time.Millisecond
	jaw    = 5
)

var (
	_     servo.Bank = (*feetech.Bank)(nil)
	names            = []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"}
)

// rig is a bank over six mock servos.
type rig struct {
	hwtest.Checks
	*feetech.Bank
	config feetech.Config
	bus    *mock.ServoBus
	chips  []*mock.STS3215
	motors []*mock.Motor
	events []mock.Event
	world  *mock.World
}

type tweak func(i int, c *mock.ServoConfig)

func newRig(t testing.TB, change tweak) *rig {
	r := &rig{Checks: hwtest.Checks{TB: t}, world: mock.NewWorld()}
	r.bus = r.world.AddServoBus()
	r.config.Open = r.bus.Open
	mechanics := mock.BusServo
	mechanics.Backlash = 0
	for i, name := range names {
		c := mock.ServoConfig{ID: byte(i + 1)}
		lo := -100 * degree
		if i == jaw {
			lo = -10 * degree
			c.FromMin, c.Offset = true, lo
		}
		c.Motor = r.world.AddMotor(mechanics, float64(i+1)*5*degree, lo, 100*degree)
		r.config.Servos = append(r.config.Servos, feetech.Servo{Name: name, ID: c.ID, FromMin: c.FromMin, Offset: c.Offset})
		if change != nil {
			change(i, &c)
		}
		r.motors, r.chips = append(r.motors, c.Motor), append(r.chips, r.bus.Add(c))
	}
	r.world.Record(func(e mock.Event) { r.events = append(r.events, e) })
	r.Bank = feetech.New(r.config)
	return r
}

// run runs a test on fake time.
func run(t *testing.T, change tweak, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, change)) })
}

func (r *rig) engageAll() {
	r.Helper()
	r.Must(r.Poll())
	for i := range names {
		r.Must(r.Engage(i, 0))
	}
}

func (r *rig) restart() {
	r.Must(r.Close())
	r.Bank = feetech.New(r.config)
}

// pollFor polls each tick for a while, or until an error.
func (r *rig) pollFor(d time.Duration) error {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(period) {
		if err := r.Poll(); err != nil {
			return err
		}
	}
	return nil
}

// pollAgain polls once the bank is due to look for its servos.
func (r *rig) pollAgain() error {
	time.Sleep(time.Second)
	return r.Poll()
}

func (r *rig) stale() bool {
	for i := range names {
		if r.State(i).Stale {
			return true
		}
	}
	return false
}

func (r *rig) wantNoEvents() {
	r.Helper()
	if len(r.events) > 0 {
		r.Fatalf("%d events reached the motors, the first %v %v", len(r.events), r.events[0].Kind, r.events[0].Value)
	}
}

func all(angle float64) []float64 { return []float64{angle, angle, angle, angle, angle, angle} }
