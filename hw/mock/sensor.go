package mock

import (
	"math"
	"sync"
)

// DefaultSensors is the list of sensors, as ROBOT_SENSORS takes it, of a mock
// robot that is given none.
const DefaultSensors = "power=ina219@0x41,range=vl53l0x,air=bme280,pi=pi"

// NewSensorChip returns a working chip by its name in a list of sensors, such as
// "ina219". It returns false for a sensor that is not a chip on I2C.
func NewSensorChip(name string) (I2CDevice, bool) {
	switch name {
	case "ina219":
		return NewINA219(), true
	case "ina226":
		return NewINA226(), true
	case "ads1115":
		return NewADS1115(), true
	case "vl53l0x":
		return NewVL53L0X(), true
	case "mpu6050":
		return NewMPU6050(0x68), true
	case "bme280":
		return NewBME280(), true
	case "bmp280":
		return NewBMP280(), true
	}
	return nil, false
}

// sensorChip is what the mock sensors have in common. They keep no goroutine:
// each works out, when it is spoken to, what has happened since it last was.
type sensorChip struct {
	mu      sync.Mutex
	stalled bool
	writes  int
}

// Stall keeps the chip from finishing any measurement, though it still answers.
func (c *sensorChip) Stall(stalled bool) {
	defer c.lock()()
	c.stalled = stalled
}

// Writes returns how many transactions have carried data for a register.
func (c *sensorChip) Writes() int {
	defer c.lock()()
	return c.writes
}

func (c *sensorChip) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

// selectLocked moves pointer to the register that w names, and returns w's data.
func (c *sensorChip) selectLocked(pointer *byte, w []byte) []byte {
	if len(w) == 0 {
		return nil
	}
	if len(w) > 1 {
		c.writes++
	}
	*pointer = w[0]
	return w[1:]
}

// sensorCounts is what a converter gives: a whole number that stops at its limits.
func sensorCounts(value, low, high float64) int {
	return int(max(low, min(high, math.Round(value))))
}

// repeatWord fills r from a big-endian register whose pointer does not advance.
func repeatWord(r []byte, word uint16) {
	for i := range r {
		r[i] = byte(word >> (8 - 8*(i%2)))
	}
}
