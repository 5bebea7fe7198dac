package e2e

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/hashicorp/mdns"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/hw/mock"
)

// setupScreen is `robotnode setup` on a terminal.
type setupScreen struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	read     int // how much of the text has been expected

	mu   sync.Mutex
	text strings.Builder
}

func (s *setupScreen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *setupScreen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.ReplaceAll(s.text.String(), "\r", "")
}

func startSetup(t *testing.T, r *binary.Robot, steps ...string) *setupScreen {
	s := &setupScreen{t: t, cmd: r.Command(append([]string{"setup"}, steps...)...)}
	var err error
	if s.keyboard, err = pty.Start(s.cmd); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = s.keyboard.WriteTo(s) }()
	t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		_ = s.keyboard.Close()
		if t.Failed() {
			t.Logf("the screen:\n%s", s)
		}
	})
	return s
}

// expect waits for a pattern, and returns the match and its groups.
func (s *setupScreen) expect(pattern string) (match []string) {
	s.t.Helper()
	want := regexp.MustCompile("(?s)" + pattern)
	binary.Await(s.t, pattern, func() bool {
		unread := s.String()[s.read:]
		if match = want.FindStringSubmatch(unread); match != nil {
			s.read += want.FindStringIndex(unread)[1]
		}
		return match != nil
	})
	return match
}

func (s *setupScreen) press(keys string) {
	if _, err := s.keyboard.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
}

func (s *setupScreen) answer(pattern, line string) {
	s.t.Helper()
	s.expect(pattern)
	s.press(line + "\r")
}

func (s *setupScreen) choose(option string) {
	s.t.Helper()
	s.press(s.expect(`(\d)\) ` + option + `.*?Number[^:]*:`)[1] + "\r")
}

func (s *setupScreen) ends(code int) {
	s.t.Helper()
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("setup ended with %v, and not %d", s.cmd.ProcessState, code)
	}
}

// An SO-101 with blank servos goes from nothing to a true move, with no daemon
// running beforehand. Its gateway is found by mDNS, in a network of the test's own.
func TestSetupFromNothing(t *testing.T) {
	const degree = math.Pi / 180
	for _, version := range gateway.Versions() {
		t.Run(version, func(t *testing.T) {
			if !gateway.Isolate(t, version) {
				return
			}
			gw := gateway.Start(t, version, gateway.Options{Config: map[string]any{"gateway.bind": "lan"}})
			announce(t, gw.Port)
			arm := binary.NewArm(t, "so101")
			motors := slices.Concat(arm.Joints, []*mock.Motor{arm.Jaw})
			for _, servo := range arm.Servos {
				servo.SetRegisters(9, 0, 0, 0xFF, 0x0F)
				servo.SetRegisters(31, 0, 0)
			}
			turn := func(to func(i int, m *mock.Motor) float64) {
				for moving := true; moving; {
					moving = false
					for i, m := range motors {
						left := to(i, m) - m.Angle()
						m.Turn(m.Angle() + max(-10*degree, min(10*degree, left)))
						moving = moving || math.Abs(left) > degree
					}
					reads := arm.Bus.Traffic().Reads
					binary.Await(t, "a reading", func() bool { return arm.Bus.Traffic().Reads >= reads+2*len(motors) })
				}
			}
			r := binary.New(t, append(arm.Env(), "ROBOT_I2C_BUS=99")...)
			s := startSetup(t, r)
			s.choose("SO-101")
			s.expect("Sweep them all")
			turn(func(_ int, m *mock.Motor) float64 { lo, _ := m.Stops(); return lo })
			turn(func(_ int, m *mock.Motor) float64 { _, hi := m.Stops(); return hi })
			s.answer(`\x1b\[J[^\x1b]*shoulder_pan +\[#+\] 230 of about 220 degrees  enough`, "")
			s.expect("Hold the arm in that pose")
			turn(func(i int, m *mock.Motor) float64 { lo, _ := m.Stops(); return float64(i/5) * lo })
			s.press("\r")

			// Ctrl-C, and the next run keeps the sweep.
			s.expect(`Let the joints move`)
			s.press("\x03")
			s.ends(1)
			s = startSetup(t, r)
			s.choose("SO-101")
			s.choose("Keep it")
			s.answer(`Let the joints move`, "y")
			s.answer("Hold the arm in that pose", "")
			s.answer("Let go of it", "")
			for _, way := range []string{"right", "down", "down", "down", "anticlockwise"} {
				s.choose(way)
			}
			s.answer("Support it with a hand", "")
			s.answer("Trim it now", "n")
			s.answer("Fold the arm", "")
			s.answer("Move it", "n")
			s.choose("With the gateway's token")
			s.answer("Enter to search the network", "")
			s.choose(fmt.Sprintf(`ws://%s:%d, which calls itself "Den"`, gateway.LANAddress, gw.Port))
			s.answer(`Token \(not shown\)`, gw.Token)
			gw.Follow(s.expect(`On the gateway's machine.*\nWaiting`)[0])
			s.expect("Done")
			s.ends(0)

			r.Start()
			gw.WaitFor("robot.move")
			if _, err := gw.Invoke(t.Context(), "robot.move", `{"x":220,"y":60,"z":80,"speed":150}`); err != nil {
				t.Fatal(err)
			}
			if miss := arm.Distance(220, 60, 80); miss > 2 {
				t.Errorf("the tool is %.1f mm from its target", miss)
			}
			if strings.Contains(s.String()+r.Log()+r.Do("status"), gw.Token) {
				t.Error("the token was shown")
			}
		})
	}
}

