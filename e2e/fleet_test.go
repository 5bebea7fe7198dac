package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

// Half of the robots are served by one plugin, and half publish their own tools.
func TestTwentyRobotsShareAGateway(t *testing.T) {
	const count = 20
	var allow []string
	for _, c := range command.Declared() {
		allow = append(allow, c.Name)
	}
	gw := gateway.Start(t, nodetest.September, gateway.Options{Model: true, Allow: allow})
	robots, args := make([]*binary.Robot, count), []string{"plugin", "./robot-plugin"}
	for i := range robots {
		name := fmt.Sprint("Arm ", i)
		robots[i] = binary.New(t, append(gw.Env(), "NODE_NAME="+name)...)
		if i < count/2 {
			args = append(args, "--robot", name)
		} else {
			robots[i].Env = append(robots[i].Env, fmt.Sprint("NODE_TOOL_PREFIX=arm_", i))
		}
	}
	installPlugin(t, gw, robots[0], args...)

	var calls []gateway.ToolCall
	for i, robot := range robots {
		robot.Start()
		// One at a time: ten unapproved connections in a minute lock an address out.
		binary.Await(t, "the robot to be approved", func() bool {
			gw.Approve()
			return readyNodes(t, gw) == i+1
		})
		calls = append(calls, gateway.ToolCall{Name: fmt.Sprintf("arm_%d_robot_remember", i), Args: fmt.Sprintf(`{"name":"mark%02d"}`, i)})
	}
	results := gw.Chat(calls...).Wait()
	for i, robot := range robots {
		if poses := robot.Do("call", "robot.describe"); strings.Count(poses, `"mark`) != 1 || !strings.Contains(poses, fmt.Sprintf("mark%02d", i)) {
			t.Fatalf("robot %d should have only its own mark: %s\nthe model saw: %s", i, poses, results)
		}
	}

	for _, c := range []struct {
		message string
		latched func(i int) bool
	}{
		{"/robot stop arm 3", func(i int) bool { return i == 3 }},
		{"/robot stop", func(i int) bool { return i < count/2 }},
	} {
		gw.Say(c.message)
		for i, robot := range robots {
			if state := armOf(robot).State; (state == "latched") != c.latched(i) {
				t.Errorf("after %q, robot %d is %s", c.message, i, state)
			}
		}
	}
}

func readyNodes(t *testing.T, gw *gateway.Gateway) (ready int) {
	var list struct{ Nodes []struct{ Commands []string } }
	if err := gw.Call(t.Context(), "node.list", nil, &list); err != nil {
		t.Fatal(err)
	}
	for _, n := range list.Nodes {
		if len(n.Commands) > 0 {
			ready++
		}
	}
	return ready
}
