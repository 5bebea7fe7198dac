package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// standIns play what packaging/manage asks of a booted system. The service is
// process 7 in a /proc of plain files, and time passes only in sleep.
var standIns = map[string]string{
	"systemctl": `case $* in
		start*) robotnode run && cp /usr/bin/robotnode /proc/7/exe ;;
		stop*) rm -f /proc/7/exe ;;
		*MainPID*) if [ -e /proc/7/exe ]; then echo 7; else echo 0; fi ;;
		esac`,
	"sleep": `read -r now </proc/uptime; echo $((now + 5)) >/proc/uptime`,
	// While /full exists, nothing can be unpacked into the state folder.
	"tar": `[ -e /full ] && [ "$2" = /var/lib/robotnode ] && echo "tar: No space left on device" >&2 && exit 2
		exec /bin/tar "$@"`,
	"sync": "", "groupadd": "", "getent": "", "udevadm": "", "journalctl": "",
}

// A sound version only answers. The other spoils the state, latches the stop, and never answers.
const (
	soundVersion = `case $1 in
		version) echo "robotnode $VERSION" ;;
		status) echo '{"arm":{"state":"limp","position":{}}}' ;;
		esac`
	spoilingVersion = `case $1 in
		version) echo "robotnode $VERSION" ;;
		run) cd /var/lib/robotnode; echo spoilt >calibration.json; echo new >stray.json; echo '{"latched":"in the trial"}' >latch.json ;;
		status) exit 1 ;;
		esac`
)

// borrowTools gives a root the programs and libraries of this computer, read-only, and enters it.
const borrowTools = `root=$1; shift
	for folder in bin lib lib64; do
		[ -d /$folder ] || continue
		mkdir -p "$root/$folder"
		mount --bind -o ro /$folder/ "$root/$folder"
	done
	ln -sf "/bin/$(basename "$(readlink -f /bin/awk)")" "$root/usr/sbin/awk"
	mount --bind /dev/null "$root/dev/null"
	exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin chroot "$root" "$@"`

// system is a temporary root, on which version 1 is installed and has a calibration.
type system struct {
	*testing.T
	root string
}

func newSystem(t *testing.T) system {
	t.Parallel()
	s := system{t, t.TempDir()}
	for name, script := range standIns {
		s.write("usr/sbin/"+name, "#!/bin/sh\n"+script+"\n")
	}
	for _, file := range []string{"dev/null", "run/.keep", "tmp/.keep", "proc/7/.keep", "var/lib/robotnode/.keep"} {
		s.write(file, "")
	}
	s.write("proc/uptime", "0\n")
	if out, err := s.run("true"); err != nil {
		t.Skipf("needs unshare and user namespaces: %v: %s", err, out)
	}
	s.install("1", soundVersion, "robotnode 1 is running")
	s.write("var/lib/robotnode/calibration.json", "good\n")
	s.write("var/lib/robotnode/device.json", "key\n")
	s.write("var/lib/robotnode/latch.json", `{"latched":""}`)
	return s
}

func (s system) write(name, text string) {
	path := filepath.Join(s.root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		s.Fatal(err)
	}
}

func (s system) run(line string) (string, error) {
	out, err := exec.CommandContext(s.Context(), "unshare", "-Urm", "sh", "-ec", borrowTools, "sh", s.root, "sh", "-ec", line).CombinedOutput()
	return string(out), err
}

// holds checks some shell conditions, one a line.
func (s system) holds(conditions string) {
	s.Helper()
	if out, err := s.run("cd /var/lib/robotnode; saved=../robotnode-install/pending/state; set -x\n" + conditions); err != nil {
		s.Fatalf("the last of these does not hold:\n%s", out)
	}
}

// install puts a version on trial. It must say some words, and succeed only if they are that it runs.
func (s system) install(version, program, says string) {
	s.Helper()
	files := []string{"usr/bin/robotnode", "usr/lib/robotnode/files"}
	for _, name := range []string{"manage", "working.awk", "robotnode.env"} {
		text, err := os.ReadFile("../packaging/" + name)
		if err != nil {
			s.Fatal(err)
		}
		files = append(files, "usr/lib/robotnode/"+name)
		s.write("new/usr/lib/robotnode/"+name, string(text))
	}
	s.write("new/usr/lib/robotnode/files", strings.Join(files, "\n")+"\n")
	s.write("new/usr/bin/robotnode", "#!/bin/sh\nVERSION="+version+"\n"+program+"\n")
	s.write("new/settings", "")
	out, err := s.run("sh /new/usr/lib/robotnode/manage trial /new")
	if !strings.Contains(out, says) || (err == nil) != (says == "robotnode "+version+" is running") {
		s.Errorf("installing version %s: want %q, got %v:\n%s", version, says, err, out)
	}
}

const (
	stateIsBack = `grep -x good calibration.json
		test ! -e stray.json
		grep 'in the trial' latch.json
		test ! -e ../robotnode-install/pending`
	nothingIsLost = `test -e /proc/7/exe
		grep -x good $saved/calibration.json
		grep -x key device.json
		grep 'in the trial' latch.json`
)

func TestRollback(t *testing.T) {
	s := newSystem(t)
	s.install("2", spoilingVersion, "rolled back to robotnode 1, which is running")
	s.holds(stateIsBack + "\ngrep -x spoilt ../robotnode-install/rejected-state/calibration.json")
}

func TestRollbackOnAFullDiskIsFinishedAtBoot(t *testing.T) {
	s := newSystem(t)
	s.write("full", "")
	s.install("2", spoilingVersion, "the rollback failed")
	s.holds(nothingIsLost)
	s.install("3", soundVersion, "the rollback failed")
	s.holds(nothingIsLost)

	s.holds("rm /full; systemctl stop robotnode; /usr/lib/robotnode/manage recover")
	s.holds(stateIsBack + "\nrobotnode version | grep -x 'robotnode 1'")
}

func TestRollbackToADamagedCopyIsMendedByTheNextInstall(t *testing.T) {
	s := newSystem(t)
	s.write("var/lib/robotnode-install/good.tar", "damaged")
	s.install("2", spoilingVersion, "the rollback failed")
	s.holds(nothingIsLost)

	s.install("3", soundVersion, "robotnode 3 is running")
	s.holds(stateIsBack)
}
