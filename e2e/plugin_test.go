package e2e

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

// documented returns the command that docs/agents.md gives with that beginning.
func documented(t *testing.T, beginning string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(binary.Checkout(), "docs/agents.md"))
	line := regexp.MustCompile("(?m)(?:^|`)(" + regexp.QuoteMeta(beginning) + "[^`\n]*)").FindSubmatch(page)
	if line == nil {
		t.Fatalf("docs/agents.md has no command %q (%v)", beginning, err)
	}
	return string(line[1])
}

// installPlugin runs a verb that writes a plugin, and does as it says.
func installPlugin(t *testing.T, gw *gateway.Gateway, robot *binary.Robot, args ...string) (steps string) {
	t.Helper()
	steps = robot.Do(args...)
	t.Chdir(robot.Command().Dir)
	gw.Follow(steps)
	return steps
}

func armOf(robot *binary.Robot) command.ArmStatus {
	var status struct{ Arm command.ArmStatus }
	robot.JSON(&status, "call", "robot.status")
	return status.Arm
}

// owner is someone with a gateway, a robot, and its plugin.
type owner struct {
	*testing.T
	gw    *gateway.Gateway
	robot *binary.Robot
}

func (o owner) expect(got string, want ...string) {
	o.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			o.Errorf("want %q in: %s", part, got)
		}
	}
}

// ask has the model make one call, and returns its result.
func (o owner) ask(tool, args string) string {
	o.Helper()
	return strings.Join(o.gw.Chat(gateway.ToolCall{Name: tool, Args: args}).Wait(), "\n")
}

func TestPlugin(t *testing.T) {
	for _, version := range gateway.Versions() {
		t.Run(version, func(t *testing.T) {
			// The profile that onboarding picks on the older gateways hides tools until the steps are followed.
			gw := gateway.Start(t, version, gateway.Options{Model: true, Pairing: true, Config: map[string]any{"tools.profile": "coding"}})
			o := owner{t, gw, binary.Start(t, gw.Env()...)}
			steps := installPlugin(t, gw, o.robot, strings.Fields(documented(t, "robotnode plugin"))[1:]...)
			for line := range strings.Lines(steps) {
				if strings.HasPrefix(line, "openclaw plugins install") {
					documented(t, strings.TrimSpace(line))
				}
			}
			gw.Follow(o.robot.Do("pair"))
			gw.WaitFor(command.Move)

			o.movesABlockInOneCall()
			o.expect(o.ask("robot_move", `{"x":900,"y":0,"z":80}`), "UNREACHABLE: ")
			o.seesAPicture()
			o.abortsAMove()
			o.readsMetrics()
			o.approvesMotion()

			o.expect(gw.Say("/robot status"), "physical-robot", "state: holding")
			gw.Say("/robot stop")
			o.expect(o.ask("robot_status", `{}`), `"state":"latched"`)

			o.robot.Stop(syscall.SIGTERM)
			binary.Await(t, "the tools to say that the robot is offline", func() bool {
				return strings.Contains(o.ask("robot_status", `{}`), `OFFLINE: the node \"physical-robot\"`)
			})
		})
	}
}

func (o owner) movesABlockInOneCall() {
	turn := o.gw.Chat(gateway.ToolCall{Name: "robot_sequence", Args: `{"steps":[
		{"command":"robot.pick","params":{"x":200,"y":80,"z":12.5,"width_mm":25}},
		{"command":"robot.place","params":{"x":220,"y":0,"z":0}}]}`})
	o.expect(strings.Join(turn.Wait(), "\n"), `"success":true`)
	var world command.DescribeReply
	o.robot.JSON(&world, "call", "robot.describe")
	if block := world.MockObjects[0]; block.Held || math.Hypot(block.X-220, block.Y) > 3 {
		o.Errorf("the block is %+v, not at x=220 y=0", block)
	}

	// A tool that the node also published would be there a second time, behind its device id.
	request := turn.Requests()[0]
	names := slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`([0-9a-z]+_)?robot_move\b`).FindAllString(request, -1))))
	if !slices.Equal(names, []string{"robot_move"}) {
		o.Errorf("the model is told of %v", names)
	}
	o.expect(request, `"name":"robot_move"`)
}

