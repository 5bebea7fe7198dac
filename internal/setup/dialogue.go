package setup

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Screen is one thing for the terminal to show. It has one of Text, Prompt and Live.
type Screen struct {
	Text string `json:"text,omitempty"`
	// Prompt asks for a line, which must not be echoed if it is Secret.
	Prompt string `json:"prompt,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	// Live takes the place of the Live before it, while a prompt awaits its answer.
	Live string `json:"live,omitempty"`
}

// dialogue is the flow's side of the terminal. Its questions fail once ctx has
// ended, and no message quotes an answer, since that may be a secret out of turn.
type dialogue struct {
	ctx      context.Context
	screens  chan<- Screen
	answers  <-chan string
	scripted bool
}

func (d *dialogue) show(s Screen) {
	select {
	case d.screens <- s:
	case <-d.ctx.Done():
	}
}

func (d *dialogue) say(format string, args ...any) {
	d.show(Screen{Text: fmt.Sprintf(format, args...)})
}

// ask asks until take accepts the answer.
func (d *dialogue) ask(question Screen, take func(answer string) error) error {
	for {
		d.show(question)
		select {
		case <-d.ctx.Done():
			return d.ctx.Err()
		case answer := <-d.answers:
			err := take(strings.TrimSpace(answer))
			if err == nil {
				return d.ctx.Err()
			}
			if d.scripted {
				return fmt.Errorf("the answer to %q does not fit: %w", question.Prompt, err)
			}
			d.say("That does not fit: %v.", err)
		}
	}
}

// enter waits until something has been done.
func (d *dialogue) enter(format string, args ...any) error {
	return d.ask(Screen{Prompt: fmt.Sprintf(format, args...) + " Then press Enter."}, func(answer string) error {
		if answer != "" {
			return errors.New("press Enter alone to go on, or Ctrl-C to leave")
		}
		return nil
	})
}

// confirm asks for yes or no, and gives no with any error.
func (d *dialogue) confirm(question string, usual bool) (yes bool, err error) {
	err = d.ask(Screen{Prompt: question + pick(usual, " [Y/n]", " [y/N]")}, func(answer string) error {
		var known bool
		if yes, known = map[string]bool{"": usual, "y": true, "yes": true, "n": false, "no": false}[strings.ToLower(answer)]; !known {
			return errors.New("type y or n")
		}
		return nil
	})
	return yes && err == nil, err
}

// require asks for a yes, without which it returns the refusal.
func (d *dialogue) require(question string, usual bool, refusal error) error {
	yes, err := d.confirm(question, usual)
	if err == nil && !yes {
		return refusal
	}
	return err
}

// noUsual is for a choice that Enter alone must not make.
const noUsual = -1

// choose returns the index of one of the options.
func (d *dialogue) choose(question string, usual int, options ...string) (index int, err error) {
	var list strings.Builder
	for i, option := range options {
		fmt.Fprintf(&list, "\n  %d) %s", i+1, option)
	}
	d.say("%s%s", question, list.String())
	prompt := "Number:"
	if usual != noUsual {
		prompt = fmt.Sprintf("Number [%d]:", usual+1)
	}
	err = d.ask(Screen{Prompt: prompt}, func(answer string) error {
		n, _ := strconv.Atoi(answer)
		if index = n - 1; answer == "" {
			index = usual
		}
		if index < 0 || index >= len(options) {
			return fmt.Errorf("type a number from 1 to %d", len(options))
		}
		return nil
	})
	return index, err
}

// length asks for a ruler's reading.
func (d *dialogue) length(what string, least, most float64) (mm float64, err error) {
	err = d.ask(Screen{Prompt: what + ", in mm:"}, func(answer string) error {
		answer = strings.TrimSpace(strings.TrimSuffix(strings.ToLower(answer), "mm"))
		var bad error
		if mm, bad = strconv.ParseFloat(strings.Replace(answer, ",", ".", 1), 64); bad != nil || !(mm >= least && mm <= most) {
			return fmt.Errorf("type millimetres, from %v to %v", least, most)
		}
		return nil
	})
	return mm, err
}

// watch calls sample until Enter is pressed, and keeps its latest text on screen.
func (d *dialogue) watch(prompt string, sample func() (live string, err error)) error {
	const sampleEvery, samplesAFrame = 20 * time.Millisecond, 5
	d.show(Screen{Prompt: prompt + " Then press Enter."})
	for n, answered := 0, false; ; n++ {
		live, err := sample()
		if err != nil || answered {
			return err
		}
		if n%samplesAFrame == 0 && live != "" {
			select { // A slow terminal must not hold up the samples.
			case d.screens <- Screen{Live: live}:
			default:
			}
		}
		select {
		case <-d.ctx.Done():
			return d.ctx.Err()
		case <-d.answers:
			answered = true
		case <-time.After(sampleEvery):
		}
	}
}

func pick(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
