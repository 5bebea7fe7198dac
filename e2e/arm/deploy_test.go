//go:build armguest

package arm

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// migrate is what a version with new file formats would do on its first start.
const migrate = `
_ = os.WriteFile("` + posesFile + `", []byte("{\"version\":99}"), 0o600)
_ = os.WriteFile("` + stateDir + `/added.json", []byte("{\"version\":99}"), 0o600)`

const (
	traces   = "ls -d /usr/bin/robotnode /usr/lib/robotnode /usr/lib/*/*/*robotnode* /etc/systemd/system/*/robotnode* /var/lib/robotnode-install /tmp/robotnode.*"
	keepsake = "sudo sha256sum " + envFile + " " + posesFile
)

func (r *rig) nothingAt(t *testing.T, list string) {
	t.Helper()
	if found := r.run(t, "{ "+list+"; } 2>/dev/null; true"); found != "" {
		t.Errorf("found on the robot:\n%s", found)
	}
}

func (r *rig) wrongArchitecture(t *testing.T) {
	r.make(t, "deploy", []string{"GOARCH=amd64"}, false, "nothing was changed", "GOARCH=arm64 make deploy")
	r.nothingAt(t, traces+" /etc/robotnode; id robotnode")
}

func (r *rig) firstDeploy(t *testing.T) {
	// A mistake must not be left in the file, where the next deploy would keep it.
	r.make(t, "deploy", []string{"ROBOT_STOPPIN=GPIO17"}, false, "ROBOT_STOPPIN", "not installed")
	r.nothingAt(t, traces+" "+envFile)

	r.make(t, "deploy HOST=pi@robot", append(r.gateway.Env(), "GOARCH=arm64", "VERSION=1.0.0",
		"NODE_NAME=Ann's $ARM #2", "ROBOT_ARM=mearm", "ROBOT_I2C_BUS=1", "ROBOT_STOP_PIN=GPIO17",
		"ROBOT_SENSORS=power=ina219@0x41", "ROBOT_METRICS=127.0.0.1:9464",
		"ROBOT_HARDWARE=mock", "ROBOT_STATE_DIR=/laptop", "ROBOT_IDENTITY=/laptop/device.json", "NODE_AUTH_TOKEN=laptop",
	), true, "1.0.0 is running", "Next:")
	settings := r.run(t, "sudo stat -c '%a %U' "+envFile+"; sudo cat "+envFile)
	contains(t, settings, "600 root", "\nROBOT_ARM=mearm\n", `NODE_NAME="Ann's $ARM #2"`, "# Wiring")
	lacks(t, settings, "laptop", "=mock")
	r.logOut(t)
	r.run(t, "robotnode status")
}

// upgrade also has sudo ask for a password, and names two hosts.
func (r *rig) upgrade(t *testing.T) {
	defer r.watchServos(t)()
	r.run(t, "echo '# my note' | sudo tee -a "+envFile+" && echo pi:raspberry | sudo chpasswd")
	before := r.run(t, keepsake)
	r.write(t, "/etc/sudoers.d/zz-password", "pi ALL=(ALL) PASSWD: ALL\nDefaults timestamp_timeout=0\n")

	deploy := r.laptop([]string{"GOARCH=arm64", "VERSION=1.1.0", "ROBOT_ARM=braccio"}, "deploy", "HOST=robot pi@robot")
	terminal, err := pty.Start(deploy)
	must(t, err)
	defer terminal.Close()
	var screen string
	for reader := bufio.NewReader(terminal); err == nil; {
		var more string
		more, err = reader.ReadString(':')
		if screen += more; strings.HasSuffix(more, "password for pi:") {
			_, _ = io.WriteString(terminal, "raspberry\n")
		}
	}
	t.Log(screen)
	must(t, deploy.Wait())
	r.run(t, "echo raspberry | sudo -S rm /etc/sudoers.d/zz-password")

	contains(t, screen, "password for pi", "Copying to robot", "Copying to pi@robot", "your ROBOT_ARM did not go into it")
	lacks(t, screen, "raspberry")
	contains(t, r.run(t, keepsake+"; robotnode version"), before, "1.1.0")
	r.awaitArm(t, "holding")
	r.reconnected(t)
}

func (r *rig) crashingUpgrade(t *testing.T) {
	defer r.watchServos(t)()
	r.invoke(t, "robot.stop", object{"latch": true})
	before := r.run(t, keepsake)
	clearLatch := `_ = os.WriteFile("` + latchFile + `", []byte("{\"version\":1,\"latched\":\"\",\"away\":false}"), 0o600)`
	r.make(t, "deploy", faulty(t, migrate+"\n"+clearLatch+"\npanic(\"the planted fault\")"), false, "the planted fault", "1.1.0, which is running")
	contains(t, r.run(t, keepsake+"; sudo cat "+latchFile), before, `"away":true`)
	r.nothingAt(t, "sudo ls "+stateDir+"/added.json")
	r.awaitArm(t, "latched")
	r.run(t, "robotnode reset")
	r.reconnected(t)
}

