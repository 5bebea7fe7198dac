package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/node/nodetest"
)

// Half of the robots are served by one plugin, and half publish their own tools.
func TestTwentyRobotsShareAGateway(t *testing.T) {
	const count = 20
	// There is no allow-list but the plugin's.
	gw := gateway.Start(t, nodetest.September, gateway.Options{Model: true})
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
	o := owner{t, gw, robots[0]}
	o.expect(o.ask("arm_0_robot_status", `{}`), "OFFLINE: ")

	// Twenty control loops would starve the gateway on a small machine. They inherit
	// this thread's priority, and the thread ends with the test.
	runtime.LockOSThread()
	if err := syscall.Setpriority(syscall.PRIO_PROCESS, 0, 10); err != nil {
		t.Log(err)
	}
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

	robots[0].Stop(syscall.SIGTERM)
	binary.Start(t, robots[0].Env...)
	binary.Await(t, "a new device of that name to be reported", func() bool {
		return strings.Contains(o.ask("arm_0_robot_status", `{}`), "NOT_APPROVED: ")
	})
	robots[0].Start()
	binary.Await(t, "both to be ready", func() bool {
		gw.Approve()
		return readyNodes(t, gw) == count+1
	})
	o.expect(o.ask("arm_0_robot_park", `{}`), "AMBIGUOUS: ")
	o.expect(o.ask("arm_0_robot_stop", `{}`), `success`)
}

func readyNodes(t *testing.T, gw *gateway.Gateway) (ready int) {
	var list struct {
		Nodes []struct {
			Connected bool
			Commands  []string
		}
	}
	if err := gw.Call(t.Context(), "node.list", nil, &list); err != nil {
		t.Fatal(err)
	}
	for _, n := range list.Nodes {
		if n.Connected && len(n.Commands) > 0 {
			ready++
		}
	}
	return ready
}
