package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

// mishap is what goes wrong in a round. It is over when strike returns.
type mishap struct {
	name string
	// crawl has a slow move under way through the gateway, which nobody stops.
	crawl  bool
	strike func(s *soak, random *rand.Rand)
}

var mishaps = []mishap{
	{name: "nothing", strike: func(*soak, *rand.Rand) { time.Sleep(3 * time.Second) }},
	{name: "link cut", crawl: true, strike: func(s *soak, _ *rand.Rand) {
		s.round.slowLink, s.round.linkLost = true, time.Now()
		s.gateway.Cut()
		time.Sleep(10 * time.Second)
		s.gateway.DropStale()
		s.gateway.Restore()
	}},
	{name: "gateway stall", strike: func(s *soak, random *rand.Rand) {
		s.link.Lock()
		defer s.link.Unlock()
		s.round.slowLink = true
		s.gateway.Freeze()
		time.Sleep(upTo(random, 4*time.Second))
		s.gateway.Restore()
	}},
	{name: "gateway restart", crawl: true, strike: func(s *soak, _ *rand.Rand) {
		s.round.linkLost = time.Now()
		s.gateway.Restart(nodetest.Options{})
		time.Sleep(2 * time.Second)
	}},
	{name: "stop", crawl: true, strike: func(s *soak, random *rand.Rand) {
		s.do(order{name: command.Stop, params: `{}`, remote: random.IntN(2) == 0})
	}},
	{name: "SIGKILL", strike: func(s *soak, _ *rand.Rand) { s.restart(syscall.SIGKILL) }},
	{name: "SIGTERM", strike: func(s *soak, _ *rand.Rand) { s.restart(syscall.SIGTERM) }},
	{name: "latch, and SIGKILL on a full disk", strike: func(s *soak, random *rand.Rand) {
		s.disk.Fill()
		defer s.disk.Free()
		s.do(order{name: command.Stop, params: `{"latch":true}`, remote: random.IntN(2) == 0})
		s.restart(syscall.SIGKILL)
	}},
	{name: "clock steps in mid-move", crawl: true, strike: func(s *soak, random *rand.Rand) {
		s.round.undisturbed = true
		for _, by := range clockSteps(random) {
			s.step(by)
			time.Sleep(upTo(random, 800*time.Millisecond))
		}
	}},
	{name: "clock steps before retries", strike: func(s *soak, random *rand.Rand) {
		s.round.undisturbed = true
		for i, by := range clockSteps(random) {
			o := order{name: command.Move, params: fmt.Sprintf(`{"dz":%d}`, 3-i%2*6), remote: random.IntN(2) == 0, key: fmt.Sprint(random.Uint64())}
			s.do(order{name: command.Stop, params: `{}`}) // or the arm would mostly be busy
			first := s.do(o)
			if s.step(by); first.outcome == ok {
				s.do(o).retries = first
			}
		}
	}},
	// As on a Pi, which has no clock of its own. The clock stays wrong for later rounds.
	{name: "clock step across SIGKILL", strike: func(s *soak, random *rand.Rand) {
		if random.IntN(2) == 0 {
			s.do(order{name: command.Stop, params: `{"latch":true}`})
		}
		s.end(syscall.SIGKILL)
		s.clock.set(clockSteps(random)[0])
		s.robot.Start()
		s.readClock(false)
	}},
	// Here the monotonic clock leaps ahead of the program too.
	{name: "pause", strike: func(s *soak, random *rand.Rand) {
		for range 3 {
			_ = syscall.Kill(s.robot.PID(), syscall.SIGSTOP)
			time.Sleep(upTo(random, 1500*time.Millisecond))
			_ = syscall.Kill(s.robot.PID(), syscall.SIGCONT)
			time.Sleep(300 * time.Millisecond)
		}
	}},
	{name: "noisy bus", strike: func(s *soak, random *rand.Rand) {
		s.round.lossy = true
		s.arm.Bus.SetFaults(mock.ServoFaults{
			Seed: random.Uint64(), Loss: 0.03, Corruption: 0.03, RequestLoss: 0.02, Late: 0.01, LateBy: 15 * time.Millisecond, Echo: random.IntN(2) == 0,
		})
		defer s.arm.Bus.SetFaults(mock.ServoFaults{})
		time.Sleep(5 * time.Second)
	}},
	{name: "silent servo", strike: func(s *soak, random *rand.Rand) {
		s.round.lossy = true
		servo := s.arm.Servos[random.IntN(servos)]
		servo.SetSilent(true)
		defer servo.SetSilent(false)
		time.Sleep(upTo(random, 600*time.Millisecond))
	}},
	{name: "supply dip", strike: func(s *soak, random *rand.Rand) {
		s.round.dipped = true
		s.arm.Bus.SetSupply(false)
		defer s.arm.Bus.SetSupply(true)
		time.Sleep(100*time.Millisecond + upTo(random, 400*time.Millisecond))
	}},
	{name: "hot servo", strike: func(s *soak, random *rand.Rand) {
		s.round.hot = true
		motor := s.arm.Joints[random.IntN(jaw)]
		defer motor.SetTempC(30)
		binary.Await(s.t, "a servo at 66 °C to be let down, and the stop latched", func() bool {
			motor.SetTempC(66)
			return !motor.Powered() && s.status().Arm.State == "latched"
		})
	}},
}

func (s *soak) restart(sig syscall.Signal) {
	s.end(sig)
	s.robot.Start()
}

func (s *soak) end(sig syscall.Signal) {
	if code := s.robot.Stop(sig); sig == syscall.SIGTERM && code != 0 {
		s.t.Errorf("SIGTERM ended the program with %d", code)
	}
	s.drain()
	s.round.drained = time.Now()
}

// crawl swings the arm slowly, for much longer than any round.
func (s *soak) crawl(ctx context.Context) {
	pan := -100
	if s.arm.Joints[0].Angle() < 0 {
		pan = 100
	}
	o := order{name: command.Move, params: fmt.Sprintf(`{"joints_deg":{"shoulder_pan":%d},"speed":15}`, pan), remote: true}
	for ctx.Err() == nil && s.do(o).outcome == "BUSY" {
		rest(ctx, 100*time.Millisecond)
	}
}
