package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/internal/config"
	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/internal/setup"
)

type setupCmd struct {
	Steps  []string `arg:"" optional:"" help:"Take only these steps, of: arm, wiring, calibrate, trim, move, gateway."`
	Import string   `name:"import-lerobot" xor:"lerobot" placeholder:"FILE" help:"Check a LeRobot calibration file against the arm, and store it in the servos."`
	Export string   `name:"export-lerobot" xor:"lerobot" placeholder:"FILE" help:"Write the servos' calibration as a new file for LeRobot."`
}

func (c setupCmd) Run(a *app) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	t := newSetupTerminal(a)
	request.Scripted = t.keyboard == nil
	dial, parting := local.Find, ""
	if client, err := dial(); err == nil {
		_ = client.Close()
	} else if !errors.Is(err, local.ErrNotRunning) {
		return err
	} else {
		settings, err := daemon.ConfigFromEnv()
		if err != nil {
			return err
		}
		var stop func()
		dial, stop = runForSetup(a.ctx, settings)
		defer stop()
		parting = " Start the robot with `robotnode run`."
		if strings.EqualFold(settings.Hardware, config.Real) {
			parting = " Start the robot with `ROBOT_HARDWARE=real robotnode run`."
		}
	}
	result, err := setup.Attend(a.ctx, dial, request, t)
	switch {
	case err != nil && a.ctx.Err() != nil:
		return errors.New("set-up was interrupted, and the arm stays as it is; `robotnode setup` goes on from what is saved")
	case err != nil:
		return err
	case c.Export != "":
		return c.export(t, result.LeRobot)
	}
	t.Show(setup.Screen{Text: "\nDone." + parting})
	return nil
}

func (c setupCmd) request() (request setup.Request, err error) {
	for _, name := range c.Steps {
		if !slices.Contains(setup.Steps, name) {
			return request, misused("there is no step %q; the steps are %s", name, strings.Join(setup.Steps, ", "))
		}
	}
	switch request.Steps = c.Steps; {
	case c.Export != "" && len(c.Steps) > 0:
		return request, misused("--export-lerobot takes no steps")
	case c.Export != "":
		request.Steps = []string{setup.Export}
	case c.Import != "":
		if !slices.Contains(c.Steps, setup.Calibrate) {
			request.Steps = slices.Concat([]string{setup.Calibrate}, c.Steps)
		}
		// The file is read here, since the service cannot see the user's folders.
		file, err := os.Open(c.Import)
		if err != nil {
			return request, err
		}
		defer file.Close()
		text, err := io.ReadAll(io.LimitReader(file, setup.MaxLeRobotBytes+1))
		if request.LeRobot = string(text); err == nil && len(text) == 0 {
			err = fmt.Errorf("%s is empty", c.Import)
		}
		return request, err
	}
	return request, nil
}

func (c setupCmd) export(t *setupTerminal, text string) error {
	file, err := os.OpenFile(c.Export, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s is there already, and may be the only copy of a calibration: move it away first", c.Export)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		t.Show(setup.Screen{Text: "Wrote " + c.Export + "."})
	}
	return err
}

// runForSetup runs a robot in this process until stop, which waits for it to end.
func runForSetup(ctx context.Context, settings daemon.Config) (dial func() (*local.Client, error), stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	var failure error
	go func() {
		defer close(ended)
		failure = daemon.Run(ctx, settings, daemon.Options{Log: slog.New(slog.DiscardHandler)})
	}()
	dial = func() (*local.Client, error) {
		select {
		case <-ended:
			return nil, errors.Join(failure, ctx.Err())
		default:
			return local.Find()
		}
	}
	return dial, func() { cancel(); <-ended }
}

// setupTerminal shows the dialogue, and reads its answers a line at a time.
type setupTerminal struct {
	*app
	keyboard *os.File // nil when the answers are piped in
	redraws  bool     // the output is a terminal
	lines    *bufio.Scanner

	mu     sync.Mutex
	prompt string // the one that awaits its answer
	live   int    // how many lines above it are redrawn
}

func asTerminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

func newSetupTerminal(a *app) *setupTerminal {
	t := &setupTerminal{app: a, keyboard: asTerminal(a.stdin), redraws: asTerminal(a.stdout) != nil, lines: bufio.NewScanner(a.stdin)}
	t.lines.Buffer(nil, setup.MaxAnswerBytes)
	return t
}

func (t *setupTerminal) Show(s setup.Screen) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.json:
		_ = t.printJSON(s)
	case s.Prompt != "":
		t.prompt, t.live = printable(s.Prompt)+" ", 0
		fmt.Fprint(t.stdout, t.prompt)
	case s.Text != "":
		fmt.Fprintln(t.stdout, printable(s.Text))
	case s.Live != "" && t.redraws && t.prompt != "":
		fmt.Fprintf(t.stdout, "\r%s\x1b[J%s\n%s", strings.Repeat("\x1b[A", t.live), printable(s.Live), t.prompt)
		t.live = strings.Count(s.Live, "\n") + 1
	}
}

func (t *setupTerminal) Ask(ctx context.Context, question setup.Screen) (string, error) {
	read, echoed := t.readLine, t.keyboard != nil
	if question.Secret && t.keyboard != nil {
		// Echo goes off before the prompt shows, and comes back however this ends.
		before, err := term.MakeRaw(int(t.keyboard.Fd()))
		if err != nil {
			return "", err
		}
		hidden := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{t.keyboard, io.Discard}, "")
		read, echoed = func() (string, error) { return hidden.ReadPassword("") }, false
		defer func() { _ = term.Restore(int(t.keyboard.Fd()), before) }()
	}
	if t.keyboard != nil {
		// A stray Enter must not answer a warning that has not been seen.
		discardTyped(int(t.keyboard.Fd()))
	}
	t.Show(question)
	type typed struct {
		line string
		err  error
	}
	answer := make(chan typed, 1)
	go func() {
		line, err := read()
		answer <- typed{line, err}
	}()
	var got typed
	select {
	case got = <-answer:
	case <-ctx.Done():
		got.err = ctx.Err()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch t.prompt = ""; {
	case t.json:
	case t.redraws && t.keyboard != nil && !echoed:
		fmt.Fprint(t.stdout, "\r\n")
	case !echoed || got.err != nil:
		fmt.Fprintln(t.stdout)
	case t.live > 0:
		// The live lines give way to their last state, which comes as text.
		fmt.Fprintf(t.stdout, "%s\x1b[J", strings.Repeat("\x1b[A", t.live+1))
	}
	return got.line, got.err
}

func (t *setupTerminal) readLine() (string, error) {
	switch {
	case t.lines.Scan():
		return t.lines.Text(), nil
	case t.lines.Err() != nil:
		return "", fmt.Errorf("a line of up to %d bytes could not be read: %w", setup.MaxAnswerBytes, t.lines.Err())
	}
	return "", errors.New("the input has ended")
}
