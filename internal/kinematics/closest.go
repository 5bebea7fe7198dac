package kinematics

import (
	"math"
	"math/rand/v2"
)

const (
	closestStarts = 24
	settleSteps   = 60
)

// Closest returns, as best it can, the pose within limits whose tool point is
// nearest to that of a goal out of reach. It keeps whatever orientation the goal
// asks for, as far as the arm allows; with [At], only the distance counts.
func (c *Chain) Closest(goal Goal, seed Joints) Joints {
	var d descent
	d.begin(c, goal, trackDistance, trackAngle)
	d.confine(&seed)
	var random rand.PCG
	best, least := seed, math.Inf(1)
	for i := range closestStarts {
		q := seed
		if i > 0 {
			d.scatter(&q, 1+float64(i), &random)
		}
		d.weight = 1
		cost := d.settle(&q)
		// Orientation is made binding by degrees, as a heavy weight from the
		// start would leave the descent a narrow, winding valley to follow.
		for d.demand != anyWay && d.weight < 1000 && cost < least {
			d.weight *= 16
			cost = d.settle(&q)
		}
		// A later start lies further from the seed, so it must be clearly better.
		if math.Sqrt(cost) < math.Sqrt(least)-0.1/c.length {
			best, least = q, cost
		}
	}
	return best
}

// settle moves q downhill until the miss stops shrinking, and returns its square.
// Unlike run, it takes back any step that makes things worse.
func (d *descent) settle(q *Joints) float64 {
	cost, arrived := d.look(q)
	damping := cost/(d.weight*d.weight) + 1e-9
	for range settleSteps {
		if arrived {
			break
		}
		d.linearise()
		trial := *q
		d.step(&trial, damping)
		after, there := d.look(&trial)
		if !(after < cost) {
			damping *= 5
			d.look(q)
			continue
		}
		gain := 1 - after/cost
		*q, cost, arrived, damping = trial, after, there, damping/2
		if gain < 1e-8 {
			break
		}
	}
	return cost
}