// blindUpgrade's version runs, but on the wrong bus. It also latches, which must outlast it.
func (r *rig) blindUpgrade(t *testing.T) {
	defer r.watchServos(t)()
	r.make(t, "deploy", faulty(t, `
		for name, value := range map[string]string{"CREDENTIALS_DIRECTORY": "", "ROBOT_ARM": "mearm", "ROBOT_I2C_BUS": "7", "ROBOT_SENSORS": "power=ina219@0x41"} {
			_ = os.Setenv(name, value)
		}
		_ = os.WriteFile("`+latchFile+`", []byte("{\"version\":1,\"latched\":\"on trial\",\"away\":true}"), 0o600)`,
	), false, "worked before", "the arm", `the sensor "power"`, "1.1.0, which is running")
	contains(t, r.run(t, "robotnode status"), "on trial")
	r.run(t, "robotnode reset")
	r.reconnected(t)
}

// interruptedDeploy kills the laptop's side while the robot's service is stopped or on trial.
func (r *rig) interruptedDeploy(t *testing.T) {
	defer r.watchServos(t)()
	deploy := r.laptop([]string{"VERSION=1.2.0"}, "deploy")
	deploy.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, deploy.Start())
	await(t, "the trial", func() bool {
		_, err := r.try(t, "sudo test -d /var/lib/robotnode-install/pending/state")
		return err == nil
	})
	r.run(t, "sudo kill -HUP $(pgrep -f '^(sudo )?sh /tmp/robotnode.*manage deploy')")
	must(t, syscall.Kill(-deploy.Process.Pid, syscall.SIGINT))
	if deploy.Wait() == nil {
		t.Error("the deploy ended before it was interrupted")
	}
	r.until(t, "! sudo test -d /var/lib/robotnode-install/pending")
	contains(t, r.run(t, "robotnode version"), "1.2.0")
	r.awaitArm(t, "holding")
	r.reconnected(t)
}

func (r *rig) uninstall(t *testing.T) {
	logs := r.laptop(nil, "logs")
	logs.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := logs.StdoutPipe()
	must(t, err)
	must(t, logs.Start())
	lines, found := bufio.NewScanner(out), false
	for !found && lines.Scan() {
		found = strings.Contains(lines.Text(), "robotnode[")
	}
	_, _ = syscall.Kill(-logs.Process.Pid, syscall.SIGINT), logs.Wait()
	if !found {
		t.Error("make logs showed nothing of the service's")
	}

	before := r.run(t, keepsake)
	r.make(t, "uninstall", nil, true, "Removed")
	r.nothingAt(t, traces+"; pgrep -x robotnode")
	contains(t, r.run(t, keepsake), before)
}

// debianPackage installs over what the uninstall kept.
func (r *rig) debianPackage(t *testing.T) {
	send := func(version string, env []string) {
		dist := t.TempDir()
		r.make(t, "package TARGETS=arm64", append(env, "DIST="+dist, "VERSION="+version), true)
		deb, err := os.ReadFile(dist + "/robotnode_" + version + "_arm64.deb")
		must(t, err)
		r.write(t, "/var/tmp/"+version+".deb", string(deb))
	}
	send("2.0.0", nil)
	send("6.6.6", faulty(t, migrate+"\npanic(\"the planted fault\")"))

	before := r.run(t, keepsake)
	contains(t, r.run(t, "sudo dpkg -i /var/tmp/2.0.0.deb"), "2.0.0 is running")
	r.reconnected(t)
	r.make(t, "uninstall", nil, false, "apt remove")

	// A hobby arm at rest waits for a person after every start, which is no fault.
	r.raise(t)
	r.invoke(t, "robot.park", object{})
	r.run(t, "robotnode reset")
	contains(t, r.run(t, "! sudo dpkg -i /var/tmp/6.6.6.deb && ! sudo dpkg --configure robotnode"),
		"the planted fault", "2.0.0, which is running", "this version was rolled back")
	r.run(t, "robotnode reset && sudo dpkg -i /var/tmp/2.0.0.deb")
	contains(t, r.run(t, keepsake), before)

	r.run(t, "sudo dpkg --purge robotnode")
	r.nothingAt(t, traces+" /etc/robotnode "+stateDir+"; pgrep -x robotnode; getent passwd robotnode; getent group robotnode")
}
