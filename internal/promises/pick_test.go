package promises

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

func transfer(o mock.Object, x, y, z float64) string {
	return fmt.Sprintf(`{"steps":[{"command":"robot.pick","params":{"x":%g,"y":%g,"z":%g,"width_mm":%g}},{"command":"robot.place","params":{"x":%g,"y":%g,"z":%g}}]}`,
		o.X, o.Y, o.Z, o.Width, x, y, z)
}

func TestEveryArmPicksAndPlaces(t *testing.T) {
	t.Parallel()
	everyArm(t, func(r *rig) {
		r.carrying()
		x, y := r.spot(0.4)
		a := r.do(command.Place, `{"x":%g,"y":%g,"z":%g}`, x, y, r.file.Model.TableZ)
		block := r.Objects()[0]
		r.check(a.State == "open" && !block.Held && math.Hypot(block.X-x, block.Y-y) < 4, "%+v; %s", block, a.Raw)
	})
}

func TestRandomScenes(t *testing.T) {
	t.Parallel()
	running(t, "so101", func(r *rig) {
		r.WatchTouches()
		r.Record(nil)
		random := rand.New(rand.NewPCG(1, 1))
		good, scenes := 0, cases(500)
		var took []int64
		for scene := range scenes {
			// A block, where it goes, and two others, all at least 90 mm apart.
			var spots []vec
			for len(spots) < 4 {
				radius, bearing := 130+170*random.Float64(), (random.Float64()-0.5)*160*degree
				spot, free := vec{X: 39 + radius*math.Cos(bearing), Y: radius * math.Sin(bearing)}, true
				for _, other := range append(spots, vec{X: r.tip().X, Y: r.tip().Y}) {
					free = free && spot.Dist(other) > 90
				}
				if free {
					spots = append(spots, spot)
				}
			}
			for i, spot := range spots[1:] {
				size := 18 + 22*random.Float64()
				r.Add(mock.Object{Name: fmt.Sprint(i), X: spot.X, Y: spot.Y, Width: size, Height: size})
			}
			a := r.local(command.Sequence, transfer(r.Objects()[0], spots[0].X, spots[0].Y, r.file.Model.TableZ))
			objects := r.Objects()
			miss := math.Hypot(objects[0].X-spots[0].X, objects[0].Y-spots[0].Y)
			if a.Code == "" && miss < 3 && !objects[0].Held && !objects[0].Touched && !objects[1].Touched && !objects[2].Touched {
				good, took = good+1, append(took, a.DurationMS)
			} else {
				t.Logf("scene %d: %.1f mm off %v; %s %+v", scene, miss, spots[0], a.Message, objects)
				r.local(command.Grab, `{"action":"release"}`)
			}
			for _, o := range objects {
				r.Remove(o.Name)
			}
		}
		r.check(good*100 >= scenes*99, "only %d of %d scenes", good, scenes)
		slices.Sort(took)
		t.Logf("%d of %d scenes; the median took %d ms of the arm's time, and the slowest %d", good, scenes, took[good/2], took[good-1])
		// Two swings across the whole reach are over 1.5 m at the default 150 mm/s.
		r.check(took[good*99/100] < 15000, "too slow")
	})
}

func TestStackingAndACupInFifteenSecondsEach(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.WatchTouches()
		r.Add(mock.DefaultObjects...)
		r.Add(mock.Object{Name: "narrow cup", X: 130, Y: 190, Width: 70, Height: 70, Cup: true})
		limit := nodetest.WithTimeout(15 * time.Second)
		red, blue, cup := r.Objects()[0], r.Objects()[1], r.Objects()[2]

		r.must(r.call(command.Sequence, transfer(red, blue.X, blue.Y, blue.Z+blue.Height/2), limit))
		red = r.Objects()[0]
		r.check(math.Hypot(red.X-blue.X, red.Y-blue.Y) < 3 && math.Abs(red.Z-blue.Z-25) < 0.01, "it is not stacked: %+v", red)

		r.must(r.call(command.Sequence, transfer(red, cup.X, cup.Y, 0), limit))
		red = r.Objects()[0]
		r.check(math.Hypot(red.X-cup.X, red.Y-cup.Y) < 3 && red.Z < 15, "it is not in the cup: %+v", red)

		// The gripper is too wide to go down into this one, so it lets go at the rim.
		r.must(r.call(command.Sequence, transfer(blue, 130, 190, 68), limit))
		blue = r.Objects()[1]
		r.check(math.Hypot(blue.X-130, blue.Y-190) < 3 && blue.Z < 15, "it is not in the narrow cup: %+v", blue)
		r.do(command.Park, "{}")
		for _, o := range r.Objects() {
			r.check(!o.Touched, "the %s was touched", o.Name)
		}
	})
}

