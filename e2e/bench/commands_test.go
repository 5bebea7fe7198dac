package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

// size is how much of everything a robot has.
type size struct {
	joints, keepOuts, steps, sensors, poses int
}

func (s size) env(t *testing.T) []string {
	text, err := os.ReadFile(fmt.Sprintf("testdata/%d-joints.toml", s.joints))
	must(t, err)
	for n := range s.keepOuts { // posts in rows, within reach on both sides
		x, y := -100+n/4*35, []int{-290, -240, 220, 270}[n%4]
		text = fmt.Appendf(text, "[[keep_out]]\nname = \"post %d\"\nmin_mm = [%d, %d, 0]\nmax_mm = [%d, %d, %d]\n", n, x, y, x+20, y+20, 60+n*37%140)
	}
	sensors := "," // an empty setting would mean the mock's usual ones
	for n := range s.sensors {
		sensors += fmt.Sprintf("s%d=%s:bus=%d,", n, []string{"ina219", "vl53l0x", "bme280", "mpu6050", "ads1115"}[n%5], 1+n/5)
	}
	return []string{"ROBOT_ARM=" + armFile(t, string(text)), "ROBOT_SENSORS=" + sensors, fmt.Sprintf("NODE_NAME=arm%d", s.joints)}
}

// sequence returns a dry run of moves.
func (s size) sequence() string {
	var steps []string
	for n := range s.steps {
		steps = append(steps, fmt.Sprintf(`{"command":"robot.move","params":{"x":%d,"y":%d,"z":%d,"speed":300}}`, 180+n*7%30, n*11%40-20, 80+n*13%30))
	}
	return `{"dry_run":true,"steps":[` + strings.Join(steps, ",") + `]}`
}

// calls returns parameters for every command, with a dry run for any that moves.
// A place needs something to have been picked, so it comes last.
func (s size) calls() [][2]string {
	return [][2]string{
		{command.Status, `{}`}, {command.Describe, `{}`}, {command.Stop, `{}`},
		{command.Move, `{"x":190,"y":-110,"z":70,"dry_run":true}`},
		{command.Grab, `{"action":"grab","dry_run":true}`},
		{command.Park, `{"dry_run":true}`},
		{command.Remember, `{"name":"pose 0"}`},
		{command.Sequence, s.sequence()},
		{command.Look, `{}`},
		{command.Pick, `{"x":200,"y":80,"z":12,"dry_run":true}`},
		{command.Place, `{"x":200,"y":0,"z":0,"dry_run":true}`},
	}
}

func TestCommands(t *testing.T) {
	benchmark(t)
	var allowed []string
	for _, c := range command.Declared() {
		allowed = append(allowed, c.Name)
	}
	versions := gateway.Versions()
	gw := gateway.Start(t, versions[len(versions)-1], gateway.Options{Allow: allowed})
	for _, s := range []size{{3, 0, 1, 0, 1}, {7, 50, 50, 20, 1000}} {
		t.Run(fmt.Sprint(s.joints), func(t *testing.T) { s.measure(t, gw) })
	}
}

func (s size) measure(t *testing.T, gw *gateway.Gateway) {
	b := newTable(t, fmt.Sprintf("Every command, median ms: joints %d, keep-outs %d, steps %d, sensors %d, poses %d", s.joints, s.keepOuts, s.steps, s.sensors, s.poses),
		"Command", "Socket", "Gateway "+gw.Version, "CLI", "MCP", "Live view", "MCP adds at most 0.5 ms")
	robot := binary.Start(t, append(s.env(t), gw.Env()...)...)
	client, mcp, page := robot.Dial(), openMCP(t, robot), openView(t, robot)
	var offer struct {
		Gateway struct {
			DeviceID string `json:"device_id"`
		}
	}
	robot.JSON(&offer, "pair")
	socket := func(name, params string) error { return client.Call(t.Context(), name, json.RawMessage(params), nil) }
	remote := func(name, params string) error {
		_, err := gw.Invoke(t.Context(), name, params, nodetest.WithNode(offer.Gateway.DeviceID), nodetest.WithTimeout(2*time.Minute))
		return err
	}
	cli := func(name, params string) error {
		_, err := robot.CLI("call", name, params)
		return err
	}
	binary.Await(t, "the gateway to admit the robot", func() bool { gw.Approve(); return remote(command.Status, `{}`) == nil })
	robot.Do("move", "ready")
	for n := range s.poses {
		must(t, socket(command.Remember, fmt.Sprintf(`{"name":"pose %d"}`, n)))
	}

	for _, call := range s.calls() {
		name, params := call[0], call[1]
		if name == command.Place {
			robot.Do("pick", "200", "80", "12")
		}
		interfaces := []func(name, params string) error{socket, remote, cli, mcp, page.call}
		switch name {
		case command.Status:
			interfaces[4] = func(string, string) error { return page.call("view.frame", `{}`) }
		case command.Stop:
			interfaces[4] = func(string, string) error { return page.stop() }
		case command.Remember, command.Sequence: // the page has neither
			interfaces = interfaces[:4]
		}
		took := make([]times, len(interfaces))
		for start, n := time.Now(), 0; n < 5 || n < 40 && time.Since(start) < 2*time.Second; n++ {
			for i, by := range interfaces {
				// The view takes 50 calls a second, and every interface gets the same rest.
				time.Sleep(5 * time.Millisecond)
				took[i].measure(func() {
					if err := by(name, params); err != nil {
						t.Fatalf("%s through interface %d: %v", name, i, err)
					}
				})
			}
			if name == command.Stop { // the page's latches
				must(t, socket(command.Reset, `{}`))
			}
		}
		cells := slices.Repeat([]string{"none"}, 5)
		for i := range took {
			cells[i] = millis(took[i].at(50))
		}
		added := ""
		if name == command.Status { // the rest vary by more than that
			added = verdict(took[3].at(50)-took[0].at(50) <= 500*time.Microsecond)
		}
		b.row(slices.Concat([]string{"`" + name + "`"}, cells, []string{added})...)
	}
}
