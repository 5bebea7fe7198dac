package soak

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

var (
	duration = flag.Duration("duration", 0, "how long to soak; without it, the soak is skipped")
	seed     = flag.Uint64("seed", 0, "picks the mishaps and the commands, though not how they interleave; 0 for a new one")
	only     = flag.String("only", "", "stage only the mishaps with this in their names")
)

type soak struct {
	t       *testing.T
	arm     *binary.Arm
	disk    *binary.Disk
	clock   *wallClock
	gateway *nodetest.Gateway
	robot   *binary.Robot
	link    sync.RWMutex // held while the gateway is frozen

	draining sync.Mutex
	port     *os.File

	mu    sync.Mutex // for the round's calls and samples
	round *round
}

func TestSoak(t *testing.T) {
	if *duration == 0 {
		t.Skip("`make soak` runs this")
	}
	defer func() {
		if t.Skipped() {
			t.Error("a soak that could not run has shown nothing")
		}
	}()
	*seed = cmp.Or(*seed, uint64(rand.Uint32()))
	t.Logf("SEED=%d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	mishaps := slices.DeleteFunc(slices.Clone(mishaps), func(m mishap) bool { return !strings.Contains(m.name, *only) })
	if len(mishaps) == 0 {
		t.Fatalf("no mishap has %q in its name", *only)
	}
	s := start(t)
	j, counts := &judge{checked: map[string]int{}}, map[string]int{}
	var next []int
	for n, end := 1, time.Now().Add(*duration); time.Now().Before(end); n++ {
		if len(next) == 0 {
			next = random.Perm(len(mishaps))
		}
		m := mishaps[next[0]]
		next = next[1:]
		r := s.play(m, random)
		violations := j.rule(r)
		t.Logf("%s round %d, %s: %d calls, %d writes, %d violations", time.Now().Format(time.TimeOnly), n, m.name, len(r.calls), len(r.writes), len(violations))
		if len(violations) > 0 {
			t.Errorf("VIOLATION\n%s\nin the round of\n%s", strings.Join(violations[:min(5, len(violations))], "\n"), story(r))
		}
		counts["mishap: "+m.name]++
		for _, c := range r.calls {
			counts["outcome: "+c.outcome]++
		}
	}
	s.keptSecrets(j)
	maps.Copy(counts, j.checked)
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%8d  %s", counts[what], what)
	}
}

func start(t *testing.T) *soak {
	file, err := filepath.Abs("testdata/arm.toml")
	if err != nil {
		t.Fatal(err)
	}
	s := &soak{t: t, arm: binary.NewArm(t, file), disk: binary.NewDisk(t), gateway: nodetest.New(nodetest.Options{}), round: &round{}}
	t.Cleanup(s.gateway.Close)
	url, err := s.gateway.Listen()
	if err == nil {
		s.port, err = os.OpenFile(s.arm.Port, os.O_WRONLY|syscall.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.port.Close() })
	s.robot = binary.New(t, append(s.arm.Env(), "ROBOT_ARM="+file, "OPENCLAW_GATEWAY_URL="+url, "OPENCLAW_GATEWAY_TOKEN="+s.gateway.NodeOptions().Token)...)
	s.robot.Dir = s.disk.Dir
	s.clock = newWallClock(t, s.robot)
	s.robot.Start()
	go s.watch()
	return s
}

// play runs one round, which begins and ends with nothing under way.
func (s *soak) play(m mishap, random *rand.Rand) *round {
	mood := mood{carrying: random.IntN(2) == 0, patient: m.crawl}
	s.recover(mood.carrying)
	s.round.heldBefore = s.arm.Holds()

	ctx, finish := context.WithCancel(s.t.Context())
	defer finish()
	var callers sync.WaitGroup
	if m.crawl {
		callers.Go(func() { s.crawl(ctx) })
		time.Sleep(200 * time.Millisecond)
	}
	for _, remote := range []bool{true, true, false} {
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		callers.Go(func() { s.pester(ctx, own, remote, mood) })
		callers.Go(func() {
			for rest(ctx, 100*time.Millisecond) {
				s.do(order{name: command.Status, params: `{}`, remote: remote})
			}
		})
	}
	time.Sleep(time.Second + upTo(random, 3*time.Second))
	m.strike(s, random)
	time.Sleep(time.Second + upTo(random, 2*time.Second))
	finish()

	busy, idle := context.WithCancel(s.t.Context())
	go func() { callers.Wait(); idle() }()
	for rest(busy, 500*time.Millisecond) {
		s.do(order{name: command.Stop, params: `{}`})
	}
	// Whatever would resume by itself has its chance.
	time.Sleep(300 * time.Millisecond)
	if !s.robot.Running() {
		s.t.Fatal("the program has ended")
	}
	return s.closeRound()
}

