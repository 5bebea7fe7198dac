package promises

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestTheFirstMoveFromTheParkedPose(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.state("limp")
		start := r.angles()
		a := r.do(command.Move, `{"x":200,"y":0,"z":80}`)
		miss := r.tip().Dist(vec{X: 200, Z: 80})
		r.check(miss < 2 && math.Abs(*a.ErrorMM-miss) < 0.7 && a.Measured && !a.Mock, "%.2f mm off; the reply is %s", miss, a.Raw)
		r.steady(r.taken(), start)
		r.holds()
	})
}

func TestEveryKindOfTarget(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		// A hobby servo's pulse comes in steps of half a degree.
		within := map[bool]float64{true: 2, false: 6}[r.PWM == nil]
		start, chain := r.angles(), r.file.Model.Chain
		ready := chain.Tool(r.file.Model.Ready).P
		turned := r.file.Model.Ready
		turned[0] = 30 * degree
		for _, c := range []struct {
			params string
			want   vec
		}{
			{`{"pose":"Ready"}`, ready},
			{`{"dx":"-15","dz":10,"speed":null}`, ready.Add(vec{X: -15, Z: 10})},
			{fmt.Sprintf(`{"x":%g,"y":40,"z":%g,"path":"line"}`, ready.X, ready.Z), ready.Add(vec{Y: 40})},
			{`{"pose":"ready"}`, ready},
			{r.swing(30), chain.Tool(turned).P},
		} {
			var dry reply
			r.steady(r.taken(), start)
			r.untouched("a dry run", func() { dry = r.do(command.Move, "%s", strings.Replace(c.params, "{", `{"dry_run":true,`, 1)) })
			a := r.do(command.Move, "%s", c.params)
			r.check(r.tip().Dist(c.want) < within, "%s ends %.1f mm off", c.params, r.tip().Dist(c.want))
			r.check(a.Measured == (r.PWM == nil) && (a.ErrorMM != nil) == a.Measured, "%s", a.Raw)
			r.check(dry.Path == a.Path && math.Abs(dry.Position.X-a.Position.X) < 2 && math.Abs(float64(dry.DurationMS-a.DurationMS)) < 600,
				"the dry run gave %s, and the move %s", dry.Raw, a.Raw)
		}
		r.steady(r.taken(), start)
	})
}

