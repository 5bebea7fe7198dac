package armfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// A joint's speed, in its unit a second, unless the file or a URDF gives less.
const defaultSpeed = 120

var jointKinds = map[string]kinematics.Kind{
	"revolute": kinematics.Revolute, "continuous": kinematics.Revolute,
	"prismatic": kinematics.Prismatic, "fixed": kinematics.Fixed,
}

// chain builds the kinematic chain, from the URDF or the file's own joints.
func (f *File) chain(c *checker, a *Arm) {
	links := f.urdfLinks(c)
	for i := range links {
		if limit := defaultSpeed * motion.Unit(kinematics.Joint{Kind: links[i].Kind}); !(links[i].Speed > 0 && links[i].Speed < limit) {
			links[i].Speed = 0
		}
	}
	seen := map[string]bool{}
	for _, entry := range f.Joints {
		c.require(entry.Name != "" && !seen[entry.Name], "every joint needs a name of its own, and %q is not one", entry.Name)
		seen[entry.Name] = true
		i := slices.IndexFunc(links, func(l kinematics.Link) bool { return l.Joint == entry.Name })
		if f.URDF == "" {
			i = len(links)
			links = append(links, kinematics.Link{
				Name: entry.Name, Joint: entry.Name, Kind: kinematics.Revolute,
				Origin: kinematics.Identity, Axis: kinematics.Upright.Z, Min: math.NaN(), Max: math.NaN(),
			})
		}
		if c.require(i >= 0, "joint %q is not between base and tip in the URDF", entry.Name) {
			entry.apply(c, &links[i])
		}
	}
	if f.Tool.OffsetMM != nil {
		origin := kinematics.Frame{R: kinematics.Upright, P: c.vec("offset_mm", f.Tool.OffsetMM, kinematics.Vec{})}
		links = append(links, kinematics.Link{Name: cmp.Or(f.Tool.Name, "tool"), Origin: origin})
	} else {
		c.require(f.Tool.Name == "" && f.Tool.RadiusMM == nil && f.Tool.TouchesTable == nil, "[tool] needs offset_mm")
	}
	c.require(len(links) > 0, "it needs extends, urdf or [[joints]]")
	// The time that a joint takes to reach full speed at full acceleration.
	ramp := c.between("ramp_ms", f.RampMS, 200, 20, 5000) / 1000
	if c.err != nil {
		return
	}
	if a.Model.Chain, c.err = kinematics.NewChain(links); c.err != nil {
		return
	}
	for _, joint := range a.Model.Chain.Joints {
		speed := cmp.Or(joint.Speed, defaultSpeed*motion.Unit(joint))
		a.Model.Limits = append(a.Model.Limits, motion.Limits{Speed: speed, Accel: speed / ramp, Jerk: 2 * speed / ramp / ramp})
	}
}

func (f *File) urdfLinks(c *checker) (links []kinematics.Link) {
	if f.URDF == "" {
		c.require(f.Base == "" && f.Tip == "", "base and tip name links of a URDF, and there is no urdf")
		return nil
	}
	file, err := openOrdinary(f.URDF)
	if err == nil {
		defer file.Close()
		links, err = kinematics.ReadURDF(file, f.Base, f.Tip)
	}
	c.require(err == nil, "urdf %q: %w", f.URDF, err)
	return links
}

// apply sets in link what the entry gives.
func (e *JointEntry) apply(c *checker, link *kinematics.Link) {
	key := func(name string) string { return fmt.Sprintf("joint %q: %s", e.Name, name) }
	link.Name = cmp.Or(e.Link, link.Name)
	if e.Type != "" {
		kind, known := jointKinds[e.Type]
		c.require(known, "%s = %q: it must be revolute, continuous, prismatic or fixed", key("type"), e.Type)
		if link.Kind = kind; e.Type == "continuous" {
			link.Min, link.Max = math.Inf(-1), math.Inf(1)
		}
	}
	link.Origin.P = c.vec(key("xyz_mm"), e.XYZMM, link.Origin.P)
	link.Axis = c.vec(key("axis"), e.Axis, link.Axis)
	if c.require(e.RPYDeg == nil || e.RPYRad == nil, "%s cannot go with rpy_rad", key("rpy_deg")) && (e.RPYDeg != nil || e.RPYRad != nil) {
		rpy := c.vec(key("rpy_rad"), e.RPYRad, c.vec(key("rpy_deg"), e.RPYDeg, kinematics.Vec{}).Scale(degree))
		link.Origin.R = kinematics.RPY(rpy.X, rpy.Y, rpy.Z)
	}
	if e.Mimic != "" {
		link.Mimic = &kinematics.Mimic{Joint: e.Mimic, Multiplier: or(e.MimicMultiplier, 1)}
	}
	c.require(e.Mimic != "" || e.MimicMultiplier == nil, "%s needs mimic", key("mimic_multiplier"))

	unit, suffix := degree, "deg"
	given, other := [3]*float64{e.MinDeg, e.MaxDeg, e.SpeedDegS}, [3]*float64{e.MinMM, e.MaxMM, e.SpeedMMS}
	if link.Kind == kinematics.Prismatic {
		unit, suffix, given, other = 1, "mm", other, given
	}
	if link.Kind == kinematics.Fixed || link.Mimic != nil {
		c.require(given == [3]*float64{} && other == given && e.ID == nil && e.Channel == nil, "%s", key("a fixed or mimic joint takes no limits and no servo"))
		return
	}
	c.require(other == [3]*float64{}, "%s", key("its limits and speed must be in "+suffix))
	link.Min, link.Max = or(given[0], link.Min/unit)*unit, or(given[1], link.Max/unit)*unit
	c.require(link.Min < link.Max, "%s", key("it needs a min_"+suffix+" below its max_"+suffix))
	if given[2] != nil {
		link.Speed = c.between(key("speed_"+suffix+"_s"), given[2], 0, 1, 1000) * unit
	}
}
