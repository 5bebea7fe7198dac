package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/rig"
)

// MaxLeRobotBytes is the largest calibration file that is read.
const MaxLeRobotBytes = 64 << 10

// leRobotMotor is one entry of a LeRobot calibration file. A nil field was left out.
type leRobotMotor struct {
	ID           *int `json:"id"`
	DriveMode    *int `json:"drive_mode"`
	HomingOffset *int `json:"homing_offset"`
	RangeMin     *int `json:"range_min"`
	RangeMax     *int `json:"range_max"`
}

// parseLeRobot returns each servo's range. Its errors follow the words "the file".
func parseLeRobot(text string, wiring []armfile.Servo) ([]feetech.Range, error) {
	if len(text) > MaxLeRobotBytes {
		return nil, fmt.Errorf("is larger than the limit of %d KiB", MaxLeRobotBytes>>10)
	}
	var motors map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &motors); err != nil {
		return nil, fmt.Errorf("is not a JSON object (%w)", err)
	}
	if motors["motor_names"] != nil || motors["start_pos"] != nil {
		return nil, errors.New("is in the array layout that LeRobot used before June 2025, whose zeros are different: calibrate again with `robotnode setup calibrate`")
	}
	var ranges []feetech.Range
	for _, w := range wiring {
		var m leRobotMotor
		if motors[w.Name] == nil {
			return nil, fmt.Errorf("has no %s, so it is for another kind of arm", w.Name)
		}
		if json.Unmarshal(motors[w.Name], &m) != nil || m.ID == nil || m.DriveMode == nil || m.HomingOffset == nil || m.RangeMin == nil || m.RangeMax == nil {
			return nil, fmt.Errorf("must give %s whole numbers for id, drive_mode, homing_offset, range_min and range_max", w.Name)
		}
		r := feetech.Range{HomingOffset: *m.HomingOffset, Min: *m.RangeMin, Max: *m.RangeMax}
		switch {
		case *m.ID != int(w.ID):
			return nil, fmt.Errorf("gives %s id %d, where this arm has %d, so it is for another kind of arm", w.Name, *m.ID, w.ID)
		case *m.DriveMode != 0:
			return nil, fmt.Errorf("gives %s a drive_mode of %d, where these arms have 0, so it is for another kind of arm", w.Name, *m.DriveMode)
		case !r.Calibrated() || w.FromMin && wholeTurn(r):
			return nil, fmt.Errorf("gives %s a range that no sweep leaves: %d to %d, with a homing offset of %d", w.Name, r.Min, r.Max, r.HomingOffset)
		}
		ranges = append(ranges, r)
	}
	if len(motors) != len(wiring) {
		return nil, fmt.Errorf("has %d motors, where this arm has %d, so it is for another kind of arm", len(motors), len(wiring))
	}
	return ranges, nil
}

func formatLeRobot(wiring []armfile.Servo, ranges []feetech.Range) string {
	// The entries are joined here since a map would lose the joints' order.
	var entries []string
	for i, w := range wiring {
		r := ranges[i]
		name, _ := json.Marshal(w.Name)
		motor, _ := json.MarshalIndent(leRobotMotor{new(int(w.ID)), new(0), &r.HomingOffset, &r.Min, &r.Max}, "    ", "    ")
		entries = append(entries, fmt.Sprintf("    %s: %s", name, motor))
	}
	return "{\n" + strings.Join(entries, ",\n") + "\n}\n"
}

func (f *flow) importLeRobot(all []feetech.Facts) error {
	ranges, err := parseLeRobot(f.request.LeRobot, f.File.Wiring)
	if err != nil {
		return fmt.Errorf("the LeRobot file %w; nothing was changed", err)
	}
	var differ []string
	for i, facts := range all {
		if facts.Range != ranges[i] {
			differ = append(differ, f.File.Wiring[i].Name)
		}
	}
	if differ == nil {
		f.say("The file matches what the servos hold, so there is nothing to import.")
		return nil
	}
	if calibrated(all) {
		f.say("The file differs from the servos in %s.\nIt is out of date, or from another arm.", strings.Join(differ, ", "))
	}
	if err := f.require("Check the file against a pose, and store it in the servos if it fits?", !calibrated(all),
		errors.New("the file was not imported, and nothing was changed")); err != nil {
		return err
	}
	if err := f.letGo(); err != nil {
		return err
	}
	f.showZeroPose()
	if err := f.enter("Hold the arm in that pose."); err != nil {
		return err
	}
	return f.onOwnBus(func(bus *feetech.Bus) error {
		counts, err := f.encoders(bus)
		if err != nil {
			return err
		}
		if astray := f.astray(ranges, counts); astray != "" {
			return fmt.Errorf("the file is from another arm, or from before this one was rebuilt: by it, %s; nothing was changed", astray)
		}
		return f.writeRanges(bus, all, ranges)
	})
}

func (f *flow) export() error {
	if f.Rig.Feetech == nil {
		return f.noBusServos()
	}
	all, err := f.examine()
	if err != nil {
		return err
	}
	if !calibrated(all) {
		return errors.New("the servos are not calibrated; run `robotnode setup` first")
	}
	c, err := rig.LoadCalibration(f.folder())
	if err != nil {
		return err
	}
	for _, s := range c.BusServos(f.File) {
		if s.Reverse {
			f.say("%s is mounted the other way round. LeRobot will not know, and will turn it backwards.", s.Name)
		}
	}
	var ranges []feetech.Range
	for _, facts := range all {
		ranges = append(ranges, facts.Range)
	}
	f.result.LeRobot = formatLeRobot(f.File.Wiring, ranges)
	return nil
}

func (f *flow) noBusServos() error {
	return fmt.Errorf("LeRobot's files are for bus servos, and the %s has none", f.File.Name)
}