func (o owner) seesAPicture() {
	turn := o.gw.Chat(gateway.ToolCall{Name: "robot_look", Args: `{}`})
	o.expect(strings.Join(turn.Wait(), "\n"), `"calibrated":true`)
	// Every JPEG begins with /9j/ in base64.
	request := turn.Requests()[1]
	if images, copies := strings.Count(request, `"url":"data:image/jpeg;base64,/9j/`), strings.Count(request, "/9j/"); images != 1 || copies != 1 {
		o.Errorf("the model got the picture %d times, of which %d as an image", copies, images)
	}
	if strings.Contains(request, `"name":"camera_snap"`) {
		o.Error("camera.snap is a tool")
	}
}

func (o owner) abortsAMove() {
	o.robot.Do("call", "robot.move", `{"x":200,"y":-100,"z":120,"speed":150}`)
	// At 40 s, this would be refused under the 30 s that a gateway gives by default.
	turn := o.gw.Chat(gateway.ToolCall{Name: "robot_move", Args: `{"x":200,"y":100,"z":120,"speed":5}`})
	binary.Await(o, "the arm to be on its way", func() bool { return armOf(o.robot).Position.Y > -95 })
	if err := turn.Abort(); err != nil {
		o.Fatal(err)
	}
	binary.Await(o, "the arm to stop", func() bool { return armOf(o.robot).State != "moving" })
	if arm := armOf(o.robot); arm.State != "holding" || arm.Position.Y > -50 {
		o.Errorf("after the abort the arm is %s at y=%v", arm.State, arm.Position.Y)
	}
}

func (o owner) readsMetrics() {
	metrics, err := o.gw.Shell(documented(o.T, "openclaw gateway call"))
	if err != nil {
		o.Fatal(err)
	}
	o.expect(strings.Join(strings.Fields(metrics), ""), `"connected":true`, `"robot_sequence":{"calls":1,"errors":{}`, `"UNREACHABLE":1`)
}

func (o owner) approvesMotion() {
	o.gw.Follow(documented(o.T, "openclaw config set plugins.entries") + "\n" + documented(o.T, "openclaw gateway restart"))
	o.gw.WaitFor(command.Move)
	o.expect(o.ask("robot_stop", `{}`), `"success":true`)
	move := gateway.ToolCall{Name: "robot_move", Args: `{"dz":-20}`}
	builtIn := gateway.ToolCall{Name: "nodes",
		Args: `{"action":"invoke","node":"physical-robot","invokeCommand":"robot.move","invokeParamsJson":"{\"dz\":-20}"}`}
	calls := []gateway.ToolCall{move, move}
	if o.gw.Version != nodetest.September { // where the steps leave that tool hidden
		calls = append(calls, builtIn)
	}
	for i, call := range calls {
		allow := i == 1
		before := armOf(o.robot).Position.Z
		turn := o.gw.Chat(call)
		shown, answer := o.gw.AwaitApproval()
		o.expect(shown, "robot.move", "physical-robot", move.Args)
		answer(allow)
		results := turn.Wait()
		if moved := before-armOf(o.robot).Position.Z > 10; moved != allow {
			o.Errorf("allowed: %v; moved: %v; the model saw %s", allow, moved, results)
		}
	}
}

// The newest gateway takes the bridge's own tools; the others need its plugin.
func TestBridge(t *testing.T) {
	example := filepath.Join(binary.Checkout(), "examples/bridge/scale.py")
	for _, version := range gateway.Versions() {
		t.Run(version, func(t *testing.T) {
			gw := gateway.Start(t, version, gateway.Options{Model: true, Allow: []string{"ext.weigh"}})
			o := owner{t, gw, binary.New(t, gw.Env()...)}
			if version != nodetest.September {
				installPlugin(t, gw, o.robot, "bridge", "--plugin", "./bridge-plugin", example)
			}
			bridge := o.robot.Command("bridge", example)
			bridge.Stderr = t.Output()
			if err := bridge.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() {
				_ = bridge.Process.Signal(syscall.SIGTERM) // Wait reports one that has already ended
				if err := bridge.Wait(); err != nil {
					t.Errorf("the bridge: %v", err)
				}
			}()
			gw.Admit("ext.weigh")
			o.expect(o.ask("ext_weigh", `{"unit":"oz"}`), "1.45 oz")
			if _, err := gw.Invoke(t.Context(), "ext.weigh", `{"unit":"kg"}`); err == nil || !strings.Contains(err.Error(), "unit must be g or oz") {
				t.Errorf("got %v, want the program's refusal", err)
			}
		})
	}
}
