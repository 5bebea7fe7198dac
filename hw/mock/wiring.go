package mock

import (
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