func TestRefusalsMoveNothingAndSayWhatWouldWork(t *testing.T) {
	running(t, "extends = 'so101'\n[[keep_out]]\nname = 'mug'\nmin_mm = [250, 100, 0]\nmax_mm = [330, 180, 120]", func(r *rig) {
		for _, c := range []struct {
			params, code string
			says         []string
		}{
			{`{}`, "INVALID_PARAMS", []string{"x, y and z in mm", "dx", "pose", "joints_deg", `For example {"x":`}},
			{`{"x":200,"z":80}`, "INVALID_PARAMS", []string{"y is missing"}},
			{`{"x":"12cm","y":0,"z":80}`, "INVALID_PARAMS", []string{"x", "12cm"}},
			{`{"x":200,"y":0,"z":80,"pose":"ready"}`, "INVALID_PARAMS", []string{"cannot go with pose"}},
			{`{"x":200,"y":0,"z":80,"sped":5}`, "INVALID_PARAMS", []string{"sped", "speed"}},
			{`{"dz":5,"speed":301}`, "INVALID_PARAMS", []string{"speed", "300"}},
			{`{"dz":5,"speed":0.05}`, "INVALID_PARAMS", []string{"send 50"}},
			{`{"dz":1e300}`, "INVALID_PARAMS", nil},
			{`{"pose":"home"}`, "INVALID_PARAMS", []string{"ready, rest"}},
			{`{"joints_deg":{"elbow":5}}`, "INVALID_PARAMS", []string{"elbow_flex"}},
			{`{"joints_deg":{"shoulder_pan":150}}`, "UNREACHABLE", []string{"shoulder_pan", "-110 to 110"}},
			{`{"x":900,"y":0,"z":80}`, "UNREACHABLE", []string{"x=900 y=0 z=80", "The arm is at x="}},
			{`{"x":0.2,"y":0,"z":0.08}`, "UNREACHABLE", []string{"metres, send x=200 y=0 z=80"}},
			{`{"x":20,"y":0,"z":8}`, "UNREACHABLE", []string{"centimetres, send x=200 y=0 z=80"}},
			{`{"x":200,"y":0,"z":200,"pitch_deg":90}`, "UNREACHABLE", []string{"or none, would work"}},
			{`{"x":250,"y":0,"z":-20}`, "COLLISION", []string{"the table (z=-2.4)"}},
			{`{"x":290,"y":140,"z":60}`, "COLLISION", []string{`"mug"`}},
		} {
			var a reply
			r.untouched(c.params, func() { a = r.fails(r.call(command.Move, c.params), c.code, c.says...) })
			var retry map[string]any
			_ = json.Unmarshal([]byte(c.params), &retry)
			if example := regexp.MustCompile(`For example (\{.*\})`).FindStringSubmatch(a.Message); example != nil {
				retry = nil
				r.check(json.Unmarshal([]byte(example[1]), &retry) == nil, "%s", example[1])
			} else if c.code == "UNREACHABLE" {
				nearest := regexp.MustCompile(`x=(\S+) y=(\S+) z=(\S+)$`).FindStringSubmatch(a.Message)
				r.check(nearest != nil, "%q does not end with a point", a.Message)
				delete(retry, "joints_deg")
				retry["x"], retry["y"], retry["z"] = nearest[1], nearest[2], nearest[3]
			} else {
				continue
			}
			retry["dry_run"] = true
			params, _ := json.Marshal(retry)
			r.do(command.Move, "%s", params)
		}
	})
}

