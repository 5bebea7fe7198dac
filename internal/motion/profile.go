package motion

import "math"

// Limits bounds the motion of one axis. All three are positive.
type Limits struct{ Speed, Accel, Jerk float64 }

// State is where one axis is, and how it is moving.
type State struct{ Pos, Vel, Acc float64 }

func (s State) after(t, jerk float64) State {
	return State{
		Pos: s.Pos + t*(s.Vel+t*(s.Acc/2+t*jerk/6)),
		Vel: s.Vel + t*(s.Acc+t*jerk/2),
		Acc: s.Acc + t*jerk,
	}
}

// Profile is a motion of one axis that ends at rest, as phases of constant jerk.
type Profile struct {
	start  State
	phases [7]phase
}

type phase struct{ seconds, jerk float64 }

// Travel returns the quickest motion from rest at from to rest at to, which is
// not below from.
func Travel(from, to float64, l Limits) Profile {
	distance := to - from
	if distance <= 0 {
		return Profile{start: State{Pos: to}}
	}
	// The top speed is the limit, or else the speed from which speeding up and
	// slowing down cover the whole distance, with or without reaching full acceleration.
	knee := l.Accel * l.Accel / l.Jerk
	top := math.Cbrt(distance * distance * l.Jerk / 4)
	if top > knee {
		top = (math.Sqrt(knee*knee+4*l.Accel*distance) - knee) / 2
	}
	top = min(top, l.Speed)
	ramp := min(l.Accel/l.Jerk, math.Sqrt(top/l.Jerk))
	hold := max(0, top/(ramp*l.Jerk)-ramp)
	cruise := max(0, distance/top-2*ramp-hold)
	return Profile{State{Pos: from}, [7]phase{
		{ramp, l.Jerk}, {hold, 0}, {ramp, -l.Jerk}, {cruise, 0}, {ramp, -l.Jerk}, {hold, 0}, {ramp, l.Jerk},
	}}
}

// Brake returns the quickest way from s to rest. From any state of a [Travel]
// with the same limits, it ends no further on than the Travel would have.
func Brake(s State, l Limits) Profile {
	way := math.Copysign(1, s.Vel+s.Acc*math.Abs(s.Acc)/(2*l.Jerk))
	vel, acc := s.Vel*way, s.Acc*way
	shed := max(0, vel+acc*acc/(2*l.Jerk))
	peak, hold := math.Sqrt(shed*l.Jerk), 0.0
	if peak > l.Accel {
		peak, hold = l.Accel, shed/l.Accel-l.Accel/l.Jerk
	}
	return Profile{s, [7]phase{{max(0, acc+peak) / l.Jerk, -way * l.Jerk}, {hold, 0}, {peak / l.Jerk, way * l.Jerk}}}
}

// Seconds returns how long the motion takes.
func (p *Profile) Seconds() float64 {
	total := 0.0
	for _, ph := range p.phases {
		total += ph.seconds
	}
	return total
}

// At returns the state t seconds in. It stays at the end once that is reached.
func (p *Profile) At(t float64) State {
	s := p.start
	for _, ph := range p.phases {
		if t < ph.seconds {
			return s.after(t, ph.jerk)
		}
		s, t = s.after(ph.seconds, ph.jerk), t-ph.seconds
	}
	return State{Pos: s.Pos}
}
