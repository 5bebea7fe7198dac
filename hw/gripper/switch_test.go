package gripper_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
)

func onSwitch(t *testing.T, test func(c hwtest.Checks, s *gripper.Switch, pin *mock.Pin)) {
	synctest.Test(t, func(t *testing.T) {
		b := mock.NewBoard()
		test(hwtest.Checks{TB: t}, gripper.NewSwitch(func() (board.Output, error) { return b.Output("17") }, gpio.High), b.Pin("17"))
	})
}

func TestASwitchRefusesWhileItsLineIsNotOpen(t *testing.T) {
	onSwitch(t, func(c hwtest.Checks, s *gripper.Switch, _ *mock.Pin) {
		c.WantError(s.Weaken(0), nil, "not open")
		_, err := s.Read()
		c.Must(errors.Join(err, s.Close()))
		c.WantError(s.Weaken(0), nil, "not open")
		_, err = s.Read()
		c.WantError(err, nil, "not open")
		time.Sleep(time.Second)
		_, err = s.Read()
		c.Must(err)
	})
}

func TestASwitchIsNotDoneUntilItsLineWasSet(t *testing.T) {
	onSwitch(t, func(c hwtest.Checks, s *gripper.Switch, pin *mock.Pin) {
		_, err := s.Read()
		c.Must(err)
		s.Begin(gripper.Request{Close: true})
		pin.Fail(board.ErrMissing)
		_, err = s.Step()
		c.WantError(err, board.ErrMissing)
		pin.Fail(nil)
		for done := false; !done; time.Sleep(100 * time.Millisecond) {
			done, err = s.Step()
			c.Must(err)
		}
		if pin.Level() != gpio.High {
			c.Error("the grab is done, and the pump is off")
		}
	})
}
