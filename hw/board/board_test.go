package board_test

import (
	"errors"
	"io/fs"
	"testing"

	"periph.io/x/conn/v3/i2c"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/mock"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]string{"17": "GPIO17", "gpio17": "GPIO17", "GPIO04": "GPIO4", "": "", "-1": "", "pin11": "", "999": ""} {
		if got, err := board.PinName(name); got != want || (err != nil) != (want == "") {
			t.Errorf("PinName(%q) = %q, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{"": "/dev/i2c-1", "3": "/dev/i2c-3", "/dev/i2c-20": "/dev/i2c-20", "/dev/i2c-": "", "/dev/sda": ""} {
		if got, err := board.I2CPath(name); got != want || (err != nil) != (want == "") {
			t.Errorf("I2CPath(%q) = %q, %v", name, got, err)
		}
	}
}

type ackingChip struct{}

func (ackingChip) Tx(_, _ []byte) error { return nil }

type countingBoard struct {
	*mock.Board
	opens int
}

func (b *countingBoard) I2C(name string) (i2c.BusCloser, error) {
	b.opens++
	return b.Board.I2C(name)
}

func TestLazyI2C(t *testing.T) {
	b := &countingBoard{Board: mock.NewBoard()}
	bus := board.LazyI2C(b, "3")
	expect := func(addr uint16, want error, opens int) {
		t.Helper()
		if err := bus.Tx(addr, []byte{0}, nil); !errors.Is(err, want) || b.opens != opens {
			t.Fatalf("got %v after %d opens, want %v after %d", err, b.opens, want, opens)
		}
	}
	expect(0x40, board.ErrMissing, 1)
	b.Bus("3").Attach(0x40, ackingChip{})
	expect(0x40, nil, 2)
	expect(0x41, board.ErrNoAnswer, 2)
	expect(0x40, nil, 2)
	b.Bus("3").Unplug()
	b.Bus("3").Plug()
	expect(0x40, board.ErrMissing, 2)
	expect(0x40, nil, 3)
	bus.Close()
	expect(0x40, fs.ErrClosed, 3)
}
