package motion

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
)

// How many random poses each search tries. A count, not a time, keeps plans repeatable.
const (
	roomySearch = 600
	tightSearch = 3000
)

// around finds a detour. Only when none keeps the margins may it stay, slowly, as
// close to things as its own ends are.
func (s *Scene) around(ctx context.Context, r Request, goal Joints) (*Path, error) {
	for _, attempt := range []struct {
		near  float64
		tries int
	}{{approachMM, roomySearch}, {math.Inf(1), tightSearch}} {
		room := s.corridor(r.From, goal, attempt.near)
		poses := room.usualDetour(r.From, goal)
		if poses == nil {
			poses = room.search(ctx, r.From, goal, attempt.tries)
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if poses == nil {
			continue
		}
		if path := s.through(room, room.shorten(poses), r.Speed); path != nil {
			return path, nil
		}
	}
	_, in, _ := s.corridor(r.From, goal, approachMM).sweep(straight(r.From, goal))
	return nil, refuse(Collision, "no way there was found: going directly, %s, and no detour is clear; try a point farther from the obstacle", s.describe(in.contact))
}

// usualDetour tries what a person would: up, across and down; or draw in, turn
// and reach out.
func (c *corridor) usualDetour(from, to Joints) []Joints {
	try := func(a, b Joints) bool {
		return c.admits(a) && c.admits(b) && c.joins(a, b) && c.joins(from, a) && c.joins(b, to)
	}
	for _, height := range []float64{25, 60, 120} {
		if a, b := c.raised(from, height), c.raised(to, height); try(a, b) {
			return []Joints{from, a, b, to}
		}
	}
	if a, b := c.facing(c.Ready, from), c.facing(c.Ready, to); try(a, b) {
		return []Joints{from, a, b, to}
	}
	return nil
}

// raised returns a pose like q with the tool higher, or q itself if there is none.
func (s *Scene) raised(q Joints, height float64) Joints {
	free := kinematics.At(s.Chain.Tool(q).P.Add(Vec{Z: height}))
	for _, goal := range []kinematics.Goal{s.keeping(free, q), free} {
		if higher, ok := s.Chain.Track(goal, q); ok {
			return higher
		}
	}
	return q
}

// facing returns pose with its base turned, and its tool rolled, as they are at q.
func (s *Scene) facing(pose, q Joints) Joints {
	q = s.Clamp(q)
	if s.lift[0] == 0 {
		pose[0] = q[0]
	}
	if roll := s.Chain.RollJoint(); roll >= 0 {
		pose[roll] = q[roll]
	}
	return pose
}

// tree is a set of poses, each joined by a clear line to its parent.
type tree struct {
	poses   []Joints
	parents []int
}

// branch returns the poses from the newest back to the root.
func (t *tree) branch() (poses []Joints) {
	for i := len(t.poses) - 1; i >= 0; i = t.parents[i] {
		poses = append(poses, t.poses[i])
	}
	return poses
}

// grow steps the tree towards q, from its nearest pose, by at most reach.
func (c *corridor) grow(t *tree, q Joints, reach float64) (arrived, grew bool) {
	nearest, least := 0, math.Inf(1)
	for i := range t.poses {
		if d := c.Sweep(t.poses[i], q); d < least {
			nearest, least = i, d
		}
	}
	if least > reach {
		q = t.poses[nearest].Lerp(q, reach/least)
	}
	if !c.admits(q) || !c.joins(t.poses[nearest], q) {
		return false, false
	}
	t.poses, t.parents = append(t.poses, q), append(t.parents, nearest)
	return least <= reach, true
}

// search is RRT-Connect: it grows a tree from each end until they meet.
func (c *corridor) search(ctx context.Context, from, to Joints, tries int) []Joints {
	random := rand.New(rand.NewPCG(1, 2))
	stride := slices.Max(c.lever[:]) / 2
	start, end := &tree{[]Joints{from}, []int{-1}}, &tree{[]Joints{to}, []int{-1}}
	for try := 0; try < tries && ctx.Err() == nil; try++ {
		// An end in a tight spot has the smaller tree, and needs short steps to get out.
		a, b := start, end
		if len(b.poses) < len(a.poses) != (try%4 == 0) {
			a, b = b, a
		}
		if _, grew := c.grow(a, c.Random(random), stride/float64(int(1)<<random.IntN(5))); !grew {
			continue
		}
		for grew, arrived := true, false; grew; {
			if arrived, grew = c.grow(b, a.poses[len(a.poses)-1], stride); arrived {
				poses := start.branch()
				slices.Reverse(poses)
				return append(poses, end.branch()[1:]...)
			}
		}
	}
	return nil
}

// Random returns a pose within the joints' limits, and within one turn.
func (m *Model) Random(random *rand.Rand) (q Joints) {
	for j, joint := range m.Chain.Joints {
		lo, hi := joint.Min, joint.Max
		if joint.Kind == kinematics.Revolute && hi-lo > 2*math.Pi {
			lo = max(lo, min(-math.Pi, hi-2*math.Pi))
			hi = lo + 2*math.Pi
		}
		q[j] = lo + random.Float64()*(hi-lo)
	}
	return q
}

// shorten drops every waypoint that can be cut out, since the arm rests at each.
func (c *corridor) shorten(poses []Joints) []Joints {
	kept := []Joints{poses[0]}
	for at := 0; at < len(poses)-1; {
		next := len(poses) - 1
		for next > at+1 && !c.joins(poses[at], poses[next]) {
			next--
		}
		kept, at = append(kept, poses[next]), next
	}
	return kept
}
