package mock

import (
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
)

// wire connects the motors to the board as the arm file says.
func (r *Robot) wire(motors []*Motor, options RobotOptions) {
	file := r.arm
	switch file.Servos.Kind {
	case armfile.Feetech:
		r.Bus = r.AddServoBus()
		for i, w := range file.Wiring {
			config := ServoConfig{ID: w.ID, Motor: motors[i], Offset: w.Offset, FromMin: w.FromMin, Reversed: w.Reverse}
			if options.Servo != nil {
				options.Servo(w.Name, &config)
			}
			r.Servos = append(r.Servos, r.Bus.Add(config))
		}
		r.Board.PlugSerial(ServoPort, r.Bus.Open, servoPortAlias)
	case armfile.PCA9685:
		r.PWM = r.AddPCA9685()
		for i, w := range file.Wiring {
			r.PWM.Connect(w.Channel, motors[i], [2]PulsePoint{{w.Points[0].Angle, w.Points[0].US}, {w.Points[1].Angle, w.Points[1].US}})
		}
		if hz := file.Servos.OscillatorHz; hz != 0 {
			r.PWM.SetOscillator(hz)
		}
		if pin := file.Servos.OEPin; pin != "" {
			r.PWM.ConnectOE(r.Board.Pin(pin))
		}
		r.Board.Bus(options.I2CBus).Attach(file.Servos.Address, r.PWM)
	default:
		r.Bank = &idealBank{world: r.World, motors: motors, states: make([]servo.State, len(motors))}
	}
	if g := file.Gripper; g.Kind == armfile.Switch {
		r.Board.Pin(g.Pin).Drive(gpio.Level(g.ActiveLow))
		r.Board.Pin(g.Pin).Watch(func(level gpio.Level) {
			defer r.lock()()
			r.sucking = bool(level) != g.ActiveLow
		})
	}
}

// idealBank drives motors directly, for an arm of which only the geometry is known.
type idealBank struct {
	world  *World
	motors []*Motor
	states []servo.State
}

func (b *idealBank) Traits() servo.Traits {
	return servo.Traits{Feedback: true, Period: 10 * time.Millisecond}
}

func (b *idealBank) Poll() error {
	defer b.world.lock()()
	for i, m := range b.motors {
		b.states[i] = servo.State{Position: m.angle, Goal: m.goal, Powered: m.strength > 0, Strength: m.strength, Load: m.load, TempC: m.tempC}
	}
	return nil
}

func (b *idealBank) State(i int) servo.State { return b.states[i] }

func (b *idealBank) Errors() uint64 { return 0 }

func (b *idealBank) set(i int, kind EventKind, goal, strength, value float64) {
	defer b.world.lock()()
	b.motors[i].drive(goal, strength, 0)
	b.states[i].Goal, b.states[i].Strength, b.states[i].Powered = goal, strength, strength > 0
	if b.world.record != nil {
		b.world.record(Event{Time: time.Now(), Motor: b.motors[i], Kind: kind, Value: value})
	}
}

func (b *idealBank) Engage(i int, _ float64) error {
	if s := b.states[i]; !s.Powered {
		b.set(i, PowerOn, s.Position, 1, s.Position)
	}
	return nil
}

func (b *idealBank) Move(first int, goals []float64) error {
	for n, goal := range goals {
		b.set(first+n, Goal, goal, b.states[first+n].Strength, goal)
	}
	return nil
}

func (b *idealBank) Limit(i int, strength float64) error {
	b.set(i, Strength, b.states[i].Goal, strength, strength)
	return nil
}

func (b *idealBank) Relax(i int) error {
	b.set(i, PowerOff, b.states[i].Goal, 0, 0)
	return nil
}
