package setup

import (
	"errors"
	"fmt"
	"math"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/rig"
)

// Servos turn a degree in 7 to 17 us. Two poses that give far less or more were misjudged.
const leastUSPerDegree, mostUSPerDegree = 4.0, 25.0

// line is two angles in degrees, each with the pulse that gives it.
type line [2][2]float64

func (l line) usPerDegree() float64 { return (l[1][1] - l[0][1]) / (l[1][0] - l[0][0]) }

func (l line) pulse(angle float64) float64 { return l[0][1] + (angle/degree-l[0][0])*l.usPerDegree() }

// neutralPose is where the other joints wait while one is calibrated.
func neutralPose(file *armfile.Arm) kinematics.Joints {
	if file.Scene(file.Model.Chain, 0, nil).Legal(kinematics.Joints{}) {
		return kinematics.Joints{}
	}
	return file.Model.Ready
}

// posesFor lists the poses in which a joint may be judged, the best first. Two
// that are far apart halve the effect of an error in either.
func posesFor(file *armfile.Arm, j int) (poses []kinematics.Joints) {
	scene, neutral := file.Scene(file.Model.Chain, 0, nil), neutralPose(file)
	for _, turn := range []float64{45, -45, 0, 30, -30} {
		q := neutral
		if q[j] += turn * degree; scene.Legal(q) {
			poses = append(poses, q)
		}
	}
	return poses
}

func (f *flow) calibrateHobby() error {
	for _, joint := range f.File.Model.Chain.Joints {
		if joint.Kind != kinematics.Revolute {
			f.say("%s slides, so this arm is calibrated by points_deg_us in its arm file.", joint.Name)
			return nil
		}
	}
	c, err := rig.LoadCalibration(f.folder())
	if err != nil {
		return err
	}
	redo, restore := true, (*backup)(nil)
	switch {
	case len(c.Servos) == 0 && (!c.Unfinished || f.backups() == nil):
	case c.Unfinished:
		redo, restore, err = f.keepOrRedo(fmt.Sprintf("%d of the %d servos are calibrated.", len(c.Servos), len(f.File.Wiring)), "Go on with the rest")
	default:
		if redo, restore, err = f.keepOrRedo("The servos are calibrated.", "Keep that"); !redo && restore == nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if restore != nil {
		if err := f.backUp(f.folder(), nil); err != nil {
			return err
		}
		return f.store(restore.Calibration)
	}
	f.say("You move each servo in small steps until the arm matches a drawing, twice. A phone's\nspirit level or a sheet of paper folded corner to corner gives 45 degrees.\n" + jumpWarning)
	if yes, err := f.mayMove("Start the servos, one at a time?", c); !yes {
		return err
	}
	return f.onPulses(f.File.Servos, c.HobbyServos(f.File), func(j jogger) (err error) {
		if redo {
			if c, err = f.begin(nil); err != nil {
				return err
			}
		}
		return j.calibrateAll(c)
	})
}

func (j jogger) calibrateAll(c rig.Calibration) error {
	for i := range j.servos {
		if err := j.start(i, j.middle(i)); err != nil {
			return err
		}
	}
	j.say("A step is about a degree. Type + or - to see which way the servo goes, a number such as\n+10 or -0.5 for more or less, and ok when it is right. Type skip if it cannot get there.")
	neutral, joints := neutralPose(j.File), len(j.File.Model.Chain.Joints)
	for i, s := range j.servos {
		for c.Servos[s.Name].PointsDegUS == nil {
			find := j.findJoint
			if i == joints {
				find = j.findJaws
			}
			found, err := find(i)
			if err != nil {
				return err
			}
			c.Servos[s.Name] = rig.ServoCalibration{PointsDegUS: (*[2][2]float64)(found)}
		}
		c.Unfinished = i < len(j.servos)-1
		if err := j.store(c); err != nil {
			return err
		}
		if i < joints {
			j.say("%s is calibrated, and now goes to where %s.", s.Name, describeJoint(j.File, neutral, i))
			if err := j.glide(i, line(*c.Servos[s.Name].PointsDegUS).pulse(neutral[i])); err != nil {
				return err
			}
		}
	}
	j.say("Every servo is calibrated. The arm holds where it is.")
	return nil
}

// findJoint returns a joint's line, or nil if it must be found again.
func (j jogger) findJoint(i int) (*line, error) {
	s := j.servos[i]
	var points [][2]float64
	for _, q := range posesFor(j.File, i) {
		j.say("\n%s\nMove %s until %s.", drawJoint(j.File, q, i), s.Name, describeJoint(j.File, q, i))
		reached, err := j.jog(i)
		if err != nil {
			return nil, err
		}
		if reached {
			points = append(points, [2]float64{math.Round(q[i]/degree*100) / 100, math.Round(j.pulse(i))})
		}
		if len(points) == 2 {
			break
		}
	}
	refit := fmt.Sprintf("switch the servo supply off, refit the horn of %s so that the middle of its travel is nearer to where %s, and run `robotnode setup calibrate`",
		s.Name, describeJoint(j.File, neutralPose(j.File), i))
	if len(points) < 2 {
		return nil, fmt.Errorf("%s did not reach two poses: %s", s.Name, refit)
	}
	found := line(points)
	if slope := math.Abs(found.usPerDegree()); slope < leastUSPerDegree || slope > mostUSPerDegree {
		j.say("Those two poses make %.1f us a degree, and servos have about 7 to 17, so one was not as drawn. Once more.", slope)
		return nil, nil
	}
	// Every start is from the rest pose, and the next joints are judged from the neutral one.
	for _, angle := range []float64{j.File.Model.Rest[i], neutralPose(j.File)[i]} {
		if us := found.pulse(angle); us < s.MinUS || us > s.MaxUS {
			return nil, fmt.Errorf("%s must reach %.0f degrees, which would take %.0f us, outside its %.0f to %.0f: %s", s.Name, angle/degree, us, s.MinUS, s.MaxUS, refit)
		}
	}
	return &found, nil
}

// findJaws is findJoint for the jaws, which it leaves open: any narrower, and the
// robot must assume that they hold something.
func (j jogger) findJaws(i int) (*line, error) {
	const leastUS = 50
	gaps := j.File.Gripper.Gaps
	var points [][2]float64
	for n, mm := range []float64{gaps[0].MM, math.Floor(gaps.Widest()), math.Round((gaps[0].MM + gaps.Widest()) / 2)} {
		if len(points) != min(n, 1) {
			break
		}
		j.say("\nMove gripper until %s.", pick(mm == 0, "the fingertips just meet, without pressing", fmt.Sprintf("a ruler shows %.0f mm between the fingertips", mm)))
		reached, err := j.jog(i)
		if err != nil {
			return nil, err
		}
		if reached {
			points = append(points, [2]float64{gaps.Angle(mm) / degree, math.Round(j.pulse(i))})
		} else if n == 1 {
			j.say("Then give the arm file the true gaps_deg_mm, or the servo will strain whenever the jaws open.")
		}
	}
	if len(points) < 2 {
		return nil, errors.New("the jaws did not both close and open: switch the servo supply off, refit their horn so that they are half open in the middle of its travel, and run `robotnode setup calibrate`")
	}
	if math.Abs(points[1][1]-points[0][1]) < leastUS {
		j.say("The servo hardly moved between those two, so one was not as described. Once more.")
		return nil, nil
	}
	return new(line(points)), nil
}
