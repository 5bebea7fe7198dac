package kinematics

import "math"

// demand is what a goal asks of the tool's orientation.
type demand uint8

const (
	anyWay   demand = iota
	pitched         // +Z at a pitch, with any heading
	aimed           // +Z along a direction
	oriented        // the whole rotation
)

// descent moves a pose towards a goal by damped least squares. It lives on its
// caller's stack. Lengths are in units of the chain's length, so that they
// weigh about as much as angles whatever the size of the arm.
type descent struct {
	*Chain
	goal     Goal
	demand   demand
	aim      Vec
	weight   float64 // of orientation, against position
	low, top Joints  // the limits; equal for a joint that the goal fixes

	distance, angle float64 // the errors that count as arrival, squared

	posture
	cost    float64 // the square of miss
	miss    column  // what is left to do
	rows    int     // how many entries of miss are in use
	about   [3]Vec  // the axis of each orientation entry
	motions [MaxJoints]twist
	columns [MaxJoints]column
}

// begin sets the goal, and how nearly it must be met in millimetres and
// radians. It reports false for a goal that is plainly out of reach.
func (d *descent) begin(c *Chain, goal Goal, distance, angle float64) bool {
	d.Chain, d.goal, d.weight = c, goal, 1
	d.distance, d.angle = distance*distance/(c.length*c.length), angle*angle
	for j := range c.Joints {
		d.low[j], d.top[j] = c.Joints[j].Min, c.Joints[j].Max
	}
	if goal.Rotation != nil {
		d.demand = oriented
		return c.mayReach(goal.Position, math.NaN())
	}
	possible := c.mayReach(goal.Position, goal.Pitch)
	if j := c.roll; j >= 0 && !math.IsNaN(goal.Roll) {
		roll := min(max(goal.Roll, d.low[j]), d.top[j])
		d.low[j], d.top[j] = roll, roll
		possible = possible && math.Abs(roll-goal.Roll) <= angle
	}
	if !math.IsNaN(goal.Pitch) {
		d.demand = pitched
		possible = possible && (c.hinge >= 0 || math.Abs(goal.Pitch) <= math.Pi/2+angle)
	}
	return possible
}

// confine moves q within the limits.
func (d *descent) confine(q *Joints) {
	n := len(d.Joints)
	for j := range n {
		if q[j] < d.low[j] {
			q[j] = d.low[j]
		} else if q[j] > d.top[j] {
			q[j] = d.top[j]
		}
	}
	clear(q[n:])
}

// look works out how q misses the goal, and returns the square of that.
func (d *descent) look(q *Joints) (cost float64, arrived bool) {
	d.forward(q, &d.tool, &d.axes)
	gap := d.goal.Position.Sub(d.tool.P).Scale(1 / d.length)
	var turn Vec
	switch r := &d.tool.R; d.demand {
	case anyWay:
		d.rows = 3
	case pitched:
		pitch, axis := d.pitchAt(&d.posture)
		d.rows, d.about[0], turn.X = 4, axis, wrap(d.goal.Pitch-pitch)
		if d.hinge < 0 && math.Abs(d.goal.Pitch) > math.Pi/2-askew {
			// So near the vertical, any sideways turn changes the pitch too.
			d.rows, d.about[1] = 5, r.Z.Cross(axis)
		}
	case aimed:
		to := r.Unapply(d.aim)
		sin := math.Sqrt(to.X*to.X + to.Y*to.Y)
		d.rows, d.about[0], d.about[1] = 5, r.X, r.Y
		turn.X = math.Atan2(sin, to.Z)
		if sin > 0 {
			turn = Vec{-to.Y, to.X, 0}.Scale(turn.X / sin)
		}
	case oriented:
		d.rows, turn = 6, turnBetween(r, d.goal.Rotation)
	}
	distance, angle, w := gap.Dot(gap), turn.Dot(turn), d.weight
	d.miss[0], d.miss[1], d.miss[2] = gap.X, gap.Y, gap.Z
	d.miss[3], d.miss[4], d.miss[5] = turn.X*w, turn.Y*w, turn.Z*w
	d.cost = distance + angle*w*w
	return d.cost, distance <= d.distance && angle <= d.angle
}

// linearise finds how each joint changes the miss at the pose last looked at.
func (d *descent) linearise() {
	d.twists(&d.posture, &d.motions)
	perLength := 1 / d.length
	for j := range d.Joints {
		t, col := &d.motions[j], &d.columns[j]
		v, w := t.linear.Scale(d.unit[j]*perLength), t.angular.Scale(d.unit[j]*d.weight)
		col[0], col[1], col[2] = v.X, v.Y, v.Z
		if d.demand == oriented {
			col[3], col[4], col[5] = w.X, w.Y, w.Z
			continue
		}
		col[3], col[4], col[5] = 0, 0, 0
		for k := range d.rows - 3 {
			col[3+k] = w.Dot(d.about[k])
		}
	}
}

// step moves q by the least that removes the miss, to first order. A joint that
// would pass a limit stops there, and the others make up for it.
func (d *descent) step(q *Joints, damping float64) {
	n, miss := len(d.Joints), d.miss
	var normal gram
	var held [MaxJoints]bool
	for j := range n {
		held[j] = d.low[j] == d.top[j]
		if !held[j] {
			normal.add(&d.columns[j], 1, d.rows)
		}
	}
	var move Joints
	var pull column
	for {
		normal.solve(&pull, &miss, damping, d.rows)
		worst, excess, limit := -1, 0.0, 0.0
		for j := range n {
			if held[j] {
				move[j] = 0
				continue
			}
			move[j] = d.columns[j].dot(&pull) * d.unit[j]
			if to := q[j] + move[j]; to-d.top[j] > excess {
				worst, excess, limit = j, to-d.top[j], d.top[j]
			} else if d.low[j]-to > excess {
				worst, excess, limit = j, d.low[j]-to, d.low[j]
			}
		}
		if worst < 0 {
			break
		}
		miss.add(&d.columns[worst], (q[worst]-limit)/d.unit[worst])
		normal.add(&d.columns[worst], -1, d.rows)
		q[worst], held[worst] = limit, true
	}
	for j := range n {
		q[j] += move[j]
	}
}

// run moves q to the goal. It gives up once more than patience steps have failed
// to halve the cost, since starting elsewhere is quicker than creeping on.
func (d *descent) run(q *Joints, patience int) bool {
	best := math.Inf(1)
	for {
		cost, arrived := d.look(q)
		switch {
		case arrived:
			return true
		case cost < best/2:
			best = cost
		case patience == 0:
			return false
		default:
			patience--
		}
		d.linearise()
		// Damping in step with the miss (Sugihara, 2011) keeps far steps short
		// and lets near ones converge as fast as Newton's.
		d.step(q, cost/10+1e-13)
	}
}
