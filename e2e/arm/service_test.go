//go:build armguest

package arm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestRobot follows one robot from its first deploy to its uninstall, in one boot of
// QEMU. A step starts from what the one before left: the service running and paired.
func TestRobot(t *testing.T) {
	r := newRig(t)
	var adapter io.Closer
	steps := []struct {
		name string
		run  func(*testing.T)
	}{
		{"wrong architecture", r.wrongArchitecture},
		{"first deploy", r.firstDeploy},
		{"pairing", r.pairing},
		{"bus plugged in later", func(t *testing.T) { adapter = r.plugI2C(t, r.bus) }},
		{"main job", r.mainJob},
		{"stop pin", r.stopPin},
		{"sandbox and metrics", r.sandboxAndMetrics},
		{"idle", r.idle},
		{"upgrade", r.upgrade},
		{"upgrade that crashes", r.crashingUpgrade},
		{"upgrade that loses the bus", r.blindUpgrade},
		{"interrupted deploy", r.interruptedDeploy},
		{"hung process", r.hang},
		{"edited settings", r.editedSettings},
		{"servo board plugged in later", r.lateServoBoard},
		{"camera plugged in later", r.lateCamera},
		{"reboot", r.cleanReboot},
		{"power cut in mid-move", r.powerCutInMove},
		{"power cut in a write", r.powerCutInWrite},
		{"power cut in an upgrade", r.powerCutInUpgrade},
		{"uninstall", r.uninstall},
		{"package", r.debianPackage},
	}
	for _, step := range steps {
		finished := false
		if !t.Run(step.name, func(t *testing.T) { step.run(t); finished = true }) {
			journal, _ := r.try(t, "sudo journalctl --unit robotnode --lines 25; robotnode status")
			t.Logf("the end of the journal:\n%s", journal)
		}
		if !finished {
			break
		}
	}
	if adapter != nil {
		must(t, adapter.Close())
	}
}

func (r *rig) pairing(t *testing.T) {
	r.until(t, "systemctl status robotnode | grep 'Status:.*waiting for approval'")
	contains(t, r.run(t, "robotnode pair"), "openclaw devices approve")
	r.nodeID = r.gateway.Admit("robot.move")
	contains(t, r.invoke(t, "robot.status", object{}), `"not_ready"`, "i2c-1")
}

func (r *rig) mainJob(t *testing.T) {
	r.power.Set(5.2, 0.05)
	await(t, "the sensor's reading", func() bool {
		return regexp.MustCompile(`"power":\{.*:5\.2\b`).MatchString(r.invoke(t, "robot.status", object{}))
	})
	if got := r.pulses(); got != [4]float64{} {
		t.Errorf("pulses of %v before a person confirmed the rest pose", got)
	}
	r.raise(t)

	// The arm file's calibration gives these, to within a step of the chip and a half.
	pulseIs := func(channel int, want float64) {
		t.Helper()
		if got := r.pwm.PulseUS(channel); math.Abs(got-want) > 7.5 {
			t.Errorf("channel %d has pulses of %.0f µs, not %.0f", channel, got, want)
		}
	}
	lacks(t, r.invoke(t, "robot.move", object{"x": 105, "y": 105, "z": 120, "speed": 100}), `"mock"`)
	pulseIs(0, 2039)
	r.invoke(t, "robot.grab", object{"action": "release"})
	pulseIs(3, 1317)
	r.invoke(t, "robot.grab", object{"action": "grab"})
	pulseIs(3, 1730)
	contains(t, r.invoke(t, "robot.status", object{}), `"holding"`)
	r.invoke(t, "robot.remember", object{"name": "cup"})
}

func (r *rig) stopPin(t *testing.T) {
	defer r.watchServos(t)()
	r.setStopPin(t, 0)
	r.awaitArm(t, "latched")
	r.setStopPin(t, 1)
	_, err := r.gateway.Invoke(t.Context(), "robot.move", object{"pose": "ready"})
	contains(t, fmt.Sprint(err), "LATCHED")
	r.run(t, "robotnode reset")
	r.awaitArm(t, "holding")
}

func (r *rig) sandboxAndMetrics(t *testing.T) {
	t.Log(r.run(t, "set -o pipefail; systemd-analyze security --threshold=20 robotnode | tail -n 1"))
	contains(t, r.run(t, "curl -fsS http://127.0.0.1:9464/metrics"), `command="robot.move"`, "tick", "bus_errors", "reconnects")
	contains(t, r.run(t, "ps -o user:20= -C robotnode"), "robotnode")
	lacks(t, r.run(t, "sudo journalctl; ps axww; systemctl show robotnode; grep -rs . /tmp /run/credentials /etc/robotnode; true"), r.gateway.Token)
	if out, err := r.try(t, "sudo -u nobody robotnode stop"); err == nil {
		t.Errorf("a user outside the group reached the robot: %s", out)
	}
}

