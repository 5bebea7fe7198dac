package robot

import (
	"slices"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

const (
	// An arm within these of where its last move meant to end is taken to be there,
	// so that the encoders' rounding does not add up over many small moves.
	trustedMM, trustedAngle = 1.5, 0.5
	// Plans keep this far inside a bus servo's travel, to leave room to correct sag.
	sagRoom = 2 * kinematics.Degree
)

// situation is all that planning needs to know of the robot, now or after some steps.
type situation struct {
	pose    Joints
	engaged bool // every joint is at full strength
	grip    gripper.Status
	load    *load // what the gripper has, if it is laden
	// chain has the arm's limits, narrowed to the servos' travel.
	chain *kinematics.Chain
	// hot names a servo that is too hot for most steps.
	hot      string
	hotTempC float64
	lag      float64 // as in a reading
}

// load is an object in the gripper.
type load struct {
	box motion.Box // in the tool's frame
	// upright is the pose in which it was picked, or nil if that is not known.
	upright *Pose
}

// situation returns the robot as it is, or why it cannot act. A local release
// needs only the gripper to work.
func (r *Robot) situation(a *action) (situation, *Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.seen
	if err := r.unreadyLocked(); err != nil && (!a.whileLatched || s.fault != nil || !r.traits.Feedback && !s.grip.Servo.Powered && !s.grip.Laden) {
		return situation{}, err
	}
	now := situation{engaged: true, grip: s.grip, lag: s.lag}
	now.pose, _ = r.poseLocked()
	if name, tempC := r.hottest(s); tempC >= HotC {
		now.hot, now.hotTempC = name, tempC
	}
	chain, trusted := r.File.Model.Chain, r.intended != nil && r.farthest(*r.intended, now.pose) <= trustedAngle
	for j := range r.joints() {
		now.engaged = now.engaged && engaged(&s.joints[j])
	}
	if trusted && now.engaged && r.traits.Feedback && chain.Tool(*r.intended).P.Dist(chain.Tool(now.pose).P) <= trustedMM {
		now.pose = *r.intended
	}
	if s.grip.Laden {
		if now.load = r.carried; now.load == nil {
			now.load = r.guessLoad(s.grip.WidthMM)
		}
	}
	var err error
	if now.chain, err = r.chainLocked(); err != nil {
		return now, Errorf(NotReady, "the servos' calibrated travel does not fit the arm file (%v); calibrate again with `robotnode setup`", err)
	}
	return now, nil
}

// guessLoad stands a ball in for an object of which only the width is known.
func (r *Robot) guessLoad(width float64) *load {
	centre := r.File.Gripper.Centre(width, width)
	return &load{box: motion.Capsule(centre, centre, width/2)}
}

// narrowed is the arm's chain for one calibration.
type narrowed struct {
	travel [kinematics.MaxJoints]servo.Calibration
	chain  *kinematics.Chain
}

func (r *Robot) chainLocked() (*kinematics.Chain, error) {
	var travel [kinematics.MaxJoints]servo.Calibration
	for j := range r.joints() {
		travel[j] = r.seen.joints[j].Calibration
	}
	if r.limits.chain != nil && r.limits.travel == travel {
		return r.limits.chain, nil
	}
	links, room := slices.Clone(r.File.Model.Chain.Links), 0.0
	if r.traits.Feedback {
		room = sagRoom
	}
	for j, joint := range r.joints() {
		if t, link := travel[j], &links[joint.Link]; t.Min < t.Max {
			link.Min, link.Max = max(link.Min, t.Min+room), min(link.Max, t.Max-room)
		}
	}
	chain, err := kinematics.NewChain(links)
	r.limits = narrowed{travel, chain}
	return chain, err
}

func (r *Robot) scene(s *situation) *motion.Scene {
	var held *motion.Box
	if s.load != nil {
		held = &s.load.box
	}
	return r.File.Scene(s.chain, s.grip.WidthMM, held)
}

// Scene returns the arm as the planner now sees it: with the limits in force, the
// jaws as they are, and what they hold.
func (r *Robot) Scene() *motion.Scene {
	s, _ := r.situation(&action{whileLatched: true})
	if s.chain == nil {
		s.chain = r.File.Model.Chain
	}
	return r.scene(&s)
}
