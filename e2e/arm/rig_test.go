//go:build armguest

package arm

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/node/nodetest"
)

const (
	envFile   = "/etc/robotnode/robotnode.env"
	stateDir  = "/var/lib/robotnode"
	latchFile = stateDir + "/real-mearm/latch.json"
	posesFile = stateDir + "/real-mearm/poses.json"
)

type object = map[string]any

// rig is a guest with a MeArm and a power monitor on its I2C bus, and a gateway.
type rig struct {
	*guest
	gateway     *gateway.Gateway
	bus         *mock.I2CBus
	pwm         *mock.PCA9685
	power       *mock.INA2xx
	closeTunnel func()
	nodeID      string

	mu     sync.Mutex
	events []mock.Event // what has reached the servos
}

func newRig(t *testing.T) *rig {
	world := mock.NewWorld()
	r := &rig{guest: boot(t), bus: &mock.I2CBus{}, pwm: world.AddPCA9685(), power: mock.NewINA219()}
	for channel := range 4 {
		motor := world.AddMotor(mock.HobbyServo, 0, -math.Pi, math.Pi)
		r.pwm.Connect(channel, motor, [2]mock.PulsePoint{{Angle: -1, PulseUS: 900}, {Angle: 1, PulseUS: 2100}})
	}
	world.Record(func(e mock.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	})
	r.bus.Attach(0x40, r.pwm)
	r.bus.Attach(0x41, r.power)
	r.setStopPin(t, 1)
	r.gateway = gateway.Start(t, nodetest.September, gateway.Options{
		Pairing: true,
		Allow:   strings.Fields("robot.move robot.grab robot.status robot.stop robot.describe robot.park robot.pick robot.place robot.remember robot.sequence robot.look"),
	})
	r.closeTunnel = r.tunnel(t, r.gateway.Port)
	t.Cleanup(func() { r.closeTunnel() })
	return r
}

// laptop returns a run of make in the checkout, with env as its only settings and the guest as "robot".
func (r *rig) laptop(env []string, args ...string) *exec.Cmd {
	inherited := regexp.MustCompile(`^(OPENCLAW_|NODE_|ROBOT_|MAKE|(HOST|VERSION|GOARCH|GOARM|PURGE)=)`)
	cmd := exec.Command("make", args...)
	cmd.Dir = checkout
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), inherited.MatchString), env, []string{"SSH_CONFIG=" + r.sshConfig()})
	return cmd
}

// make runs make, and checks whether it succeeds and what it says.
func (r *rig) make(t *testing.T, args string, env []string, succeeds bool, says ...string) {
	t.Helper()
	out, err := r.laptop(env, strings.Fields(args)...).CombinedOutput()
	t.Logf("make %s\n%s", args, out)
	if (err == nil) != succeeds {
		t.Fatalf("make ended with %v", err)
	}
	contains(t, string(out), says...)
	lacks(t, string(out), r.gateway.Token)
}

// faulty returns the settings for a build whose daemon first runs the given Go statements.
func faulty(t *testing.T, statements string) []string {
	dir := t.TempDir()
	target, err := filepath.Abs(checkout + "/cmd/robotnode/fault.go")
	must(t, err)
	source := fmt.Sprintf("package main\nimport \"os\"\nfunc init() {\nif len(os.Args) > 1 && os.Args[1] == \"run\" {\n%s\n}\n}\n", statements)
	must(t, os.WriteFile(dir+"/fault.go", []byte(source), 0o600))
	must(t, os.WriteFile(dir+"/overlay.json", fmt.Appendf(nil, `{"Replace":{%q:%q}}`, target, dir+"/fault.go"), 0o600))
	return []string{"VERSION=6.6.6", "GOFLAGS=-overlay=" + dir + "/overlay.json"}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func (r *rig) invoke(t *testing.T, command string, params object) string {
	t.Helper()
	reply, err := r.gateway.Invoke(t.Context(), command, params, nodetest.WithTimeout(patience))
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(reply)
}

// reconnected waits until the robot answers the gateway, as the device that was paired.
func (r *rig) reconnected(t *testing.T) {
	t.Helper()
	await(t, "the robot to answer the gateway", func() bool {
		_, err := r.gateway.Invoke(t.Context(), "robot.status", object{}, nodetest.WithNode(r.nodeID))
		return err == nil
	})
}

// reboot restarts the guest by how, and checks that the service is up before it has a network.
func (r *rig) reboot(t *testing.T, how func()) {
	t.Helper()
	r.restart(t, how)
	r.closeTunnel()
	r.run(t, "systemctl is-active robotnode && robotnode status")
	r.closeTunnel = r.tunnel(t, r.gateway.Port)
	r.reconnected(t)
}

// cutPower resets the guest, which loses all that it has not written to its disk.
func (r *rig) cutPower(t *testing.T) {
	r.monitor(t, "stop")
	r.pwm.SetSupply(false)
	r.pwm.SetSupply(true)
	r.monitor(t, "system_reset")
	r.setDiskWrites(t, 0)
	r.monitor(t, "cont")
	r.setStopPin(t, 1)
}

// setDiskWrites limits the disk's writes a second; 0 is no limit.
func (r *rig) setDiskWrites(t *testing.T, perSecond int) {
	r.monitor(t, fmt.Sprintf("block_set_io_throttle root 0 0 0 0 0 %d", perSecond))
}

func (r *rig) awaitArm(t *testing.T, state string) {
	t.Helper()
	r.until(t, fmt.Sprintf(`robotnode status --json | grep -E '"state": ?"%s"'`, state))
}

// raise takes the arm from any state to its ready pose.
func (r *rig) raise(t *testing.T) {
	t.Helper()
	r.until(t, "robotnode reset")
	r.invoke(t, "robot.move", object{"pose": "ready"})
}

func (r *rig) pulses() (us [4]float64) {
	for channel := range us {
		us[channel] = r.pwm.PulseUS(channel)
	}
	return us
}

// watchServos returns a check that nothing has reached the servos since.
func (r *rig) watchServos(t *testing.T) (untouched func()) {
	before := r.pulses()
	r.mu.Lock()
	r.events = nil
	r.mu.Unlock()
	return func() {
		t.Helper()
		after := r.pulses()
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.events) > 0 || after != before {
			t.Errorf("the servos had %d events, and pulses went from %v to %v", len(r.events), before, after)
		}
	}
}

func (r *rig) property(t *testing.T, name string) string {
	t.Helper()
	return r.run(t, "systemctl show --value --property "+name+" robotnode")
}

// stateIsWhole checks that each state file is JSON with a version.
func (r *rig) stateIsWhole(t *testing.T) {
	t.Helper()
	files := strings.Fields(r.run(t, "sudo find "+stateDir+" -name '[!.]*.json'"))
	contains(t, strings.Join(files, " "), latchFile, posesFile, "device.json")
	for _, file := range files {
		var head struct{ Version int }
		if err := json.Unmarshal([]byte(r.run(t, "sudo cat "+file)), &head); err != nil || head.Version != 1 {
			t.Errorf("%s has version %d: %v", file, head.Version, err)
		}
	}
}
