package setup

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/servo/pca9685"
	"github.com/robotnode/robotnode/internal/armfile"
)

const (
	// A jog's step is about a degree, and one answer may ask for so many.
	stepUS    = 10
	mostSteps = 30
	// A servo is led by this much a frame, which is about 25 degrees a second.
	glideUS    = 5
	glideEvery = 20 * time.Millisecond
	// A servo that has just been started has arrived after this.
	startTime = 500 * time.Millisecond
)

const jumpWarning = "A hobby servo cannot tell where it is, so its first pulse throws it to the middle of its\n" +
	"travel at full speed. Clamp the base, clear the space round the arm, and keep a hand on the\nservo supply's switch. If a servo strains against something, switch off."

// jogger drives hobby servos by their pulses.
type jogger struct {
	*flow
	bank   *pca9685.Bank
	servos []pca9685.Servo
}

func (f *flow) onPulses(chip armfile.Servos, servos []pca9685.Servo, fn func(jogger) error) error {
	return f.borrow(func() error {
		// Afterwards the robot must learn afresh what the servos are doing.
		f.result.Reloading = true
		bus := board.LazyI2C(f.Board, f.Config.I2CBus)
		defer bus.Close()
		config := pca9685.Config{Bus: bus, Address: chip.Address, OscillatorHz: chip.OscillatorHz, Servos: servos}
		if chip.OEPin != "" {
			config.Enable = func() (board.Output, error) { return f.Board.Output(chip.OEPin) }
		}
		bank := pca9685.New(config)
		defer bank.Close()
		if err := bank.Poll(); err != nil {
			return err
		}
		return fn(jogger{f, bank, servos})
	})
}

func (j jogger) pulse(i int) float64 {
	s := j.bank.State(i)
	return s.RawZero + s.Goal*s.RawScale
}

// start gives a servo its first pulse, unless it has pulses already.
func (j jogger) start(i int, pulseUS float64) error {
	if err := j.pause(glideEvery); err != nil || j.bank.State(i).Powered {
		return err
	}
	if err := j.bank.Pulse(i, pulseUS); err != nil {
		return err
	}
	return j.pause(startTime)
}

func (j jogger) middle(i int) float64 { return (j.servos[i].MinUS + j.servos[i].MaxUS) / 2 }

// glide leads a servo slowly to a pulse.
func (j jogger) glide(i int, toUS float64) error {
	for at := j.pulse(i); at != toUS; {
		if err := errors.Join(j.pause(glideEvery), j.bank.Poll()); err != nil {
			return err
		}
		if !j.bank.State(i).Powered {
			return fmt.Errorf("the pulses of %s have stopped, so its position is unknown; check the PCA9685's supply", j.servos[i].Name)
		}
		at = max(at-glideUS, min(at+glideUS, toUS))
		if err := j.bank.Pulse(i, at); err != nil {
			return err
		}
	}
	return nil
}

// parseJog reads "+", "--" or "+12" as a number of steps.
func parseJog(answer string) (steps float64, err error) {
	switch steps, err = strconv.ParseFloat(answer, 64); {
	case answer != "" && strings.Trim(answer, "+") == "":
		steps, err = float64(len(answer)), nil
	case answer != "" && strings.Trim(answer, "-") == "":
		steps, err = -float64(len(answer)), nil
	}
	if err != nil || !(math.Abs(steps) <= mostSteps) {
		return 0, fmt.Errorf("type + or -, a number of steps from -%d to +%d, ok, or skip", mostSteps, mostSteps)
	}
	return steps, nil
}

// jog lets a person move a servo until it is right, or they give the pose up.
func (j jogger) jog(i int) (reached bool, err error) {
	s := j.servos[i]
	for {
		var word string
		var steps float64
		err := j.ask(Screen{Prompt: fmt.Sprintf("%s at %.0f us (+, -, +10, -10, ok, skip):", s.Name, j.pulse(i))}, func(answer string) (err error) {
			if word = strings.ToLower(answer); word != "ok" && word != "skip" {
				steps, err = parseJog(answer)
			}
			return err
		})
		if err != nil {
			return false, err
		}
		if word == "ok" || word == "skip" {
			return word == "ok", j.bank.Poll()
		}
		to := j.pulse(i) + steps*stepUS
		if steps < 0 && to < s.MinUS || steps > 0 && to > s.MaxUS {
			j.say("That is past the servo's pulses, %.0f to %.0f us, so it did not move. If it cannot reach the pose, type skip.", s.MinUS, s.MaxUS)
		} else if err := j.glide(i, to); err != nil {
			return false, err
		}
	}
}
