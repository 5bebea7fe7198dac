package setup

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/rig"
	"github.com/robotnode/robotnode/internal/store"
)

const (
	backupVersion  = 1
	backupName     = "calibration-until-2006-01-02T15.04.05.000Z.json" // a layout for time
	backupsOffered = 3
)

// backup is a calibration that was replaced, with what bus servos held of it.
type backup struct {
	Version     int                      `json:"version"`
	Calibration rig.Calibration          `json:"calibration"`
	Ranges      map[string]feetech.Range `json:"ranges,omitempty"`
}

func (f *flow) folder() string { return f.Config.Folder(f.File.ID) }

func (f *flow) calibrate() error {
	switch {
	case f.Rig.Feetech != nil:
		return f.calibrateBus()
	case f.request.LeRobot != "":
		return f.noBusServos()
	case f.Rig.PWM != nil:
		return f.calibrateHobby()
	}
	f.say("This program brings its own servos, and calibrates them itself.")
	return nil
}

func (f *flow) store(c rig.Calibration) error {
	f.result.Reloading = true
	// A camera was calibrated against where the arm believed that it was.
	if old, _ := rig.LoadCalibration(f.folder()); c.Unfinished || !reflect.DeepEqual(old.Servos, c.Servos) {
		files, _ := os.ReadDir(f.folder())
		for _, file := range files {
			if stale, _ := filepath.Match("camera-*.json", file.Name()); stale {
				path := filepath.Join(f.folder(), file.Name())
				if err := os.Rename(path, path+".previous"); err != nil {
					return err
				}
				f.say("A camera must now be calibrated again, in `robotnode view`. Its calibration is kept in %s.previous.", path)
			}
		}
	}
	return c.Save(f.folder())
}

// backUp keeps the calibration in an arm's folder, and in any bus servos, if it is a whole one.
func (f *flow) backUp(folder string, all []feetech.Facts) error {
	c, err := rig.LoadCalibration(folder)
	if err != nil || c.Unfinished || all == nil && len(c.Servos) == 0 || !calibrated(all) {
		return err
	}
	b := backup{Version: backupVersion, Calibration: c, Ranges: map[string]feetech.Range{}}
	for i, facts := range all {
		b.Ranges[f.File.Wiring[i].Name] = facts.Range
	}
	path := filepath.Join(folder, time.Now().UTC().Format(backupName))
	if err := store.Save(path, b); err != nil {
		return err
	}
	f.say("The calibration until now is kept in %s.", path)
	return nil
}

// begin backs up the calibration, and replaces it by one that is unfinished.
func (f *flow) begin(all []feetech.Facts) (rig.Calibration, error) {
	c := rig.NewCalibration()
	c.Unfinished = true
	if err := f.backUp(f.folder(), all); err != nil {
		return c, err
	}
	return c, f.store(c)
}

// backups returns when each of the latest backups was made, the newest first.
func (f *flow) backups() (times []time.Time) {
	entries, _ := os.ReadDir(f.folder())
	for _, entry := range slices.Backward(entries) {
		if until, err := time.Parse(backupName, entry.Name()); err == nil && len(times) < backupsOffered {
			times = append(times, until)
		}
	}
	return times
}

// keepOrRedo asks what to do about a calibration that is there, and returns a
// backup if one is to be restored.
func (f *flow) keepOrRedo(state, keep string) (redo bool, restore *backup, err error) {
	options, backups := []string{keep, "Calibrate again from the start"}, f.backups()
	for _, until := range backups {
		options = append(options, "Go back to the one used until "+until.Local().Format(time.DateTime))
	}
	choice, err := f.choose(state, 0, options...)
	if err != nil || choice < 2 {
		return choice == 1, nil, err
	}
	restore = &backup{Calibration: rig.NewCalibration()}
	return false, restore, store.Load(filepath.Join(f.folder(), backups[choice-2].Format(backupName)), backupVersion, restore)
}

var errUnfinished = errors.New("the calibration is unfinished, so the arm will not move; run `robotnode setup calibrate` to go on with it")

// mayMove asks before a calibration moves the arm. A no is an error if it leaves c unfinished.
func (f *flow) mayMove(question string, c rig.Calibration) (yes bool, err error) {
	if yes, err = f.confirm(question, false); err == nil && !yes && c.Unfinished {
		err = errUnfinished
	}
	return yes, err
}
