package board

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"periph.io/x/conn/v3/gpio"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// openPty returns a port on a new pseudo-terminal, its path, and the far end.
func openPty(t testing.TB) (Port, string, *os.File) {
	t.Helper()
	far, near, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	port := must(Host().Serial(near.Name(), 1_000_000))
	t.Cleanup(func() { port.Close(); near.Close(); far.Close() })
	return port, near.Name(), far
}

func TestSerialCarriesEveryByteUnchanged(t *testing.T) {
	port, _, far := openPty(t)
	sent, got := make([]byte, 256), make([]byte, 256)
	for i := range sent {
		sent[i] = byte(i)
	}
	must(port.Write(sent))
	must(io.ReadFull(far, got))
	must(far.Write(got))
	clear(got)
	must(io.ReadFull(port, got))
	if !bytes.Equal(got, sent) {
		t.Errorf("came back as % x", got)
	}
}

func TestSerialResetDiscardsInputAndReadTimesOut(t *testing.T) {
	port, _, far := openPty(t)
	must(far.WriteString("late"))
	must(port.Read(make([]byte, 1)))
	if err := errors.Join(port.ResetInputBuffer(), port.SetReadTimeout(time.Microsecond)); err != nil {
		t.Fatal(err)
	}
	if n, err := port.Read(make([]byte, 8)); n != 0 || err != nil {
		t.Errorf("Read = %d, %v", n, err)
	}
}

func TestSerialDoesNotAllocate(t *testing.T) {
	port, _, far := openPty(t)
	data := make([]byte, 1)
	allocs := testing.AllocsPerRun(50, func() {
		_ = port.ResetInputBuffer()
		_ = port.SetReadTimeout(0)
		must(port.Read(data))
		must(port.Write(data))
		must(far.Write(data))
		_ = port.SetReadTimeout(time.Minute)
		must(io.ReadFull(port, data))
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestSerialIsBusyUntilClosed(t *testing.T) {
	port, path, _ := openPty(t)
	if _, err := Host().Serial(path, 9600); !errors.Is(err, ErrBusy) {
		t.Fatalf("second open: %v", err)
	}
	port.Close()
	_, readErr := port.Read(make([]byte, 1))
	_, writeErr := port.Write([]byte{1})
	for _, err := range []error{readErr, writeErr, port.ResetInputBuffer()} {
		if !errors.Is(err, fs.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
	must(Host().Serial(path, 9600)).Close()
}

func TestSerialUnplugIsMissing(t *testing.T) {
	port, _, far := openPty(t)
	far.Close()
	_, readErr := port.Read(make([]byte, 1))
	_, writeErr := port.Write([]byte{1})
	for _, err := range []error{readErr, writeErr, port.ResetInputBuffer()} {
		if !errors.Is(err, ErrMissing) {
			t.Errorf("got %v", err)
		}
	}
}

func TestSerialWriteFailsRatherThanBlocks(t *testing.T) {
	port, _, _ := openPty(t)
	for range 10_000 {
		if _, err := port.Write(make([]byte, 200)); err != nil {
			if !strings.Contains(err.Error(), "stopped sending") {
				t.Error(err)
			}
			return
		}
	}
	t.Error("2 MB went to a port that nobody reads")
}

func TestSerialRefusesAnOrdinaryFileAndLeavesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	must(0, os.WriteFile(path, []byte("keep"), 0o600))
	if _, err := Host().Serial(path, 9600); err == nil || string(must(os.ReadFile(path))) != "keep" {
		t.Errorf("Serial: %v", err)
	}
}

func TestAbsentDevicesAreMissing(t *testing.T) {
	h := host{dev: t.TempDir()}
	_, i2cErr := h.I2C("65535")
	_, inErr := h.Input("17", gpio.PullDown)
	_, outErr := h.Output("gpio17")
	_, serialErr := h.Serial(filepath.Join(h.dev, "ttyACM0"), 9600)
	for _, err := range []error{i2cErr, inErr, outErr, serialErr} {
		if !errors.Is(err, ErrMissing) {
			t.Errorf("got %v", err)
		}
	}
}

func TestRefusalsAreToldApart(t *testing.T) {
	for errno, want := range map[unix.Errno]struct {
		is     error
		remedy string
	}{
		unix.ENOENT: {ErrMissing, "do_i2c"},
		unix.EACCES: {ErrForbidden, "usermod -aG i2c"},
		unix.EPERM:  {ErrForbidden, "DeviceAllow=char-i2c"},
		unix.EBUSY:  {ErrBusy, "dtoverlay"},
		unix.EIO:    {unix.EIO, "/dev/i2c-1"},
	} {
		if err := i2cRemedies.explain("/dev/i2c-1", errno); !errors.Is(err, want.is) || !strings.Contains(err.Error(), want.remedy) {
			t.Errorf("%v became %v", errno, err)
		}
	}
}

func TestSerialPortsGoByStablePath(t *testing.T) {
	h := host{dev: t.TempDir()}
	stable := h.dev + "/serial/by-id/usb-1a86_USB_Single_Serial_58FA-if00"
	must(0, errors.Join(os.MkdirAll(filepath.Dir(stable), 0o700), os.Symlink("../../ttyACM1", stable)))
	for _, name := range []string{"ttyACM1", "ttyUSB0", "ttyS0"} {
		must(0, os.WriteFile(filepath.Join(h.dev, name), nil, 0o600))
	}
	if got, want := must(h.SerialPorts()), []string{stable, h.dev + "/ttyUSB0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPiHeaderChipIsFoundByLabel(t *testing.T) {
	pi5 := []gpioChip{{fd: -1, label: "gpio-brcmstb@107d508500", lines: 32}, {fd: -1, label: "pinctrl-rp1", lines: 54}}
	if chip, offset, found := findLine(pi5, "GPIO17", 17); !found || chip != pi5[1] || offset != 17 {
		t.Errorf("got %v, %d, %v", chip, offset, found)
	}
	if _, _, found := findLine(pi5, "GPIO36", 36); found {
		t.Error("took a line that is not on the header")
	}
}

// An ioctl's number holds the size of its argument, which must not vary by processor.
func TestIoctlArgumentSizes(t *testing.T) {
	for request, size := range map[uintptr]uintptr{
		lineSetConfig:                   unsafe.Sizeof(unix.GPIOV2LineConfig{}),
		unix.GPIO_V2_GET_LINE_IOCTL:     unsafe.Sizeof(unix.GPIOV2LineRequest{}),
		unix.GPIO_V2_GET_LINEINFO_IOCTL: unsafe.Sizeof(unix.GPIOV2LineInfo{}),
	} {
		if request>>16&0x3fff != size {
			t.Errorf("ioctl %#x has an argument of %d bytes", request, size)
		}
	}
}

// BenchmarkSerialTimeout shows how far a 200 µs timeout overruns.
func BenchmarkSerialTimeout(b *testing.B) {
	port, _, _ := openPty(b)
	_ = port.SetReadTimeout(200 * time.Microsecond)
	data := make([]byte, 1)
	b.ReportAllocs()
	for b.Loop() {
		must(port.Read(data))
	}
}
