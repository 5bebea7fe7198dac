package motion

import (
	"encoding/json"
	"math"
	"os"
	"testing"
)

// ruckigCase is a move whose shortest time was computed by Ruckig 0.17.3.
type ruckigCase struct {
	ID                     int
	Kind                   string
	Start, Goal            []float64
	Velocity, Acceleration []float64
	MaxVelocity            []float64 `json:"max_velocity"`
	MaxAcceleration        []float64 `json:"max_acceleration"`
	MaxJerk                []float64 `json:"max_jerk"`
	JointDurations         []float64 `json:"joint_durations"`
	JointDisplacements     []float64 `json:"joint_displacements"`
	StraightLineDuration   float64   `json:"straight_line_duration"`
}

func ruckigCases(t *testing.T, kind string) (cases []ruckigCase) {
	t.Helper()
	var file struct{ Cases []ruckigCase }
	data, err := os.ReadFile("testdata/trajectory-durations.json")
	if err != nil || json.Unmarshal(data, &file) != nil {
		t.Fatal("reading the reference durations:", err)
	}
	for _, c := range file.Cases {
		if c.Kind == kind {
			cases = append(cases, c)
		}
	}
	if len(cases) < 100 {
		t.Fatalf("only %d cases of kind %s", len(cases), kind)
	}
	return cases
}

func (c *ruckigCase) limits() (limits []Limits) {
	for j := range c.MaxJerk {
		limits = append(limits, Limits{c.MaxVelocity[j], c.MaxAcceleration[j], c.MaxJerk[j]})
	}
	return limits
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-6*math.Abs(want)+2e-9 }

// WithinLimits fails if poses, dt apart, break a limit by their finite differences.
func WithinLimits(t *testing.T, poses []Joints, dt float64, limits []Limits) {
	t.Helper()
	for j, l := range limits {
		var vel, acc float64
		for i := 1; i < len(poses); i++ {
			v := (poses[i][j] - poses[i-1][j]) / dt
			a := (v - vel) / dt
			jerk := (a - acc) / dt
			const rounding = 1.0001
			if math.Abs(v) > l.Speed*rounding || math.Abs(a) > l.Accel*rounding || math.Abs(jerk) > l.Jerk*rounding {
				t.Fatalf("joint %d at step %d of %d: speed %g, acceleration %g, jerk %g; limits %+v", j, i, len(poses), v, a, jerk, l)
			}
			vel, acc = v, a
		}
	}
}

// Sample follows a path to its end, braking after so many steps if that is not 0.
func Sample(path *Path, dt float64, brakeAt int) []Joints {
	poses := []Joints{path.From}
	for c := path.Follow(); !c.Done(); {
		if len(poses) == brakeAt {
			c.Brake()
		}
		poses = append(poses, c.Advance(dt))
	}
	last := poses[len(poses)-1]
	return append(poses, last, last)
}

func TestJointMovesTakeRuckigsTime(t *testing.T) {
	for _, c := range ruckigCases(t, "rest") {
		var from, to Joints
		copy(from[:], c.Start)
		copy(to[:], c.Goal)
		line := straight(from, to)
		path := &Path{From: from, To: to, legs: []leg{{line, 0, 1, line.limits(c.limits(), math.Inf(1))}}}
		if got := seconds(path.legs); !near(got, c.StraightLineDuration) {
			t.Errorf("case %d takes %.9f s, and Ruckig %.9f", c.ID, got, c.StraightLineDuration)
		}
		poses := Sample(path, 0.005, 0)
		WithinLimits(t, poses, 0.005, c.limits())
		for j, goal := range c.Goal {
			if got := poses[len(poses)-1][j]; !near(got, goal) {
				t.Errorf("case %d: joint %d ends at %g, not %g", c.ID, j, got, goal)
			}
		}
	}
}

func TestStopsTakeRuckigsTimeAndDistance(t *testing.T) {
	for _, c := range ruckigCases(t, "stop") {
		for j, l := range c.limits() {
			stop := Brake(State{Vel: c.Velocity[j], Acc: c.Acceleration[j]}, l)
			if !near(stop.Seconds(), c.JointDurations[j]) || !near(stop.At(math.Inf(1)).Pos, c.JointDisplacements[j]) {
				t.Errorf("case %d, joint %d: %.9f s over %.9f; Ruckig has %.9f s over %.9f",
					c.ID, j, stop.Seconds(), stop.At(math.Inf(1)).Pos, c.JointDurations[j], c.JointDisplacements[j])
			}
			if end := stop.At(stop.Seconds() * (1 - 1e-12)); math.Abs(end.Vel) > 1e-6 || math.Abs(end.Acc) > 1e-6 {
				t.Errorf("case %d, joint %d: not at rest at the end: %+v", c.ID, j, end)
			}
		}
	}
}

func TestBrakingNeverPassesTheEnd(t *testing.T) {
	for _, c := range ruckigCases(t, "rest") {
		l, distance := c.limits()[0], math.Abs(c.Goal[0]-c.Start[0])
		travel := Travel(0, distance, l)
		for i := range 40 {
			at := travel.At(travel.Seconds() * float64(i) / 40)
			stop := Brake(at, l)
			if end := stop.At(math.Inf(1)).Pos; end > distance+1e-9 || end < at.Pos-1e-9 {
				t.Fatalf("case %d: braking at %g of %g ends at %g", c.ID, at.Pos, distance, end)
			}
		}
	}
}
