package setup_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/setup"
)

// owner is a person who has the screen, the arm in front of them, and nothing else.
type owner struct {
	*bench
	habits []habit
	random *rand.Rand

	mu           sync.Mutex
	screen, live string
	answered     int // how much of the screen was there at the last answer
}

// habit answers when the text since the last answer matches. The newest habit wins.
type habit struct {
	when   *regexp.Regexp
	answer func(match []string) string
}

// walkAway is the answer of an owner who presses Ctrl-C.
const walkAway = "\x03"

var errWalkedAway = errors.New("the owner walked away")

func (o *owner) on(pattern string, answer func(match []string) string) *owner {
	o.habits = append(o.habits, habit{regexp.MustCompile("(?s)" + pattern), answer})
	return o
}

func (o *owner) says(pattern, answer string) *owner {
	return o.on(pattern, func([]string) string { return answer })
}

// does acts, and then presses Enter.
func (o *owner) does(pattern string, act func()) {
	o.on(pattern, func([]string) string { act(); return "" })
}

// once answers one time only, and then leaves it to older habits.
func (o *owner) once(pattern string, answer func() string) *owner {
	i := len(o.habits)
	return o.on(pattern, func([]string) string {
		o.habits[i].when = regexp.MustCompile("$never")
		return answer()
	})
}

// picks chooses the option that begins with some words.
func (o *owner) picks(question, option string) *owner {
	return o.on(question, func([]string) string { return o.option(option) })
}

func (o *owner) unread() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.screen[o.answered:]
}

func (o *owner) option(words string) string {
	if match := regexp.MustCompile(`(\d+)\) ` + regexp.QuoteMeta(words)).FindStringSubmatch(o.unread()); match != nil {
		return match[1]
	}
	o.t.Errorf("there is no option %q in: %s", words, o.unread())
	return walkAway
}

func (o *owner) Show(s setup.Screen) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.Live != "" {
		o.live = s.Live
		return
	}
	o.screen += s.Text + s.Prompt + "\n"
	if strings.HasPrefix(s.Text, "Waiting:") && strings.Contains(s.Text, " approve ") {
		o.gateway.Approve()
	}
}

