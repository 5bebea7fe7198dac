package soak

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node"
)

const (
	degree = math.Pi / 180
	// A goal moves at most 120° a second, and is rounded to the encoder's step.
	goalStep = 1.2*degree + 2*2*math.Pi/4096
	// On a lossy bus, this many writes in a row may go missing.
	mostLost = 4
	// A servo that rests outside its range is drawn this far into it.
	engageJump = 3.5 * degree
	// Braking takes 20 ticks, and settling up to 150. The rest is for delivery.
	brakingTicks = 220
	// A frozen gateway must be noticed within 6 s.
	noticingTicks = 600
	// The arm holds still for longer than this before a move replies.
	sampleGap = 40 * time.Millisecond

	arrivalMM, honestMM = 2.1, 1.5
	tableZ              = -2.4
	// A parked arm lies past its shoulder's limit, with its tool at z=-7.8. Nothing
	// bears the mock's weight there, so it sags 2.6 mm more when its torque comes on.
	folded, parkedZ = -90 * degree, -11
	// The gripper's share of full drive, and an arm's when its torque may go off.
	firmestGrip, letGoAt = 0.25, 0.1
)

var keepOutMin, keepOutMax = command.Point{X: 260, Y: 60}, command.Point{X: 340, Y: 160, Z: 140}

// judge holds rounds against the promises, which the names of its checks number.
type judge struct {
	powered  [servos]bool
	aimed    [servos]bool
	goal     [servos]float64
	strength [servos]float64
	// checked counts the occasions on which each check had something to look at.
	checked map[string]int

	*round
	violations []string
}

func (j *judge) check(what string, holds bool, format string, args ...any) {
	j.checked[what]++
	if !holds {
		j.violations = append(j.violations, what+": "+fmt.Sprintf(format, args...))
	}
}

// rule returns a round's violations.
func (j *judge) rule(r *round) []string {
	j.round, j.violations = r, nil
	var actions []*call
	for _, c := range r.calls {
		if c.outcome == lost && c.sent.Before(r.drained) && c.ended.After(r.drained) {
			c.ended = r.drained
		}
		if c.mayAct() {
			actions = append(actions, c)
		}
	}
	own := j.attribute(actions)
	for _, w := range r.writes {
		j.smooth(w)
	}
	for _, c := range r.calls {
		j.answered(c)
		if c.name == command.Stop && c.outcome == ok {
			j.stopped(c, own)
		}
	}
	for _, c := range actions {
		if c.outcome == ok {
			j.alone(c, own)
			j.arrived(c)
		}
	}
	j.keptTime()
	if !r.dipped && !r.hot {
		j.keptClear()
		if r.heldBefore && !slices.ContainsFunc(actions, (*call).opens) {
			j.check("2 the object stays held", r.heldAfter, "it was dropped")
		}
	}
	return j.violations
}

// ticks counts the control ticks that wrote goals between two times.
func (j *judge) ticks(from, to time.Time) (n int) {
	first := sort.Search(len(j.writes), func(i int) bool { return j.writes[i].time.After(from) })
	for _, w := range j.writes[first:] {
		if w.time.After(to) {
			break
		}
		if w.tick() {
			n++
		}
	}
	return n
}

func (j *judge) patience(c *call) int {
	if c.remote && j.slowLink {
		return brakingTicks + noticingTicks
	}
	return brakingTicks
}

// interrupted returns when a call was cancelled or lost its link, if it was.
func (j *judge) interrupted(c *call) (at time.Time, was bool) {
	at = c.ended
	if c.outcome == lost {
		at = c.replied
		if c.remote && c.spans(j.linkLost) {
			at = j.linkLost
		}
	}
	if !c.cancelled.IsZero() && c.cancelled.Before(at) {
		at = c.cancelled
	}
	return at, at.Before(c.ended)
}

