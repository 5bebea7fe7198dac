package setup

import (
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/rig"
	"github.com/robotnode/robotnode/internal/robot"
)

// firstMove shows that all is well, by a move that is planned and checked as any is.
func (f *flow) firstMove() error {
	if fault := f.Robot.Status().Fault; fault != "" {
		f.say("The arm cannot move yet: %s.", fault)
		return nil
	}
	if c, err := rig.LoadCalibration(f.folder()); err != nil {
		return err
	} else if f.Rig.Feetech != nil && !f.mock() && !c.DirectionsChecked {
		f.say("The arm will not be moved before its servos' directions are checked: run `robotnode setup calibrate`.")
		return nil
	}
	const gently = 60 // mm/s
	moves, then := []robot.Step{robot.Move{Pose: "ready", Speed: gently}}, "hold there"
	if f.Robot.Feedback() {
		moves, then = append(moves, robot.Park{}), "fold back to rest and let go"
	}
	f.say("The arm can now go slowly to its ready pose, and %s.\nClear the space round it. Ctrl-C stops it.", then)
	if yes, err := f.confirm("Move it?", false); !yes {
		return err
	}
	result, err := f.hold.Do(moves...)
	if err == nil {
		f.say("The tool went to %s.", motion.Point(result.Steps[0].Pose.Position))
	}
	return err
}
