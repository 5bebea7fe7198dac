package rig

import (
	"path/filepath"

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
	c := Calibration{Version: calibrationVersion, Servos: map[string]ServoCalibration{}}
	err := store.Load(filepath.Join(folder, "calibration.json"), calibrationVersion, &c)
	return c, err
}

func (c Calibration) busServos(file *armfile.Arm) (servos []feetech.Servo) {
	for _, w := range file.Wiring {
		own := c.Servos[w.Name]
		servos = append(servos, feetech.Servo{
			Name: w.Name, ID: w.ID, Reverse: w.Reverse != own.Reverse, Offset: w.Offset, FromMin: w.FromMin,
			TrimFor: own.TrimFor, Trim: own.TrimDeg * kinematics.Degree,
		})
	}
	return servos
}

func (c Calibration) hobbyServos(file *armfile.Arm) (servos []pca9685.Servo) {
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
