package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// caller is a Set as one caller may use it.
type caller struct {
	*Set
	local   bool     // a person at the robot
	offered []string // the commands that it has; nil for all
	// seen is its own, so that nobody else's picture changes what its pixels mean.
	seen *sights
}

func (c caller) offers(name string) bool { return c.offered == nil || slices.Contains(c.offered, name) }

func (c caller) offer(tables ...[]node.Command) []node.Command {
	return slices.DeleteFunc(slices.Concat(tables...), func(command node.Command) bool { return !c.offers(command.Name) })
}

// Declared returns every command that an agent can be offered, for its
// declaration only.
func Declared() []node.Command { return caller{Set: &Set{}}.table() }

// Remote returns the commands for one agent: those named, or all if none is, and
// always the stop.
func (s *Set) Remote(names []string) ([]node.Command, error) {
	c := caller{Set: s, seen: &sights{}}
	var known []string
	for _, command := range c.table() {
		known = append(known, command.Name)
	}
	for _, name := range names {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no command %q; there are %s", name, strings.Join(known, ", "))
		}
		c.offered = append(c.offered, name, Stop)
	}
	return s.wrap(c.offer(c.table())), nil
}

// Local returns the commands for a person at the robot's command line.
func (s *Set) Local() []node.Command {
	c := caller{Set: s, local: true, seen: &sights{}}
	return s.wrap(c.offer(c.table(), c.personal()))
}

// wrap has commands give the robot's errors their codes, and record what they do.
func (s *Set) wrap(commands []node.Command) []node.Command {
	for i, command := range commands {
		commands[i].Handler = func(ctx context.Context, call node.Call) (any, error) {
			start := time.Now()
			result, err := command.Handler(ctx, call)
			err = Coded(err)
			s.record(command, call, err, time.Since(start))
			return result, err
		}
	}
	return commands
}

// Coded returns an error of the robot's as a [*node.Error], and any other as it is.
func Coded(err error) error {
	if e, ok := errors.AsType[*robot.Error](err); ok {
		return &node.Error{Code: string(e.Code), Message: e.Message}
	}
	return err
}

func invalid(format string, args ...any) error {
	return robot.Errorf(robot.InvalidParams, format, args...)
}