func (r *rig) idle(t *testing.T) {
	written := "sudo grep ^write_bytes /proc/" + r.property(t, "MainPID") + "/io; sudo journalctl -q -u robotnode _COMM=robotnode | wc -l"
	before := r.run(t, written)
	time.Sleep(20 * time.Second)
	if after := r.run(t, written); after != before {
		t.Errorf("bytes and log lines went from %q to %q", before, after)
	}
}

func (r *rig) hang(t *testing.T) {
	defer r.watchServos(t)()
	pid := r.property(t, "MainPID")
	r.run(t, "sudo kill -STOP "+pid)
	r.until(t, "! test -e /proc/"+pid)
	r.awaitArm(t, "holding")
	contains(t, r.run(t, "sudo journalctl -u robotnode"), "Watchdog timeout")
	r.reconnected(t)
}

// withSettings restarts the service with other settings, until the test ends.
func (r *rig) withSettings(t *testing.T, text string) {
	r.run(t, "sudo cp -p "+envFile+" /etc/robotnode/kept")
	r.write(t, envFile, text)
	r.run(t, "sudo systemctl restart robotnode; true")
}

func (r *rig) restoreSettings(t *testing.T) {
	r.run(t, "sudo mv /etc/robotnode/kept "+envFile+" && sudo systemctl restart robotnode")
	r.reconnected(t)
}

func (r *rig) editedSettings(t *testing.T) {
	address := strings.TrimPrefix(r.gateway.URL, "ws://")
	r.withSettings(t, "\ufeffOPENCLAW_GATEWAY_URL = http://"+address+"/ \r\nexport ROBOT_ARM=\"mearm\"\r\n")
	r.reconnected(t)
	r.awaitArm(t, "holding")

	for text, cause := range map[string]string{"ROBOT_ARM='mearm": envFile + ": line 1", "export ROBOT_STOPPIN=GPIO17": "ROBOT_STOPPIN"} {
		r.write(t, envFile, text)
		r.run(t, "! sudo systemctl restart robotnode && sleep 4")
		contains(t, r.run(t, "systemctl status robotnode; true"), cause, "Active: failed", "status=78")
	}
	r.restoreSettings(t)
}

func (r *rig) lateServoBoard(t *testing.T) {
	r.withSettings(t, "ROBOT_ARM=so101\nROBOT_SERVO_PORT=/dev/ttyUSB0\n")
	r.awaitArm(t, "not_ready")
	// QEMU has no ttyACM device to plug in; a driver that is loaded is one that the sandbox allows.
	contains(t, r.run(t, "cat /proc/devices"), "ttyACM")

	r.monitor(t, "chardev-add socket,id=servos,path="+r.dir+"/servos.sock,server=on,wait=off")
	servos := r.dial(t, "servos.sock")
	defer servos.Close()
	r.monitor(t, "device_add usb-serial,id=board,chardev=servos")
	must(t, servos.SetReadDeadline(time.Now().Add(time.Minute)))
	var packet [2]byte
	if _, err := io.ReadFull(servos, packet[:]); err != nil || packet != [2]byte{0xff, 0xff} {
		t.Errorf("the servo board got % x, %v", packet, err)
	}
	r.monitor(t, "device_del board")
	r.restoreSettings(t)
}

// lateCamera uses the kernel's test camera, which shows colour bars from white to black.
func (r *rig) lateCamera(t *testing.T) {
	r.withSettings(t, "ROBOT_ARM=mearm\nROBOT_CAMERA=/dev/video0\n")
	contains(t, r.run(t, "! robotnode call robot.look"), "/dev/video0")
	r.run(t, "sudo modprobe vivid && udevadm settle")
	var reply struct{ Base64 []byte }
	must(t, json.Unmarshal([]byte(r.run(t, "robotnode call robot.look")), &reply))
	picture, err := jpeg.Decode(bytes.NewReader(reply.Base64))
	must(t, err)
	size := picture.Bounds().Size()
	for bar, want := range []string{"RGB", "RG", "GB", "G", "RB", "R", "B", ""} {
		red, green, blue, _ := picture.At(size.X*(2*bar+1)/16, size.Y*3/4).RGBA()
		got := ""
		for i, level := range []uint32{red, green, blue} {
			if level > 0x6000 {
				got += "RGB"[i : i+1]
			}
		}
		if got != want {
			t.Errorf("bar %d of the %v picture is %q, not %q", bar, size, got, want)
		}
	}
	r.restoreSettings(t)
}

func (r *rig) cleanReboot(t *testing.T) {
	defer r.watchServos(t)()
	r.invoke(t, "robot.stop", object{"latch": true})
	latch := r.run(t, "sudo cat "+latchFile)
	r.reboot(t, func() { _, _ = r.try(t, "sudo reboot") })
	contains(t, r.run(t, "sudo cat "+latchFile), latch)
	r.setStopPin(t, 1)
	r.awaitArm(t, "latched")
}
