package contact_test

import (
	"errors"
	"testing"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors/contact"
	"github.com/robotnode/robotnode/hw/sensors/internal/sensortest"
)

func TestSwitch(t *testing.T) {
	for pull, closedAt := range map[gpio.Pull]gpio.Level{gpio.PullUp: gpio.Low, gpio.PullDown: gpio.High} {
		b := mock.NewBoard()
		s := contact.New(b, "17", pull)
		b.Refuse("GPIO17", board.ErrBusy)
		sensortest.Fails(t, s, "GPIO17: in use")
		b.Refuse("GPIO17", nil)
		sensortest.Near(t, sensortest.Read(t, s), "closed", 0, 0, "bool")
		b.Pin("17").Fail(errors.New("broken"))
		sensortest.Fails(t, s, "broken")
		b.Pin("17").Fail(nil)
		b.Pin("17").Drive(closedAt)
		sensortest.Near(t, sensortest.Read(t, s), "closed", 1, 0, "bool")
		s.Close()
		sensortest.Fails(t, s, "closed")
		if _, err := b.Input("17", pull); err != nil {
			t.Errorf("the line was kept: %v", err)
		}
	}
}
