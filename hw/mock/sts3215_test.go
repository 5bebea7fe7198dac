package mock_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/internal/hwtest"
	"github.com/robotnode/robotnode/hw/mock"
)

// stsBench has servos 1 and 2, at ticks 2048 and 2047.
type stsBench struct {
	*testing.T
	bus    *mock.ServoBus
	port   board.Port
	chips  [2]*mock.STS3215
	motors [2]*mock.Motor
}

func onSTSBench(t *testing.T, config mock.ServoConfig, test func(b *stsBench)) {
	synctest.Test(t, func(t *testing.T) {
		world := mock.NewWorld()
		b := &stsBench{T: t, bus: world.AddServoBus()}
		for i := range b.chips {
			b.motors[i] = world.AddMotor(mock.BusServo, 0, -2, 2)
			config.ID, config.Motor, config.Fresh, config.EncoderZero = byte(i+1), b.motors[i], true, 2048-i
			b.chips[i] = b.bus.Add(config)
		}
		var err error
		if b.port, err = b.bus.Open(); err != nil {
			t.Fatal(err)
		}
		test(b)
	})
}

// exchange sends a request, and checks all that comes back within a second.
func (b *stsBench) exchange(request, want string) {
	b.Helper()
	_, err := b.port.Write(hwtest.Hex(request))
	time.Sleep(time.Second)
	reply := make([]byte, 256)
	err = errors.Join(err, b.port.SetReadTimeout(0))
	n, readErr := b.port.Read(reply)
	if got := fmt.Sprintf("% X", reply[:n]); got != want || err != nil || readErr != nil {
		b.Fatalf("%s got %q (%v, %v), want %q", request, got, err, readErr, want)
	}
}

const (
	stsPing     = "FF FF 01 02 01 FB"
	stsFine     = "FF FF 01 02 00 FC"
	stsGoTo2048 = "FF FF 01 09 03 2A 00 08 00 00 E8 03 D5"
	stsTorqueOn = "FF FF 01 04 03 28 01 CE"
)

func TestSTS3215GivesTheVendorsReplies(t *testing.T) {
	onSTSBench(t, mock.ServoConfig{}, func(b *stsBench) {
		b.exchange(stsPing, stsFine)
		b.exchange("FF FF 01 02 01 FA", "")
		b.exchange("FF FF FE 04 03 37 00 C3", "")
		for i, chip := range b.chips {
			chip.SetRegisters(14, 140)
			b.motors[i].SetTempC(float64(30 + 5*i))
		}
		b.bus.SetVolts(12.1)
		b.exchange("FF FF FE 05 82 38 08 01 39", "FF FF 01 0A 00 00 08 00 00 00 00 79 1E 55")
		b.bus.SetVolts(11.9)
		b.exchange("FF FF FE 06 82 38 08 01 02 36", "FF FF 01 0A 00 00 08 00 00 00 00 77 1E 57 FF FF 02 0A 00 FF 07 00 00 00 00 77 23 53")
		b.motors[0].Turn((1304 - 2048) * 2 * math.Pi / 4096)
		b.exchange("FF FF 01 04 02 38 02 BE", "FF FF 01 04 00 18 05 DD")
		b.exchange(stsGoTo2048, stsFine)
		if got := b.motors[0].Angle(); math.Abs(got) > 0.01 {
			t.Errorf("after the goal it is at %v", got)
		}
		b.exchange("FF FF FE 20 83 2A 06 01 00 08 00 00 E8 03 02 00 08 00 00 E8 03 03 00 08 00 00 E8 03 04 00 08 00 00 E8 03 58", "")
		powered := b.motors[1].Powered()
		b.exchange("FF FF FE 04 03 28 00 D2", "")
		if !powered || b.motors[0].Powered() || b.motors[1].Powered() {
			t.Error("a goal did not turn torque on, or the broadcast did not turn it off")
		}
	})
}

func TestSTS3215JumpsToGoal0WhenEnabled(t *testing.T) {
	onSTSBench(t, mock.ServoConfig{GoalLeavesTorque: true}, func(b *stsBench) {
		b.exchange(stsTorqueOn, stsFine)
		if got := b.motors[0].Angle(); got != -2 {
			t.Errorf("it is at %v, and not at its stop", got)
		}
	})
}

func TestSTS3215Rezeroes(t *testing.T) {
	onSTSBench(t, mock.ServoConfig{}, func(b *stsBench) {
		b.motors[0].Turn(1)
		b.exchange("FF FF 01 04 03 28 80 4F", stsFine)
		b.exchange("FF FF 01 04 02 38 02 BE", "FF FF 01 04 00 00 08 F2")
	})
}

func TestSTS3215KeepsEEPROMOnlyWhileUnlocked(t *testing.T) {
	for locked, want := range map[bool]byte{false: 16, true: 32} {
		onSTSBench(t, mock.ServoConfig{NewTable: locked}, func(b *stsBench) {
			b.exchange("FF FF 01 04 03 15 10 D2", stsFine)
			b.bus.Dip(1500 * time.Millisecond)
			b.exchange(stsPing, "")
			time.Sleep(time.Second)
			if got := b.chips[0].Registers(21, 1)[0]; got != want {
				t.Errorf("locked %v: P is %d, want %d", locked, got, want)
			}
		})
	}
}

func TestSTS3215Overload(t *testing.T) {
	const overloaded = "FF FF 01 02 20 DC"
	for clears, want := range map[bool]string{false: overloaded, true: stsFine} {
		onSTSBench(t, mock.ServoConfig{GoalClearsOverload: clears}, func(b *stsBench) {
			b.motors[0].Block(-0.1, 1)
			b.exchange(stsTorqueOn, stsFine)
			b.exchange(stsPing, stsFine)
			b.exchange(stsPing, stsFine)
			b.exchange(stsPing, overloaded)
			b.motors[0].Unblock()
			b.exchange(stsGoTo2048, want)
		})
	}
}

func TestSTS3215DefersAWrite(t *testing.T) {
	onSTSBench(t, mock.ServoConfig{}, func(b *stsBench) {
		b.exchange("FF FF 01 05 04 2A 00 08 C3", stsFine)
		early := b.motors[0].Powered()
		b.exchange("FF FF FE 02 05 FA", "")
		if early || !b.motors[0].Powered() {
			t.Error("the goal did not wait for the action")
		}
	})
}

func TestServoBusEchoesAndTakesTime(t *testing.T) {
	onSTSBench(t, mock.ServoConfig{}, func(b *stsBench) {
		start := time.Now()
		_, _ = b.port.Write(hwtest.Hex(stsPing))
		if n, _ := b.port.Read(make([]byte, 64)); n != 6 || time.Since(start) != 120*time.Microsecond {
			t.Errorf("%d bytes came after %v of fake time", n, time.Since(start))
		}
		b.bus.SetFaults(mock.ServoFaults{Echo: true})
		b.exchange(stsPing, stsPing+" "+stsFine)
	})
}
