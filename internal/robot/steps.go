package robot

import (
	"math"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// The default speeds of the tool, in mm/s: to a point, and for everything else.
const (
	PointSpeed  = 50.0
	TravelSpeed = 150.0
)

// Move goes to one target: Position, or else Pose, or else Joints.
type Move struct {
	Position *Vec
	// Relative makes Position an offset from where the tool is.
	Relative bool
	Pose     string
	// Joints gives some joints' angles by their index; the rest stay as they are.
	Joints map[int]float64
	// Pitch and Roll go with a Position. Nil keeps the present one, or the nearest possible.
	Pitch, Roll *float64
	Speed       float64 // 0 for the default
	Line        bool
}

func orNaN(given *float64) float64 {
	if given == nil {
		return math.NaN()
	}
	return *given
}

func (m Move) plan(p *plan) *Error {
	scene := p.scene(&p.situation)
	var target motion.Target
	asked, speed := "those joint angles", TravelSpeed
	switch {
	case m.Position != nil:
		target.Goal = kinematics.Goal{Position: *m.Position, Pitch: orNaN(m.Pitch), Roll: orNaN(m.Roll)}
		if m.Relative {
			target.Position = target.Position.Add(p.chain.Tool(p.pose).P)
		}
		asked, speed = motion.Point(target.Position), PointSpeed
		if roll := p.chain.RollJoint(); m.Roll != nil && roll >= 0 {
			if j := p.chain.Joints[roll]; *m.Roll < j.Min || *m.Roll > j.Max {
				return Errorf(InvalidParams, "roll_deg must be from %.0f to %.0f", math.Ceil(j.Min/kinematics.Degree), math.Floor(j.Max/kinematics.Degree))
			}
		}
	case m.Pose != "":
		q, err := p.lookUp(m.Pose)
		if err != nil {
			return err
		}
		target, asked = motion.To(p.nearlyLegal(scene, q)), "the pose "+m.Pose
	default:
		// A joint that is not named stays, unless it lies outside its limits.
		q := scene.Clamp(p.pose)
		if !scene.Legal(p.pose) {
			if path, err := scene.Escape(p.pose, speed); err == nil {
				q = path.To
			}
		}
		for j, angle := range m.Joints {
			q[j] = angle
		}
		target = motion.To(q)
	}
	if m.Speed > 0 {
		speed = m.Speed
	}
	path, err := p.route(scene, p.pose, target, speed, m.Line)
	if err != nil {
		return err.prefixed("cannot move to %s: ", asked)
	}
	p.follow(path, false)
	return nil
}

// nearlyLegal allows for a pose that was measured right at a joint's limit.
func (p *plan) nearlyLegal(scene *motion.Scene, q Joints) Joints {
	if inside := scene.Clamp(q); scene.Sweep(q, inside) < 1 {
		return inside
	}
	return q
}

// Grab closes the gripper.
type Grab struct {
	Force   float64 // above 0 and up to 1
	WidthMM float64 // the object's, or 0 if it is not known
}

func (g Grab) plan(p *plan) *Error {
	if err := p.checkGripper(g.WidthMM); err != nil {
		return err
	}
	// How far the jaws will close is not known, so the whole way is checked.
	if err := p.checkJaws(0); err != nil && !p.grip.Laden {
		return err
	}
	held := p.load
	p.work(gripper.Request{Close: true, Force: g.Force, WidthMM: g.WidthMM}, min(g.WidthMM, p.grip.WidthMM))
	if held != nil {
		p.load = held
	}
	return nil
}

// Release opens the gripper.
type Release struct {
	WidthMM float64 // 0 for the arm file's
}

func (r Release) plan(p *plan) *Error {
	if err := p.checkGripper(r.WidthMM); err != nil {
		return err
	}
	width := r.WidthMM
	if width == 0 {
		width = max(p.File.Gripper.OpenMM, min(p.grip.WidthMM+10, p.widest()))
	} else if p.grip.Laden && width <= p.grip.WidthMM {
		return Errorf(InvalidParams, "width_mm %s would not let go of an object %s mm wide; give more, or leave it out", motion.Number(width), motion.Number(p.grip.WidthMM))
	}
	// A person at the robot can always free what is caught in it.
	if err := p.checkJaws(width); err != nil && !p.action.whileLatched {
		return err
	}
	p.work(gripper.Request{WidthMM: width}, width)
	return nil
}

// widest returns how far the jaws open, or +Inf for a gripper that has none.
func (r *Robot) widest() float64 {
	if g := &r.File.Gripper; g.Kind == armfile.Jaws {
		return g.Gaps.Widest()
	}
	return math.Inf(1)
}

func (p *plan) checkGripper(width float64) *Error {
	switch {
	case p.Gripper == nil:
		return Errorf(NotReady, "this arm has no gripper")
	case width > p.widest():
		return Errorf(InvalidParams, "width_mm is %s, and the jaws open to %s mm", motion.Number(width), motion.Number(p.widest()))
	}
	return nil
}

// checkJaws refuses to swing the jaws to a width if that would hit something.
func (p *plan) checkJaws(width float64) *Error {
	const steps, slack = 16, 1.0
	floor := min(0, p.File.Scene(p.chain, p.grip.WidthMM, nil).Clearance(p.pose)) - slack
	for i := range steps {
		between := p.grip.WidthMM + (width-p.grip.WidthMM)*float64(i+1)/steps
		if scene := p.File.Scene(p.chain, between, nil); scene.Clearance(p.pose) < floor {
			return Errorf(Collision, "with the jaws at %s mm, %s; move clear first, or give another width_mm", motion.Number(between), scene.Violation(p.pose))
		}
	}
	return nil
}

// A limp arm with every joint this near to rest, in degrees, is folded.
const foldedAngle = 20

// Park folds the arm to rest, and lets go gently.
type Park struct{}

func (Park) plan(p *plan) *Error {
	if p.grip.Laden {
		return Errorf(NotReady, "the gripper holds something, or may, and parking would drop it; place or release it first")
	}
	// A limp arm that is already folded has nothing to gain from waking up.
	scene := p.scene(&p.situation)
	if p.engaged || min(p.farthest(p.pose, p.File.Parked), p.farthest(p.pose, scene.Rest)) > foldedAngle {
		path, err := p.route(scene, p.pose, motion.To(scene.Clamp(scene.Rest)), TravelSpeed, false)
		if err != nil {
			return err.prefixed("cannot fold to rest: ")
		}
		p.follow(path, false)
	}
	p.engaged = false
	p.then(letGoTime, func() error {
		if err := p.do(newLetGo(true)); err != nil || p.traits.Feedback {
			return err
		}
		return p.setAway(false)
	})
	if !p.traits.Feedback {
		p.note("pulses off; some servos go on holding")
	} else {
		p.note("the motors are off, and the arm is limp")
	}
	return nil
}

// Limp lets go of the arm gently where it is, and not of what it holds. It is for
// a [Hold], in which a person has been warned.
type Limp struct{}

func (Limp) plan(p *plan) *Error {
	if !p.traits.Feedback {
		return Errorf(NotReady, "these servos cannot tell where a hand has put them; move the arm there, and use `robotnode remember`")
	}
	p.engaged = false
	p.then(letGoTime, func() error { return p.do(newLetGo(false)) })
	return nil
}

var (
	_ Step = Stiffen{}
	_ Step = Wait(0)
)

// Stiffen powers the arm where it is.
type Stiffen struct{}

func (Stiffen) plan(p *plan) *Error {
	p.engage()
	return nil
}

// Wait does nothing for a time.
type Wait time.Duration

func (w Wait) plan(p *plan) *Error {
	p.then(time.Duration(w), func() error {
		select {
		case <-time.After(time.Duration(w)):
			return nil
		case <-p.ctx.Done():
			return interruption(p.ctx)
		}
	})
	return nil
}
