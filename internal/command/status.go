package command

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/gripper"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/servo"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// StatusReply is the robot at one moment.
type StatusReply struct {
	Reply
	Arm            ArmStatus                  `json:"arm"`
	Gripper        gripper.State              `json:"gripper"`
	GripperWidthMM *float64                   `json:"gripper_width_mm,omitempty"`
	Servos         map[string]ServoStatus     `json:"servos,omitempty"`
	BusErrors      uint64                     `json:"bus_errors"`
	Sensors        map[string]sensors.Reading `json:"sensors"`
	// Fault is why the arm will not move, or null.
	Fault    *string  `json:"fault"`
	Warnings []string `json:"warnings"`
	Recent   []Recent `json:"recent"`
	// Gateway is given only to a person at the robot.
	Gateway   *node.Status `json:"gateway,omitempty"`
	Timestamp int64        `json:"timestamp"`
}

// ArmStatus is what the arm is doing, and where it is.
type ArmStatus struct {
	State robot.State `json:"state"`
	// Action names what has the arm, if anything does.
	Action string `json:"action,omitempty"`
	Pose
}

// ServoStatus is what a servo with feedback says of itself.
type ServoStatus struct {
	LoadPercent float64  `json:"load_percent"`
	TempC       float64  `json:"temp_c"`
	Volts       float64  `json:"volts,omitempty"`
	Alarms      []string `json:"alarms,omitempty"`
}

func servoStatus(s servo.State) ServoStatus {
	return ServoStatus{math.Round(100*s.Load) + 0, math.Round(s.TempC), motion.Round(s.Volts), s.Alarms.Names()}
}

func (c caller) status(context.Context, node.Call, struct{}) (StatusReply, error) {
	reply := c.Status(c.Robot.Status())
	if c.local {
		reply.Gateway = new(c.Gateway())
	}
	return reply, nil
}

// Status returns the reply to robot.status for a state of the robot.
func (s *Set) Status(now robot.Status) StatusReply {
	reply := StatusReply{
		Reply: s.ok(), Arm: ArmStatus{now.State, now.Action, s.pose(now.Pose)}, Gripper: now.Gripper.State,
		BusErrors: now.BusErrors, Sensors: s.Sensors.Readings(), Recent: s.recent.list(), Timestamp: time.Now().UnixMilli(),
		Warnings: append([]string{}, slices.Concat(now.Warnings, s.Sensors.Warnings(), s.Warnings())...),
	}
	if now.Fault != "" {
		reply.Fault = &now.Fault
	}
	if now.Servos == nil {
		return reply
	}
	jaws := s.Robot.File.Gripper.Kind == armfile.Jaws && s.Robot.Gripper != nil
	if jaws && (now.Gripper.Measured || now.Gripper.Servo.Powered) {
		reply.GripperWidthMM = new(motion.Round(now.Gripper.WidthMM))
	}
	if s.Robot.Feedback() {
		reply.Servos = map[string]ServoStatus{}
		for j, joint := range s.chain().Joints {
			reply.Servos[joint.Name] = servoStatus(now.Servos[j])
		}
		if jaws {
			reply.Servos["gripper"] = servoStatus(now.Gripper.Servo)
		}
	}
	return reply
}
