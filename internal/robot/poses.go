package robot

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/store"
)

var builtinPoses = []string{"ready", "rest", "clear"}

func unfitForName(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune(" _.-", r)
}

// fold makes names that differ only in case or in spacing the same.
func fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// PoseNames lists the built-in poses, and then the remembered ones.
func (r *Robot) PoseNames() []string { return slices.Concat(builtinPoses, r.poses.Names()) }

// Pose returns the joints of a pose, under the calibration now in force.
func (r *Robot) Pose(name string) (Joints, error) {
	q, err := r.lookUp(name)
	if err != nil {
		return q, err
	}
	return q, nil
}

func (r *Robot) lookUp(name string) (q Joints, err *Error) {
	if i := slices.Index(builtinPoses, fold(name)); i >= 0 {
		return []Joints{r.File.Model.Ready, r.File.Model.Rest, r.File.Clear}[i], nil
	}
	pose, known := r.poses.Get(fold(name))
	if !known {
		const listed = 40
		names, more := r.PoseNames(), ""
		if len(names) > listed {
			names, more = names[:listed], ", and more that robot.describe lists"
		}
		return q, Errorf(InvalidParams, "there is no pose %.60q; the poses are %s%s", name, strings.Join(names, ", "), more)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for j, joint := range r.joints() {
		angle, ok := pose.JointsDeg[joint.Name]
		if !ok {
			return q, Errorf(InvalidParams, "the pose %q has no angle for %s, since the arm file has changed; remember it again", name, joint.Name)
		}
		q[j] = angle * motion.Unit(joint)
		if raw, ok := pose.Raw[joint.Name]; ok && r.seen.joints[j].RawScale != 0 {
			c := r.seen.joints[j].Calibration
			shift := (raw-c.RawZero)/c.RawScale - q[j]
			if joint.Kind == kinematics.Revolute {
				shift = math.Remainder(shift, 2*math.Pi) // an encoder's counts repeat each turn
			}
			q[j] += shift
		}
	}
	return q, nil
}

// CheckPoseName says why a pose cannot be given a name, or returns nil.
func CheckPoseName(name string) error {
	switch name = fold(name); {
	case slices.Contains(builtinPoses, name):
		return Errorf(InvalidParams, "the pose %q is built in and cannot be changed; choose another name", name)
	case name == "" || utf8.RuneCountInString(name) > 48 || strings.ContainsFunc(name, unfitForName):
		return Errorf(InvalidParams, "name %.60q must be 1 to 48 letters, digits, spaces, dots, dashes or underscores", name)
	}
	return nil
}

// Remember names the present pose.
func (r *Robot) Remember(name string) error {
	if status := r.Status(); status.Action != "" {
		return r.located(Errorf(Busy, "the arm is busy with %s; remember the pose once that has ended", status.Action))
	}
	return r.remember(name)
}

// Remember names the present pose.
func (h *Hold) Remember(name string) error { return h.r.remember(name) }

func (r *Robot) remember(name string) error {
	if err := CheckPoseName(name); err != nil {
		return err
	}
	now, err := r.situation(&action{})
	if err != nil {
		return r.located(err)
	}
	pose := &store.Pose{JointsDeg: map[string]float64{}, Raw: map[string]float64{}}
	r.mu.Lock()
	for j, joint := range r.joints() {
		pose.JointsDeg[joint.Name] = now.pose[j] / motion.Unit(joint)
		if c := r.seen.joints[j].Calibration; c.RawScale != 0 {
			pose.Raw[joint.Name] = c.RawZero + c.RawScale*now.pose[j]
		}
	}
	r.mu.Unlock()
	return r.setPose(name, pose)
}

// Forget removes a remembered pose.
func (r *Robot) Forget(name string) error {
	if err := CheckPoseName(name); err != nil {
		return err
	}
	if _, known := r.poses.Get(fold(name)); !known {
		_, err := r.Pose(name)
		return err
	}
	return r.setPose(name, nil)
}

func (r *Robot) setPose(name string, pose *store.Pose) error {
	switch err := r.poses.Set(fold(name), pose); {
	case errors.Is(err, store.ErrTooManyPoses):
		return Errorf(InvalidParams, "%v", err)
	case err != nil:
		return Errorf(Hardware, "the poses could not be stored, and are as they were: %v", err)
	}
	return nil
}
