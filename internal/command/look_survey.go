package command

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"
	"time"

	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/motion"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/vision"
)

const (
	// A person is near, so the arm goes slower than it does between poses, in mm/s.
	surveySpeed = 100.0
	// The arm is given this long to stop swaying, which its encoders do not see.
	swayTime = 300 * time.Millisecond
	// Jaws this near each other, in mm, show one fingertip and squeeze nothing.
	nearlyShut = 2.0
	// A calibration with a larger error, in mm, would miss whatever it was aimed at.
	worstCalibration = 15.0
)

// survey is one calibration of a camera.
type survey struct {
	*Set
	eye  *Eye
	hold *robot.Hold
	ask  func(context.Context, CalibrateReply) (*Pixel, error)

	poses  []robot.Joints
	clicks map[int]vision.Click // by pose
	first  sight
}

func (s *survey) run(ctx context.Context) (CalibrateReply, error) {
	if err := s.prepare(ctx); err != nil {
		return CalibrateReply{}, err
	}
	for pose := range s.poses {
		if err := s.visit(ctx, pose, false); err != nil {
			return CalibrateReply{}, err
		}
	}
	fit, err := s.fit(ctx)
	if err != nil {
		return CalibrateReply{}, err
	}
	calibration := vision.Calibration{Device: s.first.device, Projection: fit.Projection, ErrorMM: motion.Round(fit.ErrorMM)}
	calibration.Size = s.first.taken
	if err := calibration.Save(s.eye.Path); err != nil {
		return CalibrateReply{}, robot.Errorf(robot.Hardware, "the calibration could not be stored: %v", err)
	}
	reply := s.reply(fmt.Sprintf("Calibrated: pixels are good to %s mm on average, and %s mm at worst.", motion.Number(fit.ErrorMM), motion.Number(fit.WorstMM)))
	reply.Done, reply.ErrorMM, reply.WorstMM, reply.Clicks = true, calibration.ErrorMM, motion.Round(fit.WorstMM), len(s.clicks)
	if _, err := s.hold.Do(robot.Move{Pose: "clear", Speed: s.speed()}); err != nil {
		reply.Message += " The arm did not get out of the view: " + err.Error()
	}
	return reply, nil
}

func (s *survey) speed() float64 { return min(surveySpeed, s.Robot.File.MaxSpeed) }

func (s *survey) reply(message string) CalibrateReply {
	return CalibrateReply{Reply: s.ok(), Camera: s.eye.Name, Poses: len(s.poses), Message: message}
}

// prepare finds whatever would make the calibration fail before anything moves, and then shuts the jaws.
func (s *survey) prepare(ctx context.Context) error {
	if s.Robot.Status().Gripper.Laden {
		return robot.Errorf(robot.NotReady, "the gripper holds something, or may, which would hide its tip; place or release it first")
	}
	if _, err := s.eye.take(ctx, usualWidth, usualQuality, func(seen sight, _ *image.RGBA) { s.first = seen }); err != nil {
		return err
	}
	s.poses, s.clicks = vision.Stations(s.Robot.Scene()), map[int]vision.Click{}
	if len(s.poses) < vision.MinClicks {
		return robot.Errorf(robot.Unreachable, "the arm can take %d of the poses in front of it, and a calibration needs %d; check the arm file's table and keep-outs", len(s.poses), vision.MinClicks)
	}
	steps := []robot.Step{robot.Move{Pose: "ready", Speed: s.speed()}}
	if hand := &s.Robot.File.Gripper; hand.Kind == armfile.Jaws {
		steps = append(steps, robot.Release{WidthMM: hand.Gaps[0].MM + nearlyShut})
	}
	_, err := s.hold.Do(steps...)
	return err
}

// visit goes to a pose, and asks where the fingertip is.
func (s *survey) visit(ctx context.Context, pose int, again bool) error {
	delete(s.clicks, pose)
	move := robot.Move{Joints: map[int]float64{}, Speed: s.speed()}
	for j := range s.chain().Joints {
		move.Joints[j] = s.poses[pose][j]
	}
	result, err := s.hold.Do(move, robot.Wait(swayTime))
	if e, refused := errors.AsType[*robot.Error](err); refused && e.Code == robot.Collision {
		return nil // A keep-out is in the way, and the other poses may be enough.
	} else if err != nil {
		return err
	}
	question := s.reply("Click the very end of the gripper, where its fingertips meet, or skip this pose if that is hidden.")
	if question.Pose, question.Again = pose+1, again; again {
		question.Message = "The click for this pose does not fit the others. " + question.Message
	}
	var seen sight
	picture, err := s.eye.take(ctx, usualWidth, usualQuality, func(now sight, _ *image.RGBA) { seen = now })
	if err != nil {
		return err
	}
	if seen != s.first {
		return robot.Errorf(robot.Hardware, "the camera %s was changed for another during the calibration; start it again", s.eye.Name)
	}
	question.Image = &picture
	pixel, err := s.ask(ctx, question)
	if pixel != nil {
		tip := vision.Fingertip(&s.Robot.File.Model, s.Robot.File.Hand(), result.Steps[1].Pose.Joints)
		s.clicks[pose] = vision.Click{Point: tip, U: pixel.U, V: pixel.V}
	}
	return err
}

// fit fits the clicks. It asks once more for each that is bad, and drops one that is bad twice.
func (s *survey) fit(ctx context.Context) (vision.Result, error) {
	const advice = "nothing was stored. Fix the camera where it looks down on all of the table in front of the arm, and start again"
	for repeated := map[int]bool{}; ; {
		poses := slices.Sorted(maps.Keys(s.clicks))
		var clicks []vision.Click
		for _, pose := range poses {
			clicks = append(clicks, s.clicks[pose])
		}
		fit, err := vision.Fit(clicks, s.first.shown)
		switch {
		case err != nil:
			return fit, robot.Errorf(robot.NotReady, "%v, so %s", err, advice)
		case fit.Bad < 0 && fit.ErrorMM > worstCalibration:
			return fit, robot.Errorf(robot.NotReady, "the clicks disagree by %s mm, and the limit is %g, so %s; if they were careful, the picture is mirrored or the arm's own calibration is off",
				motion.Number(fit.ErrorMM), worstCalibration, advice)
		case fit.Bad < 0:
			return fit, nil
		case repeated[poses[fit.Bad]]:
			delete(s.clicks, poses[fit.Bad])
		default:
			repeated[poses[fit.Bad]] = true
			if err := s.visit(ctx, poses[fit.Bad], true); err != nil {
				return fit, err
			}
		}
	}
}
