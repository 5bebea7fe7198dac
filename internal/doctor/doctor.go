package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"periph.io/x/host/v3/distro"

	"github.com/robotnode/robotnode/hw/board"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/kernel"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/rig"
	"github.com/robotnode/robotnode/node"
)

// Command is the call on the local socket that gives a running daemon's [Report].
const Command = "local.doctor"

// Patience is how long to wait for a running daemon's report.
const Patience = cameraPatience + 5*time.Second

const (
	// Long enough for a driver's second try at connecting, and to count lost packets.
	watchFor    = 700 * time.Millisecond
	sampleEvery = 10 * time.Millisecond
	// A sensor that has given nothing after this long is hung.
	sensorPatience = sensors.ReadLimit + 2*sensors.DefaultInterval
	leastFreeBytes = 1 << 20
)

// Subject is a robot that is to be checked.
type Subject struct {
	Config  config.Config
	File    *armfile.Arm
	Board   board.Board
	Rig     *rig.Rig
	Sensors *sensors.Poller // running
	// Running means that a control loop owns the hardware.
	Running bool

	// Sample gives the hardware's present state, Calibration the warnings about
	// that, and Gateway the state of the link.
	Sample      func() Sample
	Calibration func() []string
	Gateway     func(context.Context) node.Status
	// Snap takes a picture with the camera of that name, and throws it away.
	Snap func(ctx context.Context, camera string) error
}

// Sample is the hardware at one moment.
type Sample struct {
	// Fault is why the servos cannot be used. Without one, Servos is in the order of
	// the arm file's wiring.
	Fault     error
	Servos    []servo.State
	BusErrors uint64
	PinOpen   bool
	PinFault  error
	Latch     string
}

// checkup is one run of the checks.
type checkup struct {
	Subject
	Report
	now  Sample
	lost uint64 // transfers, while it watched
}

// Check watches a robot for about a second, tries its cameras, and reports on it.
func Check(ctx context.Context, subject Subject) Report {
	c := &checkup{Subject: subject}
	c.watch(ctx)
	c.computer(ctx)
	c.settings()
	c.stateFolder()
	c.i2cBuses()
	c.servos()
	c.sensors()
	c.cameras(ctx)
	c.stop()
	c.gateway(c.Gateway(ctx))
	return c.Report
}

func (c *checkup) watch(ctx context.Context) {
	start := time.Now()
	first := c.Sample()
	unread := func(r sensors.Reading) bool { return r.Values == nil }
	for c.now = first; ctx.Err() == nil && time.Since(start) < watchFor; c.now = c.Sample() {
		time.Sleep(sampleEvery)
	}
	c.lost = c.now.BusErrors - first.BusErrors
	for !c.Running && ctx.Err() == nil && time.Since(start) < sensorPatience && slices.ContainsFunc(slices.Collect(maps.Values(c.Sensors.Readings())), unread) {
		time.Sleep(sampleEvery)
	}
}

func (c *checkup) computer(ctx context.Context) {
	model := strings.TrimPrefix(distro.DTModel(), "<unknown>")
	name := fmt.Sprintf("%s, %s", cmp.Or(model, runtime.GOARCH), cmp.Or(distro.OSRelease()["PRETTY_NAME"], runtime.GOOS))
	pi := kernel.NewPi(c.Board.Sys())
	_, _ = pi.Read(ctx) // Other computers have nothing there to read.
	if warnings := pi.Warnings(); warnings != nil {
		c.Warn("computer", WeakComputer, "%s: %s", name, strings.Join(warnings, "; "))
	} else {
		c.Pass("computer", "%s", name)
	}
}

func (c *checkup) settings() {
	how := map[bool]string{true: "as the running daemon has them", false: "with no daemon running"}[c.Running]
	if c.Config.Hardware == config.Mock {
		c.Warn("settings", MockHardware, "%s, %s; the hardware below is a mock", c.File.Name, how)
	} else {
		c.Pass("settings", "%s on real hardware, %s", c.File.Name, how)
	}
}

func (c *checkup) stateFolder() {
	folder := c.Config.StateDir
	var disk unix.Statfs_t
	if err := cmp.Or(unix.Access(folder, unix.W_OK), unix.Statfs(folder, &disk)); err != nil {
		c.Fail("state", StateFolder, "%s cannot be written: %v", folder, err)
	} else if float64(disk.Bavail)*float64(disk.Bsize) < leastFreeBytes {
		c.Fail("state", StateFolder, "the disk of %s is full, so poses and tokens cannot be saved", folder)
	} else {
		c.Pass("state", "%s", folder)
	}
	for _, secret := range []string{c.Config.Identity, filepath.Join(folder, "device.tokens.json")} {
		if info, err := os.Stat(secret); err == nil && info.Mode()&0o004 != 0 {
			c.Warn("state", ExposedSecret, "%s is a secret, and its mode lets every user read it", secret)
		}
	}
}

func (c *checkup) sensors() {
	readings := c.Sensors.Readings()
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		if reading := readings[name]; reading.Error != "" {
			c.Fail("sensor "+name, Sensor, "%s", reading.Error)
		} else {
			c.Pass("sensor "+name, "%s", Values(reading.Values))
		}
	}
	for _, warning := range c.Sensors.Warnings() {
		c.Warn("sensors", Sensor, "%s", warning)
	}
}

// Values writes a measurement on one line.
func Values(values sensors.Values) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s %g %s", name, values[name].Value, values[name].Unit), " bool"))
	}
	return strings.Join(parts, ", ")
}

func (c *checkup) stop() {
	switch pin := c.Config.StopPin; {
	case pin == "":
		c.Pass("stop pin", "none is set")
	case c.now.PinFault != nil:
		c.Fail("stop pin", StopPin, "it cannot be read, so the arm will not move: %v", c.now.PinFault)
	case c.now.PinOpen:
		c.Fail("stop pin", StopPin, "%s is low: the button is pressed, or its wire is cut", pin)
	default:
		c.Pass("stop pin", "%s can be read", pin)
	}
	if c.now.Latch != "" {
		c.Fail("latch", Latched, "the stop is latched: %s", c.now.Latch)
	}
}

// The states of a link, beside the node's own, that [Subject.Gateway] can give.
const (
	StateNotPaired node.State = "not paired"
	StateNotTried  node.State = "not tried"
)

func (c *checkup) gateway(s node.Status) {
	switch s.State {
	case StateNotPaired:
		c.Warn("gateway", NotPaired, "no credentials are set, so the robot is for local use only")
	case StateNotTried:
		c.Warn("gateway", NotChecked, "%s", s.Detail)
	case node.StateRefused:
		c.Fail("gateway", Refused, "%s", s.Detail)
	case node.StateWaiting:
		c.Pass("gateway", "%s answers", s.URL)
		c.Fail("pairing", Unapproved, "%s", s.Detail)
	case node.StateConnected:
		c.Pass("gateway", "%s is OpenClaw %s", s.URL, s.GatewayVersion)
		if s.Detail != "" {
			c.Warn("pairing", Unapproved, "%s", s.Detail)
		} else {
			c.Pass("pairing", "device %.12s is admitted", s.DeviceID)
		}
	default:
		c.Fail("gateway", Unreachable, "%s", cmp.Or(s.Detail, s.URL+" has not answered"))
	}
}
