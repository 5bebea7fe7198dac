package command

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

const maxSteps = 50

type sequenceParams struct {
	Steps  []stepParams `json:"steps" jsonschema:"Up to 50 steps, each either a command with its params, or a wait_ms"`
	DryRun bool         `json:"dry_run,omitempty" jsonschema:"Check and plan every step, and move nothing"`
}

type stepParams struct {
	Command string          `json:"command,omitempty" jsonschema:"robot.move, robot.grab, robot.pick, robot.place or robot.park"`
	Params  json.RawMessage `json:"params,omitempty" jsonschema:"That command's parameters"`
	WaitMS  *float64        `json:"wait_ms" min:"0" max:"60000" jsonschema:"Milliseconds to hold still"`
}

// SequenceReply has each step's outcome.
type SequenceReply struct {
	Reply
	Steps      []Outcome `json:"steps"`
	DurationMS int64     `json:"duration_ms"`
}

func decoder[P stepper](params json.RawMessage) (stepper, error) { return node.Decode[P](params) }

var steppers = map[string]func(json.RawMessage) (stepper, error){
	Move: decoder[moveParams], Grab: decoder[grabParams], Pick: decoder[pickParams], Place: decoder[placeParams], Park: decoder[parkParams],
}

func (c caller) sequence(ctx context.Context, call node.Call, p sequenceParams) (SequenceReply, error) {
	if len(p.Steps) == 0 || len(p.Steps) > maxSteps {
		return SequenceReply{}, invalid("steps has %d entries, and must have 1 to %d", len(p.Steps), maxSteps)
	}
	order := robot.Order{Sequence: true, DryRun: p.DryRun}
	names, decoded := make([]string, len(p.Steps)), []any{}
	for i, given := range p.Steps {
		name, params, step, err := c.parseStep(given)
		if err != nil {
			failure, coded := errors.AsType[*node.Error](Coded(err))
			if !coded {
				return SequenceReply{}, err
			}
			return SequenceReply{}, node.Errorf(failure.Code, "nothing moved, because of step %d: %s", i+1, failure.Message)
		}
		names[i], decoded, order.Steps = name, append(decoded, name, params), append(order.Steps, step)
	}
	reply, outcomes, err := c.do(ctx, call, decoded, order)
	answer := SequenceReply{Reply: reply, Steps: outcomes}
	for i := range outcomes {
		// Fifty whole poses would crowd the model's context.
		if outcomes[i].Command = names[i]; outcomes[i].Pose != nil && i < len(outcomes)-1 {
			outcomes[i].JointsDeg = nil
		}
		answer.DurationMS += outcomes[i].DurationMS
	}
	return answer, err
}

func (c caller) parseStep(given stepParams) (name string, params any, step robot.Step, err error) {
	if given.WaitMS != nil {
		if given.Command != "" || given.Params != nil {
			return "", nil, nil, invalid("wait_ms cannot go with a command; make it a step of its own")
		}
		return "wait", given.WaitMS, robot.Wait(*given.WaitMS * float64(time.Millisecond)), nil
	}
	// A model knows the command as its tool, such as robot_move or left_robot_move.
	name = strings.ToLower(strings.TrimSpace(given.Command))
	name = "robot." + name[strings.LastIndexAny(name, "._")+1:]
	decode := steppers[name]
	if decode == nil {
		return "", nil, nil, invalid("command is %.40q, and must be robot.move, robot.grab, robot.pick, robot.place or robot.park; or give wait_ms alone", given.Command)
	}
	if !c.offers(name) {
		return "", nil, nil, invalid("this robot does not offer %s", name)
	}
	typed, err := decode(given.Params)
	if err != nil {
		return "", nil, nil, err
	}
	step, dryRun, err := typed.step(c)
	if err == nil && dryRun {
		err = invalid("dry_run goes beside steps, for the whole sequence, and not in one step")
	}
	return name, typed, step, err
}
