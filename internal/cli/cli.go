// Package cli is the robotnode command line.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/node"
)

// The exit codes. A Go program that crashes exits with 2 as well, so a fault in
// the settings has a code of its own, on which systemd does not restart.
const (
	exitFailed   = 1
	exitMisused  = 2
	exitSettings = 78
)

// grammar is every verb that is not made from the command table.
type grammar struct {
	JSON bool `help:"Print JSON, for programs."`

	Run     runCmd     `cmd:"" group:"Run" help:"Run the robot, with the settings in the environment."`
	Setup   setupCmd   `cmd:"" group:"Run" help:"Find, calibrate and pair the robot, step by step."`
	Doctor  doctorCmd  `cmd:"" group:"Run" help:"Check everything, and move nothing."`
	View    viewCmd    `cmd:"" group:"Run" help:"Serve a live view of the robot to a browser."`
	Version versionCmd `cmd:"" group:"Run" help:"Print the version."`

	Completion completionCmd `cmd:"" group:"Run" help:"Print a completion script for a shell."`

	Status statusCmd `cmd:"" group:"Use" help:"Show the arm, the gripper, the sensors and the gateway."`
	Stop   stopCmd   `cmd:"" group:"Use" help:"Stop the arm now. It holds its place and its grip."`
	Look   lookCmd   `cmd:"" group:"Use" help:"Take a picture."`
	Call   callCmd   `cmd:"" group:"Use" help:"Call any command with JSON, and print JSON."`

	Reset resetCmd `cmd:"" group:"At the robot" help:"Clear a latched stop; or confirm that a hobby-servo arm lies at rest."`
	Relax relaxCmd `cmd:"" group:"At the robot" help:"Let go gently of the arm and of what it holds, and latch the stop. Support the arm first."`
	Teach teachCmd `cmd:"" group:"At the robot" help:"Place the limp arm by hand, and name that pose."`

	Pair   pairCmd   `cmd:"" group:"Connect" help:"Print what to type on the gateway."`
	Plugin pluginCmd `cmd:"" group:"Connect" help:"Write a gateway plugin for the robot's commands."`
	MCP    mcpCmd    `cmd:"" group:"Connect" name:"mcp" help:"Serve the robot's commands over MCP, on standard input and output."`
	Bridge bridgeCmd `cmd:"" group:"Connect" help:"Offer the tools of other programs to the gateway, as a node of their own."`
}

// app is what every verb runs with.
type app struct {
	ctx            context.Context // ends on Ctrl-C or SIGTERM
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	folders        local.Folders // the daemons that could be meant
}

// usageError means that the program was called wrongly.
type usageError struct{ error }

func misused(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

const resetAdvice = "Once the cause is gone, clear it with `robotnode reset`."

// errReported is a failure of which all has been said.
var errReported = errors.New("failed")

var negativeNumber = regexp.MustCompile(`^-[0-9.]`)

// Main runs the command line, and returns its exit code.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return (&app{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr, folders: local.Meant()}).main(args)
}

func newParser(g *grammar, verbs []*verb, options ...kong.Option) *kong.Kong {
	options = append(options, kong.Name("robotnode"), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Description("Give an AI agent a robot arm. Lengths are millimetres, and angles degrees."))
	for _, v := range verbs {
		options = append(options, v.declare())
	}
	return kong.Must(g, options...)
}

// model returns every verb, with its flags and arguments.
func model() *kong.Application { return newParser(new(grammar), tableVerbs()).Model }

func (a *app) main(args []string) int {
	var g grammar
	helped := false
	verbs := tableVerbs()
	parser := newParser(&g, verbs, kong.Writers(a.stdout, a.stderr), kong.Exit(func(int) { helped = true }))
	args = slices.Clone(args)
	switch {
	case len(args) == 0 || args[0] == "help":
		args = append(args[min(1, len(args)):], "--help")
	case args[0] == "--version":
		args = []string{"version"}
	case args[0] != "bridge":
		// A leading space keeps a negative number from being taken for a flag.
		for i, arg := range args {
			args[i] = negativeNumber.ReplaceAllString(arg, " $0")
		}
	}
	parsed, err := parser.Parse(args)
	switch a.json = g.JSON; {
	case helped:
		return 0
	case err != nil:
		a.json = slices.Contains(args, "--json") // A parse that fails sets nothing.
		return a.fail(misused("%w; see `robotnode --help`", err))
	}
	for _, v := range verbs {
		if v.name == parsed.Selected().Name {
			return a.fail(v.run(a))
		}
	}
	return a.fail(parsed.Run(a))
}

// fail reports an error, if there is one, and returns the exit code.
func (a *app) fail(err error) int {
	if err == nil {
		return 0
	}
	failure, coded := errors.AsType[*node.Error](err)
	if !coded {
		failure = &node.Error{Code: node.CodeFailed, Message: err.Error()}
	}
	if _, usage := errors.AsType[usageError](err); usage {
		failure.Code = node.CodeInvalidParams
	}
	switch {
	case errors.Is(err, errReported):
	case a.json:
		_ = a.printJSON(map[string]any{"success": false, "error": failure})
	case coded:
		fmt.Fprintf(a.stderr, "%s: %s\n", failure.Code, printable(failure.Message))
		if failure.Code == string(robot.Latched) {
			fmt.Fprintln(a.stderr, resetAdvice)
		}
	default:
		fmt.Fprintln(a.stderr, "robotnode:", printable(failure.Message))
	}
	if _, settings := errors.AsType[*daemon.ConfigError](err); settings {
		return exitSettings
	}
	if failure.Code == node.CodeInvalidParams || failure.Code == node.CodeUnknownCommand {
		return exitMisused
	}
	return exitFailed
}

func (a *app) printJSON(v any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// call makes one call to the daemon, and prints its reply. Ctrl-C cancels it.
func (a *app) call(command string, params any) error {
	client, err := a.folders.Find()
	if err != nil {
		return err
	}
	defer client.Close()
	var reply json.RawMessage
	if err := client.Call(a.ctx, command, params, &reply); err != nil {
		return err
	}
	return a.print(reply)
}
