package e2e

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/node/nodetest"
)

// newcomer is a user's shell, in a folder outside the checkout.
type newcomer struct {
	*testing.T
	dir string
}

func newNewcomer(t *testing.T) newcomer { return newcomer{t, t.TempDir()} }

func (n newcomer) command(line string, env ...string) *exec.Cmd {
	checkout, err := filepath.Abs("..")
	if err != nil {
		n.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = n.dir
	cmd.Env = slices.Concat(os.Environ(), []string{"CHECKOUT=" + checkout, "HERE=" + n.dir, "MAKEFLAGS="}, env)
	return cmd
}

func (n newcomer) sh(line string, env ...string) string {
	n.Helper()
	out, err := n.command(line, env...).CombinedOutput()
	if err != nil {
		n.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

// serve runs a node until the test ends, and returns a way to call it through g.
func (n newcomer) serve(g *gateway.Gateway, program, command string) func(command, params string, reply any) {
	var log bytes.Buffer
	cmd := n.command("exec "+program, append(g.Env(), "HOME="+n.dir, "XDG_CONFIG_HOME=", "XDG_STATE_HOME=")...)
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		n.Fatal(err)
	}
	var id string
	n.Cleanup(func() {
		_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()
		if n.Failed() {
			n.Log(log.String())
			return
		}
		g.Remove(id)
	})
	id = g.Admit(command)
	return func(command, params string, reply any) {
		n.Helper()
		payload, err := g.Invoke(n.Context(), command, json.RawMessage(params), nodetest.WithNode(id))
		if err == nil {
			err = json.Unmarshal(payload, reply)
		}
		if err != nil {
			n.Fatalf("%s: %v", command, err)
		}
	}
}

func (n newcomer) mainJob(g *gateway.Gateway, binary string) {
	call := n.serve(g, binary+" run", "robot.move")
	var reply struct {
		State string
		Arm   struct{ Position struct{ X, Y, Z float64 } }
	}
	call("robot.move", `{"x":200,"y":0,"z":80,"speed":150}`, &reply)
	call("robot.grab", `{"action":"release"}`, &reply)
	call("robot.status", `{}`, &reply)
	if at := reply.Arm.Position; reply.State != "open" || math.Hypot(math.Hypot(at.X-200, at.Y), at.Z-80) > 5 {
		n.Errorf("the gripper is %q, at %+v", reply.State, at)
	}
}

func TestInstallOutsideTheCheckout(t *testing.T) {
	g := gateway.Start(t, gateway.Versions()[0], gateway.Options{Allow: []string{"robot.move", "robot.grab", "robot.status", "lamp.set"}})

	t.Run("package", func(t *testing.T) {
		if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
			t.Skip("needs Linux on amd64")
		}
		n := newNewcomer(t)
		// Unpacked, so as to leave this machine alone; the ARM guest installs one.
		n.sh(`DIST=$HERE VERSION=1.2.3 make -C "$CHECKOUT" package TARGETS=amd64
			sha256sum --check SHA256SUMS
			dpkg-deb --extract robotnode_1.2.3_amd64.deb root
			(cd root && find usr -type f | LC_ALL=C sort | diff - usr/lib/robotnode/files)
			root/usr/bin/robotnode version | grep -F 1.2.3`)
		n.mainJob(g, "root/usr/bin/robotnode")
	})

	t.Run("clone", func(t *testing.T) {
		n := newNewcomer(t)
		n.sh(`git clone -q "file://$CHECKOUT" clone
			(cd clone && GOBIN=$HERE/plain go install ./cmd/robotnode && GOBIN=$HERE/bin make install)
			bin/robotnode version | grep -F "$(clone/scripts/version.sh)"
			plain/robotnode version
			rm -rf clone`)
		n.mainJob(g, "bin/robotnode")
	})

	t.Run("module that uses the SDK", func(t *testing.T) {
		n := newNewcomer(t)
		n.sh(`cp "$CHECKOUT/examples/lamp/main.go" .
			go mod init example.com/lamp
			go mod edit -replace "github.com/robotnode/robotnode=$CHECKOUT"
			go mod tidy
			go build -o lamp .`)
		if modules := n.sh("go version -m lamp"); strings.Contains(modules, "periph.io") {
			t.Errorf("a lamp links the robot's drivers:\n%s", modules)
		}
		var reply struct{ Brightness int }
		if n.serve(g, "./lamp", "lamp.set")("lamp.set", `{"brightness":40}`, &reply); reply.Brightness != 40 {
			t.Errorf("got %+v", reply)
		}
	})
}

func TestCrossBuildIsStaticStrippedAndReproducible(t *testing.T) {
	n := newNewcomer(t)
	n.sh(`git clone -q "file://$CHECKOUT" one && git clone -q one elsewhere/two
		one/scripts/cross-build.sh arm64 && elsewhere/two/scripts/cross-build.sh arm64
		diff one/dist/SHA256SUMS elsewhere/two/dist/SHA256SUMS`)
	binary, err := elf.Open(filepath.Join(n.dir, "one/dist/robotnode-linux-arm64"))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if binary.Machine != elf.EM_AARCH64 {
		t.Errorf("it is for %v", binary.Machine)
	}
	for _, section := range []string{".interp", ".dynamic", ".symtab", ".debug_info"} {
		if binary.Section(section) != nil {
			t.Errorf("it has %s", section)
		}
	}
}

func TestServiceIsHardened(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	newNewcomer(t).sh(`systemd-analyze security --offline=true --threshold=20 "$CHECKOUT/packaging/robotnode.service"`)
}

// The ARM guest is one kind of system; a stand-in for ssh plays the others.
func TestDeployRefusesAnotherArchitecture(t *testing.T) {
	n := newNewcomer(t)
	n.sh(`printf '#!/bin/sh\necho "$SYSTEM"\n' >ssh && chmod +x ssh`)
	for _, c := range []struct{ system, build, remedy string }{
		{"Linux aarch64 32", "GOARCH=arm64", "GOARCH=arm GOARM=7"},
		{"Linux armv6l 32", "GOARCH=arm GOARM=7", "GOARCH=arm GOARM=6"},
		{"Linux aarch64 64", "GOARCH=arm", "GOARCH=arm64"},
		{"Linux x86_64 64", "GOARCH=arm64", "GOARCH=amd64"},
		{"Linux riscv64 64", "GOARCH=", "runs on Linux for"},
	} {
		out := n.sh(`! PATH=$HERE:$PATH `+c.build+` "$CHECKOUT/scripts/deploy.sh" install robot.invalid`, "SYSTEM="+c.system)
		if !strings.Contains(out, c.remedy) {
			t.Errorf("%s with %s: %s", c.system, c.build, out)
		}
	}
}
