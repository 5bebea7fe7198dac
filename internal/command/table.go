// Package command is the table of robot.* commands. Each is declared once, with
// typed parameters; the node's command list, the agent's tools, the plugin, MCP,
// the command line and the reference page all come from it.
package command

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// The names of the commands that other packages single out.
const (
	Move     = "robot.move"
	Grab     = "robot.grab"
	Status   = "robot.status"
	Stop     = "robot.stop"
	Describe = "robot.describe"
	Park     = "robot.park"
	Pick     = "robot.pick"
	Place    = "robot.place"
	Remember = "robot.remember"
	Sequence = "robot.sequence"
)

// Set is the commands of one robot. The zero Set declares them, and cannot run them.
type Set struct {
	Robot   *robot.Robot
	Sensors *sensors.Poller
	Eyes    Eyes
	// Mock is the mock hardware, or nil on real hardware.
	Mock *mock.Robot
	// Warnings gives those that are not the robot's or the sensors', and Gateway
	// the state of the link.
	Warnings func() []string
	Gateway  func() node.Status
	Log      *slog.Logger
	// Observe, if set, is told of each call. The outcome is "ok" or an error's code.
	Observe func(command, outcome string, took time.Duration)

	recent  history
	reach   reachCache
	dryRuns lane
}

// A model sees only the first 180 characters of a description unless it asks for
// more, so each begins with all that is needed to call it.
func (c caller) table() []node.Command {
	const long = 60 * time.Second
	return append([]node.Command{
		node.Typed(node.Command{
			Name: Move, Label: "Move the arm", Timeout: long,
			Description: `Move the arm's tip, in mm: {"x":200,"y":0,"z":80} (+x forward, +y left, +z up), or {"dz":20}, or {"pose":"ready"}. Optional: speed (mm/s), pitch_deg (90 = down), path:"line". ` +
				`Give one target; joints_deg is a fourth kind. It finds its own way round obstacles, returns when the arm has arrived, and reports the measured position. A refusal moves nothing and says what would work.`,
		}, c.move),
		node.Typed(node.Command{
			Name: Grab, Label: "Close or open the gripper", Timeout: 10 * time.Second,
			Description: `Close or open the gripper where it is: {"action":"grab"} or {"action":"release"}. Optional: force (1-100), width_mm. Replies state: holding, empty, open or unknown. ` +
				`To fetch an object from a known place, robot_pick does the whole job.`,
		}, c.grab),
		node.Typed(node.Command{
			Name: Status, Label: "Robot status", Timeout: 5 * time.Second, ReadOnly: true,
			Description: `Read the robot's state: the tip's position in mm, joints, gripper, sensors, faults and recent commands. Takes {}. Moves nothing, and answers during a move.`,
		}, c.status),
		{
			Name: Stop, Label: "Stop the arm", Timeout: 10 * time.Second, Schema: schema[stopParams](), Handler: c.stop,
			Description: `Stop the arm now; it holds its place and its grip. Takes {}. With {"latch":true} it refuses to move until a person at the robot clears it.`,
		},
		node.Typed(node.Command{
			Name: Describe, Label: "Describe the robot", Timeout: 5 * time.Second, ReadOnly: true,
			Description: `Learn the robot before moving it: its frame, reach, limits, table height, keep-outs, named poses, sensors and cameras. Takes {}. Moves nothing.`,
		}, c.describe),
		node.Typed(node.Command{
			Name: Park, Label: "Park the arm", Timeout: long,
			Description: `Fold the arm to rest and switch its motors off gently, when the work is done. Takes {}. Refuses while the gripper holds something.`,
		}, c.park),
		node.Typed(node.Command{
			Name: Pick, Label: "Pick an object up", Timeout: long,
			Description: `Pick up the object whose centre is at {"x":200,"y":80,"z":10} in mm; or give pose; or pixel:{u,v} from robot_look with height_mm (its top). Add width_mm. Opens, grips and lifts. ` +
				`An object on the table has its centre at table_z_mm plus half its height. A miss is NOTHING_GRASPED, and leaves the arm lifted and open for another try. robot_look is a tool only with the gateway plugin, or over MCP.`,
		}, c.pick),
		node.Typed(node.Command{
			Name: Place, Label: "Put the held object down", Timeout: long,
			Description: `Put the held object down at {"x":200,"y":-80,"z":0} in mm, where z is the surface: the table, a block's top, a wide cup's floor or a narrow cup's rim. Or give pose, or pixel:{u,v}. ` +
				`It carries, lowers, releases and lifts. robot_describe gives table_z_mm. A cup is wide if it is 90 mm across or more. Raise clearance_mm to pass over tall things.`,
		}, c.place),
		node.Typed(node.Command{
			Name: Remember, Label: "Name the present pose", Timeout: 5 * time.Second,
			Description: `Save the arm's present pose under a name, {"name":"cup"}, for later use as {"pose":"cup"} in move, pick and place. Add "forget":true to delete it. Moves nothing.`,
		}, c.remember),
		node.Typed(node.Command{
			Name: Sequence, Label: "Do several steps", Timeout: 2 * long,
			Description: `Run up to 50 steps in one call: {"steps":[{"command":"robot.move","params":{"dz":20}},{"wait_ms":500}]}. Commands: robot.move, robot.grab, robot.pick, robot.place, robot.park. ` +
				`All are checked before the first moves. It stops at the first failure and says which steps were done. A step's params are those of the tool of that name. Use it for a pick and a place, a wave or a drawing.`,
		}, c.sequence),
	}, c.lookCommands()...)
}

func schema[P any]() *jsonschema.Schema {
	return node.Typed(node.Command{}, func(context.Context, node.Call, P) (any, error) { return nil, nil }).Schema
}
