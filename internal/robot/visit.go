package robot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

const (
	// UsualClearance is how high above the table things are carried, in mm, by an
	// arm as long as usualArm or longer.
	UsualClearance = 90.0
	usualArm       = 500.0
	// The gripper comes down at least this far, or else the last of these.
	usualDescent, leastDescent = 40.0, 15.0
	// A grip is raised by up to this to keep the fingertips off the table, which
	// they then clear by tipGap.
	mostRaise, tipGap = 14.0, 1.5
	// Between two sites the hand may dip this far below the lower end.
	carryDip = 15.0
	// Jaws that close along no more of a slope than this are level.
	levelJaws = 0.1
)

// visit is the way down to a [Site] and up again, which a pick and a place share.
// It plans with the tool point moved to where the object's centre is in the gripper.
type visit struct {
	*plan
	Site
	verb  string
	point Vec // what the caller named
	// centre is the object's, and lifted how far that is above its underside.
	centre Vec
	lifted float64
	grasp  Vec // the same centre, in the tool's frame
	// The pitch to be nearest to, and the roll to have, unless that is NaN or a yaw is given.
	pitch, roll float64
	seed        Joints

	centred   *kinematics.Chain
	low, high Joints
}

func (p *plan) visit(site Site, grasp Vec) (*visit, *Error) {
	v := &visit{plan: p, Site: site, grasp: grasp, pitch: 90 * kinematics.Degree, roll: math.NaN(), seed: p.File.Model.Ready}
	v.Speed = cmp.Or(v.Speed, TravelSpeed)
	if site.Position != nil {
		v.centre = *site.Position
		return v, nil
	}
	q, err := p.lookUp(site.Pose)
	pose, tool := p.poseAt(q), p.chain.Tool(q)
	v.centre, v.pitch, v.roll, v.seed = tool.Apply(grasp), pose.Pitch, pose.Roll, q
	return v, err
}

func (v *visit) refused(err *Error) *Error {
	return err.prefixed("cannot %s %s: ", v.verb, motion.Point(v.point))
}

func (v *visit) sceneWith(jawMM float64, held *load) *motion.Scene {
	if held == nil {
		return v.File.Scene(v.centred, jawMM, nil)
	}
	return v.File.Scene(v.centred, jawMM, &held.box)
}

// solve finds the poses at the bottom and the top of the descent.
func (v *visit) solve(jawMM float64, held *load) *Error {
	point := kinematics.Link{Name: "grasp", Origin: kinematics.Frame{R: kinematics.Upright, P: v.grasp}}
	var err error
	if v.centred, err = kinematics.NewChain(append(slices.Clone(v.chain.Links), point)); err != nil {
		return asError(err)
	}
	v.outcome.Point = &v.point
	scene := v.sceneWith(jawMM, held)
	if !v.solveLow(scene, held) {
		// The planner's own refusal says why, and where would do.
		_, err := v.route(scene, scene.Ready, motion.Target{Goal: kinematics.At(v.centre)}, v.Speed, false)
		if err == nil {
			err = Errorf(Collision, "the gripper does not fit there; try a point that is higher or farther from obstacles, or another yaw_deg")
		}
		return v.refused(err)
	}
	low := v.centred.Tool(v.low).P
	clearance := cmp.Or(v.ClearanceMM, UsualClearance*min(1, motion.Length(v.chain)/usualArm))
	want := max(v.File.Model.TableZ+clearance+v.lifted, low.Z+usualDescent)
	for z := want; z >= low.Z+leastDescent; z -= 10 {
		if v.solveHigh(scene, Vec{X: low.X, Y: low.Y, Z: z}) {
			if z < want {
				v.note(fmt.Sprintf("the arm reaches only %.0f mm above the table here, so it carries that low", z-v.lifted-v.File.Model.TableZ))
			}
			return nil
		}
		if v.ClearanceMM > 0 && z-10 < v.File.Model.TableZ+clearance+v.lifted {
			return v.refused(Errorf(Unreachable, "the arm cannot come straight down there from clearance_mm %s; give less, or leave it out", motion.Number(clearance)))
		}
	}
	return v.refused(Errorf(Unreachable, "the arm cannot come down on it from above; try a point nearer the middle of its reach"))
}

// solveLow finds the pose at the object, raising the grip no more than it must.
func (v *visit) solveLow(scene *motion.Scene, held *load) bool {
	best, found := 0.0, false
	// A few degrees of pitch are not worth a higher grip.
	const raiseCost = 0.5 * kinematics.Degree
	for raise := 0.0; raise <= mostRaise && (!found || best > raise*raiseCost); raise++ {
		goal := kinematics.At(v.centre.Add(Vec{Z: raise}))
		q, ok := v.turned(scene, goal)
		if !ok || held == nil && scene.Clearance(q) < tipGap {
			continue
		}
		cost := raise * raiseCost
		if scene.Chain.HasPitch() {
			cost += math.Abs(scene.Chain.Pitch(q) - v.pitch)
		}
		if !found || cost < best {
			v.low, best, found = q, cost, true
		}
	}
	return found
}

