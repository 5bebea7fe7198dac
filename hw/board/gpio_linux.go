package board

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
	"periph.io/x/conn/v3/gpio"
)

// From linux/gpio.h; package unix has the rest.
const (
	lineSetConfig = 0xc110b40d

	lineInput    = 1 << 2
	lineOutput   = 1 << 3
	linePullUp   = 1 << 8
	linePullDown = 1 << 9
	lineNoPull   = 1 << 10
)

const piHeaderLines = 28

// The chips behind a Pi's header: up to the Pi 3 and Zero 2, the Pi 4, the Pi 5.
// Their device numbers vary by model and by kernel.
var piChips = []string{"pinctrl-bcm2835", "pinctrl-bcm2711", "pinctrl-rp1"}

// line is a GPIO line held through the character device. periph's gpioioctl
// cannot serve: it drops errno, starts every output low, and closes descriptor 0
// when a chip has two names, as on a Pi 5.
type line struct {
	name string

	descriptor
	driving bool
	values  unix.GPIOV2LineValues
}

func (h host) Input(name string, pull gpio.Pull) (Input, error) {
	bias := map[gpio.Pull]uint64{gpio.PullUp: linePullUp, gpio.PullDown: linePullDown, gpio.Float: lineNoPull}
	l, err := h.takeLine(name, lineInput|bias[pull])
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (h host) Output(name string) (Output, error) {
	l, err := h.takeLine(name, 0) // with no direction, the kernel leaves the line as it is
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (h host) takeLine(name string, flags uint64) (*line, error) {
	number, err := pinNumber(name)
	if err != nil {
		return nil, err
	}
	name = fmt.Sprint("GPIO", number)
	chips, refusal := h.openChips()
	defer func() {
		for _, chip := range chips {
			_ = unix.Close(chip.fd)
		}
	}()
	chip, offset, found := findLine(chips, name, number)
	switch {
	case found:
		return chip.take(name, offset, flags)
	case refusal != nil:
		return nil, fmt.Errorf("%s: %w", name, refusal)
	case len(chips) == 0:
		return nil, fmt.Errorf("%s: %w: this computer has no /dev/gpiochip device, or a container or PrivateDevices= hides it", name, ErrMissing)
	}
	return nil, gpioRemedies.explain(name, unix.ENOENT)
}

type gpioChip struct {
	fd    int
	label string
	lines uint32
}

// openChips returns the chips that it could open, and why it could not open another.
func (h host) openChips() (chips []gpioChip, refusal error) {
	for _, path := range h.list("gpiochip*") {
		var info unix.GPIOChipInfo
		fd, err := openDevice(path)
		if err == nil {
			if _, err = ioctl(fd, unix.GPIO_GET_CHIPINFO_IOCTL, unsafe.Pointer(&info)); err == nil {
				chips = append(chips, gpioChip{fd, unix.ByteSliceToString(info.Label[:]), info.Lines})
				continue
			}
			_ = unix.Close(fd)
		}
		refusal = cmp.Or(refusal, gpioRemedies.explain(path, err))
	}
	return chips, refusal
}

// findLine goes by number on a Pi, whose kernels name some lines by their use
// ("SDA1"), and by the line's name on any other board.
func findLine(chips []gpioChip, name string, number int) (chip gpioChip, offset uint32, found bool) {
	for _, chip := range chips {
		if slices.Contains(piChips, chip.label) {
			// The lines beyond the header's run the Pi's own Ethernet, radio and SD card.
			return chip, uint32(number), number < piHeaderLines
		}
	}
	for _, chip := range chips {
		for offset := range chip.lines {
			if info := chip.info(offset); unix.ByteSliceToString(info.Name[:]) == name {
				return chip, offset, true
			}
		}
	}
	return gpioChip{}, 0, false
}

// info returns a line's name and holder, or neither if the kernel will not say.
func (c gpioChip) info(offset uint32) unix.GPIOV2LineInfo {
	info := unix.GPIOV2LineInfo{Offset: offset}
	_, _ = ioctl(c.fd, unix.GPIO_V2_GET_LINEINFO_IOCTL, unsafe.Pointer(&info))
	return info
}

func (c gpioChip) take(name string, offset uint32, flags uint64) (*line, error) {
	request := unix.GPIOV2LineRequest{Num_lines: 1, Config: unix.GPIOV2LineConfig{Flags: flags}}
	request.Offsets[0] = offset
	copy(request.Consumer[:], "robotnode")
	if _, err := ioctl(c.fd, unix.GPIO_V2_GET_LINE_IOCTL, unsafe.Pointer(&request)); err != nil {
		if info := c.info(offset); errors.Is(err, unix.EBUSY) && info.Consumer[0] != 0 {
			name += fmt.Sprintf(" (held by %q)", unix.ByteSliceToString(info.Consumer[:]))
		}
		return nil, gpioRemedies.explain(name, err)
	}
	return &line{name: name, descriptor: descriptor{fd: int(request.Fd)}}, nil
}

func (l *line) Read() (gpio.Level, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = unix.GPIOV2LineValues{Mask: 1}
	if _, err := ioctl(l.fd, unix.GPIO_V2_LINE_GET_VALUES_IOCTL, unsafe.Pointer(&l.values)); err != nil {
		return gpio.Low, gpioRemedies.explain(l.name, err)
	}
	return l.values.Bits&1 != 0, nil
}

func (l *line) Level() (gpio.Level, error) { return l.Read() }

func (l *line) Set(level gpio.Level) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = unix.GPIOV2LineValues{Mask: 1}
	if level {
		l.values.Bits = 1
	}
	var err error
	if l.driving {
		_, err = ioctl(l.fd, unix.GPIO_V2_LINE_SET_VALUES_IOCTL, unsafe.Pointer(&l.values))
	} else {
		// Direction and level go in one call, so that the line never shows the other level.
		config := unix.GPIOV2LineConfig{Flags: lineOutput, Num_attrs: 1}
		config.Attrs[0] = unix.GPIOV2LineConfigAttribute{
			Attr: unix.GPIOV2LineAttribute{Id: unix.GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES, Flags: l.values.Bits},
			Mask: 1,
		}
		_, err = ioctl(l.fd, lineSetConfig, unsafe.Pointer(&config))
	}
	if err != nil {
		return gpioRemedies.explain(l.name, err)
	}
	l.driving = true
	return nil
}
