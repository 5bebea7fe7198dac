package setup

import (
	"errors"
	"fmt"
	"math"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/rig"
)

const (
	// Fewer marks than this cannot both fit the zeros and check the fit.
	leastMarks = 6
	// A touch this far from where the others put it is made again, so many times at most.
	oddMM      = 8.0
	mostRedone = 4
	// Past these, something other than a zero is wrong.
	mostTrim     = 20 * degree
	mostMeanMiss = 5.0
)

const rulerAdvice = `Lay a 300 mm ruler flat on the table, pointing straight ahead, with its 0 end against the
front of the base and its marked edge along the arm's centre line. Tape it down.

       +------+
       | base |0----50---100---150---200---250---300     from above
       +------+|___________________________________|

Open the jaws wide, and do not twist the hand. For each mark, rest the tip of the fixed
finger on the table at the ruler's edge. The hand's slope need only be roughly right.`

// trim finds the error in each joint's zero from touches along a ruler.
func (f *flow) trim() error {
	marks := planMarks(f.File)
	if f.Rig.Feetech == nil || len(marks) < leastMarks {
		f.say("This arm takes no trim, which needs bus servos and a wrist that reaches the table.")
		return nil
	}
	all, err := f.examine()
	if err != nil {
		return err
	}
	c, err := rig.LoadCalibration(f.folder())
	if err != nil {
		return err
	}
	if c.Unfinished || !calibrated(all) {
		return errUnfinished
	}
	var present kinematics.Joints
	trimmed, stale := true, false
	for j, joint := range f.File.Model.Chain.Joints {
		own := c.Servos[joint.Name]
		if own.TrimFor != nil && *own.TrimFor == all[j].Range {
			present[j] = own.TrimDeg * degree
		} else {
			trimmed, stale = false, stale || own.TrimFor != nil
		}
	}
	switch {
	case trimmed:
		f.say("The arm is trimmed.")
	case stale:
		f.say("The arm was recalibrated since it was trimmed, so its trims no longer apply.")
	default:
		f.say("A sweep leaves the joints' zeros some degrees off, which can be 30 mm at the fingertips.")
	}
	if yes, err := f.confirm(fmt.Sprintf("Trim it now, by %d touches along a ruler?", len(marks)), !trimmed); !yes {
		return err
	}
	if err := f.letGo(); err != nil {
		return err
	}
	t := newTrimmer(f.File)
	var touches []touch
	if err := f.onBank(c, func(bank *feetech.Bank) (err error) {
		touches, err = f.touchMarks(bank, t, marks)
		return err
	}); err != nil {
		return err
	}
	trims := t.fit(touches)
	after := t.meanMiss(touches, trims)
	if after > mostMeanMiss {
		return fmt.Errorf("the touches disagree by %.1f mm even when trimmed, so nothing was changed: %w", after, errTouches)
	}
	for j, joint := range f.File.Model.Chain.Joints {
		if math.Abs(trims[j]) > mostTrim {
			return fmt.Errorf("%s would need a trim of %.0f degrees, so nothing was changed: %w", joint.Name, trims[j]/degree, errTouches)
		}
		own := c.Servos[joint.Name]
		own.TrimDeg, own.TrimFor = math.Round(trims[j]/degree*100)/100, &all[j].Range
		c.Servos[joint.Name] = own
		f.say("  %-14s %+5.1f degrees", joint.Name, own.TrimDeg)
	}
	f.say("Mean error at the marks: %.1f mm before, %.1f mm after.\nOver all of the arm's reach, the trims move the tool by %.1f mm on average.",
		t.meanMiss(touches, present), after, meanShift(f.File, present, trims))
	if yes, err := f.confirm("Keep these trims?", true); !yes {
		return err
	}
	if err := f.backUp(f.folder(), all); err != nil {
		return err
	}
	return f.store(c)
}

var errTouches = errors.New("check that the base stands flat on the table and the ruler has not moved, and run `robotnode setup calibrate trim`")

func (f *flow) touchMarks(bank *feetech.Bank, t trimmer, marks []mark) ([]touch, error) {
	f.say(rulerAdvice)
	touches := make([]touch, len(marks))
	take := func(i int) (err error) {
		m := marks[i]
		slope := pick(m.pitch == 90*degree, "straight down", fmt.Sprintf("forwards, %.0f degrees below level", m.pitch/degree))
		if err = f.enter("%d of %d: touch %.0f mm, with the hand pointing %s.", i+1, len(marks), m.mm, slope); err == nil {
			touches[i].mark = m
			touches[i].q, err = f.measure(bank)
		}
		return err
	}
	for i := range marks {
		if err := take(i); err != nil {
			return nil, err
		}
	}
	for redone := 0; ; redone++ {
		odd, mm := t.oddOne(touches)
		if mm < oddMM {
			return touches, nil
		}
		if redone == mostRedone {
			return nil, fmt.Errorf("the touches still disagree, so nothing was changed: %w", errTouches)
		}
		f.say("Touch %d is %.0f mm from where the others put it, so make it again.", odd+1, mm)
		if err := take(odd); err != nil {
			return nil, err
		}
	}
}
