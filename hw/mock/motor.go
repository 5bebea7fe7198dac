package mock

import "math"

const degree = math.Pi / 180

// Mechanics is how a servo and its gears behave. Angles are radians.
type Mechanics struct {
	Speed    float64 // the fastest that it turns, a second
	Lag      float64 // seconds by which it trails a moving goal
	DeadBand float64 // the error that it does not try to correct
	Backlash float64 // the free play in its gears
	// Stiffness is the error at which it pushes with all its torque, so a load of
	// a tenth of that torque makes it sag by a tenth of this angle.
	Stiffness float64
	// StaysPut means that its gears hold it when the power is off.
	StaysPut bool
}

// BusServo resembles an STS3215 with the gains that LeRobot gives it.
var BusServo = Mechanics{Speed: 280 * degree, Lag: 0.03, DeadBand: 0.088 * degree, Backlash: degree, Stiffness: 11 * degree}

// HobbyServo resembles a small analogue servo.
var HobbyServo = Mechanics{Speed: 400 * degree, Lag: 0.02, DeadBand: 0.1 * degree, Stiffness: degree, StaysPut: true}

const (
	roomTempC = 25.0
	// A stalled servo would end this far above the room, at this time constant.
	stallRiseC     = 220.0
	coolingSeconds = 300.0
	// The share of full torque that the gears hold back by friction alone.
	friction = 0.02
)

// Motor is the moving part of one servo: what a mock chip drives and measures.
// Its angles are those of the joint that it turns.
type Motor struct {
	world *World
	gears Mechanics

	angle    float64
	play     float64 // where the gears are within their backlash
	goal     float64
	strength float64 // 0 while it coasts
	speed    float64 // a bound that the chip sets; 0 for none
	velocity float64
	load     float64
	tempC    float64

	weight      float64 // gravity's torque, as a share of the servo's
	supported   bool    // the table, a hand or friction keeps it from falling
	fell        float64 // how far it fell in the last step
	lo, hi      float64 // its end stops
	low, high   float64 // an obstacle's bounds, within those
	objectAngle float64 // where a jaw meets an object
}

// drive makes the motor seek goal, with a share of its torque and at no more than
// speed, if that is not 0. The world's lock is held.
func (m *Motor) drive(goal, strength, speed float64) {
	m.goal, m.strength, m.speed = goal, strength, speed
}

// coast takes the power off. The world's lock is held.
func (m *Motor) coast() { m.strength = 0 }

func (m *Motor) step(dt float64) {
	before, falling := m.angle, true
	push := (m.goal - m.angle) / m.gears.Stiffness
	m.load = max(-m.strength, min(m.strength, push))
	if spare := m.strength + friction - math.Abs(m.weight); m.strength == 0 || spare < 0 {
		m.fall(dt, -spare)
	} else {
		m.seek(dt)
		m.supported, falling = m.gears.StaysPut, false
	}
	m.angle = max(m.lo, m.low, m.objectAngle, min(m.hi, m.high, m.angle))
	if m.velocity, m.fell = (m.angle-before)/dt, 0; falling {
		m.fell = m.angle - before
	}
	m.tempC += (roomTempC + stallRiseC*m.load*m.load - m.tempC) * dt / coolingSeconds
}

func (m *Motor) seek(dt float64) {
	gap := m.goal + m.weight*m.gears.Stiffness - m.angle
	gap -= max(-m.gears.DeadBand, min(m.gears.DeadBand, gap))
	top := m.gears.Speed
	if m.speed > 0 {
		top = min(top, m.speed)
	}
	turn := max(-top*dt, min(top*dt, gap*min(1, dt/m.gears.Lag)))
	// Weight keeps the gears pressed to one side, so only a light joint has play.
	if math.Abs(m.weight) < friction {
		play := max(-m.gears.Backlash/2, min(m.gears.Backlash/2, m.play+turn))
		turn -= play - m.play
		m.play = play
	}
	m.angle += turn
}

// fall lets gravity, of which excess is not held, turn the joint.
func (m *Motor) fall(dt, excess float64) {
	if excess > 0 && !m.supported {
		m.angle += math.Copysign(m.gears.Speed*min(1, 2*excess)*dt, m.weight)
	}
}

// Angle returns where the joint truly is.
func (m *Motor) Angle() float64 {
	defer m.world.lock()()
	return m.angle
}

// Powered reports whether the motor is being driven.
func (m *Motor) Powered() bool {
	defer m.world.lock()()
	return m.strength > 0
}

// TempC returns the motor's temperature.
func (m *Motor) TempC() float64 {
	defer m.world.lock()()
	return m.tempC
}

// SetTempC changes the motor's temperature, from which it goes on heating or cooling.
func (m *Motor) SetTempC(tempC float64) {
	defer m.world.lock()()
	m.tempC = tempC
}

// Turn puts the joint at angle, within its end stops, as a hand would. It stays
// there until it is next powered or turned.
func (m *Motor) Turn(angle float64) {
	defer m.world.lock()()
	m.angle = max(m.lo, min(m.hi, angle))
	m.supported = true
}

// Block puts obstacles in the joint's way at low and high.
func (m *Motor) Block(low, high float64) {
	defer m.world.lock()()
	m.low, m.high = low, high
}

// Unblock takes the obstacles away.
func (m *Motor) Unblock() { m.Block(math.Inf(-1), math.Inf(1)) }

// Stops returns the joint's end stops.
func (m *Motor) Stops() (lo, hi float64) { return m.lo, m.hi }
