package setup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/rig"
)

// A nudge is big enough to see, and slow enough to stop.
const (
	nudgeAngle = 8 * degree
	nudgeSteps = 40
	nudgeEvery = 20 * time.Millisecond
	// Nothing watches the servos' heat while they are borrowed, so they hold the arm
	// out for no longer than this before the control loop has them back.
	longestHold = 5 * time.Minute
)

var errHeldTooLong = errors.New("the check took over five minutes, so it has ended, and the arm holds where it is; run `robotnode setup calibrate` again")

// onBank gives fn the bus servos, as a calibration has them but with no trims.
func (f *flow) onBank(c rig.Calibration, fn func(*feetech.Bank) error) error {
	path, err := f.port()
	if err != nil {
		return err
	}
	servos := c.BusServos(f.File)
	for i := range servos {
		servos[i].TrimFor = nil
	}
	return f.borrow(func() error {
		bank := feetech.New(feetech.Config{Servos: servos, Open: func() (board.Port, error) { return f.Board.Serial(path, feetech.Baud) }})
		defer bank.Close()
		return fn(bank)
	})
}

// measure reads the pose that the arm is in.
func (f *flow) measure(bank *feetech.Bank) (q kinematics.Joints, err error) {
	for stale := true; stale && err == nil; {
		stale, err = false, errors.Join(f.pause(bank.Traits().Period), bank.Poll())
		for j := range f.File.Model.Chain.Joints {
			q[j], stale = bank.State(j).Position, stale || bank.State(j).Stale
		}
	}
	return q, err
}

// checkDirections finds any servo that is mounted the other way round. It works
// at the zero pose, which reads the same either way and has room all round.
func (f *flow) checkDirections(c rig.Calibration) error {
	f.say("Next, a check that no servo is mounted the other way round. You hold the arm in a pose, the\ntorque comes on to keep it there, and each joint in turn moves by %.0f degrees and back.", nudgeAngle/degree)
	if yes, err := f.mayMove("Let the joints move?", c); !yes {
		return err
	}
	if err := f.letGo(); err != nil {
		return err
	}
	joints := f.File.Model.Chain.Joints
	return f.onBank(c, func(bank *feetech.Bank) (err error) {
		if err := f.awaitZeroPose(bank); err != nil {
			return err
		}
		outer := f.ctx
		defer func() {
			if errors.Is(context.Cause(f.ctx), errHeldTooLong) {
				err = errHeldTooLong
			}
			f.ctx = outer
		}()
		var cancel context.CancelFunc
		f.ctx, cancel = context.WithTimeoutCause(outer, longestHold, errHeldTooLong)
		defer cancel()
		for j := range joints {
			if err := bank.Engage(j, 0); err != nil {
				return err
			}
		}
		if err := f.enter("The arm holds itself. Let go of it, and watch it."); err != nil {
			return err
		}
		for j, joint := range joints {
			backwards, err := f.nudge(bank, j)
			if err != nil {
				return err
			}
			if backwards {
				f.say("So %s is mounted the other way round, and will be driven to suit.", joint.Name)
				c.Servos[joint.Name] = rig.ServoCalibration{Reverse: !c.Servos[joint.Name].Reverse}
				// An arm that is known to be wrong must not move if the check is left here.
				c.Unfinished = true
				if err := f.store(c); err != nil {
					return err
				}
			}
		}
		c.DirectionsChecked, c.Unfinished = true, false
		if err := f.store(c); err != nil {
			return err
		}
		if err := f.enter(fallWarning); err != nil {
			return err
		}
		for j := range joints {
			err = errors.Join(err, bank.Relax(j))
		}
		return err
	})
}

func (f *flow) awaitZeroPose(bank *feetech.Bank) error {
	f.showZeroPose()
	for {
		if err := f.enter("Hold the arm in that pose, for the torque to come on."); err != nil {
			return err
		}
		q, err := f.measure(bank)
		var far []string
		for j, joint := range f.File.Model.Chain.Joints {
			if off := math.Abs(q[j] - f.zeroPose()[j]); off > byEye {
				far = append(far, fmt.Sprintf("%s reads %.0f degrees from it", joint.Name, off/degree))
			}
		}
		if err != nil || far == nil {
			return err
		}
		f.say("%s. If that was the pose, the calibration is wrong:\nleave with Ctrl-C, run `robotnode setup calibrate`, and calibrate again.", strings.Join(far, ", and "))
	}
}

// nudge moves a joint a little, and asks whether it went the way that it should have.
func (f *flow) nudge(bank *feetech.Bank, j int) (backwards bool, err error) {
	chain, start := f.File.Model.Chain, bank.State(j).Goal
	glide := func(from, to float64) error {
		for n := 1.0; n <= nudgeSteps; n++ {
			if _, err := f.measure(bank); err != nil {
				return err
			}
			if err := bank.Move(j, []float64{from + (to-from)*n/nudgeSteps}); err != nil {
				return err
			}
			if err := f.pause(nudgeEvery); err != nil {
				return err
			}
		}
		return nil
	}
	rising, falling := senses(chain, f.zeroPose(), j)
	// In an order that does not hint at the answer.
	options := append(slices.Sorted(slices.Values([]string{rising, falling})), "I did not see: do it again")
	for {
		f.say("Moving %s.", chain.Joints[j].Name)
		// So that it is not confused with the way back of the joint before.
		if err := f.pause(time.Second); err != nil {
			return false, err
		}
		if err := glide(start, start+nudgeAngle); err != nil {
			return false, err
		}
		choice, err := f.choose("Seen from behind the base, which way did the hand just go?", noUsual, options...)
		if err == nil {
			err = glide(start+nudgeAngle, start)
		}
		if err != nil || choice < 2 {
			return err == nil && options[choice] == falling, err
		}
	}
}
