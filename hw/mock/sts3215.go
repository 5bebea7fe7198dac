package mock

import (
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// The STS3215's memory table. What lies below stsTorque is EEPROM.
const (
	stsModel        = 3
	stsID           = 5
	stsBaud         = 6
	stsReplyDelay   = 7
	stsReplyLevel   = 8
	stsMin          = 9
	stsMax          = 11
	stsMaxTemp      = 13
	stsMaxVolts     = 14
	stsMinVolts     = 15
	stsMaxTorque    = 16
	stsPhase        = 18
	stsGainP        = 21
	stsMaxCurrent   = 28
	stsHoming       = 31
	stsMode         = 33
	stsTrippedDrive = 34
	stsTripTime     = 35
	stsTripLoad     = 36
	stsTorque       = 40
	stsAcceleration = 41
	stsGoal         = 42
	stsSpeed        = 46
	stsTorqueLimit  = 48
	stsLock         = 55
	stsPosition     = 56
	stsVelocity     = 58
	stsLoad         = 60
	stsVolts        = 62
	stsTemp         = 63
	stsStatus       = 65
	stsMoving       = 66
	stsCurrent      = 69
	stsAccelCap     = 85

	stsTurn = 4096
	stsTick = 2 * math.Pi / stsTurn
)

// The bits of an STS3215's status, for [STS3215.SetAlarms].
const (
	ServoAlarmVoltage     = 0x01
	ServoAlarmEncoder     = 0x02
	ServoAlarmTemperature = 0x04
	ServoAlarmCurrent     = 0x08
	ServoAlarmOverload    = 0x20
)

// ServoConfig describes a mock STS3215. With only ID and Motor, it is a joint of a
// follower arm as LeRobot leaves it, whose range has angle 0 in the middle.
type ServoConfig struct {
	ID    byte
	Motor *Motor
	// Offset is the motor's angle at the middle of the stored range, or with FromMin
	// at its minimum. FromMin also brings LeRobot's protections for a gripper.
	Offset  float64
	FromMin bool
	// Min and Max are the stored range in ticks. If both are 0, it covers the motor's stops.
	Min, Max int
	// EncoderZero is the encoder's count at Offset. If it is 0, one is made from the
	// id; 4096 stands for a true 0.
	EncoderZero int

	ZeroError float64 // a driver reads this much more than the true angle
	Reversed  bool    // its ticks fall as the motor's angle grows
	Fresh     bool    // it has the factory's settings, but for its id, and no calibration
	Leader    bool    // it is calibrated, but lacks a follower's gains and protections

	// What follows are the points on which sources disagree, or are silent.

	NewTable           bool // the newer defaults: EEPROM locked, a reply delay of 500 µs
	PowersUpHolding    bool // torque is on at power-up
	GoalLeavesTorque   bool // a goal does not turn torque on
	GoalClearsOverload bool // a new goal, and not only a power cycle, ends an overload
	GarblesSyncRead    bool // firmware 3.9, whose replies to a sync read are damaged
}

// STS3215 is a mock Feetech bus servo. Given torque, it drives to whatever its goal
// register holds, however old. Of its modes, only position control moves it.
type STS3215 struct {
	bus    *ServoBus
	config ServoConfig
	motor  *Motor

	regs  [256]byte
	saved [stsTorque]byte

	silent     bool
	alarms     byte
	tripped    bool
	heavySince time.Time
	driving    bool
	target     float64
}

// Add puts a servo on the bus. Two with one id garble each other's replies.
func (b *ServoBus) Add(config ServoConfig) *STS3215 {
	defer b.lock()()
	if config.EncoderZero == 0 {
		config.EncoderZero = (int(config.ID)*1237 + 300) % stsTurn
	}
	s := &STS3215{bus: b, config: config, motor: config.Motor}
	s.manufacture()
	if !config.Fresh {
		s.calibrate()
	}
	copy(s.saved[:], s.regs[:])
	b.servos = append(b.servos, s)
	if !b.cut {
		s.powerUp()
	}
	return s
}

func (s *STS3215) manufacture() {
	s.regs = [256]byte{
		0: 3, 1: 10, stsID: s.config.ID, stsReplyLevel: 1, stsMaxTemp: 70, stsMaxVolts: 80, stsMinVolts: 40,
		stsPhase: 12, 19: 44, 20: 47, stsGainP: 32, 22: 32, 24: 16, 26: 1, 27: 1,
		stsTrippedDrive: 20, stsTripTime: 200, stsTripLoad: 80, 38: 200,
	}
	s.put(stsModel, 777)
	s.put(stsMax, stsTurn-1)
	s.put(stsMaxTorque, 1000)
	s.put(stsMaxCurrent, 500)
	if s.config.NewTable {
		s.regs[stsReplyDelay] = 250
		s.put(stsMaxCurrent, 511)
	}
	if s.config.GarblesSyncRead {
		s.regs[1] = 9
	}
}

// calibrate stores what LeRobot would.
func (s *STS3215) calibrate() {
	c := &s.config
	if c.Min == 0 && c.Max == 0 {
		reach := math.Ceil(max(s.motor.hi-c.Offset, c.Offset-s.motor.lo) / stsTick)
		if c.FromMin {
			span := int(min(reach, stsTurn-2))
			c.Min = min(2020, (stsTurn-span)/2)
			c.Max = c.Min + span
		} else {
			half := int(min(reach, stsTurn/2-2))
			c.Min, c.Max = 2047-half, 2047+half
		}
	}
	zero := (c.Min + c.Max) / 2
	if c.FromMin {
		zero = c.Min
	}
	s.setHoming(c.EncoderZero - zero)
	s.put(stsMin, c.Min)
	s.put(stsMax, c.Max)
	s.regs[stsReplyDelay], s.regs[stsAccelCap] = 0, 254
	if c.Leader {
		return
	}
	s.regs[stsGainP] = 16
	if c.FromMin {
		s.put(stsMaxTorque, 500)
		s.put(stsMaxCurrent, 250)
		s.regs[stsTripLoad] = 25
	}
}

func (s *STS3215) setHoming(offset int) {
	offset = (offset+stsTurn/2)&(stsTurn-1) - stsTurn/2
	s.putSigned(stsHoming, max(offset, -2047), 11)
}

func (s *STS3215) get(reg int) int { return int(binary.LittleEndian.Uint16(s.regs[reg:])) }

func (s *STS3215) put(reg, value int) { binary.LittleEndian.PutUint16(s.regs[reg:], uint16(value)) }

func (s *STS3215) getSigned(reg, signBit int) int {
	v := s.get(reg)
	return v & (1<<signBit - 1) * (1 - 2*(v>>signBit&1))
}

func (s *STS3215) putSigned(reg, value, signBit int) {
	if value < 0 {
		value = 1<<signBit - value
	}
	s.put(reg, value)
}

// perTick is the motor's angle for one tick.
func (s *STS3215) perTick() float64 {
	if s.config.Reversed {
		return -stsTick
	}
	return stsTick
}

// position returns the present position in ticks, and the part of a tick left over.
func (s *STS3215) position() (ticks int, rest float64) {
	c := &s.config
	exact := (s.motor.angle+c.ZeroError-c.Offset)/s.perTick() + float64(c.EncoderZero)
	ticks = int(math.Round(exact))
	rest = exact - float64(ticks)
	ticks = ticks&(stsTurn-1) - s.getSigned(stsHoming, 11)
	if s.regs[stsPhase]&0x10 == 0 {
		ticks &= stsTurn - 1
	}
	return ticks, rest
}

// aim turns the goal register into an angle. The servo never takes the short way
// across its own seam.
func (s *STS3215) aim() {
	goal := s.getSigned(stsGoal, 15)
	if lo, hi := s.get(stsMin), s.get(stsMax); lo != 0 || hi != 0 {
		goal = max(lo, min(hi, goal))
	}
	ticks, rest := s.position()
	s.target = s.motor.angle + (float64(goal-ticks)-rest)*s.perTick()
}

func (s *STS3215) powerUp() {
	copy(s.regs[:], s.saved[:])
	clear(s.regs[stsTorque:stsAccelCap])
	s.put(stsTorqueLimit, s.get(stsMaxTorque))
	if s.config.NewTable {
		s.regs[stsLock] = 1
	}
	if s.config.PowersUpHolding {
		s.regs[stsTorque], s.target = 1, s.motor.angle
	}
	s.tripped, s.heavySince = false, time.Time{}
	s.apply()
}

// apply makes the motor do what the registers say.
func (s *STS3215) apply() {
	on := s.regs[stsTorque] != 0 && s.regs[stsMode] == 0
	if on != s.driving {
		if s.driving = on; on {
			s.motor.emit(PowerOn, s.target)
		} else {
			s.motor.emit(PowerOff, 0)
		}
	}
	if !on {
		s.motor.coast()
		return
	}
	strength := min(1, float64(s.get(stsTorqueLimit))/1000)
	if s.tripped {
		strength = min(strength, float64(s.regs[stsTrippedDrive])/100)
	}
	s.motor.drive(s.target, strength, s.speedBound())
}

func (s *STS3215) speedBound() float64 {
	speed := float64(s.get(stsSpeed)&0x7FFF) * stsTick
	if s.regs[stsPhase]&0x04 == 0 {
		speed *= 50
	}
	if speed == 0 {
		if s.regs[stsPhase]&0x08 == 0 {
			return math.SmallestNonzeroFloat64
		}
		speed = math.Inf(1)
	}
	// A motor has no inertia, so a low acceleration shows as the speed that it allows.
	if a := s.regs[stsAcceleration]; a != 0 && a < 254 {
		speed = min(speed, math.Sqrt(float64(a)*100*stsTick*max(stsTick, math.Abs(s.target-s.motor.angle))))
	}
	return speed
}

// sense brings the measured registers up to date. An overload is timed from one
// packet to the next, so it trips only on a bus that is in use.
func (s *STS3215) sense(now time.Time) {
	m, r := s.motor, &s.regs
	switch {
	case !s.driving || math.Abs(m.load)*100 <= float64(r[stsTripLoad]):
		s.heavySince = time.Time{}
	case s.heavySince.IsZero():
		s.heavySince = now
	case !s.tripped && now.Sub(s.heavySince) >= time.Duration(r[stsTripTime])*10*time.Millisecond:
		s.tripped = true
		s.apply()
	}
	ticks, _ := s.position()
	s.putSigned(stsPosition, ticks, 15)
	s.putSigned(stsVelocity, int(max(-32767, min(32767, m.velocity/s.perTick()))), 15)
	s.putSigned(stsLoad, int(math.Round(m.load*math.Copysign(1000, s.perTick()))), 10)
	s.put(stsCurrent, int(math.Abs(m.load)*2.5/0.0065))
	r[stsVolts], r[stsTemp] = byte(math.Round(s.bus.volts*10)), byte(max(0, min(255, math.Round(m.tempC))))
	r[stsMoving], r[stsStatus] = 0, s.alarms
	if m.velocity != 0 {
		r[stsMoving] = 1
	}
	if r[stsVolts] < r[stsMinVolts] || r[stsVolts] > r[stsMaxVolts] {
		r[stsStatus] |= ServoAlarmVoltage
	}
	if r[stsTemp] > r[stsMaxTemp] {
		r[stsStatus] |= ServoAlarmTemperature
	}
	if s.tripped {
		r[stsStatus] |= ServoAlarmOverload
	}
}

// write takes a write from the bus.
func (s *STS3215) write(first int, data []byte) {
	covers := func(reg int) bool { return first <= reg && reg < first+len(data) }
	for i, value := range data {
		reg := first + i
		if reg < stsID || reg > stsLock && reg != stsAccelCap {
			continue
		}
		s.regs[reg] = value
		if reg < stsTorque && s.regs[stsLock] == 0 {
			s.saved[reg] = value
		}
	}
	if first < stsTorque || covers(stsAccelCap) {
		s.motor.emit(EEPROM, float64(first))
	}
	if s.regs[stsTorque] == 128 {
		ticks, _ := s.position()
		s.setHoming(ticks + s.getSigned(stsHoming, 11) - 2048)
		copy(s.saved[stsHoming:], s.regs[stsHoming:stsHoming+2])
		s.regs[stsTorque] = 0
		s.motor.emit(EEPROM, stsHoming)
	}
	if covers(stsGoal) || covers(stsHoming) || covers(stsTorque) && !s.driving {
		s.aim()
	}
	if covers(stsGoal) {
		s.motor.emit(Goal, s.target)
		if !s.config.GoalLeavesTorque {
			s.regs[stsTorque] = 1
		}
		s.tripped = s.tripped && !s.config.GoalClearsOverload
	}
	if covers(stsTorqueLimit) {
		s.motor.emit(Strength, float64(s.get(stsTorqueLimit))/1000)
	}
	s.apply()
}

// Registers returns count registers from first on, without using the bus.
func (s *STS3215) Registers(first, count int) []byte {
	defer s.bus.lock()()
	s.sense(time.Now())
	return slices.Clone(s.regs[first : first+count])
}

// SetRegisters writes registers as another program would have, but to read-only
// ones too, and to EEPROM whether it is locked or not.
func (s *STS3215) SetRegisters(first int, data ...byte) {
	defer s.bus.lock()()
	copy(s.regs[first:], data)
	if first < stsTorque {
		copy(s.saved[first:], data)
	}
	s.write(first, data)
}

// SetSilent cuts the servo's data wire, or mends it. It goes on holding.
func (s *STS3215) SetSilent(silent bool) {
	defer s.bus.lock()()
	s.silent = silent
}

// SetAlarms sets status bits, beside those that the servo raises by itself.
func (s *STS3215) SetAlarms(bits byte) {
	defer s.bus.lock()()
	s.alarms = bits
}
