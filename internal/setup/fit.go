package setup

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
)

// The arithmetic of a trim. A ruler lies along the arm's centre line, and the
// fingertip touches the table at some of its marks. Where the ruler starts is not
// known, since the base frame's origin is hidden inside the base, so that is
// fitted along with the joints' zeros.

const (
	rulerMM = 300
	// The front of the base is taken to be about this far ahead of its first
	// joint, only so as to choose marks that are within reach.
	baseFrontMM = 30
	// A zero is expected to be right within this, and a touch within 1 mm. That
	// settles whatever the touches leave open.
	usualZeroError = 6 * degree
)

// mark is a place on the ruler, and about how steeply the hand is to come down on it.
type mark struct{ mm, pitch float64 }

// touch is the pose, without trims, in which the fingertip was on a mark.
type touch struct {
	mark
	q kinematics.Joints
}

// fingertip returns, in the tool's frame, the end of the finger that has the tool point.
func fingertip(file *armfile.Arm) (tip kinematics.Vec) {
	frames, hand := framesAt(file.Model.Chain, kinematics.Joints{}), file.Model.Bodies[file.Hand()]
	for _, corner := range hand.Hull {
		tip.Z = max(tip.Z, frames[len(frames)-1].Unapply(frames[hand.Link].Apply(corner)).Z)
	}
	return tip
}

// planMarks chooses marks near and far, with the hand steep and flat, since only
// poses that differ can tell one joint's error from another's.
func planMarks(file *armfile.Arm) (marks []mark) {
	const clearMM, marginMM = 20, 30
	chain := file.Model.Chain
	if !chain.HasPitch() {
		return nil
	}
	scene, start := file.Scene(chain, 0, nil), framesAt(chain, kinematics.Joints{})[0].P.X+baseFrontMM
	for _, pitch := range []float64{90 * degree, 60 * degree, 30 * degree} {
		span := scene.Span(file.Model.TableZ+clearMM, pitch)
		if span == nil {
			continue
		}
		near, far := max(0, span[0]+marginMM-start), min(rulerMM, span[1]-marginMM-start)
		for share := 0.0; share <= 1 && near < far; share += 0.5 {
			marks = append(marks, mark{10 * math.Round((near+(far-near)*share)/10), pitch})
		}
	}
	return marks
}

// trimmer fits the touches of one arm.
type trimmer struct {
	chain *kinematics.Chain
	tip   kinematics.Vec
	table float64
}

func newTrimmer(file *armfile.Arm) trimmer {
	return trimmer{file.Model.Chain, fingertip(file), file.Model.TableZ}
}

func plus(q, trims kinematics.Joints) kinematics.Joints {
	for j := range q {
		q[j] += trims[j]
	}
	return q
}

// misses returns how far from its mark each touch is reckoned to be, with the
// ruler slid along to suit them best.
func (t trimmer) misses(touches []touch, trims kinematics.Joints) []kinematics.Vec {
	misses, slide := make([]kinematics.Vec, len(touches)), 0.0
	for i, touch := range touches {
		tool := t.chain.Tool(plus(touch.q, trims))
		misses[i] = tool.Apply(t.tip).Sub(kinematics.Vec{X: touch.mm, Z: t.table})
		slide += misses[i].X / float64(len(touches))
	}
	for i := range misses {
		misses[i].X -= slide
	}
	return misses
}

// fit returns the trims with the least squared misses, by Gauss-Newton steps. A
// roll joint hardly moves the fingertip, so it gets none.
func (t trimmer) fit(touches []touch) (trims kinematics.Joints) {
	const steps, delta, pull = 8, 1e-6, 1 / (usualZeroError * usualZeroError)
	n := len(t.chain.Joints)
	if t.chain.RollJoint() >= 0 {
		n--
	}
	for range steps {
		misses, slopes := t.misses(touches, trims), make([][]kinematics.Vec, n)
		for j := range n {
			moved := trims
			moved[j] += delta
			slopes[j] = t.misses(touches, moved)
			for i, miss := range misses {
				slopes[j][i] = slopes[j][i].Sub(miss).Scale(1 / delta)
			}
		}
		rows := make([][]float64, n)
		for j := range n {
			rows[j] = make([]float64, n+1)
			rows[j][j], rows[j][n] = pull, -pull*trims[j]
			for i, miss := range misses {
				for k := range n {
					rows[j][k] += slopes[j][i].Dot(slopes[k][i])
				}
				rows[j][n] -= slopes[j][i].Dot(miss)
			}
		}
		for j, change := range eliminate(rows) {
			trims[j] += change
		}
	}
	return trims
}

// eliminate solves positive definite equations, each row ending in its right-hand side.
func eliminate(rows [][]float64) (solution []float64) {
	for j, pivot := range rows {
		for i, row := range rows {
			if ratio := row[j] / pivot[j]; i != j {
				for k := range row {
					row[k] -= ratio * pivot[k]
				}
			}
		}
	}
	for j, row := range rows {
		solution = append(solution, row[len(rows)]/row[j])
	}
	return solution
}

// meanMiss returns the mean length of the misses.
func (t trimmer) meanMiss(touches []touch, trims kinematics.Joints) (mm float64) {
	for _, miss := range t.misses(touches, trims) {
		mm += miss.Len() / float64(len(touches))
	}
	return mm
}

// oddOne returns the touch without which the others agree best, and how far the
// fit of those others puts it from its mark.
func (t trimmer) oddOne(touches []touch) (odd int, mm float64) {
	least := math.Inf(1)
	for i := range touches {
		others := slices.Delete(slices.Clone(touches), i, i+1)
		trims := t.fit(others)
		if mean := t.meanMiss(others, trims); mean < least {
			least, odd, mm = mean, i, t.misses(touches, trims)[i].Len()
		}
	}
	return odd, mm
}

// meanShift returns how far apart two sets of trims put the tool, on average over
// the poses that the arm may take.
func meanShift(file *armfile.Arm, a, b kinematics.Joints) (mm float64) {
	const tries = 400
	chain, random, legal := file.Model.Chain, rand.New(rand.NewPCG(1, 1)), 0.0
	scene := file.Scene(chain, 0, nil)
	for range tries {
		if q := scene.Random(random); scene.Legal(q) {
			mm += chain.Tool(plus(q, a)).P.Dist(chain.Tool(plus(q, b)).P)
			legal++
		}
	}
	return mm / max(1, legal)
}
