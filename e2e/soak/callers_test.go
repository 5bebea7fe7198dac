package soak

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// mood limits the callers in a round, so that what it is to show can happen.
type mood struct {
	carrying bool // nobody lets go
	patient  bool // nobody stops the arm
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

// invent returns an order, which need not be a sensible one.
func invent(random *rand.Rand, m mood) order {
	in := func(lo, hi int) float64 { return float64(lo + random.IntN(hi-lo)) }
	p := command.Point{X: in(120, 310), Y: in(-180, 180), Z: in(30, 220)}
	point := fmt.Sprintf(`"x":%g,"y":%g,"z":%g`, p.X, p.Y, p.Z)
	choices := []order{
		{name: command.Move, params: `{` + point + `,"speed":300}`, target: &p},
		{name: command.Move, params: `{` + point + `,"speed":200,"pitch_deg":60}`, target: &p},
		{name: command.Move, params: `{` + point + `,"speed":150,"path":"line"}`, target: &p},
		{name: command.Move, params: `{` + point + `,"speed":15}`, target: &p},
		{name: command.Move, params: `{` + point + `,"dry_run":true}`},
		{name: command.Move, params: fmt.Sprintf(`{"dy":%g,"dz":%g,"speed":150}`, in(-20, 20), in(-10, 20))},
		{name: command.Move, params: fmt.Sprintf(`{"dx":%g,"speed":150}`, in(-20, 20))},
		{name: command.Move, params: fmt.Sprintf(`{"joints_deg":{"shoulder_pan":%g,"wrist_roll":%g}}`, in(-120, 120), in(-90, 90))},
		{name: command.Move, params: `{"pose":"` + []string{"ready", "clear", "spot"}[random.IntN(3)] + `","speed":300}`},
		{name: command.Move, params: []string{`{"x":900,"y":0,"z":80}`, `{"x":200,"y":0,"z":-30}`, `{"x":"12cm"}`}[random.IntN(3)]},
		{name: command.Sequence, params: `{"steps":[{"command":"robot.move","params":{` + point + `,"speed":300}},{"wait_ms":200},{"command":"robot.move","params":{"dz":10}}]}`},
		{name: command.Grab, params: fmt.Sprintf(`{"action":"grab","force":%g}`, in(1, 101))},
		{name: command.Park, params: `{}`},
		{name: command.Remember, params: `{"name":"spot"}`},
		{name: command.Describe, params: `{}`},
	}
	if !m.carrying {
		choices = append(choices,
			order{name: command.Grab, params: `{"action":"release"}`},
			order{name: command.Place, params: fmt.Sprintf(`{"x":190,"y":%g,"z":0}`, in(-100, 0))})
	}
	if !m.patient {
		choices = append(choices, order{name: command.Stop, params: `{}`})
	}
	o := choices[random.IntN(len(choices))]
	o.key = fmt.Sprint(random.Uint64())
	switch luck := random.IntN(8); {
	case o.name == command.Stop:
	case luck == 0:
		o.cancelAfter = 1 + upTo(random, time.Second)
	case luck == 1:
		o.timeout = 200*time.Millisecond + upTo(random, 2*time.Second)
	}
	return o
}

// pester sends orders until ctx ends, and now and then sends one again.
func (s *soak) pester(ctx context.Context, random *rand.Rand, remote bool, m mood) {
	for rest(ctx, upTo(random, 1500*time.Millisecond)) {
		o := invent(random, m)
		o.remote = remote
		if first := s.do(o); first.outcome == ok && first.mayAct() && random.IntN(2) == 0 {
			s.do(o).retries = first
		}
	}
}

func rest(ctx context.Context, d time.Duration) (goOn bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// do makes a call, and puts it on the round's record.
func (s *soak) do(o order) *call {
	c := &call{order: o, sent: time.Now()}
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	if o.cancelAfter > 0 {
		cancelled := make(chan time.Time, 1)
		timer := time.AfterFunc(o.cancelAfter, func() { cancelled <- time.Now(); cancel() })
		if s.send(ctx, c); !timer.Stop() {
			c.cancelled = <-cancelled
		}
	} else {
		s.send(ctx, c)
	}
	if c.outcome == lost && c.mayAct() {
		s.awaitIdle()
	}
	if c.mayAct() || c.name == command.Stop {
		s.drain()
	}
	c.ended = time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round.calls = append(s.round.calls, c)
	return c
}

func (s *soak) send(ctx context.Context, c *call) {
	var reply json.RawMessage
	var err error
	if c.remote {
		reply, err = s.gateway.Invoke(ctx, c.name, c.params, nodetest.WithKey(c.key), nodetest.WithTimeout(cmp.Or(c.timeout, 2*time.Minute)))
	} else {
		reply, err = s.socket(ctx, local.Request{Command: c.name, Params: json.RawMessage(c.params), Key: c.key, TimeoutMS: c.timeout.Milliseconds()})
	}
	c.replied = time.Now()
	refusal, refused := errors.AsType[*node.Error](err)
	switch {
	case err == nil:
		c.outcome = ok
		if err := json.Unmarshal(reply, &c.reply); err != nil {
			s.t.Errorf("%s replied %s: %v", c.name, reply, err)
		}
	case refused:
		c.outcome, c.message = refusal.Code, refusal.Message
	case errors.Is(err, local.ErrNotRunning) || strings.Contains(err.Error(), "NOT_CONNECTED"):
		c.outcome = unsent
	default:
		c.outcome, c.message = lost, err.Error()
	}
}

// socket makes one call on a connection of its own, as the command line does.
func (s *soak) socket(ctx context.Context, r local.Request) (json.RawMessage, error) {
	client, err := local.Dial(s.robot.Dir)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Do(ctx, r)
}

// status is the robot's own account, or the zero value while it is away.
func (s *soak) status() (status command.StatusReply) {
	if reply, err := s.socket(s.t.Context(), local.Request{Command: command.Status}); err == nil {
		_ = json.Unmarshal(reply, &status) // the zero value again
	}
	return status
}

// awaitIdle finds an end for a call that got no reply. What the robot says can
// only shorten the time that the call accounts for.
func (s *soak) awaitIdle() {
	s.link.RLock() // a frozen gateway may yet deliver the call
	defer s.link.RUnlock()
	for range 2 {
		for rest(s.t.Context(), 100*time.Millisecond) && s.status().Arm.Action != "" {
			continue
		}
	}
}
