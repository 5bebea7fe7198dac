// Package setup is `robotnode setup`: a dialogue that finds an arm, calibrates it
// and pairs it.
//
// The dialogue runs inside the daemon, which has the devices and the state folder,
// and holds the arm meanwhile. The command line is only its terminal; see [Attend].
// Each step saves what it finds as it goes, so a run that is cut short can be
// taken up again.
package setup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/rig"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/store"
	"github.com/robotnode/robotnode/node"
)

// Host is the running robot that is to be set up.
type Host struct {
	Config config.Config
	File   *armfile.Arm
	Board  board.Board
	Rig    *rig.Rig
	Robot  *robot.Robot
	// Link gives the state of the link to the gateway, which is Offered these commands.
	Link    func() node.Status
	Offered []string
	// Check says why the robot would not start with other settings.
	Check func(config.Config) error
	// Reload starts the robot again from what is saved, and ends every connection.
	// The arm is kept for the hold that it names, if any.
	Reload func(reserved string)
}

// Request asks for a run.
type Request struct {
	// Steps names the steps to take. None means all of [Steps].
	Steps []string `json:"steps,omitempty"`
	// Scripted makes an answer that does not fit end the run. Asking again would
	// give each later answer to the wrong question.
	Scripted bool `json:"scripted,omitempty"`
	// LeRobot is the text of a calibration file to check, and to import.
	LeRobot string `json:"lerobot,omitempty"`
}

// Result is how a run ended.
type Result struct {
	// Reloading means that the robot is starting again, and Left is what to ask of it then.
	Reloading bool     `json:"reloading,omitempty"`
	Left      []string `json:"left,omitempty"`
	// LeRobot is the calibration file that the step [Export] made.
	LeRobot string `json:"lerobot,omitempty"`
}

// The steps that a request may name alone.
const (
	Calibrate = "calibrate"
	Export    = "export"
)

// Steps is a whole run, in order.
var Steps = []string{"arm", "wiring", Calibrate, "trim", "move", "gateway"}

type step struct {
	title string
	run   func(*flow) error
	// byHand steps need a real arm. They read the calibration for themselves, so
	// that no reload lets go of an arm that someone's hands are on.
	byHand bool
}

var steps = map[string]step{
	"arm":      {"Arm", (*flow).chooseArm, false},
	"wiring":   {"Wiring", (*flow).findWiring, false},
	Calibrate:  {"Calibration", (*flow).calibrate, true},
	"trim":     {"Trim", (*flow).trim, true},
	"move":     {"First move", (*flow).firstMove, false},
	"gateway":  {"Gateway", (*flow).pair, false},
	"approval": {"Approval", (*flow).awaitApproval, false},
	Export:     {"LeRobot's file", (*flow).export, false},
}

// flow is one run.
type flow struct {
	Host
	dialogue
	hold    *robot.Hold
	request Request
	result  Result
	// resettled means that the settings have changed, and handsOn that a person
	// was asked to take hold of the arm.
	resettled, handsOn bool
}

func (h Host) run(ctx context.Context, request Request, d dialogue) (Result, error) {
	f := &flow{Host: h, dialogue: d, request: request}
	if f.result.Left = request.Steps; len(request.Steps) == 0 {
		f.result.Left = Steps
	}
	for _, name := range f.result.Left {
		if steps[name].run == nil {
			return Result{}, node.Errorf(node.CodeInvalidParams, "there is no step %.40q; the steps are %s", name, strings.Join(Steps, ", "))
		}
	}
	const name = "set-up by a person at the robot"
	var failure error
	err := h.Robot.Hold(ctx, name, time.Now(), func(ctx context.Context, hold *robot.Hold) error {
		f.ctx, f.hold = ctx, hold
		err := f.takeSteps()
		if ctx.Err() == nil {
			// Hold would take the reload below for its cause.
			failure, err = err, nil
		}
		// Whatever was saved must take effect, however the run ended, and before
		// anybody else is given the arm.
		switch {
		case !f.result.Reloading:
		case failure == nil && err == nil && len(f.result.Left) > 0:
			h.Reload(name)
		default:
			h.Reload("")
		}
		return err
	})
	return f.result, command.Coded(cmp.Or(failure, err))
}

func (f *flow) takeSteps() error {
	for len(f.result.Left) > 0 && !f.resettled {
		s := steps[f.result.Left[0]]
		if f.result.Reloading && !s.byHand {
			break
		}
		if !s.byHand {
			if err := f.handsOff(); err != nil {
				return err
			}
		}
		f.result.Left = f.result.Left[1:]
		if s.byHand && f.mock() && f.request.LeRobot == "" && len(f.request.Steps) != 1 {
			continue
		}
		f.say("\n== %s ==", s.title)
		if s.byHand && f.mock() {
			return errors.New("this step needs a real arm. " + mockAdvice)
		}
		if err := s.run(f); err != nil {
			return err
		}
	}
	return f.handsOff()
}

const mockAdvice = "This is the mock robot: it comes wired and calibrated, and no hand can move it.\n" +
	"For a real arm, stop any robotnode that is running, and type\n\n  ROBOT_HARDWARE=real robotnode setup"

func (f *flow) mock() bool { return f.Config.Hardware == config.Mock }

func (f *flow) handsOff() error {
	if !f.handsOn {
		return nil
	}
	f.handsOn = false
	return f.enter("Fold the arm to rest and take your hands off it.")
}

// next puts a step before those that are left.
func (f *flow) next(name string) { f.result.Left = slices.Concat([]string{name}, f.result.Left) }

// try returns the saved settings with a change, and why the robot would not start
// with them. It connects to nothing.
func (f *flow) try(change func(*config.Saved)) (saved config.Saved, changed bool, err error) {
	before, err := f.Config.LoadSaved()
	if err != nil {
		return saved, false, err
	}
	saved = before
	if change(&saved); saved == before {
		return saved, false, nil
	}
	settings, err := f.Config.With(saved)
	if err == nil {
		err = f.Check(settings)
	}
	return saved, true, err
}

// save changes the saved settings, unless the robot would then not start.
func (f *flow) save(change func(*config.Saved)) error {
	saved, changed, err := f.try(change)
	if err != nil || !changed {
		return err
	}
	if err := store.Save(f.Config.SavedPath(), saved); err != nil {
		return err
	}
	f.resettled, f.result.Reloading = true, true
	return nil
}

func (f *flow) saveHardware(change func(*config.SavedHardware)) error {
	return f.save(func(s *config.Saved) { change(s.For(f.Config.Hardware)) })
}

// overridden says that a variable decides what would have been asked.
func (f *flow) overridden(variable string) {
	f.say("%s is set, and overrides any answer here. To choose here instead, unset it\n(for the service, in /etc/robotnode/robotnode.env).", variable)
}

// borrow gives fn the servos, which the control loop leaves alone meanwhile.
func (f *flow) borrow(fn func() error) error {
	return f.hold.Lend(func() error {
		var err error
		switch {
		case f.Rig.Feetech != nil:
			err = f.Rig.Feetech.Close()
		case f.Rig.PWM != nil:
			err = f.Rig.PWM.Close()
		}
		if err != nil {
			return err
		}
		return fn()
	})
}

// pause waits, unless the run has ended. Everything that moves a servo goes by it.
func (f *flow) pause(d time.Duration) error {
	select {
	case <-f.ctx.Done():
	case <-time.After(d):
	}
	return f.ctx.Err()
}
