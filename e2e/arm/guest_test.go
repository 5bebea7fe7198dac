//go:build armguest

// Package arm deploys robotnode to an emulated arm64 Debian robot, with systemd, a
// kernel I2C bus and GPIO lines, and tests the service there. Run `make e2e-arm`.
package arm

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	checkout = "../.."
	patience = 3 * time.Minute
)

// guest is a booted scripts/arm-vm. Whatever it writes is discarded at the end.
type guest struct{ dir string }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func armVM(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(checkout+"/scripts/arm-vm", args...).CombinedOutput(); err != nil {
		t.Fatalf("arm-vm %s: %v\n%s", args[0], err, out)
	}
}

// image returns the folder of the guest's disk, which the first run builds.
func image(t *testing.T) string {
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(cache, "robotnode", "vm")
	if _, err := os.Stat(filepath.Join(dir, "disk.img")); err != nil {
		t.Logf("building the guest in %s, which takes some minutes", dir)
		must(t, os.RemoveAll(dir))
		armVM(t, "build", dir)
	}
	return dir
}

func boot(t *testing.T) *guest {
	g, built := &guest{t.TempDir()}, image(t)
	for _, file := range []string{"disk.img", "vmlinuz", "initrd", "id_ed25519", "known_hosts"} {
		must(t, os.Symlink(filepath.Join(built, file), filepath.Join(g.dir, file)))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	t.Cleanup(func() { armVM(t, "down", g.dir) })
	armVM(t, "up", g.dir, strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	return g
}

func (g *guest) sshConfig() string { return filepath.Join(g.dir, "ssh_config") }

func (g *guest) ssh(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-F", g.sshConfig(), "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=10"}
	return exec.CommandContext(ctx, "ssh", append(options, args...)...)
}

// shared is ssh over one lasting connection, since a login takes the guest seconds.
func (g *guest) shared(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-o", "ControlMaster=auto", "-o", "ControlPersist=10m", "-o", "ControlPath=" + filepath.Join(g.dir, "ssh.sock")}
	return g.ssh(ctx, append(options, args...)...)
}

// logOut makes the next line of shell run in a new login.
func (g *guest) logOut(t *testing.T) { _ = g.shared(t.Context(), "-O", "exit", "robot").Run() }

// try runs a line of shell as the user pi.
func (g *guest) try(t *testing.T, line string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	out, err := g.shared(ctx, "robot", line).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (g *guest) run(t *testing.T, line string) string {
	t.Helper()
	out, err := g.try(t, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

// until repeats a line of shell in the guest until it succeeds.
func (g *guest) until(t *testing.T, line string) {
	t.Helper()
	g.run(t, fmt.Sprintf("for i in $(seq 150); do { %s; } >/dev/null 2>&1 && exit; sleep 0.5; done; %[1]s", line))
}

func (g *guest) write(t *testing.T, path, text string) {
	t.Helper()
	tee := g.shared(t.Context(), "robot", "sudo tee "+path+" >/dev/null")
	tee.Stdin = strings.NewReader(text)
	must(t, tee.Run())
}

// tunnel makes a loopback port of the host one of the guest's too, until stop is called.
func (g *guest) tunnel(t *testing.T, port int) (stop func()) {
	cmd := g.ssh(context.Background(), "-N", "-R", fmt.Sprintf("127.0.0.1:%d:127.0.0.1:%[1]d", port), "robot")
	must(t, cmd.Start())
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
}

func (g *guest) dial(t *testing.T, socket string) net.Conn {
	t.Helper()
	conn, err := net.Dial("unix", filepath.Join(g.dir, socket))
	must(t, err)
	return conn
}

// setStopPin drives GPIO17, which is line 3 of the guest's GPIO controller.
func (g *guest) setStopPin(t *testing.T, level int) {
	t.Helper()
	conn := g.dial(t, "qtest.sock")
	defer conn.Close()
	fmt.Fprintf(conn, "set_irq_in /machine/unattached/device[7] unnamed-gpio-in 3 %d\n", level)
	if reply, err := bufio.NewReader(conn).ReadString('\n'); reply != "OK\n" {
		t.Fatalf("driving the stop pin: %q, %v", reply, err)
	}
}

// monitor runs a command of QEMU's monitor.
func (g *guest) monitor(t *testing.T, command string) {
	t.Helper()
	conn := g.dial(t, "monitor.sock")
	defer conn.Close()
	fmt.Fprintln(conn, command)
	replies, seen := bufio.NewReader(conn), ""
	for strings.Count(seen, "(qemu)") < 2 {
		more, err := replies.ReadString(')')
		must(t, err)
		seen += more
	}
	if strings.Contains(seen, "Error") {
		t.Fatalf("%s: %s", command, seen)
	}
}

// restart calls how, and waits until the guest has booted again.
func (g *guest) restart(t *testing.T, how func()) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := g.run(t, bootID)
	how()
	await(t, "the guest to boot", func() bool {
		g.logOut(t)
		now, err := g.try(t, bootID)
		return err == nil && now != before
	})
	g.run(t, "systemctl is-system-running --wait; true")
}
