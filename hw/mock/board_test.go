package mock

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/board"
)

func wantBoardError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestOutputOutlivesItsHandle(t *testing.T) {
	b := NewBoard()
	var seen []gpio.Level
	b.Pin("GPIO17").Watch(func(l gpio.Level) { seen = append(seen, l) })
	out, _ := b.Output("17")
	wantBoardError(t, out.Set(gpio.High), nil)
	_, err := b.Output("gpio17")
	wantBoardError(t, err, board.ErrBusy)
	out.Close()
	wantBoardError(t, out.Set(gpio.Low), fs.ErrClosed)
	out, _ = b.Output("17")
	if level, err := out.Level(); level != gpio.High || err != nil || !b.Pin("17").output || !slices.Equal(seen, []gpio.Level{gpio.High}) {
		t.Errorf("level %v, %v, after %v", level, err, seen)
	}
}

func TestInputFollowsWireThenPull(t *testing.T) {
	b := NewBoard()
	in, _ := b.Input("4", gpio.PullUp)
	b.Pin("4").Drive(gpio.Low)
	driven, _ := in.Read()
	b.Pin("4").Release()
	if released, _ := in.Read(); driven != gpio.Low || released != gpio.High {
		t.Errorf("driven %v, released %v", driven, released)
	}
	if n := testing.AllocsPerRun(10, func() { _, _ = in.Read() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	b.Pin("4").Fail(board.ErrMissing)
	_, err := in.Read()
	wantBoardError(t, err, board.ErrMissing)
}

type sinkPort struct{ board.Port }

func (sinkPort) Write(p []byte) (int, error) { return len(p), nil }
func (sinkPort) Close() error                { return nil }

func TestSerialReturnsUnderAnotherName(t *testing.T) {
	const stable = "/dev/serial/by-id/usb-arm"
	b := NewBoard()
	open := func() (board.Port, error) { return sinkPort{}, nil }
	b.PlugSerial("/dev/ttyACM0", open, stable)
	port, err := b.Serial(b.StablePath("/dev/ttyACM0"), 1_000_000)
	wantBoardError(t, err, nil)
	_, err = b.Serial("/dev/ttyACM0", 1_000_000)
	wantBoardError(t, err, board.ErrBusy)

	b.UnplugSerial("/dev/ttyACM0")
	b.PlugSerial("/dev/ttyACM1", open, stable)
	_, err = port.Write([]byte{1})
	wantBoardError(t, err, board.ErrMissing)
	if ports, _ := b.SerialPorts(); !slices.Equal(ports, []string{stable}) {
		t.Errorf("ports %q", ports)
	}
	b.Refuse(stable, board.ErrForbidden)
	_, err = b.Serial("/dev/ttyACM1", 1_000_000)
	wantBoardError(t, err, board.ErrForbidden)
	b.Refuse(stable, nil)
	_, err = b.Serial(stable, 1_000_000)
	wantBoardError(t, err, nil)
}
