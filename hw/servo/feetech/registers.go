package feetech

import (
	"encoding/binary"
	"fmt"

	"github.com/robotnode/robotnode/hw/servo"
)

// Registers below regTorque are EEPROM. Words are little-endian.
const (
	regFirmware      = 0
	regModel         = 3
	regID            = 5
	regReplyDelay    = 7
	regMin           = 9
	regMax           = 11
	regMaxTorque     = 16 // copied to regTorqueLimit at power-up only
	regPhase         = 18
	regGainP         = 21 // then D, then I
	regMaxCurrent    = 28
	regHomingOffset  = 31
	regMode          = 33
	regOverloadAbove = 36
	regTorque        = 40 // 128 here would re-zero the servo
	regAcceleration  = 41
	regGoal          = 42 // 0 at power-up; writing it may turn torque on
	regGoalTime      = 44
	regSpeed         = 46
	regTorqueLimit   = 48
	regLock          = 55 // while 1, EEPROM writes are lost at power-off
	regPosition      = 56
	regLoad          = 60
	regVolts         = 62
	regTemp          = 63
	regAccelCap      = 85

	factsSize = regTemp + 1
	// A tick needs regTorque to regTemp. The alarms come in each reply's status.
	liveSize = factsSize - regTorque

	phaseMultiTurn = 0x10
	fullTorque     = 1000
	factoryGainP   = 32
)

const (
	// ModelSTS3215 is the model number of the STS3215, of any voltage or gearing.
	ModelSTS3215 = 777
	// TicksPerTurn is the resolution of its encoder.
	TicksPerTurn = 4096
)

// Range is the calibration that LeRobot stores in a servo. The servo subtracts
// HomingOffset from its encoder itself; Min and Max are in the ticks that result.
type Range struct{ HomingOffset, Min, Max int }

func (r Range) wholeTurn() bool { return r.Min == 0 && r.Max == TicksPerTurn-1 }

func (r Range) valid() bool {
	return 0 <= r.Min && r.Min < r.Max && r.Max < TicksPerTurn &&
		max(r.HomingOffset, -r.HomingOffset) < TicksPerTurn/2
}

// Calibrated reports whether r is a usable range, and not the factory's.
func (r Range) Calibrated() bool { return r.valid() && (r.HomingOffset != 0 || !r.wholeTurn()) }

// Reading is what changes in a servo from moment to moment, in its own units.
type Reading struct {
	Powered     bool
	Position    int // ticks, after the homing offset
	Goal        int // ticks
	TorqueLimit int // thousandths of full drive
	Load        int // thousandths of full drive, signed
	Volts       float64
	TempC       float64
	Alarms      servo.Alarms

	streaming bool // no speed or acceleration setting would slow a stream of goals
}

// Facts is what a servo says about itself.
type Facts struct {
	ID        byte
	Model     int
	Firmware  string // such as "3.10"
	Mode      int    // 0 is position control
	Range     Range
	MaxTorque int // thousandths of full drive
	// Follower is true if the servo has a gain or a torque bound of the kind that
	// LeRobot gives to follower arms and never to leaders.
	Follower bool
	Reading
}

// Encoder returns the position before the homing offset, from 0 to 4095.
func (f Facts) Encoder() int { return (f.Position + f.Range.HomingOffset) & (TicksPerTurn - 1) }

// parseFacts decodes the registers from 0 on.
func parseFacts(p packet) Facts {
	r := p.data
	return Facts{
		ID:        p.id,
		Model:     word(r[regModel:]),
		Firmware:  fmt.Sprintf("%d.%d", r[regFirmware], r[regFirmware+1]),
		Mode:      int(r[regMode]),
		Range:     Range{signed(r[regHomingOffset:], 11), word(r[regMin:]), word(r[regMax:])},
		MaxTorque: word(r[regMaxTorque:]),
		Follower:  r[regGainP] != factoryGainP || word(r[regMaxTorque:]) != fullTorque,
		Reading:   parseReading(p.code, r[regTorque:]),
	}
}

// parseReading decodes the registers from regTorque on.
func parseReading(status byte, live []byte) Reading {
	at := func(reg int) []byte { return live[reg-regTorque:] }
	return Reading{
		Powered:     at(regTorque)[0] != 0,
		Position:    signed(at(regPosition), 15),
		Goal:        signed(at(regGoal), 15),
		TorqueLimit: word(at(regTorqueLimit)),
		Load:        signed(at(regLoad), 10),
		Volts:       float64(at(regVolts)[0]) / 10,
		TempC:       float64(at(regTemp)[0]),
		Alarms:      parseAlarms(status),
		streaming: at(regAcceleration)[0] == fullAcceleration &&
			word(at(regGoalTime)) == 0 && word(at(regSpeed)) == fullSpeed,
	}
}

// The alarm for each status bit. Bit 4 is an angle fault on older firmware.
var statusAlarms = [...]servo.Alarms{
	servo.AlarmVoltage, servo.AlarmEncoder, servo.AlarmTemperature,
	servo.AlarmCurrent, servo.AlarmEncoder, servo.AlarmOverload,
}

func parseAlarms(status byte) (alarms servo.Alarms) {
	for bit, alarm := range statusAlarms {
		if status&(1<<bit) != 0 {
			alarms |= alarm
		}
	}
	return alarms
}

func word(b []byte) int { return int(binary.LittleEndian.Uint16(b)) }

// signed decodes a word that has a sign bit and a magnitude, not two's complement.
func signed(b []byte, signBit int) int {
	magnitude := word(b) & (1<<signBit - 1)
	if word(b)&(1<<signBit) != 0 {
		return -magnitude
	}
	return magnitude
}

func signMagnitude(value, signBit int) int {
	if value < 0 {
		return -value | 1<<signBit
	}
	return value
}

func appendWords(dst []byte, words ...int) []byte {
	for _, w := range words {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(w))
	}
	return dst
}
