package mock

import (
	"slices"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
)

const (
	pcaMode1    = 0x00
	pcaMode2    = 0x01
	pcaLED0     = 0x06
	pcaLastLED  = 0x45
	pcaAllLED   = 0xFA
	pcaPrescale = 0xFE

	pcaRestart = 0x80
	pcaExtClk  = 0x40
	pcaAI      = 0x20
	pcaSleep   = 0x10
	pcaAllCall = 0x01
	pcaInvert  = 0x10 // in MODE2
	pcaFull    = 0x10 // in ON_H and OFF_H

	pcaWakeTime = 500 * time.Microsecond
)

// PulsePoint is a pulse, and the angle in radians at which it truly puts a servo.
type PulsePoint struct{ Angle, PulseUS float64 }

// PCA9685 is a mock 16-channel PWM chip, with hobby servos on it. It is an
// [I2CDevice]. A transfer takes no time, and takes effect at its end.
type PCA9685 struct {
	world *World

	regs    [256]byte
	pointer byte
	wokeAt  time.Time
	outputs [16]pcaOutput

	oscillatorHz float64
	disabled     bool // OE is high
	logicCut     bool
	servosCut    bool
	cutPulses    int
	forbidden    int
}

type pcaOutput struct {
	written byte // a bit for each register written in this transfer
	pulseUS float64

	motor   *Motor
	points  [2]PulsePoint
	holds   bool
	driving bool
}

// AddPCA9685 returns a chip that has just been powered up, with a 25 MHz oscillator
// and OE held low. Attach it to an [I2CBus].
func (w *World) AddPCA9685() *PCA9685 {
	p := &PCA9685{world: w, oscillatorHz: 25e6}
	p.reset()
	return p
}

func (p *PCA9685) reset() {
	p.regs = [256]byte{0x11, 0x04, 0xE2, 0xE4, 0xE8, 0xE0, pcaPrescale: 0x1E}
	for n := range p.outputs {
		p.regs[pcaLED0+4*n+3] = pcaFull
	}
	p.pointer = 0
}

// change makes a change to the chip, and has the motors follow.
func (p *PCA9685) change(f func()) {
	defer p.world.lock()()
	f()
	p.apply()
}

// Connect plugs a servo into a channel. Its angle is on the line through two points.
func (p *PCA9685) Connect(channel int, motor *Motor, points [2]PulsePoint) {
	p.change(func() { p.outputs[channel] = pcaOutput{motor: motor, points: points} })
}

// ConnectOE wires OE to a pin.
func (p *PCA9685) ConnectOE(pin *Pin) {
	set := func(level gpio.Level) {
		p.change(func() {
			if level == gpio.High {
				p.cutAll()
			}
			p.disabled = level == gpio.High
		})
	}
	pin.Watch(set)
	set(pin.Level())
}

// SetHolds makes a channel's servo keep its last position when pulses stop, as some
// digital servos do.
func (p *PCA9685) SetHolds(channel int, holds bool) {
	p.change(func() { p.outputs[channel].holds = holds })
}

// SetOscillator sets the true frequency of the oscillator. Real ones are from 23 to 28 MHz.
func (p *PCA9685) SetOscillator(hz float64) { p.change(func() { p.oscillatorHz = hz }) }

// BrownOut resets the chip, as a dip of its logic supply does. It goes on answering.
func (p *PCA9685) BrownOut() { p.change(p.reset) }

// SetSupply switches the logic supply. Without it the chip does not answer.
func (p *PCA9685) SetSupply(on bool) {
	p.change(func() {
		if p.logicCut = !on; !on {
			p.reset()
		}
	})
}

// SetServoSupply switches the servos' supply, which no register shows.
func (p *PCA9685) SetServoSupply(on bool) { p.change(func() { p.servosCut = !on }) }

// SetRegisters changes registers behind the driver's back, as a shallow dip may.
func (p *PCA9685) SetRegisters(first int, data ...byte) {
	p.change(func() { copy(p.regs[first:], data) })
}

// Registers returns count registers from first on, without using the bus.
func (p *PCA9685) Registers(first, count int) []byte {
	defer p.world.lock()()
	return slices.Clone(p.regs[first : first+count])
}

// PulseUS returns the true length of a channel's pulses, or 0 if there are none.
func (p *PCA9685) PulseUS(channel int) float64 {
	defer p.world.lock()()
	return p.outputs[channel].pulseUS
}

// CutPulses counts the times that a pulse may have been cut short: a pulsing channel
// was written only in part, or was stopped by sleep or by OE.
func (p *PCA9685) CutPulses() int {
	defer p.world.lock()()
	return p.cutPulses
}

// ForbiddenWrites counts the writes to reserved registers and to the test mode.
func (p *PCA9685) ForbiddenWrites() int {
	defer p.world.lock()()
	return p.forbidden
}

// AllCall returns the chip as it appears at address 0x70, until that is turned off.
func (p *PCA9685) AllCall() I2CDevice { return pcaAllCallDevice{p} }

