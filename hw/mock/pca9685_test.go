package mock_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
)

func TestPCA9685KeepsItsTraps(t *testing.T) {
	const running = "00 30, FE 79, 01 04, FA 00 00 00 10, 00 20, wait, 06 00 00 33 01"
	for name, c := range map[string]struct {
		writes    string
		pulseUS   float64
		cut       int
		registers string // MODE1, then channel 0
	}{
		"cold":                       {"wait", 0, 0, "11 00 00 00 10"},
		"running":                    {running, 1498, 0, "20 00 00 33 01"},
		"prescale while awake":       {"00 20, FE 79, 06 00 00 33 01", 381, 0, "20 00 00 33 01"},
		"burst without increment":    {"00 00, 06 00 00 33 01", 0, 0, "00 01 00 00 10"},
		"all off loses the pose":     {running + ", FD 10", 0, 1, "20 00 00 33 10"},
		"a channel in two transfers": {running + ", 08 00, 09 02", 2499, 2, "20 00 00 00 02"},
		"woken without restart":      {running + ", 00 30, 00 20, wait", 0, 1, "A0 00 00 33 01"},
		"restarted too soon":         {running + ", 00 30, 00 20, 00 A0", 0, 1, "A0 00 00 33 01"},
		"restarted":                  {running + ", 00 30, 00 20, wait, 00 A0", 1498, 1, "20 00 00 33 01"},
		"external clock sticks":      {"00 70, 00 20, 06 00 00 33 E1", 0, 0, "60 00 00 33 01"},
	} {
		synctest.Test(t, func(t *testing.T) {
			chip := mock.NewWorld().AddPCA9685()
			for write := range strings.SplitSeq(c.writes, ", ") {
				if write == "wait" {
					time.Sleep(time.Millisecond)
				} else if err := chip.Tx(hwtest.Hex(write), nil); err != nil {
					t.Fatal(err)
				}
			}
			registers := fmt.Sprintf("% X % X", chip.Registers(0, 1), chip.Registers(6, 4))
			if pulse := math.Round(chip.PulseUS(0)); pulse != c.pulseUS || chip.CutPulses() != c.cut || registers != c.registers {
				t.Errorf("%s: %v us, %d cut, registers %s; want %+v", name, pulse, chip.CutPulses(), registers, c)
			}
		})
	}
}

func TestPCA9685AllCallAndServosThatHold(t *testing.T) {
	world := mock.NewWorld()
	chip, motor := world.AddPCA9685(), world.AddMotor(mock.HobbyServo, 0, -2, 2)
	chip.Connect(0, motor, [2]mock.PulsePoint{{Angle: 0, PulseUS: 1500}, {Angle: 1, PulseUS: 2000}})
	chip.SetHolds(0, true)
	if chip.AllCall().Tx([]byte{0, 0x20}, nil) != nil || chip.AllCall().Tx([]byte{0}, nil) == nil {
		t.Error("all-call should answer until it is turned off")
	}
	chip.SetRegisters(6, 0, 0, 0, 4)
	chip.BrownOut()
	held := motor.Powered()
	chip.SetServoSupply(false)
	if !held || motor.Powered() {
		t.Error("the servo should hold without pulses, and not without its supply")
	}
}
