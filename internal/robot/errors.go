package robot

import (
	"context"
	"errors"
	"fmt"
)

// Code is the kind of a failure, as callers are told it.
type Code string

// The codes.
const (
	InvalidParams  Code = "INVALID_PARAMS"
	Unreachable    Code = "UNREACHABLE"
	Collision      Code = "COLLISION"
	Deadline       Code = "DEADLINE"
	Busy           Code = "BUSY"
	Stopped        Code = "STOPPED"
	Blocked        Code = "BLOCKED"
	NothingGrasped Code = "NOTHING_GRASPED"
	Overheated     Code = "OVERHEATED"
	Latched        Code = "LATCHED"
	NotReady       Code = "NOT_READY"
	Hardware       Code = "HARDWARE"
)

// Error is a failure. A gateway passes on only a code and a message, so the
// message holds everything.
type Error struct {
	Code    Code
	Message string
	// ending comes last, after where the arm is.
	ending string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error].
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// asError gives any failure of an action its code.
func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Errorf(Hardware, "%v", err)
}

// interruption says why an action's context ended.
func interruption(ctx context.Context) *Error {
	cause := context.Cause(ctx)
	if e, ok := errors.AsType[*Error](cause); ok {
		return e
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		return Errorf(Deadline, "the call's time ran out, so the arm stopped; send the rest again, faster or in smaller parts")
	}
	return Errorf(Stopped, "stopped, because %v; nothing resumes by itself", cause)
}

func powerLost(name string) *Error {
	return Errorf(Hardware, "%s lost its torque during the action, so the arm or its load may have fallen; have a person check the servo supply", name)
}

// latchedError does not name the command that clears a latch, which is for people.
func latchedError(reason string) *Error {
	return Errorf(Latched, "the stop is latched (%s); only a person at the robot can clear it, so ask one", reason)
}

// prefixed returns e with more said before it.
func (e *Error) prefixed(format string, args ...any) *Error {
	return &Error{e.Code, fmt.Sprintf(format, args...) + e.Message, e.ending}
}
