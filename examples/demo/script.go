package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/robotnode/robotnode/node/nodetest"
)

// script is what the agent calls, with the fields of each reply that are worth showing.
var script = []struct{ purpose, command, params, shown string }{
	{"Move the tip, in millimetres from the base", "robot.move", `{"x":200,"y":0,"z":80}`, "success position error_mm"},
	{"Close the gripper on nothing", "robot.grab", `{"action":"grab"}`, "success state width_mm"},
	{"Open it", "robot.grab", `{"action":"release"}`, "success state width_mm"},
	{"Ask how the robot is", "robot.status", `{}`, "success arm.state arm.position gripper fault"},
	{"Pick up the red block", "robot.pick", `{"x":200,"y":80,"z":12.5,"width_mm":25}`, "success state width_mm"},
	{"Put it in the cup", "robot.place", `{"x":130,"y":-170,"z":2,"clearance_mm":110}`, "success state position"},
}

func perform(ctx context.Context, gateway *nodetest.Gateway, out io.Writer) error {
	for _, step := range script {
		fmt.Fprintf(out, "\n%s\n  → %s %s\n", step.purpose, step.command, step.params)
		reply, err := gateway.Invoke(ctx, step.command, step.params)
		if err != nil {
			return fmt.Errorf("%s: %w", step.command, err)
		}
		var fields []string
		for path := range strings.FieldsSeq(step.shown) {
			value, err := field(reply, path)
			if err != nil {
				return fmt.Errorf("%s: %w", step.command, err)
			}
			fields = append(fields, fmt.Sprintf("%s: %s", path, value))
		}
		fmt.Fprintf(out, "  ← %s\n", strings.Join(fields, ", "))
	}
	return nil
}

// field returns what is at a path, such as arm.state, in a JSON object.
func field(value json.RawMessage, path string) (json.RawMessage, error) {
	for name := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		if err := json.Unmarshal(value, &object); err != nil {
			return nil, err
		}
		if value = object[name]; value == nil {
			return nil, fmt.Errorf("the reply has no %s", path)
		}
	}
	return value, nil
}
