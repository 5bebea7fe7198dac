package setup

import (
	"fmt"
	"math"
	"strings"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/rig"
)

const (
	degree = kinematics.Degree
	// A sweep must cover this share of the arm file's range. Public calibrations
	// of the SO-101's pan cover 90% and more.
	leastSweep = 0.85
	// A pose that is judged by eye, on an arm that is not trimmed, is right to within this.
	byEye = 20 * degree
)

func (f *flow) calibrateBus() error {
	all, err := f.examine()
	if err != nil {
		return err
	}
	// A damaged file is better found before the sweep than after it.
	if _, err := rig.LoadCalibration(f.folder()); err != nil {
		return err
	}
	redo, restore := true, (*backup)(nil)
	switch {
	case f.request.LeRobot != "":
		redo, err = false, f.importLeRobot(all)
	case calibrated(all):
		redo, restore, err = f.keepOrRedo("The servos hold a calibration, from LeRobot or from here.", "Keep it")
	}
	switch {
	case err != nil:
		return err
	case restore != nil:
		return f.restoreBus(all, restore)
	case redo:
		err = f.sweepByHand(all)
	default:
		err = f.mendModes(all)
	}
	if err != nil {
		return err
	}
	c, err := rig.LoadCalibration(f.folder())
	if err != nil || c.DirectionsChecked {
		return err
	}
	return f.checkDirections(c)
}

// mendModes undoes what another program did to make a servo count whole turns, or spin.
func (f *flow) mendModes(all []feetech.Facts) error {
	for _, facts := range all {
		if facts.Mode != 0 || facts.Position < 0 || facts.Position >= turn {
			f.say("Servo id %d is not set up to hold a position, so its settings are put back.", facts.ID)
			if err := f.letGo(); err != nil {
				return err
			}
			return f.onOwnBus(f.makeFollower)
		}
	}
	return nil
}

func (f *flow) restoreBus(all []feetech.Facts, b *backup) error {
	var ranges []feetech.Range
	for _, w := range f.File.Wiring {
		if ranges = append(ranges, b.Ranges[w.Name]); !b.Ranges[w.Name].Calibrated() {
			return fmt.Errorf("that backup has no range for %s, so nothing was changed", w.Name)
		}
	}
	if err := f.letGo(); err != nil {
		return err
	}
	if err := f.onOwnBus(func(bus *feetech.Bus) error { return f.writeRanges(bus, all, ranges) }); err != nil {
		return err
	}
	return f.store(b.Calibration)
}

// writeRanges stores a calibration in limp servos, as LeRobot would. It stays
// unfinished until their directions are checked.
func (f *flow) writeRanges(bus *feetech.Bus, before []feetech.Facts, ranges []feetech.Range) error {
	if _, err := f.begin(before); err != nil {
		return err
	}
	if err := f.makeFollower(bus); err != nil {
		return err
	}
	for i, w := range f.File.Wiring {
		if err := bus.WriteRange(w.ID, ranges[i]); err != nil {
			return err
		}
	}
	f.say("The ranges are stored in the servos.")
	return nil
}

func (f *flow) encoders(bus *feetech.Bus) (counts []int, err error) {
	for _, w := range f.File.Wiring {
		facts, err := bus.Facts(w.ID)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; check its cable, and run `robotnode setup` again", w.Name, err)
		}
		counts = append(counts, facts.Encoder())
	}
	return counts, nil
}

// wanted returns how far a servo should sweep, or 0 for a roll joint that goes nearly all round.
func (f *flow) wanted(i int) float64 {
	chain := f.File.Model.Chain
	if i == len(chain.Joints) {
		gaps := f.File.Gripper.Gaps
		return gaps[len(gaps)-1].Angle - gaps[0].Angle
	}
	span := chain.Joints[i].Max - chain.Joints[i].Min
	if i == chain.RollJoint() && span > 300*degree {
		return 0
	}
	return min(span, 2*math.Pi)
}