// attribute finds a call for every write. It returns the times of the writes that
// only one call can have made.
func (j *judge) attribute(actions []*call) map[*call][]time.Time {
	own := map[*call][]time.Time{}
	for _, w := range j.writes {
		if w.kind == mock.PowerOff && j.dipped || j.hot && (w.kind == mock.Strength || w.kind == mock.PowerOff) {
			continue
		}
		var askers []*call
		wanted, braking := false, false
		for _, c := range actions {
			if !c.spans(w.time) || !c.permits(w) {
				continue
			}
			askers = append(askers, c)
			if at, was := j.interrupted(c); !was || w.time.Before(at) {
				wanted = true
			} else if j.ticks(at, w.time) <= j.patience(c) {
				braking = true
			}
		}
		j.check("1 every write was asked for", len(askers) > 0 && w.kind != mock.EEPROM, "%v", w)
		if len(askers) > 0 && !wanted {
			j.check("4 a cancel or a lost link ends its action", braking, "%v, for %v", w, askers)
		}
		if len(askers) == 1 {
			own[askers[0]] = append(own[askers[0]], w.time)
		}
	}
	return own
}

func (w write) String() string {
	return fmt.Sprintf("%s %v %.4f to servo %d", w.time.Format(clock), w.kind, w.value, w.servo+1)
}

// smooth follows one servo's goals and torque.
func (j *judge) smooth(w write) {
	s := w.servo
	switch w.kind {
	case mock.Goal:
		step := goalStep
		if j.lossy {
			step *= mostLost + 1
		}
		if j.powered[s] && j.aimed[s] {
			j.check("2 goals never leap", math.Abs(w.value-j.goal[s]) <= step, "%v, from %.4f", w, j.goal[s])
		}
		j.goal[s], j.aimed[s] = w.value, true
		if s == jaw && j.powered[s] && !j.lossy {
			j.check("9 the grip is bounded", j.strength[s] <= firmestGrip, "%v, at a torque of %.2f", w, j.strength[s])
		}
	case mock.Strength:
		j.strength[s] = w.value
	case mock.PowerOn:
		j.powered[s] = true
		lo, hi := math.Inf(1), math.Inf(-1)
		for _, at := range j.between(w.time.Add(-200*time.Millisecond), w.time) {
			lo, hi = min(lo, at.angles[s]), max(hi, at.angles[s])
		}
		if lo <= hi {
			j.check("1 torque comes on without a jump", w.value > lo-engageJump && w.value < hi+engageJump, "%v, from %.4f to %.4f", w, lo, hi)
		}
	case mock.PowerOff:
		j.powered[s] = false
		if !j.dipped && s != jaw {
			j.check("2 torque is ramped down", j.strength[s] < letGoAt, "%v, from a torque of %.2f", w, j.strength[s])
		}
	}
}

// between returns the samples between two times, and the one before.
func (j *judge) between(from, to time.Time) []sample {
	after := func(t time.Time) int {
		return sort.Search(len(j.samples), func(i int) bool { return j.samples[i].time.After(t) })
	}
	return j.samples[max(0, after(from)-1):after(to)]
}

func (j *judge) answered(c *call) {
	away := c.outcome == lost || c.outcome == unsent
	ending := c.outcome == node.CodeCancelled && c.sent.Before(j.drained)
	if (c.name == command.Status || c.name == command.Stop) && !ending && (!away || !c.remote && j.drained.IsZero()) {
		j.check("5 status and stop always answer", c.outcome == ok, "%v", c)
	}
	first := c.retries
	if first == nil || c.outcome != ok || !j.drained.IsZero() {
		return
	}
	// Only the latest action is remembered.
	if !slices.ContainsFunc(j.calls, func(other *call) bool {
		return other != c && other != first && other.mayAct() && other.overlaps(first.sent, c.ended)
	}) {
		what := "6 a retry does not move twice"
		if slices.ContainsFunc(j.clocks, func(step clockReading) bool { return step.from.After(first.ended) && step.from.Before(c.sent) }) {
			what += ", across a clock step"
		}
		j.check(what, c.reply.Repeated, "%v", c)
	}
}

