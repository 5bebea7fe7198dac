package motion

import (
	"math"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// Target is where a move ends: at Pose if that is set, else at a point. A Pitch
// or Roll of NaN keeps the present one, or the nearest that the point allows.
type Target struct {
	kinematics.Goal
	Pose *Joints
}

// To returns the target for a pose.
func To(pose Joints) Target { return Target{Pose: &pose} }

// When the planner picks the pitch, it looks for one that leaves this much room.
const comfortable = 5.0

// resolve returns the legal pose, near seed, that meets t. The pitch and roll to
// keep are those of present.
func (s *Scene) resolve(t Target, present, seed Joints) (Joints, error) {
	if t.Pose == nil {
		if q, ok := s.Reach(t.Goal, present, seed); ok {
			return q, nil
		}
		return seed, s.explain(t.Goal, present, seed)
	}
	if text := s.beyond(*t.Pose); text != "" {
		refusal := refuse(Unreachable, "%s", text)
		if inside := s.Clamp(*t.Pose); s.Legal(inside) {
			refusal.Nearest = s.nearestPoint(kinematics.At(s.Chain.Tool(inside).P), present, inside)
		}
		return seed, refusal
	}
	if text := s.Violation(*t.Pose); text != "" {
		return seed, refuse(Collision, "%s", text)
	}
	return *t.Pose, nil
}

// keeping fills in what goal leaves free with the pitch and roll of q.
func (s *Scene) keeping(goal kinematics.Goal, q Joints) kinematics.Goal {
	if math.IsNaN(goal.Pitch) && s.Chain.HasPitch() {
		goal.Pitch = s.Chain.Pitch(q)
	}
	if roll := s.Chain.RollJoint(); math.IsNaN(goal.Roll) && roll >= 0 {
		goal.Roll = s.Clamp(q)[roll]
	}
	return goal
}

// Reach returns a legal pose near seed that meets goal. What goal leaves free
// stays as at present, or as near to that as the point allows.
func (s *Scene) Reach(goal kinematics.Goal, present, seed Joints) (Joints, bool) {
	kept := s.keeping(goal, present)
	// An arm that must swing round or bend over backwards to keep its pitch has
	// not kept what the caller meant.
	q, exact := s.Chain.Solve(kept, seed, s.Legal)
	if exact && (!math.IsNaN(goal.Pitch) || s.faces(q) || !s.faces(seed)) {
		return q, true
	}
	rolled := goal
	rolled.Roll = kept.Roll
	for _, loose := range []kinematics.Goal{rolled, goal} {
		if other, ok := s.Steer(loose, kept.Pitch, seed); ok && (!exact || s.faces(other)) {
			return other, true
		}
	}
	return q, exact
}

// faces reports whether the tool is in front of the turning base, not behind it.
func (s *Scene) faces(q Joints) bool {
	if s.lift[0] != 0 {
		return true
	}
	var frames [kinematics.MaxLinks]kinematics.Frame
	ahead := func(q Joints) Vec {
		s.Chain.Frames(q, &frames)
		base := &frames[s.Chain.Joints[0].Link]
		out := frames[len(s.Chain.Links)-1].P.Sub(base.P)
		out.Z = 0
		return base.R.Unapply(out)
	}
	return ahead(q).Dot(ahead(s.Ready)) > 0
}

// Steer returns a legal pose near seed that meets goal. If goal leaves the pitch
// free, it is as near to pitch as leaves a little room.
func (s *Scene) Steer(goal kinematics.Goal, pitch float64, seed Joints) (Joints, bool) {
	for _, accept := range []func(Joints) bool{
		func(q Joints) bool { return s.faces(q) && s.clearBy(q, comfortable) },
		func(q Joints) bool { return s.faces(q) && s.Legal(q) },
		s.Legal,
	} {
		q, ok := s.Chain.Solve(goal, seed, accept)
		if !ok {
			continue
		}
		if !math.IsNaN(goal.Pitch) || !s.Chain.HasPitch() {
			return q, true
		}
		for step := 16 * kinematics.Degree; step >= kinematics.Degree/2; {
			left := pitch - s.Chain.Pitch(q)
			goal.Pitch = s.Chain.Pitch(q) + clamp(left, step)
			next, ok := s.Chain.Track(goal, q)
			if ok = ok && accept(next); ok {
				q = next
			}
			if ok && math.Abs(left) <= step {
				break
			} else if !ok || math.Abs(pitch-s.Chain.Pitch(q)) >= math.Abs(left) {
				step /= 2
			}
		}
		return q, true
	}
	return seed, false
}