// turned meets goal as near to the wanted pitch as can be, with the jaws at the wanted yaw.
func (v *visit) turned(scene *motion.Scene, goal kinematics.Goal) (q Joints, ok bool) {
	solve := func(roll float64) (Joints, bool) {
		goal.Roll = roll
		if exact := goal; scene.Chain.HasPitch() {
			exact.Pitch = v.pitch
			if q, ok := scene.Reach(exact, v.seed, v.seed); ok {
				return q, true
			}
		}
		return scene.Steer(goal, v.pitch, v.seed)
	}
	joint := scene.Chain.RollJoint()
	if joint < 0 {
		return solve(math.NaN())
	}
	roll := v.roll
	if math.IsNaN(roll) {
		roll = v.seed[joint]
	}
	if q, ok = solve(roll); !ok || v.Yaw == nil {
		// Tilted jaws meet an upright object squarely only if they close sideways.
		if slope := math.Abs(scene.Chain.Tool(q).R.X.Z); ok && math.IsNaN(v.roll) && slope > levelJaws {
			if level, ok := solve(roll + math.Copysign(math.Pi/2, v.pose[joint]-roll)); ok && math.Abs(scene.Chain.Tool(level).R.X.Z) < slope {
				return level, true
			}
		}
		return q, ok
	}
	// Jaws are the same either way round, so the yaw is met to within half a turn.
	miss := func(q Joints) float64 {
		across := scene.Chain.Tool(q).R.X
		return math.Remainder(*v.Yaw-math.Atan2(across.Y, across.X), math.Pi)
	}
	for range 6 {
		if math.Abs(miss(q)) < kinematics.Degree/2 {
			return q, true
		}
		const nudge = 0.01
		nudged := q
		nudged[joint] += nudge
		slope := math.Remainder(miss(q)-miss(nudged), math.Pi) / nudge
		roll += miss(q) / math.Copysign(max(0.7, math.Abs(slope)), slope)
		if limits := scene.Chain.Joints[joint]; roll < limits.Min {
			roll += math.Pi
		} else if roll > limits.Max {
			roll -= math.Pi
		}
		if q, ok = solve(roll); !ok {
			return q, false
		}
	}
	return q, math.Abs(miss(q)) < 5*kinematics.Degree
}

// solveHigh finds a pose at top from which a straight line leads down, tilting
// the tool no more than it must.
func (v *visit) solveHigh(scene *motion.Scene, top Vec) bool {
	goal := kinematics.At(top)
	if joint := scene.Chain.RollJoint(); joint >= 0 {
		goal.Roll = v.low[joint]
	}
	pitch := scene.Chain.Pitch(v.low)
	for range 4 {
		high, ok := scene.Steer(goal, pitch, v.low)
		if !ok {
			return false
		}
		if _, err := v.route(scene, high, motion.To(v.low), v.Speed, true); err == nil {
			v.high = high
			return true
		}
		pitch = scene.Chain.Pitch(high) - 3*kinematics.Degree
	}
	return false
}

// approach adds the way to the top of the descent, what is to be done there, and
// the descent with the jaws at a width.
func (v *visit) approach(atTop func(), jawMM float64) *Error {
	scene := v.sceneWith(v.grip.WidthMM, v.load)
	if !scene.Legal(v.pose) {
		path, err := scene.Escape(v.pose, v.Speed)
		if err != nil {
			return v.refused(Errorf(Collision, "%v", err))
		}
		v.follow(path, true)
	}
	// Up first, then across at that height, so as to pass over what the planner
	// was never told of.
	here, top := v.centred.Tool(v.pose).P, v.centred.Tool(v.high).P
	if here.Z < top.Z-carryDip && math.Hypot(here.X-top.X, here.Y-top.Y) > approachGap {
		for z := top.Z; z > here.Z+carryDip; z -= 20 {
			q, ok := scene.Reach(kinematics.At(Vec{X: here.X, Y: here.Y, Z: z}), v.pose, v.pose)
			if !ok {
				continue
			}
			if rise, err := v.route(scene, v.pose, motion.Target{Goal: kinematics.At(scene.Chain.Tool(q).P)}, v.Speed, false); err == nil {
				v.follow(rise, true)
				break
			}
		}
	}
	aloft := scene.Aloft(v.File.Hand(), carryDip, v.pose, v.high)
	across, err := v.route(aloft, v.pose, motion.To(v.high), v.Speed, false)
	if err != nil {
		return v.refused(err)
	}
	if line, err := v.route(aloft, v.pose, motion.To(v.high), v.Speed, true); err == nil && line.Duration() < across.Duration() {
		across = line
	}
	v.follow(across, true)
	if err := v.checkJaws(jawMM); err != nil {
		return v.refused(err)
	}
	atTop()
	down, err := v.route(v.sceneWith(jawMM, v.load), v.pose, motion.To(v.low), v.Speed, true)
	if err != nil {
		return v.refused(err)
	}
	v.follow(down, false)
	v.outcome.Way = across.Way
	return nil
}

// backOff adds taking the fixed finger off the object, if there is room to.
func (v *visit) backOff(jawMM float64) {
	tool := v.centred.Tool(v.pose)
	away := Vec{X: tool.R.X.X, Y: tool.R.X.Y}.Scale(leaveGap)
	scene := v.sceneWith(jawMM, nil)
	if path, err := v.route(scene, v.pose, motion.Target{Goal: kinematics.At(tool.P.Add(away))}, v.Speed, true); err == nil {
		v.follow(path, true)
	}
}

// lift plans the straight way up from where the arm will be.
func (v *visit) lift(jawMM float64, held *load) (*motion.Path, *Error) {
	path, err := v.route(v.sceneWith(jawMM, held), v.pose, motion.To(v.high), v.Speed, true)
	if err != nil {
		return nil, v.refused(err)
	}
	return path, nil
}