func TestAMoveThatCannotEndInTimeIsRefusedUnstarted(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"x":200,"y":-100,"z":80}`)
		var a reply
		r.untouched("a late move", func() {
			a = r.fails(r.call(command.Move, `{"dy":200,"speed":5}`, nodetest.WithTimeout(30*time.Second)), "DEADLINE", "needs 40.", "allows 30.0 s")
		})
		r.do(command.Move, `{"dy":200,"speed":%s}`, regexp.MustCompile(`speed (\d+) would fit`).FindStringSubmatch(a.Message)[1])
	})
}

// stray follows a call, and returns how far the tip ever is from the line between two points.
func (r *rig) stray(from, to vec, name, params string) (most float64) {
	done := later(func() reply { return r.call(name, params) })
	for {
		select {
		case a := <-done:
			r.must(a)
			return max(most, r.tip().Dist(to))
		case <-time.After(10 * time.Millisecond):
			along := max(0, min(1, r.tip().Sub(from).Dot(to.Sub(from))/to.Sub(from).Dot(to.Sub(from))))
			most = max(most, r.tip().Dist(from.Lerp(to, along)))
		}
	}
}

func TestLinesStayWithin2mmDespiteSagAndBacklash(t *testing.T) {
	t.Parallel()
	for name, points := range map[string][]vec{
		"a square":             {{X: 200, Z: 20}, {X: 250, Z: 20}, {X: 250, Y: 50, Z: 20}, {X: 200, Y: 50, Z: 20}, {X: 200, Z: 20}},
		"a far, turned square": {{X: 300, Y: 100, Z: 80}, {X: 350, Y: 100, Z: 80}, {X: 350, Y: 150, Z: 80}, {X: 300, Y: 150, Z: 80}, {X: 300, Y: 100, Z: 80}},
		"a descent into a cup": {{X: 220, Y: -80, Z: 120}, {X: 220, Y: -80, Z: 15}, {X: 220, Y: -80, Z: 120}},
	} {
		running(t, "so101", func(r *rig) {
			// This makes the shoulder sag by 25 counts or more.
			r.SetWeight(0.5)
			move := func(p vec, path string) string {
				return fmt.Sprintf(`{"x":%g,"y":%g,"z":%g,"path":%q}`, p.X, p.Y, p.Z, path)
			}
			r.do(command.Move, "%s", move(points[0], "auto"))
			worst, sag := 0.0, 0.0
			for i, to := range points[1:] {
				worst = max(worst, r.stray(points[i], to, command.Move, move(to, "line")))
				for _, servo := range r.status().Servos {
					sag = max(sag, math.Abs(servo.LoadPercent)/100*mock.BusServo.Stiffness*4096/(2*math.Pi))
				}
			}
			t.Logf("%s: at most %.2f mm off, with %.0f counts of sag", name, worst, sag)
			r.check(worst <= 2 && sag >= 25, "%s is out of bounds", name)
		})
	}
}

func TestNoGoalStepsTooFarFromAnyStart(t *testing.T) {
	t.Parallel()
	running(t, "so101", func(r *rig) {
		random := rand.New(rand.NewPCG(1, 1))
		scene, moved := r.file.Scene(r.file.Model.Chain, 0, nil), 0
		for range cases(1000) {
			r.Bus.Dip(time.Millisecond)
			time.Sleep(20 * time.Millisecond)
			// Any pose that a real arm could be in, touching things or not.
			pose := scene.Random(random)
			for scene.Clearance(pose) < -5 {
				pose = scene.Random(random)
			}
			for j, angle := range pose[:len(r.Joints)] {
				r.Joints[j].Turn(angle)
			}
			time.Sleep(20 * time.Millisecond)
			start := r.angles()
			r.taken()
			done := later(func() reply { return r.local(command.Move, `{"pose":"ready","speed":300}`) })
			time.Sleep(150 * time.Millisecond)
			r.must(r.local(command.Stop, "{}"))
			if a := <-done; a.Code == "STOPPED" {
				moved++
			} else {
				r.fails(a, "COLLISION", "by hand")
			}
			r.steady(r.taken(), start)
		}
		r.check(moved >= cases(1000)*99/100, "only %d starts could be left", moved)
	})
}

func TestEveryMoveArrivesOnABadBus(t *testing.T) {
	t.Parallel()
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		r.Bus.SetFaults(mock.ServoFaults{Seed: 1, Loss: 0.025, Corruption: 0.025})
		random := rand.New(rand.NewPCG(2, 2))
		for range cases(200) {
			to := vec{X: 200 + 60*random.Float64(), Y: 60 * random.Float64(), Z: 40 + 60*random.Float64()}
			r.do(command.Move, `{"x":%g,"y":%g,"z":%g,"speed":200}`, to.X, to.Y, to.Z)
			r.check(r.tip().Dist(to) < 2, "%.1f mm off", r.tip().Dist(to))
		}
		r.check(r.status().BusErrors > uint64(cases(200)), "only %d errors were counted", r.status().BusErrors)
	})
}

func TestABlockedJointFailsTheMoveAndThreeLatch(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"pose":"ready"}`)
		height, goals := r.tip().Z, map[*mock.Motor]float64{}
		r.Joints[0].Block(-1, 10*degree)
		for _, says := range []string{"2 more", "1 more", "latched"} {
			r.fails(r.call(command.Move, r.swing(40)), "BLOCKED", "shoulder_pan", says)
			load := r.status().Servos["shoulder_pan"].LoadPercent
			r.check(math.Abs(load) <= 12 && math.Abs(r.tip().Z-height) < 2, "it still pushes at %g%%, or sank %.1f mm", load, height-r.tip().Z)
			r.steady(r.taken(), goals)
			r.holds()
		}
		r.state("latched")
		r.must(r.local(command.Reset, "{}"))
		// A move that is held just short of its end has not arrived either.
		r.fails(r.call(command.Move, r.swing(12)), "BLOCKED", "2 more")
		r.do(command.Move, "%s", r.swing(0))
		r.fails(r.call(command.Move, r.swing(40)), "BLOCKED", "2 more")
	})
}