func (f *flow) sweepByHand(before []feetech.Facts) error {
	if err := f.letGo(); err != nil {
		return err
	}
	var names []string
	for i, w := range f.File.Wiring {
		if f.wanted(i) > 0 {
			names = append(names, w.Name)
		}
	}
	return f.onOwnBus(func(bus *feetech.Bus) error {
		var sweeps []sweep
		sample := func() (string, error) {
			counts, err := f.encoders(bus)
			for i, count := range counts {
				if i == len(sweeps) {
					sweeps = append(sweeps, newSweep(count))
				}
				sweeps[i].add(count)
			}
			return f.sweepTable(sweeps), err
		}
		// A servo in another mode does not report its position as one in this mode does.
		if err := f.makeFollower(bus); err != nil {
			return err
		}
		for {
			if _, err := sample(); err != nil {
				return err
			}
			f.say("By hand, turn each of these gently to one end stop and then to the other:\n  %s", strings.Join(names, ", "))
			if err := f.watch("Sweep them all.", sample); err != nil {
				return err
			}
			f.say("%s", f.sweepTable(sweeps))
			if faults := f.judge(sweeps); faults != nil {
				f.say("%s", strings.Join(faults, "\n"))
				continue
			}
			// The samples go on meanwhile, so that no turn is missed.
			f.showZeroPose()
			if err := f.watch("Hold the arm in that pose.", func() (string, error) { _, err := sample(); return "", err }); err != nil {
				return err
			}
			ranges, counts := make([]feetech.Range, len(sweeps)), make([]int, len(sweeps))
			for i, s := range sweeps {
				if ranges[i], counts[i] = allRound(s.at), s.at; f.wanted(i) > 0 {
					ranges[i] = s.travel()
				}
			}
			astray := f.astray(ranges, counts)
			if astray == "" {
				return f.writeRanges(bus, before, ranges)
			}
			f.say("By this sweep, %s.\nEither that was not the pose, or a joint did not reach both its stops. If the jaws were\nclosed, their servo faces the wrong way, and must be fitted as the maker shows.", astray)
		}
	})
}

func (f *flow) sweepTable(sweeps []sweep) string {
	const width = 24
	var lines []string
	for i, s := range sweeps {
		if want := f.wanted(i); want > 0 {
			filled, verdict := min(width, int(width*s.span()/want)), ""
			if s.span() >= leastSweep*want {
				verdict = "  enough"
			}
			lines = append(lines, fmt.Sprintf("  %-14s [%-*s] %3.0f of about %3.0f degrees%s",
				f.File.Wiring[i].Name, width, strings.Repeat("#", filled), s.span()/degree, want/degree, verdict))
		}
	}
	return strings.Join(lines, "\n")
}

// judge says what is wrong with the sweeps, and starts afresh those that more cannot mend.
func (f *flow) judge(sweeps []sweep) (faults []string) {
	for i, s := range sweeps {
		switch name, want := f.File.Wiring[i].Name, f.wanted(i); {
		case want == 0:
		case s.lost:
			faults, sweeps[i] = append(faults, name+" jumped between two readings: sweep it again, more slowly."), newSweep(s.at)
		case !s.fits():
			faults, sweeps[i] = append(faults, name+" went all the way round: check that its horn is screwed on, and sweep it again."), newSweep(s.at)
		case s.span() < leastSweep*want:
			faults = append(faults, name+" has not been to both its stops.")
		}
	}
	return faults
}

// zeroPose has every joint at the middle of its range.
func (f *flow) zeroPose() (q kinematics.Joints) {
	for j := range f.File.Model.Chain.Joints {
		q[j] = f.File.Wiring[j].Offset
	}
	return q
}

func (f *flow) showZeroPose() {
	f.say("%s\n%s", sideView(f.File, f.zeroPose()), describePose(f.File, f.zeroPose()))
}

// astray names the joints that ranges put far from the zero pose, given the
// encoders of an arm that is held in it with its jaws closed.
func (f *flow) astray(ranges []feetech.Range, counts []int) string {
	var far []string
	for i, w := range f.File.Wiring {
		if off := math.Abs(offZero(ranges[i], w.FromMin, counts[i])); off > byEye {
			far = append(far, fmt.Sprintf("%s is %.0f degrees from the pose", w.Name, off/degree))
		}
	}
	return strings.Join(far, ", and ")
}
