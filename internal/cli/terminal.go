package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/robotnode/robotnode/internal/setup"
)

// terminal shows a dialogue, and reads its answers a line at a time.
type terminal struct {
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

func newTerminal(a *app) *terminal {
	t := &terminal{app: a, keyboard: asTerminal(a.stdin), redraws: asTerminal(a.stdout) != nil, lines: bufio.NewScanner(a.stdin)}
	t.lines.Buffer(nil, setup.MaxAnswerBytes)
	return t
}

func (t *terminal) Show(s setup.Screen) {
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

func (t *terminal) Ask(ctx context.Context, question setup.Screen) (string, error) {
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

func (t *terminal) readLine() (string, error) {
	switch {
	case t.lines.Scan():
		return t.lines.Text(), nil
	case t.lines.Err() != nil:
		return "", fmt.Errorf("a line of up to %d bytes could not be read: %w", setup.MaxAnswerBytes, t.lines.Err())
	}
	return "", errors.New("the input has ended")
}
