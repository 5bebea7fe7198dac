package kinematics

// stage is a moving link, with the fixed links before it folded in and its
// frame turned so that it moves about or along +Z. That makes any joint cost
// one product of frames and one turn in a plane.
type stage struct {
	drive
	origin Frame // in the frame of the stage before
	slides bool
}

// line is a joint's axis in the base frame.
type line struct{ point, direction Vec }

// fold works out the stages.
func (c *Chain) fold() {
	pending := Identity
	for i := range c.Links {
		link := &c.Links[i]
		pending = pending.Mul(&link.Origin)
		if link.Kind == Fixed {
			continue
		}
		aligned := Frame{R: Along(link.Axis)}
		c.stages = append(c.stages, stage{c.drives[i], pending.Mul(&aligned), link.Kind == Prismatic})
		pending = aligned.Relative(&Identity)
	}
	c.mount = pending
}

// Frames puts each link's frame, in the base frame, into the start of out.
func (c *Chain) Frames(q Joints, out *[MaxLinks]Frame) {
	parent := &Identity
	for i := range c.Links {
		link, d, frame := &c.Links[i], &c.drives[i], &out[i]
		frame.place(parent, &link.Origin)
		value := q[d.joint]*d.scale + d.offset
		switch link.Kind {
		case Revolute:
			frame.R.turn(link.Axis, value)
		case Prismatic:
			frame.P = frame.Apply(link.Axis.Scale(value))
		case Fixed:
		}
		parent = frame
	}
}

// Tool returns the tool's frame in the base frame.
func (c *Chain) Tool(q Joints) (tool Frame) {
	c.forward(&q, &tool, nil)
	return tool
}

// forward sets tool and, unless axes is nil, the axis of each stage.
func (c *Chain) forward(q *Joints, tool *Frame, axes *[MaxLinks]line) {
	*tool = c.stages[0].origin
	for i := range c.stages {
		s := &c.stages[i]
		if i > 0 {
			tool.place(tool, &s.origin)
		}
		if axes != nil {
			axes[i].point, axes[i].direction = tool.P, tool.R.Z
		}
		if value := q[s.joint]*s.scale + s.offset; s.slides {
			tool.P = tool.P.Add(tool.R.Z.Scale(value))
		} else {
			spin(&tool.R.X, &tool.R.Y, value)
		}
	}
	tool.place(tool, &c.mount)
}

// place sets f to parent.Mul(child) without copying frames. f may be parent.
func (f *Frame) place(parent, child *Frame) {
	r, p := &child.R, &child.P
	x, y, z := parent.R.X.X, parent.R.Y.X, parent.R.Z.X
	f.P.X = parent.P.X + x*p.X + y*p.Y + z*p.Z
	f.R.X.X = x*r.X.X + y*r.X.Y + z*r.X.Z
	f.R.Y.X = x*r.Y.X + y*r.Y.Y + z*r.Y.Z
	f.R.Z.X = x*r.Z.X + y*r.Z.Y + z*r.Z.Z
	x, y, z = parent.R.X.Y, parent.R.Y.Y, parent.R.Z.Y
	f.P.Y = parent.P.Y + x*p.X + y*p.Y + z*p.Z
	f.R.X.Y = x*r.X.X + y*r.X.Y + z*r.X.Z
	f.R.Y.Y = x*r.Y.X + y*r.Y.Y + z*r.Y.Z
	f.R.Z.Y = x*r.Z.X + y*r.Z.Y + z*r.Z.Z
	x, y, z = parent.R.X.Z, parent.R.Y.Z, parent.R.Z.Z
	f.P.Z = parent.P.Z + x*p.X + y*p.Y + z*p.Z
	f.R.X.Z = x*r.X.X + y*r.X.Y + z*r.X.Z
	f.R.Y.Z = x*r.Y.X + y*r.Y.Y + z*r.Y.Z
	f.R.Z.Z = x*r.Z.X + y*r.Z.Y + z*r.Z.Z
}

// turn rotates r about a unit axis given in r's own frame.
func (r *Rotation) turn(axis Vec, angle float64) {
	switch {
	case axis.X == 0 && axis.Y == 0:
		spin(&r.X, &r.Y, angle*axis.Z)
	case axis.X == 0 && axis.Z == 0:
		spin(&r.Z, &r.X, angle*axis.Y)
	case axis.Y == 0 && axis.Z == 0:
		spin(&r.Y, &r.Z, angle*axis.X)
	default:
		by := About(axis, angle)
		*r = r.Mul(&by)
	}
}

// spin turns two perpendicular axes in their plane, a towards b.
func spin(a, b *Vec, angle float64) {
	sin, cos := sincos(angle)
	a.X, b.X = a.X*cos+b.X*sin, b.X*cos-a.X*sin
	a.Y, b.Y = a.Y*cos+b.Y*sin, b.Y*cos-a.Y*sin
	a.Z, b.Z = a.Z*cos+b.Z*sin, b.Z*cos-a.Z*sin
}

// twist is how the tool moves for a unit of one joint's travel.
type twist struct{ linear, angular Vec }

// posture is everything that follows from a pose.
type posture struct {
	tool Frame
	axes [MaxLinks]line
}

// twists puts each driven joint's twist at p into the start of out.
func (c *Chain) twists(p *posture, out *[MaxJoints]twist) {
	clear(out[:len(c.Joints)])
	for i := range c.stages {
		s, axis := &c.stages[i], &p.axes[i]
		t, along := &out[s.joint], axis.direction.Scale(s.scale)
		if s.slides {
			t.linear = t.linear.Add(along)
			continue
		}
		t.linear = t.linear.Add(along.Cross(p.tool.P.Sub(axis.point)))
		t.angular = t.angular.Add(along)
	}
}
