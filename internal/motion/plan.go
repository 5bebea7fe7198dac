package motion

import (
	"context"
	"math"
	"slices"
)

// Request asks for a move.
type Request struct {
	From   Joints
	Target Target
	Speed  float64 // the most that the tool may move, in mm/s
	Line   bool    // the tool must go straight
}

// A straight line that takes this many times as long as it should is crawling
// past a singularity, and an arc is looked for instead.
const crawling = 3

// The most poses that are tried for one point.
const mostPoses = 3

// Plan returns a checked path for r, or a [*Refusal]. An arm that starts outside
// the rules first leaves slowly for a legal pose. A search for a way round ends
// early, with the context's cause, when ctx does.
func (s *Scene) Plan(ctx context.Context, r Request) (*Path, error) {
	path := &Path{From: r.From, To: r.From}
	if !s.Legal(r.From) {
		var err error
		if path, err = s.Escape(r.From, r.Speed); err != nil {
			return nil, err
		}
	}
	goal, err := s.resolve(r.Target, r.From, path.To)
	if err != nil {
		return nil, err
	}
	r.From = path.To
	rest, err := s.connect(ctx, r, goal)
	// The pose nearest the present one may be walled off when another that meets
	// the target is not, as when a joint would have to swing through the table.
	for tried := []Joints{goal}; err != nil && !r.Line && r.Target.Pose == nil && len(tried) < mostPoses && ctx.Err() == nil; {
		other, ok := s.Chain.Solve(r.Target.Goal, s.facing(s.Ready, goal), func(q Joints) bool {
			return !slices.ContainsFunc(tried, func(t Joints) bool { return s.Sweep(t, q) < Length(s.Chain)/4 }) && s.Legal(q)
		})
		if !ok {
			break
		}
		tried = append(tried, other)
		rest, err = s.connect(ctx, r, other)
	}
	if err != nil {
		return nil, err
	}
	return path.Then(rest), nil
}

// connect finds the most direct way between two legal poses.
func (s *Scene) connect(ctx context.Context, r Request, goal Joints) (*Path, error) {
	if s.Sweep(r.From, goal) < noMove {
		return &Path{From: r.From, To: r.From, Way: Line}, nil
	}
	if r.Line {
		return s.line(s.corridor(r.From, goal, math.Inf(1)), r, goal)
	}
	room := s.corridor(r.From, goal, approachMM)
	var line *Path
	if r.Target.Pose == nil {
		line, _ = s.line(room, r, goal)
		due := s.Chain.Tool(r.From).P.Dist(s.Chain.Tool(goal).P)/min(r.Speed, CloseSpeed) + 1
		if line != nil && seconds(line.legs) < crawling*due {
			return line, nil
		}
	}
	if arc := s.through(room, []Joints{r.From, goal}, r.Speed); arc != nil && (line == nil || seconds(arc.legs) < seconds(line.legs)) {
		return arc, nil
	}
	if line != nil {
		return line, nil
	}
	return s.around(ctx, r, goal)
}

// through returns the path that rests at each pose, or nil if it is not clear.
func (s *Scene) through(room *corridor, poses []Joints, speed float64) *Path {
	path := &Path{From: poses[0], To: poses[len(poses)-1], Way: Arc}
	if len(poses) > 2 {
		path.Way = Around
	}
	for i, to := range poses[1:] {
		if s.Sweep(poses[i], to) < noMove {
			continue
		}
		even := straight(poses[i], to)
		roomy, _, ok := room.sweep(even)
		if !ok {
			return nil
		}
		// The same line, paced for speed, may have another parameter.
		paced := s.arc(poses[i], to, speed)
		path.legs = append(path.legs, s.legs(paced, span{paced.share(roomy.from), paced.share(roomy.to)}, speed)...)
	}
	return path
}

// share returns the parameter a share t of the way through evenly spaced knots.
func (c *curve) share(t float64) float64 {
	k, within := math.Modf(t * float64(len(c.at)-1))
	if within == 0 {
		return c.at[int(k)]
	}
	return c.at[int(k)] + within*(c.at[int(k)+1]-c.at[int(k)])
}
