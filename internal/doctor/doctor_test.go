package doctor_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/doctor"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/local/localtest"
	"github.com/robotnode/robotnode/node/nodetest"
)

// bench is a sound robot, on a mock board that passes for real hardware.
type bench struct {
	*testing.T
	*mock.Robot
	config  daemon.Config
	gateway *nodetest.Gateway
	power   *mock.INA2xx
}

func newBench(t *testing.T, arm string, change func(string, *mock.ServoConfig)) *bench {
	robot, err := mock.NewRobot(arm, mock.RobotOptions{Servo: change})
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{T: t, Robot: robot, gateway: nodetest.New(nodetest.Options{}), power: mock.NewINA219()}
	t.Cleanup(b.gateway.Close)
	b.config = daemon.Config{Arm: arm, StateDir: t.TempDir(), StopPin: "GPIO17", Sensors: "power=ina219@0x41", Node: b.gateway.NodeOptions()}
	b.config.Node.Identity = nil
	b.Board.Pin("GPIO17").Drive(gpio.High)
	b.Board.Bus("").Attach(0x41, b.power)
	return b
}

func (b *bench) write(name, text string, mode os.FileMode) string {
	path := filepath.Join(b.config.StateDir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), mode), os.Chmod(path, mode)); err != nil {
		b.Fatal(err)
	}
	return path
}

func (b *bench) examine() doctor.Report {
	return daemon.Examine(b.Context(), b.config, daemon.Options{Board: b.Board})
}

// run starts the daemon, and gives it time to find what there is.
func (b *bench) run() *local.Client {
	listener := localtest.Listen()
	var running sync.WaitGroup
	b.Cleanup(running.Wait)
	running.Go(func() {
		defer listener.Close()
		listen := func() (net.Listener, error) { return listener, nil }
		options := daemon.Options{Board: b.Board, Log: slog.New(slog.DiscardHandler), Sleep: localtest.Ticks(), Listen: listen}
		if err := daemon.Run(b.Context(), b.config, options); err != nil {
			b.Error(err)
		}
	})
	time.Sleep(1200 * time.Millisecond)
	conn, err := listener.Dial()
	if err != nil {
		b.Fatal(err)
	}
	return local.NewClient(conn)
}

func (b *bench) ask(client *local.Client) (report doctor.Report) {
	if err := client.Call(context.Background(), doctor.Command, nil, &report); err != nil {
		b.Fatal(err)
	}
	return report
}

// bothWays runs a test without a daemon, and with one.
func bothWays(t *testing.T, test func(t *testing.T, running bool, check func(*bench) doctor.Report)) {
	t.Run("stopped", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, false, (*bench).examine) })
	})
	t.Run("running", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, true, func(b *bench) doctor.Report { return b.ask(b.run()) }) })
	})
}

func causesOf(report doctor.Report, result doctor.Result) (causes []doctor.Cause) {
	for _, f := range report {
		if f.Result == result && !slices.Contains(causes, f.Cause) {
			causes = append(causes, f.Cause)
		}
	}
	return causes
}

func TestASoundRobotFailsNothing(t *testing.T) {
	for arm, lacks := range map[string]doctor.Cause{"so101": doctor.Untrimmed, "so100": doctor.Untrimmed, "mearm": doctor.Uncalibrated, "braccio": doctor.Uncalibrated} {
		t.Run(arm, func(t *testing.T) {
			bothWays(t, func(t *testing.T, _ bool, check func(*bench) doctor.Report) {
				report := check(newBench(t, arm, nil))
				if report.Failures() > 0 || !slices.Equal(causesOf(report, doctor.Warning), []doctor.Cause{lacks}) {
					t.Errorf("want only the warning %s, got %+v", lacks, report)
				}
				want := []string{"computer", "settings", "state", "I2C bus", "servos", "calibration", "sensor power", "stop pin", "gateway", "pairing"}
				if lacks == doctor.Untrimmed {
					want = append(want, "servo shoulder_pan", "servo wrist_roll", "servo gripper", "supply", "firmware")
				}
				for _, name := range want {
					if !slices.ContainsFunc(report, func(f doctor.Finding) bool { return f.Check == name }) {
						t.Errorf("%s was not checked", name)
					}
				}
			})
		})
	}
}

func TestAMoveAndItsLinkGoOnUndisturbed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "so101", nil)
		client := b.run()
		logins, opens := len(b.gateway.Logins()), b.Bus.Traffic().Opens
		var moving sync.WaitGroup
		moving.Go(func() {
			if _, err := b.gateway.Invoke(t.Context(), "robot.move", `{"pose":"ready"}`); err != nil {
				t.Error(err)
			}
		})
		time.Sleep(300 * time.Millisecond)
		if report := b.ask(client); report.Failures() > 0 {
			t.Errorf("%+v", report)
		}
		// A second doctor, which has not found the socket, keeps off the port and the identity.
		if got := causesOf(b.examine(), doctor.Failed); !slices.Equal(got, []doctor.Cause{doctor.NoSocket}) {
			t.Errorf("beside a daemon: %v", got)
		}
		moving.Wait()
		if len(b.gateway.Logins()) != logins || b.Bus.Traffic().Opens != opens {
			t.Error("the checks logged in, or opened the port")
		}
	})
}

// The daemon lets a hot arm sink. Without one, nothing may.
func TestAHotArmThatIsHoldingIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "so101", func(_ string, c *mock.ServoConfig) { c.PowersUpHolding = true })
		b.Joints[1].SetTempC(68)
		if got := causesOf(b.examine(), doctor.Failed); !slices.Equal(got, []doctor.Cause{doctor.Hot}) {
			t.Errorf("got %v", got)
		}
		if writes := b.Bus.Traffic().Writes; writes > 0 || !b.Joints[1].Powered() {
			t.Errorf("%d writes; powered: %v", writes, b.Joints[1].Powered())
		}
	})
}

func TestRepeatedChecksCannotCauseALockOut(t *testing.T) {
	for name, spoil := range map[string]func(*bench){
		"wrong token": func(b *bench) { b.config.Node.Token = "wrong" },
		"unapproved":  func(b *bench) { b.gateway.Restart(nodetest.Options{Pairing: true}); b.examine(); b.gateway.Approve() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, "mearm", nil)
				token := b.config.Node.Token
				spoil(b)
				for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(3 * time.Second) {
					if b.examine().Failures() != 1 {
						t.Fatalf("%+v", b.examine())
					}
				}
				if n := len(b.gateway.Logins()); n < 2 || n > 3 {
					t.Errorf("%d logins in a minute", n)
				}
				b.config.Node.Token = token
				b.gateway.Restart(nodetest.Options{})
				time.Sleep(30 * time.Second)
				if report := b.examine(); report.Failures() > 0 {
					t.Errorf("once it is mended: %+v", report)
				}
			})
		})
	}
}

func TestABorrowedIdentityIsNotUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "mearm", nil)
		b.config.Identity = filepath.Join(t.TempDir(), "device.json")
		if got := causesOf(b.examine(), doctor.Warning); !slices.Contains(got, doctor.NotChecked) || len(b.gateway.Logins()) > 0 {
			t.Errorf("%v, after %d logins", got, len(b.gateway.Logins()))
		}
	})
}

func TestNoFindingHoldsTheToken(t *testing.T) {
	bothWays(t, func(t *testing.T, _ bool, check func(*bench) doctor.Report) {
		b := newBench(t, "mearm", nil)
		b.config.Node.Token = "hunter2"
		for _, f := range check(b) {
			if strings.Contains(f.Detail, "hunter2") {
				t.Errorf("%+v", f)
			}
		}
	})
}