// announce answers for a gateway by mDNS. It is only for inside [gateway.Isolate].
func announce(t *testing.T, port int) {
	const multicast = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo multicast on && ip route add 224.0.0.0/4 dev lo src " + gateway.LANAddress
	if out, err := exec.Command("sh", "-c", multicast).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	service, err := mdns.NewMDNSService("den", "_openclaw-gw._tcp", "", "den.local.", port, []net.IP{net.ParseIP(gateway.LANAddress)}, []string{"role=gateway", "displayName=Den"})
	if err != nil {
		t.Fatal(err)
	}
	server, err := mdns.NewServer(&mdns.Config{Zone: service})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Shutdown() })
}

func pipeSetup(r *binary.Robot, answers string, args ...string) (string, error) {
	cmd := r.Command(append([]string{"setup"}, args...)...)
	cmd.Stdin = strings.NewReader(answers)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// A running robot is paired by piped answers, with the command that is on screen.
func TestSetupPairsByCode(t *testing.T) {
	gw := gateway.Start(t, "2026.9.6", gateway.Options{Allow: []string{"robot.status", "robot.stop"}})
	r := binary.Start(t, "NODE_COMMANDS=robot.status")
	out, err := pipeSetup(r, "1\n", "gateway")
	command := regexp.MustCompile(`(?m)^openclaw .*setupCode.*$`).FindString(out)
	if err == nil || command == "" || !strings.Contains(out, "the input has ended") {
		t.Fatalf("%v: %s", err, out)
	}
	// A gateway that listens only on loopback must be told its address.
	printed, err := gw.Shell(strings.Replace(command, "{", `{"publicUrl":"`+gw.URL+`",`, 1))
	code := regexp.MustCompile(`"setupCode": *"([^"]+)"`).FindStringSubmatch(printed)
	if err != nil || code == nil {
		t.Fatalf("no code was printed: %v", err)
	}
	if out, err = pipeSetup(r, "1\n"+code[1]+"\n", "gateway"); err != nil || strings.Contains(out+r.Log(), code[1]) {
		t.Fatalf("it failed, or showed the code: %v: %s", err, out)
	}
	gw.WaitFor("robot.status")
}

func TestSetupSharesFilesWithLeRobot(t *testing.T) {
	arm := binary.NewArm(t, "so101")
	r, file := binary.New(t, arm.Env()...), filepath.Join(t.TempDir(), "follower.json")
	r.Do("setup", "--export-lerobot", file)
	if out, err := pipeSetup(r, "n\n", "--import-lerobot", file); err != nil || !strings.Contains(out, "matches") {
		t.Errorf("%v: %s", err, out)
	}
	if _, err := r.CLI("setup", "--export-lerobot", file); err == nil || !strings.Contains(err.Error(), "is there already") {
		t.Errorf("a file was overwritten: %v", err)
	}
	_, err := r.CLI("setup", "polish")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 {
		t.Errorf("an unknown step: %v", err)
	}
	if events := arm.Take(); len(events) > 0 {
		t.Errorf("%d writes reached the servos", len(events))
	}
}