func TestAStarvedLoopGoesOnSmoothly(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		done := r.swinging()
		r.taken()
		r.starve <- 400 * time.Millisecond
		r.must(<-done)
		var goals []mock.Event
		for _, e := range r.taken() {
			if e.Motor == r.Joints[0] && e.Kind == mock.Goal {
				goals = append(goals, e)
			}
		}
		r.steady(goals, map[*mock.Motor]float64{})
		for i := 1; i < len(goals); i++ {
			if goals[i].Time.Sub(goals[i-1].Time) > 300*time.Millisecond {
				r.check(math.Abs(goals[i].Value-goals[i-1].Value) < 0.1*degree || r.PWM != nil, "it did not start again from rest")
				return
			}
		}
		r.t.Fatal("the loop was never starved")
	})
}

func TestParking(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		r.carrying()
		r.untouched("a park with a load", func() { r.fails(r.call(command.Park, "{}"), "NOT_READY", "drop") })
		r.do(command.Grab, `{"action":"release"}`)
		r.taken()
		a := r.do(command.Park, "{}")
		weakened := 0
		for _, e := range r.taken() {
			if e.Kind == mock.Strength && e.Motor == r.Joints[1] {
				weakened++
			}
		}
		for _, m := range append(r.Joints, r.Jaw) {
			r.check(!m.Powered(), "a motor is still powered")
		}
		if r.PWM == nil {
			r.check(weakened > 30, "the torque fell in %d steps", weakened)
			r.state("limp")
			r.do(command.Park, "{}")
			r.check(!slices.ContainsFunc(r.taken(), func(e mock.Event) bool { return e.Kind == mock.Goal }), "parking again woke the arm")
			r.do(command.Move, `{"pose":"ready"}`)
			return
		}
		r.says(a.Note, "pulses off")
		r.state("not_ready", "pulses off")
	})
}

func TestIdleParkingSparesAnArmThatHoldsSomething(t *testing.T) {
	scenario(t, "so101", func(r *rig) {
		r.config.IdlePark = 10 * time.Second
		r.start()
		r.carrying()
		r.untouched("idling with a load", func() { time.Sleep(30 * time.Second) })
		r.do(command.Grab, `{"action":"release"}`)
		r.untouched("idling briefly", func() { time.Sleep(5 * time.Second) })
		time.Sleep(10 * time.Second)
		r.state("limp")
	})
}

func TestAnArmOfGeometryAlone(t *testing.T) {
	const scara = `
[[joints]]
name = "lift"
type = "prismatic"
xyz_mm = [0, 0, 150]
min_mm = 0
max_mm = 200
[[joints]]
name = "shoulder"
xyz_mm = [60, 0, 0]
min_deg = -100
max_deg = 100
[[joints]]
name = "elbow"
xyz_mm = [150, 0, 0]
min_deg = -140
max_deg = 140
[[joints]]
name = "wrist"
type = "continuous"
xyz_mm = [150, 0, 0]
[[joints]]
name = "tip"
type = "fixed"
xyz_mm = [0, 0, -145]
rpy_deg = [180, 0, 0]
`
	running(t, scara, func(r *rig) {
		a := r.do(command.Move, `{"x":250,"y":100,"z":120,"pitch_deg":90,"roll_deg":45}`)
		r.check(r.tip().Dist(vec{X: 250, Y: 100, Z: 120}) < 2 && math.Abs(a.JointsDeg["lift"]-115) < 1 && a.Path != motion.Around, "%s", a.Raw)
		r.do(command.Describe, "{}")
		r.carrying()
	})
}
