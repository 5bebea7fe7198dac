package feetech

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/servo"
)

const (
	// Sources differ on the unit of speed, and on whether 0 means fastest or still.
	// This is more than the servo can do, in either unit.
	fullSpeed        = 4000
	fullAcceleration = 254

	// Torque comes on under these bounds, in case the servo heads for an old goal.
	gentleSpeed  = 10
	gentleTorque = 100

	// A servo keeps goals within its range, so one that rests outside moves when it
	// is engaged. Its rest may differ from the calibration's sweep by this much.
	restSlackTicks = 34 // 3 degrees

	// Move does not trust an older reading to say that torque is still on.
	freshFor = 5 * period
)

// appendMotion appends the registers from regAcceleration to regSpeed.
func appendMotion(dst []byte, goal, speed int) []byte {
	return appendWords(append(dst, fullAcceleration), goal, 0, speed)
}

// goalTick keeps a goal off 0, which is the mark of a servo that has restarted.
func goalTick(tick int) int { return max(1, tick) }

// Engage implements [servo.Bank]. It refuses a servo that rests more than 3 degrees
// outside its range, since the servo would jump into it.
func (b *Bank) Engage(i int, _ float64) error {
	if b.fault != nil {
		return b.fault
	}
	return b.outcome(&b.joints[i], b.engage(&b.joints[i]))
}

func (b *Bank) engage(j *joint) error {
	if j.state.Powered && !j.state.Stale && time.Since(j.heard) <= freshFor {
		return nil
	}
	reply, err := b.bus.fetch(j.ID, regTorque, liveSize, stubbornTries)
	if err != nil {
		return err
	}
	if err := j.take(reply); err != nil || j.state.Powered {
		return err
	}
	r := j.facts.Reading
	r.Goal = goalTick(j.inRange(r.Position))
	if outside := max(r.Goal-r.Position, r.Position-r.Goal); outside > restSlackTicks {
		return fmt.Errorf("is %.1f degrees outside its calibrated range and would jump: move it back by hand, or calibrate again with `robotnode setup`", float64(outside)*360/TicksPerTurn)
	}
	// The goal must be known to have arrived before torque is asked for.
	var buf [16]byte
	gentle := appendWords(appendMotion(buf[:0], r.Goal, gentleSpeed), min(gentleTorque, j.facts.MaxTorque))
	if err := b.bus.set(j.ID, regAcceleration, gentle...); err != nil {
		return err
	}
	full := appendWords(appendMotion(append(buf[:0], 1), r.Goal, fullSpeed), j.facts.MaxTorque)
	if err := b.bus.set(j.ID, regTorque, full...); err != nil {
		return err
	}
	r.Powered, r.TorqueLimit, r.streaming = true, j.facts.MaxTorque, true
	j.state.Goal, j.state.Strength = j.angle(r.Goal), 1
	j.update(r)
	return nil
}

// outcome names the joint in err, and puts the bank out of use if it is the port's.
func (b *Bank) outcome(j *joint, err error) error {
	if errors.Is(err, errPort) {
		b.fail(err)
		return err
	}
	return j.wrap(err)
}

// Move implements [servo.Bank], with one sync write, which nothing confirms: the
// next Poll shows in State.Goal whether it arrived. A goal turns torque on, so Move
// refuses unless every servo that it names was powered at the latest Poll.
func (b *Bank) Move(first int, goals []float64) error {
	if first < 0 || first+len(goals) > len(b.joints) {
		return fmt.Errorf("%d goals from servo %d on do not fit %d servos", len(goals), first, len(b.joints))
	}
	if b.fault != nil || len(goals) == 0 {
		return b.fault
	}
	joints := b.joints[first : first+len(goals)]
	if time.Since(joints[0].heard) > freshFor {
		if err := b.Poll(); err != nil {
			return err
		}
	}
	streaming := true
	for n, goal := range goals {
		if err := joints[n].checkGoal(goal); err != nil {
			return joints[n].wrap(err)
		}
		streaming = streaming && joints[n].facts.streaming
	}
	params := append(b.bus.params[:0], regGoal, 2)
	if !streaming {
		// A servo that was adopted while powered has another program's settings.
		params = append(params[:0], regAcceleration, regTorqueLimit-regAcceleration)
	}
	for n, goal := range goals {
		params = append(params, joints[n].ID)
		if tick := goalTick(int(joints[n].tick(goal))); streaming {
			params = appendWords(params, tick)
		} else {
			params = appendMotion(params, tick, fullSpeed)
		}
	}
	if err := b.bus.send(packet{broadcast, opSyncWrite, params}); err != nil {
		b.fail(err)
		return err
	}
	for n, goal := range goals {
		joints[n].state.Goal = goal
	}
	return nil
}

func (j *joint) checkGoal(goal float64) error {
	const degrees = 180 / math.Pi
	tick, r := j.tick(goal), j.facts.Range
	switch {
	case j.state.Stale:
		return servo.ErrStale
	case !j.state.Powered:
		return errors.New("has its torque off, and gets no goal until it is engaged")
	case tick >= float64(r.Min) && tick <= float64(r.Max):
		return nil
	}
	return fmt.Errorf("%.1f degrees is outside its calibrated range, %.1f to %.1f", goal*degrees, j.state.Min*degrees, j.state.Max*degrees)
}

// Limit implements [servo.Bank]. Full strength is the maximum torque stored in the
// servo, which LeRobot halves for the gripper. Like Relax, it works on a servo
// that answers even while another one makes Poll fail.
func (b *Bank) Limit(i int, strength float64) error {
	j := &b.joints[i]
	if !(strength > 0 && strength <= 1) {
		return j.wrap(fmt.Errorf("a strength must be above 0 and at most 1, not %v", strength))
	}
	if !b.mayLetGo() {
		return b.fault
	}
	return b.outcome(j, b.limit(j, strength))
}

// mayLetGo reports whether what is on the port can be taken for the adopted arm.
func (b *Bank) mayLetGo() bool {
	return b.fault == nil || b.bus.port != nil && b.info.Load() != nil &&
		!errors.Is(b.fault, ErrAnotherArm) && !errors.Is(b.fault, ErrLeader) && !errors.Is(b.fault, ErrModel)
}

func (b *Bank) limit(j *joint, strength float64) error {
	if limit := j.torqueLimit(strength); limit != j.facts.TorqueLimit || j.state.Stale {
		if err := b.bus.set(j.ID, regTorqueLimit, byte(limit), byte(limit>>8)); err != nil {
			return err
		}
		j.facts.TorqueLimit = limit
	}
	j.state.Strength = strength
	return nil
}

// Relax implements [servo.Bank].
func (b *Bank) Relax(i int) error {
	if !b.mayLetGo() {
		return b.fault
	}
	j := &b.joints[i]
	// Even if what follows fails, the torque may be off, and no goal may be sent.
	j.state.Powered = false
	if err := b.bus.set(j.ID, regTorque, 0); err != nil {
		return b.outcome(j, err)
	}
	// LeRobot never sets the torque limit, and would find the arm weak.
	return b.outcome(j, b.limit(j, 1))
}
