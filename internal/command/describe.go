package command

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// DescribeReply is what a caller should know before it moves the arm.
type DescribeReply struct {
	Reply
	Arm      string    `json:"arm"`
	Frame    string    `json:"frame"`
	TableZMM float64   `json:"table_z_mm"`
	Reach    []Reach   `json:"reach"`
	Limits   Limits    `json:"limits"`
	Gripper  Gripper   `json:"gripper"`
	KeepOuts []KeepOut `json:"keep_outs"`
	Poses    []string  `json:"poses"`
	Sensors  []string  `json:"sensors"`
	Cameras  []Camera  `json:"cameras"`
	Measured bool      `json:"measured"`
	Warnings []string  `json:"warnings"`
	// MockObjects is what stands on a mock robot's table.
	MockObjects []mock.Object `json:"mock_objects,omitempty"`
}

// Reach is how near and far the tool can be, straight ahead, at one height. At
// other bearings it is the same, within the base joint's limits.
type Reach struct {
	ZMM             float64     `json:"z_mm"`
	XMM             *[2]float64 `json:"x_mm"`
	XMMPointingDown *[2]float64 `json:"x_mm_pointing_down,omitempty"`
}

// Limits is what the arm will not go beyond.
type Limits struct {
	SpeedMMS  float64               `json:"speed_mm_s"`
	JointsDeg map[string][2]float64 `json:"joints_deg"`
}

// Gripper describes the gripper.
type Gripper struct {
	Kind     string  `json:"kind"`
	WidestMM float64 `json:"widest_mm,omitempty"`
}

// KeepOut is a box that the arm stays out of.
type KeepOut struct {
	Name string `json:"name"`
	Min  *Point `json:"min"`
	Max  *Point `json:"max"`
}

const frame = "Millimetres and degrees, from the arm's base: +x forward, +y left, +z up. " +
	"A position is the tool's tip. pitch_deg is the tool's angle below horizontal, and 90 points straight down. " +
	"An object's position is its centre. An arm whose state is holding is still and powered; the gripper's state says if it has something."

func (c caller) describe(context.Context, node.Call, struct{}) (DescribeReply, error) {
	file, chain := c.Robot.File, c.Robot.Scene().Chain
	reply := DescribeReply{
		Reply: c.ok(), Arm: file.Name, Frame: frame, TableZMM: file.Model.TableZ, Reach: c.reach.of(file, chain),
		Limits: Limits{file.MaxSpeed, map[string][2]float64{}}, Gripper: Gripper{Kind: file.Gripper.Kind},
		KeepOuts: []KeepOut{}, Poses: c.Robot.PoseNames(), Sensors: slices.AppendSeq([]string{}, maps.Keys(c.Sensors.Readings())),
		Cameras: c.cameras(), Measured: c.Robot.Feedback(), Warnings: append([]string{}, c.Warnings()...),
	}
	slices.Sort(reply.Sensors)
	for _, joint := range chain.Joints {
		// Rounded inwards, so that each is accepted. JSON has no infinity.
		unit := motion.Unit(joint) / 10
		reply.Limits.JointsDeg[joint.Name] = [2]float64{max(-3600, math.Ceil(joint.Min/unit-1e-6)/10), min(3600, math.Floor(joint.Max/unit+1e-6)/10)}
	}
	if file.Gripper.Kind == armfile.Jaws {
		reply.Gripper.WidestMM = file.Gripper.Gaps.Widest()
	}
	for _, k := range file.Model.KeepOuts {
		reply.KeepOuts = append(reply.KeepOuts, KeepOut{k.Name, point(k.Box.P.Sub(k.Box.Half)), point(k.Box.P.Add(k.Box.Half))})
	}
	if !reply.Measured {
		reply.Warnings = append(reply.Warnings, "these servos give no feedback: positions are as commanded, stalls and heat go unseen, and a grip cannot be confirmed")
	}
	if c.Mock != nil {
		reply.MockObjects = c.Mock.Objects()
		for i, o := range reply.MockObjects {
			p := point(robot.Vec{X: o.X, Y: o.Y, Z: o.Z})
			reply.MockObjects[i].X, reply.MockObjects[i].Y, reply.MockObjects[i].Z = p.X, p.Y, p.Z
		}
	}
	return reply, nil
}

// lowestReach returns the reach at the lowest height that the arm can get down to.
func (s *Set) lowestReach() Reach {
	all := s.reach.of(s.Robot.File, s.Robot.Scene().Chain)
	return all[max(0, slices.IndexFunc(all, func(r Reach) bool { return r.XMM != nil }))]
}

// reachCache keeps the reach, which takes a search to find, for one set of limits.
type reachCache struct {
	mu    sync.Mutex
	chain *kinematics.Chain
	reach []Reach
}

func (r *reachCache) of(file *armfile.Arm, chain *kinematics.Chain) []Reach {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.chain == chain {
		return r.reach
	}
	// Keep-outs are listed apart, and would hide the reach at other bearings.
	model := file.Scene(chain, 0, nil).Model
	model.KeepOuts = nil
	scene, length := motion.NewScene(model), motion.Length(chain)
	r.chain, r.reach = chain, nil
	for _, share := range []float64{0.04, 0.15, 0.3, 0.5} {
		reach := Reach{ZMM: 10 * math.Round((model.TableZ+share*length)/10)}
		if reach.XMM = scene.Span(reach.ZMM, math.NaN()); chain.HasPitch() {
			reach.XMMPointingDown = scene.Span(reach.ZMM, 90*kinematics.Degree)
		}
		r.reach = append(r.reach, reach)
	}
	return r.reach
}