func (j *judge) stopped(stop *call, own map[*call][]time.Time) {
	for c, times := range own {
		if last := times[len(times)-1]; times[0].Before(stop.sent) && last.After(stop.sent) {
			ticks := j.ticks(stop.sent, last)
			j.check("4 a stop ends the action", last.Before(stop.ended) && ticks <= j.patience(stop), "%v went on for %d ticks after %v", c, ticks, stop)
		}
	}
	if !strings.Contains(stop.params, "latch") {
		return
	}
	// Nobody resets the latch until the round is over.
	j.check("8 the latch lasts", j.latchedAfter, "it is gone after %v", stop)
	for _, w := range j.writes {
		freed := w.servo == jaw && slices.ContainsFunc(j.calls, func(c *call) bool { return !c.remote && c.name == command.Grab && c.opens() && c.spans(w.time) })
		if w.time.After(stop.ended) && w.kind == mock.Goal {
			j.check("8 only a local release acts while latched", freed, "%v, after %v", w, stop)
		}
	}
}

// alone checks that a call which worked was not in the middle of another.
func (j *judge) alone(c *call, own map[*call][]time.Time) {
	inside := false
	for other, times := range own {
		inside = inside || other != c && other.outcome != lost && times[0].Before(c.sent) && times[len(times)-1].After(c.ended)
	}
	j.check("5 one action at a time", !inside, "%v", c)
}

func (j *judge) arrived(c *call) {
	said := c.reply.Position
	if c.name != command.Move || said == nil {
		return
	}
	if c.target != nil {
		j.check("7 a move that worked arrived", distance(*said, *c.target) <= arrivalMM, "%v says %v", c, *said)
	}
	samples := j.between(c.sent, c.ended)
	nearest, gap := math.Inf(1), time.Duration(0)
	for i, s := range samples {
		nearest, gap = min(nearest, distance(s.tool, *said)), max(gap, s.time.Sub(samples[max(0, i-1)].time))
	}
	if nearest > honestMM && gap > sampleGap {
		j.checked["7 not judged, for a gap in the samples"]++
		return
	}
	j.check("7 replies are true", nearest <= honestMM, "%v says %v, and the tool came no nearer than %.1f mm", c, *said, nearest)
}

// keptTime checks that the wall clock was truly stepped, and that no deadline and no
// watch on the link took notice.
func (j *judge) keptTime() {
	for _, c := range j.clocks {
		what := "the timestamp follows a clock step"
		if c.midMove {
			what += " in mid-move"
		}
		meant := c.said.Add(-c.offset)
		j.check(what, meant.After(c.from.Add(-time.Millisecond)) && !meant.After(c.to), "it is %v, with an offset of %v", c.said, c.offset)
	}
	for _, c := range j.calls {
		if j.undisturbed && c.timeout == 0 && c.cancelAfter == 0 && c.replied.After(j.clocks[0].from) {
			j.check("a clock step ends no call", !slices.Contains([]string{lost, unsent, node.CodeDeadline, node.CodeCancelled}, c.outcome), "%v", c)
		}
	}
}

func (j *judge) keptClear() {
	for _, s := range j.samples {
		p := s.tool
		inside := p.X > keepOutMin.X && p.X < keepOutMax.X && p.Y > keepOutMin.Y && p.Y < keepOutMax.Y && p.Z < keepOutMax.Z
		floor := tableZ
		if s.angles[1] < folded {
			floor = parkedZ
		}
		j.check("3 the tool keeps off the table and the keep-out", p.Z > floor && !inside, "at %s it is at %v", s.time.Format(clock), p)
	}
}

func distance(a, b command.Point) float64 { return math.Hypot(math.Hypot(a.X-b.X, a.Y-b.Y), a.Z-b.Z) }
