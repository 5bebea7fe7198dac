package mock

import (
	"math"
	"slices"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// Object is a square block or a round cup, standing upright. Lengths are millimetres.
type Object struct {
	Name  string `json:"name"`
	Color string `json:"color"` // as #rrggbb
	// X, Y and Z are its centre.
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Z      float64 `json:"z"`
	Width  float64 `json:"width_mm"`
	Height float64 `json:"height_mm"`
	Cup    bool    `json:"cup,omitempty"`
	Held   bool    `json:"held,omitempty"`
	// Touched is set once the arm, or what it holds, has run into it. See [Robot.WatchTouches].
	Touched bool `json:"-"`
}

// DefaultObjects is what stands on the table of the mock that `robotnode run` starts.
var DefaultObjects = []Object{
	{Name: "red block", Color: "#d9352c", X: 200, Y: 80, Width: 25, Height: 25},
	{Name: "blue block", Color: "#2f62d6", X: 200, Y: -80, Width: 25, Height: 25},
	{Name: "cup", Color: "#e8b923", X: 130, Y: -170, Width: 90, Height: 70, Cup: true},
}

const (
	cupWall = 2.0
	// Fingers are this long and this wide, and end this far past the tool point.
	fingerLength, fingerWidth, fingerTip = 50.0, 10.0, 6.0
	// Suction holds what is this near.
	suctionReach = 5.0
	// The arm's shapes are larger than the arm, so they may overlap this much unfelt.
	unfelt = 2.0
)

// table is the objects, and the one that is held.
type table struct {
	objects  []*Object
	held     *Object
	inHand   kinematics.Vec // its centre in the tool's frame
	watching bool
	felt     kinematics.Joints // the pose at which touches were last looked for
}

func (o *Object) centre() kinematics.Vec { return kinematics.Vec{X: o.X, Y: o.Y, Z: o.Z} }

// Add stands objects on whatever is beneath their X and Y.
func (r *Robot) Add(objects ...Object) {
	defer r.lock()()
	for _, o := range objects {
		o.Z = math.Inf(1)
		r.objects = append(r.objects, &o)
		r.settle(&o)
	}
}

// Remove takes an object away, from the table or out of the gripper.
func (r *Robot) Remove(name string) {
	defer r.lock()()
	r.objects = slices.DeleteFunc(r.objects, func(o *Object) bool { return o.Name == name })
	if r.held != nil && r.held.Name == name {
		r.held = nil
	}
}

// Objects returns the objects as they now are.
func (r *Robot) Objects() []Object {
	defer r.lock()()
	objects := make([]Object, len(r.objects))
	for i, o := range r.objects {
		objects[i] = *o
	}
	return objects
}

// WatchTouches has the robot mark what it runs into, which costs time.
func (r *Robot) WatchTouches() {
	defer r.lock()()
	r.watching = true
}

// settle drops an object onto the highest thing beneath its centre.
func (r *Robot) settle(o *Object) {
	floor := r.arm.Model.TableZ
	for _, under := range r.objects {
		top := under.Z + under.Height/2
		over := max(math.Abs(o.X-under.X), math.Abs(o.Y-under.Y)) < under.Width/2
		if under.Cup {
			top, over = under.Z-under.Height/2+cupWall, math.Hypot(o.X-under.X, o.Y-under.Y) < under.Width/2
		}
		if under != o && !under.Held && over && top < o.Z {
			floor = max(floor, top)
		}
	}
	o.Z = floor + o.Height/2
}

// between returns an object's centre in the tool's frame, and whether it lies
// between the fingers, or under the suction cup.
func (r *Robot) between(o *Object) (kinematics.Vec, bool) {
	tool, hand := r.tool(), &r.arm.Gripper
	p := tool.Unapply(o.centre())
	if hand.Kind == armfile.Switch {
		return p, !o.Cup && math.Hypot(p.X, p.Y) < o.Width/2 && p.Z < o.Height/2+suctionReach && p.Z > 0
	}
	gap := r.gap()
	depth := max(o.Width, o.Height) / 2
	return p, !o.Cup && math.Abs(p.X-hand.Centre(gap, 0).X) <= (gap-o.Width)/2+unfelt &&
		math.Abs(p.Y) < (o.Width+fingerWidth)/2-unfelt && p.Z-depth < fingerTip-unfelt && p.Z > -fingerLength
}

// grip lets the gripper push, take, carry and drop objects.
func (r *Robot) grip() {
	hand, tool := &r.arm.Gripper, r.tool()
	if hand.Kind == armfile.NoGripper {
		return
	}
	// Jaws hold only while they press on the object.
	squeezed := func(o *Object) bool {
		if r.Jaw == nil {
			return r.sucking
		}
		return r.gap() <= o.Width+0.1 && r.Jaw.load < -friction/2
	}
	if o := r.held; o != nil {
		p := tool.Apply(r.inHand)
		if o.X, o.Y, o.Z = p.X, p.Y, p.Z; !squeezed(o) {
			o.Held, r.held = false, nil
			r.settle(o)
		}
		return
	}
	if r.Jaw != nil {
		r.Jaw.objectAngle = math.Inf(-1)
	}
	for _, o := range r.objects {
		p, between := r.between(o)
		if !between {
			continue
		}
		if r.Jaw != nil {
			// Closing jaws slide it along the table.
			gap := r.gap()
			middle, play := hand.Centre(gap, 0).X, max(0, gap-o.Width)/2
			push := max(middle-play, min(middle+play, p.X)) - p.X
			if r.Jaw.velocity < 0 || squeezed(o) {
				o.X, o.Y = o.X+push*tool.R.X.X, o.Y+push*tool.R.X.Y
			}
			r.Jaw.objectAngle = min(r.Jaw.angle, hand.Gaps.Angle(o.Width))
		}
		if squeezed(o) {
			o.Held, r.held, r.inHand = true, o, tool.Unapply(o.centre())
		}
		return
	}
}

// feel marks the objects that the arm, or what it holds, overlaps.
func (r *Robot) feel() {
	if !r.watching || r.solid.Sweep(r.felt, r.pose) < 2*unfelt {
		return
	}
	r.felt = r.pose
	var arm []motion.Box
	for _, o := range r.objects {
		if o.Held || o.Touched || o.centre().Dist(r.tool().P) > 200 || r.tool().P.Z > o.Z+o.Height/2+60 {
			continue
		}
		if r.arm.Gripper.Kind != armfile.NoGripper {
			if _, between := r.between(o); between {
				continue
			}
		}
		if arm == nil {
			if arm = slices.Concat(r.arm.Scene(r.arm.Model.Chain, r.gap(), nil).Placed(r.pose)...); r.held != nil {
				arm = append(arm, r.held.boxes()...)
			}
		}
		bound := motion.Capsule(o.centre(), o.centre(), math.Hypot(o.Width, o.Height)/2+cupWall)
		for i := range arm {
			if arm[i].Gap(&bound, 0) >= 0 {
				continue
			}
			for _, part := range o.boxes() {
				o.Touched = o.Touched || arm[i].Gap(&part, -unfelt) < -unfelt
			}
		}
	}
}

// boxes returns an object's shape. A block may stand at any angle, so it is the
// eight-sided post within it; a cup is a ring of staves.
func (o *Object) boxes() []motion.Box {
	const slabs, staves = 4, 16
	sin, cos := math.Sincos(math.Pi / 2 / slabs)
	count, step, out := slabs, math.Pi/slabs, 0.0
	half := kinematics.Vec{X: o.Width / 2 * cos, Y: o.Width / 2 * sin, Z: o.Height / 2}
	if o.Cup {
		count, step, out = staves, 2*math.Pi/staves, o.Width/2
		half.X, half.Y = cupWall/2, out*step/2
	}
	boxes := make([]motion.Box, count)
	for i := range boxes {
		turn := kinematics.About(kinematics.Upright.Z, step*float64(i))
		boxes[i] = motion.Box{Frame: kinematics.Frame{R: turn, P: o.centre().Add(turn.X.Scale(out))}, Half: half}
	}
	return boxes
}
