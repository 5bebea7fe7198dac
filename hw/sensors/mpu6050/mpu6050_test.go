package mpu6050_test

import (
	"testing"
	"testing/synctest"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
	"github.com/robotnode/robotnode/hw/sensors/mpu6050"
)

func TestChipsSoldAsAnMPU6050(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, id := range []byte{0x68, 0x70, 0x71, 0x73, 0x72, 0x98} {
			chip := mock.NewMPU6050(id)
			chip.Set([3]float64{0.5, -2, 1}, [3]float64{-250, 10, 900}, 31)
			dev := mpu6050.New(sensortest.On(chip))
			for range 2 {
				values := sensortest.Read(t, dev)
				for name, want := range map[string]float64{"accel_x": 4.903, "accel_y": -19.613, "accel_z": 9.807} {
					sensortest.Near(t, values, name, want, 0, "m/s²")
				}
				for name, want := range map[string]float64{"gyro_x": -250, "gyro_y": 10, "gyro_z": 900} {
					sensortest.Near(t, values, name, want, 0, "deg/s")
				}
				if id == 0x72 || id == 0x98 {
					sensortest.Near(t, values, "temperature", 0, 0, "")
				} else {
					sensortest.Near(t, values, "temperature", 31, 0, "°C")
				}
				chip.Reset()
			}
			if warned := len(dev.Warnings()) > 0; warned != (id != 0x68) {
				t.Errorf("identity %#x: warnings %q", id, dev.Warnings())
			}
		}
	})
}

func TestAnotherChipIsNotWrittenTo(t *testing.T) {
	chip := mock.NewMPU6050(0x00)
	sensortest.Fails(t, mpu6050.New(sensortest.On(chip)), "not an MPU-6050")
	if chip.Writes() != 0 {
		t.Errorf("%d writes", chip.Writes())
	}
}

func TestSaturationIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chip := mock.NewMPU6050(0x68)
		chip.Set([3]float64{0, -9, 0}, [3]float64{}, 25)
		sensortest.Fails(t, mpu6050.New(sensortest.On(chip)), "y axis is beyond")
	})
}
