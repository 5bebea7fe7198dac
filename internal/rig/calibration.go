package rig

import (
	"fmt"
	"path/filepath"

	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
	"github.com/robotnode/robotnode/internal/store"
)

const calibrationVersion = 1

// Calibration is what was found out about one arm, beyond its arm file.
type Calibration struct {
	Version int                         `json:"version"`
	Servos  map[string]ServoCalibration `json:"servos"`
	// DirectionsChecked means that a person has seen which way each bus servo turns.
	DirectionsChecked bool `json:"directions_checked,omitempty"`
	// Unfinished means that a calibration was begun, and the arm must not move by it.
	Unfinished bool `json:"unfinished,omitempty"`
}

// ServoCalibration is that for one servo.
type ServoCalibration struct {
	// A bus servo may be mounted the other way round. Its trim corrects the zero
	// of the range that it was measured for, and no other.
	Reverse bool           `json:"reverse,omitempty"`
	TrimDeg float64        `json:"trim_deg,omitempty"`
	TrimFor *feetech.Range `json:"trim_for,omitempty"`
	// A hobby servo has two angles, each with the pulse that was found to give it.
	PointsDegUS *[2][2]float64 `json:"points_deg_us,omitempty"`
}

// LoadCalibration reads the calibration in an arm's folder, if there is one.
func LoadCalibration(folder string) (Calibration, error) {
	c := NewCalibration()
	err := store.Load(calibrationPath(folder), calibrationVersion, &c)
	if c.Servos == nil {
		c.Servos = map[string]ServoCalibration{}
	}
	return c, err
}

// NewCalibration returns one in which nothing is known.
func NewCalibration() Calibration {
	return Calibration{Version: calibrationVersion, Servos: map[string]ServoCalibration{}}
}

// Save replaces the calibration in an arm's folder.
func (c Calibration) Save(folder string) error { return store.Save(calibrationPath(folder), c) }

func calibrationPath(folder string) string { return filepath.Join(folder, "calibration.json") }

var errUnfinished = fmt.Errorf("%w: a calibration was begun and not finished; run `robotnode setup` to go on with it", servo.ErrUncalibrated)

// guard keeps a bank out of use while its calibration is unfinished.
func (c Calibration) guard(bank servo.Bank) servo.Bank {
	if c.Unfinished {
		return unfinished{bank}
	}
	return bank
}

type unfinished struct{ servo.Bank }

func (u unfinished) Poll() error {
	if err := u.Bank.Poll(); err != nil {
		return err
	}
	return errUnfinished
}

// BusServos returns an arm file's bus servos, with this calibration.
func (c Calibration) BusServos(file *armfile.Arm) (servos []feetech.Servo) {
	for _, w := range file.Wiring {
		own := c.Servos[w.Name]
		servos = append(servos, feetech.Servo{
			Name: w.Name, ID: w.ID, Reverse: w.Reverse != own.Reverse, Offset: w.Offset, FromMin: w.FromMin,
			TrimFor: own.TrimFor, Trim: own.TrimDeg * kinematics.Degree,
		})
	}
	return servos
}

// HobbyServos returns an arm file's hobby servos, with this calibration.
func (c Calibration) HobbyServos(file *armfile.Arm) (servos []pca9685.Servo) {
	for _, w := range file.Wiring {
		s := pca9685.Servo{Name: w.Name, Channel: w.Channel, MinUS: w.MinUS, MaxUS: w.MaxUS}
		for i, point := range w.Points {
			s.Points[i] = pca9685.Point{Angle: point.Angle, PulseUS: point.US}
			if found := c.Servos[w.Name].PointsDegUS; found != nil {
				s.Points[i] = pca9685.Point{Angle: found[i][0] * kinematics.Degree, PulseUS: found[i][1]}
			}
		}
		servos = append(servos, s)
	}
	return servos
}

// Warnings says what a person should know of the calibration. It may be called
// from any goroutine.
func (r *Rig) Warnings() []string {
	const remedy = "; a person can correct that with `robotnode setup`"
	servos := r.wiring.Calibration.Servos
	if r.PWM != nil && len(servos) == 0 {
		return []string{"the servos are not calibrated, so positions may be far off" + remedy}
	}
	if r.Feetech == nil {
		return nil
	}
	trimmed := false
	for _, info := range r.Feetech.Info() {
		if servos[info.Name].TrimFor != nil && !info.Trimmed {
			return []string{"the arm was recalibrated since it was trimmed, so the trims no longer apply and positions may be 30 mm off" + remedy}
		}
		trimmed = trimmed || info.Trimmed
	}
	if !trimmed {
		return []string{"the joints' zeros are not trimmed, so positions may be 30 mm off" + remedy}
	}
	return nil
}