func (o *owner) Ask(_ context.Context, question setup.Screen) (string, error) {
	o.Show(question)
	time.Sleep(100 * time.Millisecond)
	for _, h := range slices.Backward(o.habits) {
		if match := h.when.FindStringSubmatch(o.unread()); match != nil {
			answer := h.answer(match)
			if answer == walkAway {
				return "", errWalkedAway
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			if !question.Secret {
				o.screen += "> " + answer + "\n"
			}
			if o.answered = len(o.screen); o.answered > 200_000 {
				return "", errors.New("the owner is going round in circles")
			}
			return answer, nil
		}
	}
	return "", fmt.Errorf("the owner does not understand: %s", o.unread())
}

func (o *owner) try(request setup.Request) (setup.Result, error) {
	o.screen, o.answered = "", 0
	result, err := setup.Attend(o.t.Context(), o.dial, request, o)
	if os.Getenv("SETUP_TRANSCRIPT") != "" {
		o.t.Log(o.screen)
	}
	return result, err
}

// fails returns the error of a run that must have one.
func (o *owner) fails(steps ...string) error {
	o.t.Helper()
	_, err := o.try(setup.Request{Steps: steps})
	if err == nil {
		o.t.Fatalf("the run worked: %s", o.screen)
	}
	time.Sleep(time.Second)
	return err
}

func (o *owner) takes(steps ...string) {
	o.t.Helper()
	if _, err := o.try(setup.Request{Steps: steps}); err != nil {
		o.t.Fatalf("%v\n%s", err, o.screen[max(0, len(o.screen)-6000):])
	}
}

func (o *owner) motors() []*mock.Motor { return append(slices.Clone(o.arm.Joints), o.arm.Jaw) }

func (o *owner) angles() (angles []float64) {
	for _, m := range o.motors() {
		angles = append(angles, m.Angle())
	}
	return angles
}

// turn takes motors to angles at the speed of a brisk hand.
func (o *owner) turn(to ...float64) {
	const steps = 10
	from := o.angles()
	for n := 1.0; n <= steps; n++ {
		for i, m := range o.motors()[:len(to)] {
			if m.Powered() {
				o.t.Errorf("the owner was asked to turn motor %d, which is powered", i)
			}
			m.Turn(from[i] + (to[i]-from[i])*n/steps)
		}
		time.Sleep(40 * time.Millisecond)
	}
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func newOwner(b *bench) *owner {
	o := &owner{bench: b, random: rand.New(rand.NewPCG(6, 6))}
	return o.says(`\[y/N\]\n$`, "y").says(`\[Y/n\]\n$`, "").says(`Number \[\d\]:\n$`, "").
		says(`Support it with a hand`, "").
		picks("How should the robot pair", "With the gateway's token").
		says("The gateway's address", "127.0.0.1").says(`Token \(not shown\)`, "sesame-7719")
}

// sweep takes every joint a share of the way to each of its stops.
func (o *owner) sweep(share float64) {
	var lo, hi []float64
	for _, m := range o.motors() {
		a, b := m.Stops()
		lo, hi = append(lo, a*share), append(hi, b*share)
	}
	o.turn(lo...)
	o.turn(hi...)
}

// ofSO101 teaches the owner to handle an SO-101.
func (o *owner) ofSO101() *owner {
	file, err := armfile.Load("so101")
	if err != nil {
		o.t.Fatal(err)
	}
	chain := file.Model.Chain
	o.does("Sweep them all", func() { o.sweep(1) })
	o.does(`upper arm points forwards, 76 degrees above level.*lower arm points forwards, 2 degrees above.*moving jaw is above.*jaws are closed\nHold the arm`, func() {
		o.turn(3*degree, -4*degree, 4*degree, -3*degree, 0, -20*degree)
	})
	o.does("Fold the arm to rest", func() { o.turn(0, -104*degree, 90*degree, 72*degree, 0, -10*degree) })
	var held kinematics.Frame
	o.does("Let go of it, and watch", func() { held = o.tool(chain) })
	o.on("which way did the hand just go", func([]string) string { return o.option(wayMoved(held, o.tool(chain))) })
	o.on(`touch (\d+) mm, with the hand pointing (?:straight down|forwards, (\d+) degrees)`, func(match []string) string {
		pitch := 90.0
		if match[2] != "" {
			pitch = number(match[2])
		}
		o.touch(chain, number(match[1]), pitch)
		return ""
	})
	return o
}

func (o *owner) tool(chain *kinematics.Chain) kinematics.Frame {
	var q kinematics.Joints
	copy(q[:], o.arm.Angles())
	return chain.Tool(q)
}

// wayMoved is what someone behind the base sees of a hand that points forwards.
func wayMoved(before, now kinematics.Frame) string {
	d := now.P.Sub(before.P)
	switch twist := before.R.X.Cross(now.R.X).X; {
	case twist > 0.05:
		return "clockwise"
	case twist < -0.05:
		return "anticlockwise"
	case math.Abs(d.Y) > math.Abs(d.Z):
		return map[bool]string{true: "left", false: "right"}[d.Y > 0]
	}
	return map[bool]string{true: "up", false: "down"}[d.Z > 0]
}

// touch puts the fingertip on a mark, to about 1 mm each way and 5 degrees of slope.
func (o *owner) touch(chain *kinematics.Chain, mark, pitch float64) {
	const baseFront, table, tipBeyondTool = 64, -2.4, 6.3
	noise := kinematics.Vec{X: o.random.NormFloat64(), Y: o.random.NormFloat64(), Z: o.random.NormFloat64()}
	pitch = (pitch - 5*o.random.Float64()) * degree
	at := kinematics.Vec{X: baseFront + mark - tipBeyondTool*math.Cos(pitch), Z: table + tipBeyondTool*math.Sin(pitch)}
	q, ok := chain.Solve(kinematics.Goal{Position: at.Add(noise), Pitch: pitch}, kinematics.Joints{}, nil)
	if !ok {
		o.t.Errorf("the owner cannot reach %v mm at %.0f degrees", mark, pitch/degree)
	}
	o.turn(append(q[:5:5], 60*degree)...)
}

// ofHobbyArm teaches the owner to jog. Look gives, in degrees, what a protractor
// would show of a part: its heading to the left, its slope up from forwards, or
// its clockwise twist; or for the jaws their gap in mm.
func (o *owner) ofHobbyArm(look func(part string) float64) *owner {
	var part string
	var want, was, steps float64
	jog := func([]string) string {
		now, perStep := look(part), 0.0
		if steps != 0 {
			perStep = (now - was) / steps
		}
		switch was = now; {
		case math.Abs(now-want) < 0.4:
			return "ok"
		case math.Abs(perStep) < 0.05:
			steps = 2
		default:
			steps = max(-30, min(30, math.Round((want-now)/perStep*2)/2))
		}
		if steps == 0 {
			return "ok"
		}
		return fmt.Sprintf("%+g", steps)
	}
	aim := func(pattern string, read func(match []string) (string, float64)) {
		o.on(`Move \w+ until `+pattern+`[^\n]*\n[^\n]*skip\):\n$`, func(match []string) string {
			part, want = read(match)
			steps = 0
			return jog(nil)
		})
	}
	sign := map[string]float64{"left": 1, "right": -1, "above": 1, "below": -1, "clockwise": 1, "anticlockwise": -1}
	o.on(`skip\):\n$`, jog)
	aim(`the arm faces straight ahead`, func([]string) (string, float64) { return "heading", 0 })
	aim(`the arm faces (\d+) degrees to the (\w+)`, func(m []string) (string, float64) { return "heading", number(m[1]) * sign[m[2]] })
	aim(`the ([a-z ]+) points straight up`, func(m []string) (string, float64) { return m[1], 90 })
	aim(`the ([a-z ]+) points (\w+), (\d+) degrees (\w+) level`, func(m []string) (string, float64) {
		if m[2] == "backwards" {
			return m[1], 180 - number(m[3])*sign[m[4]]
		}
		return m[1], number(m[3]) * sign[m[4]]
	})
	aim(`the hand is twisted (\d+) degrees (\w+), looking from the wrist to the fingers, from where the jaws open sideways`,
		func(m []string) (string, float64) { return "twist", number(m[1]) * sign[m[2]] })
	aim(`the fingertips just meet`, func([]string) (string, float64) { return "gap", 0.5 })
	aim(`a ruler shows (\d+) mm`, func(m []string) (string, float64) { return "gap", number(m[1]) })
	return o
}
