package e2e

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

// A move that takes a minute, from anywhere near the middle, unless it is stopped.
const crawlLeft = `{"dy":110,"speed":2}`

// The program drives a mock arm behind a terminal, so that the mock is the judge.
func TestMainJob(t *testing.T) {
	t.Parallel()
	for _, version := range gateway.Versions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			gw := gateway.Start(t, version, gateway.Options{Pairing: true, Model: true, Config: map[string]any{"tools.profile": "coding"}})
			arm := binary.NewArm(t, "so101")
			robot := binary.Start(t, append(gw.Env(), arm.Env()...)...)
			pairRobot(t, gw, robot)
			if events := arm.Take(); len(events) > 0 {
				t.Errorf("starting and pairing wrote to the servos: %v", events)
			}
			invokeFromTheCLI(t, gw, arm)
			if version == nodetest.September {
				agentUsesTheExamples(t, gw, arm)
				abortStopsTheArm(t, gw, arm)
			}
			if strings.Contains(robot.Log(), gw.Token) {
				t.Error("the log holds the token")
			}
		})
	}
}

// pairRobot follows `robotnode pair`, after which every command must be in effect.
func pairRobot(t *testing.T, gw *gateway.Gateway, robot *binary.Robot) {
	var offer struct {
		Gateway  node.Status
		Commands []string
	}
	binary.Await(t, "the robot to ask for approval", func() bool {
		robot.JSON(&offer, "pair")
		return offer.Gateway.State == node.StateWaiting
	})
	gw.Follow(robot.Do("pair"))
	for _, name := range []string{command.Move, command.Grab, command.Status, command.Stop, command.Describe,
		command.Park, command.Pick, command.Place, command.Remember, command.Sequence} {
		if !slices.Contains(offer.Commands, name) {
			t.Errorf("%s is not among %v", name, offer.Commands)
		}
	}
	for _, name := range offer.Commands {
		gw.WaitFor(name)
	}
}

func invokeFromTheCLI(t *testing.T, gw *gateway.Gateway, arm *binary.Arm) {
	var reply struct {
		Success        bool
		State, Gripper string
		Position       command.Point
		Arm            struct {
			State    string
			Position command.Point
		}
	}
	invoke := func(name, params string) {
		t.Helper()
		reply.Success = false
		out, err := gw.CLI("nodes", "invoke", "--node", "physical-robot", "--command", name, "--params", params)
		if err == nil {
			err = json.Unmarshal([]byte(out), &struct{ Payload any }{&reply})
		}
		if err != nil || !reply.Success {
			t.Fatalf("%s %s: %s, %v", name, params, out, err)
		}
	}
	invoke(command.Move, `{"x":200,"y":0,"z":80}`)
	if miss := arm.Distance(200, 0, 80); miss > 2 {
		t.Errorf("the move ended %.1f mm from its target", miss)
	}
	closed := arm.Jaw.Angle()
	invoke(command.Grab, `{"action":"release"}`)
	open := arm.Jaw.Angle()
	if reply.State != "open" || open-closed < math.Pi/6 {
		t.Errorf("a release is %q, and turned the jaw from %.2f to %.2f rad", reply.State, closed, open)
	}
	invoke(command.Grab, `{"action":"grab"}`)
	if reply.State != "empty" || math.Abs(arm.Jaw.Angle()-closed) > math.Pi/60 {
		t.Errorf("a grab of nothing is %q, and left the jaw at %.2f rad", reply.State, arm.Jaw.Angle())
	}

	ended := crawlThrough(t, gw, arm)
	invoke(command.Stop, `{}`)
	if e, _ := errors.AsType[*node.Error](<-ended); e == nil || e.Code != "STOPPED" {
		t.Errorf("the stopped move ended with %v", e)
	}
	arm.Take()
	invoke(command.Status, `{}`)
	for _, p := range []command.Point{reply.Position, reply.Arm.Position} {
		if miss := arm.Distance(p.X, p.Y, p.Z); miss > 1 {
			t.Errorf("%+v is %.1f mm from where the arm stopped", p, miss)
		}
	}
	if events := arm.Take(); len(events) > 0 || reply.Arm.State != "holding" || reply.Gripper != "empty" {
		t.Errorf("after a stop: %d writes, and the status %+v", len(events), reply)
	}
}

// crawlThrough starts a slow move through the gateway, and returns once the arm moves.
func crawlThrough(t *testing.T, gw *gateway.Gateway, arm *binary.Arm) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := gw.Invoke(t.Context(), command.Move, crawlLeft, nodetest.WithTimeout(2*time.Minute))
		ended <- err
	}()
	arm.AwaitMotion(t)
	return ended
}

// agentUsesTheExamples has the model call each tool with the first example that it
// can see of it, with no plugin and with Tool Search on, as it is by default.
func agentUsesTheExamples(t *testing.T, gw *gateway.Gateway, arm *binary.Arm) {
	first := gw.Turn(gateway.ToolCall{Name: "robot_move", Args: `{"x":180,"y":-30,"z":100}`})
	results, err := first.Wait()
	if miss := arm.Distance(180, -30, 100); err != nil || miss > 2 {
		t.Fatalf("the arm is %.1f mm from the agent's target: %q, %v", miss, results, err)
	}
	var request struct{ Messages []struct{ Content any } }
	if err := json.Unmarshal([]byte(first.Requests()[0]), &request); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(first.Requests()[1], `"name":"tool_call"`) {
		t.Error("Tool Search was not in use")
	}
	prompt, _ := request.Messages[0].Content.(string)
	var calls []gateway.ToolCall
	for _, declared := range command.Declared() {
		if declared.Unlisted {
			continue
		}
		tool := strings.ReplaceAll(declared.Name, ".", "_")
		_, seen, _ := strings.Cut(prompt, "- "+tool)
		seen, _, _ = strings.Cut(seen, "\n")
		t.Logf("the model sees: %s%s", tool, seen)
		var example json.RawMessage
		if json.NewDecoder(strings.NewReader(seen[max(0, strings.Index(seen, "{")):])).Decode(&example) != nil {
			t.Fatalf("the model sees no whole example of %s in %q", tool, seen)
		}
		calls = append(calls, gateway.ToolCall{Name: tool, Args: string(example)})
	}
	arm.Add(mock.DefaultObjects[0])
	if results, err = gw.Turn(calls...).Wait(); err != nil || len(results) != len(calls) {
		t.Fatalf("the model got %q, %v", results, err)
	}
	for i, call := range calls {
		if !strings.Contains(results[i], `"success": true`) {
			t.Errorf("%s %s: %s", call.Name, call.Args, results[i])
		}
	}
	if block := arm.Objects()[0]; block.Held || math.Hypot(block.X-200, block.Y+80) > 10 {
		t.Errorf("after the examples of pick and place, the block is %+v", block)
	}
}

func abortStopsTheArm(t *testing.T, gw *gateway.Gateway, arm *binary.Arm) {
	arm.Take()
	_, from, _ := arm.Tool()
	turn := gw.Turn(gateway.ToolCall{Name: "robot_move", Args: `{"dy":100,"speed":4}`})
	arm.AwaitMotion(t)
	if err := turn.Abort(); err != nil {
		t.Fatal(err)
	}
	_, aborted, _ := arm.Tool()
	onlyArmGoals(t, arm, arm.AwaitQuiet(t))
	if _, y, _ := arm.Tool(); y-aborted > 10 || y-from > 90 {
		t.Errorf("a move from y=%.0f was aborted at %.0f, and ended at %.0f", from, aborted, y)
	}
}
