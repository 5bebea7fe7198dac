package gripper

// Gap is the distance between the jaws at one angle of their servo, in radians.
type Gap struct{ Angle, MM float64 }

// Gaps relates a servo's angle to the gap, by straight lines between two or more
// points. They start at closed and both numbers rise.
type Gaps []Gap

// Width returns the gap at an angle.
func (g Gaps) Width(angle float64) float64 {
	i := 1
	for i < len(g)-1 && g[i].Angle < angle {
		i++
	}
	a, b := g[i-1], g[i]
	return max(0, a.MM+(b.MM-a.MM)*(angle-a.Angle)/(b.Angle-a.Angle))
}

// Angle returns the angle for a gap, within the jaws' travel.
func (g Gaps) Angle(mm float64) float64 {
	i := 1
	for i < len(g)-1 && g[i].MM < mm {
		i++
	}
	a, b := g[i-1], g[i]
	return max(a.Angle, min(b.Angle, a.Angle+(b.Angle-a.Angle)*(mm-a.MM)/(b.MM-a.MM)))
}

// Widest returns the gap when the jaws are fully open.
func (g Gaps) Widest() float64 { return g[len(g)-1].MM }