func TestAMissedPickReopensAndLifts(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.fails(r.call(command.Pick, `{"x":220,"y":30,"z":10}`), "NOTHING_GRASPED", "x=220 y=30 z=10")
		r.check(r.status().Gripper == "open" && r.tip().Z > 60, "the gripper is %s at z=%.0f", r.status().Gripper, r.tip().Z)
		r.carrying()
	})
}

func TestALossOnTheWayFailsThePlace(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.carrying()
		done := later(func() reply { return r.call(command.Place, `{"x":150,"y":180,"z":0}`) })
		time.Sleep(500 * time.Millisecond)
		r.Remove("block")
		r.fails(<-done, "NOTHING_GRASPED", "slipped")
	})
}

func TestYawTurnsTheJaws(t *testing.T) {
	running(t, "so101", func(r *rig) {
		for _, yaw := range []float64{0, 45, 90, -60, 170} {
			r.fails(r.call(command.Pick, fmt.Sprintf(`{"x":200,"y":90,"z":10,"yaw_deg":%g,"speed":300}`, yaw)), "NOTHING_GRASPED")
			var q [12]float64
			copy(q[:], r.Angles())
			across := r.file.Model.Chain.Tool(q).R.X
			off := math.Remainder(math.Atan2(across.Y, across.X)-yaw*degree, math.Pi)
			r.check(math.Abs(off) < 3*degree, "yaw %g is off by %.1f", yaw, off/degree)
		}
	})
}

func TestAHeldObjectCountsInCollisionChecks(t *testing.T) {
	running(t, "so101", func(r *rig) {
		const low = `{"x":220,"y":0,"z":12,"pitch_deg":90,"dry_run":true}`
		r.do(command.Move, low)
		r.Add(mock.Object{Name: "tall", X: 220, Width: 25, Height: 60})
		r.do(command.Pick, `{"x":220,"y":0,"z":27.6,"width_mm":25}`)
		r.fails(r.call(command.Move, low), "COLLISION", "held object")
	})
}

func TestPickingAndPlacingAtRememberedPoses(t *testing.T) {
	running(t, "so101", func(r *rig) {
		r.do(command.Move, `{"x":200,"y":100,"z":13,"pitch_deg":90}`)
		r.do(command.Remember, `{"name":"tray"}`)
		r.do(command.Move, `{"x":210,"y":0,"z":13,"pitch_deg":90}`)
		r.do(command.Remember, `{"name":"feeder"}`)
		r.do(command.Move, `{"pose":"ready"}`)
		r.Add(mock.Object{Name: "block", X: 222.5, Width: 25, Height: 30})
		r.do(command.Pick, `{"pose":"feeder"}`)
		r.do(command.Place, `{"pose":"tray"}`)
		block := r.Objects()[0]
		r.check(!block.Held && math.Abs(math.Hypot(block.X-200, block.Y-100)-12.5) < 2, "%+v", block)
	})
}

func TestASequenceIsCheckedWholeAndSaysWhatWasDone(t *testing.T) {
	scenario(t, "so101", func(r *rig) {
		r.config.Commands = []string{command.Move, command.Pick, command.Sequence}
		r.start()
		const ready, up = `{"command":"robot.move","params":{"pose":"ready"}}`, `{"command":"robot_move","params":{"dz":20}}`
		steps := func(last string) string { return `{"steps":[` + ready + `,{"wait_ms":2000},` + up + `,` + last + `]}` }
		r.untouched("a bad sequence", func() {
			r.fails(r.call(command.Sequence, steps(`{"command":"robot.move","params":{"dz":900}}`)), "UNREACHABLE", "nothing moved", "step 4")
			r.fails(r.call(command.Sequence, steps(`{"command":"robot.move","params":{"dzz":9}}`)), "INVALID_PARAMS", "step 4", "dzz")
			r.fails(r.call(command.Sequence, steps(`{"command":"robot.grab","params":{"action":"grab"}}`)), "INVALID_PARAMS", "does not offer")
			r.fails(r.call(command.Sequence, steps(`{"command":"local.reset"}`)), "INVALID_PARAMS")
			r.fails(r.call(command.Sequence, steps(`{"wait_ms":29000}`)), "DEADLINE", "the first 3 of the 4 steps fit")
			r.fails(r.call(command.Sequence, `{"steps":[]}`), "INVALID_PARAMS", "1 to 50")
			r.fails(r.call(command.Park, "{}"), "GATEWAY")
			r.do(command.Stop, "{}")
		})
		r.fails(r.call(command.Sequence, steps(`{"command":"robot.pick","params":{"x":220,"y":0,"z":10}}`)), "NOTHING_GRASPED", "steps 1 to 3 were done")
		a := r.do(command.Sequence, "%s", steps(up))
		r.check(len(a.Steps) == 4 && math.Abs(a.Steps[3].Position.Z-a.Steps[0].Position.Z-40) < 1.5, "%s", a.Raw)
	})
}
