package armfile

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/motion"
)

// shapesFile holds rounded boxes and a hull for each link, the base first and
// the moving jaw last, fitted to the maker's meshes.
type shapesFile struct {
	HullMargin float64     `json:"hull_margin_mm"`
	Pairs      [][2]string `json:"checked_pairs"`
	Links      []struct {
		Name  string
		Hull  [][3]float64
		Boxes []struct {
			Center   [3]float64
			Rotation [9]float64
			Half     [3]float64 `json:"half_extents"`
			Radius   float64
		}
	}
}

func vec(v [3]float64) kinematics.Vec { return kinematics.Vec{X: v[0], Y: v[1], Z: v[2]} }

// bodies gives the arm its shapes: fitted ones, or else capsules; and its tool's.
func (f *File) bodies(c *checker, a *Arm) {
	m := &a.Model
	links := m.Chain.Links
	if f.Shapes != "" {
		f.fitted(c, a)
	} else {
		bare := *m
		if f.Tool.OffsetMM != nil {
			bare.Chain, _ = kinematics.NewChain(links[:len(links)-1])
		}
		radius := c.between("link_radius_mm", f.LinkRadiusMM, max(1, min(60, motion.Length(bare.Chain)/30)), 1, 500)
		m.Bodies = bare.Capsules(radius)
		if !c.require(len(m.Bodies) > 0, "every link has a length of 0") {
			return
		}
		m.Pairs, a.hand = m.LikelyPairs(), len(m.Bodies)-1
	}
	if tool := links[len(links)-1]; f.Tool.OffsetMM != nil && c.err == nil {
		// The tool is a rod whose round end is at the tool point.
		back := tool.Origin.P.Scale(-1)
		radius := min(c.between("radius_mm", f.Tool.RadiusMM, 4, 0, 200), back.Len())
		body := motion.Body{Name: tool.Name, Link: len(links) - 1, Boxes: []motion.Box{motion.Capsule(back, back.Scale(radius/max(back.Len(), 1)), radius)}}
		if or(f.Tool.TouchesTable, false) {
			const press = 1.5
			body.Hull, body.Sink = []kinematics.Vec{{}, back}, press
		}
		a.carry(m, body)
	}
}

func (f *File) fitted(c *checker, a *Arm) {
	var shapes shapesFile
	data, err := embedded.ReadFile("arms/" + f.Shapes + "-shapes.json")
	if !c.require(err == nil && json.Unmarshal(data, &shapes) == nil, `shapes = %q: only "so101" is built in`, f.Shapes) {
		return
	}
	m, index := &a.Model, map[string]int{}
	for i, link := range shapes.Links {
		body := motion.Body{
			Name: strings.ReplaceAll(strings.TrimSuffix(link.Name, "_link"), "_", " "), Sink: -shapes.HullMargin,
			Link: slices.IndexFunc(m.Chain.Links, func(l kinematics.Link) bool { return l.Name == link.Name }),
		}
		if i == len(shapes.Links)-1 {
			if a.Gripper.Kind != Jaws {
				break
			}
			c.require(f.Gripper.HingeXYZMM != nil, "shapes = %q needs the gripper's hinge_xyz_mm", f.Shapes)
			body.Name, body.Link, a.jaw = "moving jaw", m.Bodies[i-1].Link, i
		} else {
			c.require(i == 0 || body.Link >= 0, "shapes = %q needs a link named %q", f.Shapes, link.Name)
			a.hand = i
		}
		for _, corner := range link.Hull {
			body.Hull = append(body.Hull, vec(corner))
		}
		for _, box := range link.Boxes {
			column := func(k int) kinematics.Vec {
				return vec([3]float64{box.Rotation[k], box.Rotation[3+k], box.Rotation[6+k]})
			}
			frame := kinematics.Frame{R: kinematics.Rotation{X: column(0), Y: column(1), Z: column(2)}, P: vec(box.Center)}
			body.Boxes = append(body.Boxes, motion.Box{Frame: frame, Half: vec(box.Half), Radius: box.Radius})
		}
		m.Bodies, index[link.Name] = append(m.Bodies, body), i
	}
	for _, pair := range shapes.Pairs {
		if second, ok := index[pair[1]]; ok {
			m.Pairs = append(m.Pairs, [2]int{index[pair[0]], second})
		}
	}
}