func (s *soak) closeRound() *round {
	r, motors := s.round, append(slices.Clone(s.arm.Joints), s.arm.Jaw)
	r.heldAfter, r.latchedAfter = s.arm.Holds(), s.status().Arm.State == "latched"
	for _, e := range s.arm.Take() {
		r.writes = append(r.writes, write{e.Time, slices.Index(motors, e.Motor), e.Kind, e.Value})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round = &round{}
	return r
}

// recover does what a person would after a mishap, and demands that it is enough.
// Its calls are judged with the next round.
func (s *soak) recover(carry bool) {
	binary.Await(s.t, "the robot to be connected and ready", func() bool {
		status := s.status()
		if status.Arm.State == "latched" {
			s.do(order{name: command.Reset, params: `{}`})
		}
		return status.Success && status.Fault == nil && status.Gateway.State == node.StateConnected
	})
	insist := func(name, params string, before func()) {
		// A busy machine can keep the mock from answering in time, which rightly fails a
		// move. That is waited out, though not for ever.
		for failures, start := 0, time.Now(); failures < 3 && time.Since(start) < 5*time.Minute; time.Sleep(time.Second) {
			before()
			switch c := s.do(order{name: name, params: params, remote: true}); {
			case c.outcome == ok:
				return
			case c.outcome == lost || c.outcome == unsent || strings.Contains(c.message, "answer"):
				s.t.Logf("trying again after %.150s", c)
			default:
				failures++
			}
		}
		s.t.Fatalf("the robot did not recover:\n%s", story(s.round))
	}
	insist(command.Move, `{"pose":"ready","speed":300}`, func() {})
	if carry && !s.arm.Holds() {
		insist(command.Pick, `{"x":200,"y":0,"z":10,"speed":300}`, func() {
			if !s.arm.Holds() {
				s.arm.Remove("block")
				s.arm.Add(mock.Object{Name: "block", X: 200, Width: 25, Height: 25})
			} else {
				s.do(order{name: command.Place, params: `{"x":200,"y":0,"z":0}`})
			}
		})
	}
}

// watch samples the arm's true pose until the test ends.
func (s *soak) watch() {
	for rest(s.t.Context(), 5*time.Millisecond) {
		var at sample
		at.tool.X, at.tool.Y, at.tool.Z = s.arm.Tool()
		copy(at.angles[:], append(s.arm.Angles(), s.arm.Jaw.Angle()))
		at.time = time.Now()
		s.mu.Lock()
		s.round.samples = append(s.round.samples, at)
		s.mu.Unlock()
	}
}

// drain returns once the servos have heard all that was written to their port
// before it. It sends an instruction that they only count, and waits for the count.
func (s *soak) drain() {
	s.draining.Lock()
	defer s.draining.Unlock()
	const id, length, instruction = 200, 2, 0x30
	marker := []byte{0xFF, 0xFF, id, length, instruction, 255 - (id + length + instruction)}
	before := s.arm.Bus.Traffic().Disallowed
	for n := 0; s.arm.Bus.Traffic().Disallowed == before && s.t.Context().Err() == nil; n++ {
		if n%200 == 0 { // a noisy bus can lose it
			if _, err := s.port.Write(marker); err != nil {
				s.t.Error(err)
				return
			}
		}
		time.Sleep(time.Millisecond)
	}
}

func (s *soak) keptSecrets(j *judge) {
	token, log := s.gateway.NodeOptions().Token, s.robot.Log()
	shared := 0
	for _, login := range s.gateway.Logins() {
		if login.Token == token {
			shared++
		} else if own := cmp.Or(login.DeviceToken, login.Token); strings.Contains(log, own) {
			s.t.Error("VIOLATION 10: the log holds the device token")
		}
		j.checked["10 secrets stay put"]++
	}
	if shared > 1 || strings.Contains(log, token) {
		s.t.Errorf("VIOLATION 10: the shared token was sent %d times, or is in the log", shared)
	}
}

// story lists a round's calls, but for those that only read.
func story(r *round) string {
	var b strings.Builder
	for _, c := range slices.SortedFunc(slices.Values(r.calls), func(a, b *call) int { return a.sent.Compare(b.sent) }) {
		if c.name != command.Status && c.name != command.Describe {
			fmt.Fprintf(&b, "  %.330s\n", c)
		}
	}
	return b.String()
}
