package board

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Host returns the computer that this program runs on. It touches nothing until a
// device is opened, and needs the groups i2c, gpio and dialout, never root. On
// other systems than Linux every device is missing.
func Host() Board { return host{dev: "/dev"} }

type host struct {
	dev string // where the GPIO chips and serial ports are listed
}

func (host) Sys() fs.FS { return os.DirFS("/sys") }

func (h host) SerialPorts() ([]string, error) {
	ports := append(h.list("ttyACM*"), h.list("ttyUSB*")...)
	for i, port := range ports {
		ports[i] = h.StablePath(port)
	}
	slices.Sort(ports)
	return ports, nil
}

func (h host) StablePath(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	for _, link := range h.list("serial/by-id/*") {
		if linked, err := filepath.EvalSymlinks(link); err == nil && linked == target {
			return link
		}
	}
	return path
}

func (h host) list(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(h.dev, pattern)) // only a malformed pattern fails
	return paths
}

// remedies is the advice for one kind of device.
type remedies struct {
	missing, busy string
	group         string
	class         string // as systemd's DeviceAllow names it
}

var (
	i2cRemedies = remedies{
		missing: "turn I2C on with `sudo raspi-config nonint do_i2c 0`, or with dtparam=i2c_arm=on in /boot/firmware/config.txt and the i2c-dev module",
		busy:    "a kernel driver has this chip: remove its dtoverlay, or read it as an iio or hwmon sensor",
		group:   "i2c",
		class:   "char-i2c",
	}
	gpioRemedies = remedies{
		missing: "a Raspberry Pi's header has GPIO0 to GPIO27; give that number, and not the pin's place on the header",
		busy:    "stop the program or remove the dtoverlay that holds it, or choose another pin",
		group:   "gpio",
		class:   "char-gpiochip",
	}
	serialRemedies = remedies{
		missing: "check the USB cable, and see `ls /dev/serial/by-id` for the ports that exist",
		busy:    "stop the program that has it open, such as LeRobot or another robotnode; `sudo fuser -v` on the port names it",
		group:   "dialout",
		class:   "char-ttyACM (or char-ttyUSB)",
	}
)

// explain turns the kernel's refusal of a device into its cause and remedy.
func (r remedies) explain(device string, err error) error {
	var errno syscall.Errno
	errors.As(err, &errno)
	switch errno {
	case syscall.ENOENT, syscall.ENODEV, syscall.ENXIO:
		return fmt.Errorf("%s: %w: %s", device, ErrMissing, r.missing)
	case syscall.EACCES:
		return fmt.Errorf("%s: %w: join the group %s with `sudo usermod -aG %[3]s $USER` and log in again; a service needs SupplementaryGroups=%[3]s",
			device, ErrForbidden, r.group)
	case syscall.EPERM:
		return fmt.Errorf("%s: %w by a device policy: a service needs DeviceAllow=%s rw, and a restart if the driver was loaded after it started",
			device, ErrForbidden, r.class)
	case syscall.EBUSY:
		return fmt.Errorf("%s: %w: %s", device, ErrBusy, r.busy)
	}
	return fmt.Errorf("%s: %w", device, err)
}