type pcaAllCallDevice struct{ *PCA9685 }

func (d pcaAllCallDevice) Tx(w, r []byte) error {
	if d.Registers(pcaMode1, 1)[0]&pcaAllCall == 0 {
		return board.ErrNoAnswer
	}
	return d.PCA9685.Tx(w, r)
}

// Tx implements [I2CDevice].
func (p *PCA9685) Tx(w, r []byte) error {
	defer p.world.lock()()
	if p.logicCut {
		return board.ErrNoAnswer
	}
	if len(w) > 0 {
		p.pointer = w[0]
		for _, value := range w[1:] {
			p.write(p.pointer, value)
			p.advance()
		}
	}
	for i := range r {
		r[i] = p.regs[p.pointer]
		p.advance()
	}
	if len(w) > 1 {
		p.apply()
	}
	return nil
}

func (p *PCA9685) advance() {
	switch {
	case p.regs[pcaMode1]&pcaAI == 0:
	case p.pointer == pcaLastLED || p.pointer == pcaPrescale:
		p.pointer = 0
	default:
		p.pointer++
	}
}

func (p *PCA9685) write(reg, value byte) {
	switch {
	case reg == pcaMode1:
		p.writeMode1(value)
	case reg < pcaLED0:
		p.regs[reg] = value
	case reg <= pcaLastLED:
		part := (reg - pcaLED0) % 4
		if part%2 == 1 {
			value &= 0x1F
		}
		p.regs[reg] = value
		p.outputs[(reg-pcaLED0)/4].written |= 1 << part
		p.regs[pcaMode1] &^= pcaRestart
	case reg == pcaPrescale:
		if p.regs[pcaMode1]&pcaSleep != 0 {
			p.regs[reg] = max(3, value)
		}
	case reg >= pcaAllLED && reg < pcaPrescale:
		for n := range byte(len(p.outputs)) {
			p.write(pcaLED0+4*n+reg-pcaAllLED, value)
		}
	default:
		p.forbidden++
	}
}

func (p *PCA9685) writeMode1(value byte) {
	old := p.regs[pcaMode1]
	next := value&^pcaRestart | old&(pcaRestart|pcaExtClk)
	switch wasAsleep, sleeps := old&pcaSleep != 0, value&pcaSleep != 0; {
	case sleeps && !wasAsleep:
		for n := range p.outputs {
			if p.counts(n) > 0 {
				next |= pcaRestart
			}
		}
		p.cutAll()
	case wasAsleep && !sleeps:
		p.wokeAt = time.Now()
	case !sleeps && value&pcaRestart != 0 && time.Since(p.wokeAt) >= pcaWakeTime:
		next &^= pcaRestart
	}
	p.regs[pcaMode1] = next
}

func (p *PCA9685) cutAll() {
	for n := range p.outputs {
		p.cut(n)
	}
}

func (p *PCA9685) cut(n int) {
	if o := &p.outputs[n]; o.pulseUS > 0 {
		p.cutPulses++
		if o.motor != nil {
			o.motor.emit(CutPulse, float64(n))
		}
	}
}

// counts returns for how many of a frame's 4096 counts a channel pulses.
func (p *PCA9685) counts(n int) int {
	r := p.regs[pcaLED0+4*n:]
	if (r[1]|r[3])&pcaFull != 0 {
		return 0
	}
	return (int(r[2]) + int(r[3])<<8 - int(r[0]) - int(r[1])<<8 + 4096) % 4096
}

func (p *PCA9685) apply() {
	running := !p.disabled && p.regs[pcaMode1]&(pcaRestart|pcaExtClk|pcaSleep) == 0
	for n := range p.outputs {
		o := &p.outputs[n]
		if o.written != 0 && o.written != 0xF {
			p.cut(n)
		}
		counts := p.counts(n)
		if p.regs[pcaMode2]&pcaInvert != 0 {
			counts = (4096 - counts) % 4096
		}
		before := o.pulseUS
		if o.pulseUS = 0; running {
			o.pulseUS = float64(counts) * (float64(p.regs[pcaPrescale]) + 1) * 1e6 / p.oscillatorHz
		}
		if o.motor != nil {
			o.follow(!p.servosCut, o.written != 0 || o.pulseUS != before)
		}
		o.written = 0
	}
}

// follow has the servo obey its pulses.
func (o *pcaOutput) follow(supplied, fresh bool) {
	if !supplied || o.pulseUS == 0 {
		if o.driving && (!supplied || !o.holds) {
			o.driving = false
			o.motor.coast()
			o.motor.emit(PowerOff, 0)
		}
		return
	}
	a, b := o.points[0], o.points[1]
	angle := a.Angle + (o.pulseUS-a.PulseUS)*(b.Angle-a.Angle)/(b.PulseUS-a.PulseUS)
	o.motor.drive(angle, 1, 0)
	if fresh {
		o.motor.emit(Goal, angle)
	}
	if !o.driving {
		o.driving = true
		o.motor.emit(PowerOn, angle)
	}
}
