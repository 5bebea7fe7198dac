package setup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/robotnode/robotnode/internal/local"
	"github.com/robotnode/robotnode/node"
)

// The calls on the local socket. callRun lasts as long as the run, and meanwhile
// callScreen gives each screen in turn, and callAnswer answers the latest prompt.
// callReady fails on a daemon that is ending, which may still accept a connection.
const (
	callReady  = "local.setup.ready"
	callRun    = "local.setup"
	callScreen = "local.setup.screen"
	callAnswer = "local.setup.answer"
)

// MaxAnswerBytes is the longest answer.
const MaxAnswerBytes = 4096

// A daemon that is starting is waited for this long.
const startTimeout = 20 * time.Second

type answer struct {
	Line string `json:"line,omitempty"`
}

// Commands returns the calls for one connection, on which there can be one run.
func (h Host) Commands() []node.Command {
	screens, answers, ended := make(chan Screen), make(chan string), make(chan struct{})
	errEnded := errors.New("set-up has ended on this connection")
	var once sync.Once
	return []node.Command{
		node.Typed(node.Command{Name: callReady}, func(ctx context.Context, _ node.Call, _ struct{}) (struct{}, error) {
			return struct{}{}, ctx.Err()
		}),
		node.Typed(node.Command{Name: callRun}, func(ctx context.Context, _ node.Call, request Request) (result Result, err error) {
			err = errEnded
			once.Do(func() {
				defer close(ended)
				result, err = h.run(ctx, request, dialogue{screens: screens, answers: answers, scripted: request.Scripted})
			})
			return result, err
		}),
		node.Typed(node.Command{Name: callScreen}, func(ctx context.Context, _ node.Call, _ struct{}) (Screen, error) {
			select {
			case screen := <-screens:
				return screen, nil
			case <-ended:
			case <-ctx.Done():
			}
			return Screen{}, errEnded
		}),
		node.Typed(node.Command{Name: callAnswer}, func(ctx context.Context, _ node.Call, a answer) (struct{}, error) {
			select {
			case answers <- a.Line:
				return struct{}{}, nil
			case <-ended:
			case <-ctx.Done():
			}
			return struct{}{}, errEnded
		}),
	}
}

// Terminal is a person, or a script that stands in for one.
type Terminal interface {
	// Show shows a Text, or a Live, which may come while Ask is waiting.
	Show(Screen)
	// Ask shows a Prompt and returns the answer. It must return when ctx ends.
	Ask(ctx context.Context, question Screen) (string, error)
}

// Attend takes a terminal through a request, on the daemon that dial reaches, and
// follows that daemon through its reloads. Ending ctx ends the run, and any move.
func Attend(ctx context.Context, dial func() (*local.Client, error), request Request, t Terminal) (Result, error) {
	for {
		client, err := await(ctx, dial)
		if err != nil {
			return Result{}, err
		}
		result, err := attend(ctx, client, request, t)
		if err != nil || !result.Reloading {
			_ = client.Close()
			return result, err
		}
		select {
		case <-client.Done():
		case <-ctx.Done():
		}
		if _ = client.Close(); ctx.Err() != nil {
			return result, ctx.Err()
		}
		if request.Steps = result.Left; len(result.Left) > 0 {
			continue
		}
		// Whatever is typed next should find the robot there.
		if client, err = await(ctx, dial); err == nil {
			_ = client.Close()
		}
		return result, err
	}
}

// await dials until a daemon is listening that is not about to end.
func await(ctx context.Context, dial func() (*local.Client, error)) (*local.Client, error) {
	for start := time.Now(); ; {
		client, err := dial()
		if err == nil {
			if err = client.Call(ctx, callReady, nil, nil); err == nil {
				return client, nil
			}
			_ = client.Close()
		} else if !errors.Is(err, local.ErrNotRunning) {
			return nil, err
		}
		if time.Since(start) > startTimeout {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func attend(ctx context.Context, client *local.Client, request Request, t Terminal) (result Result, err error) {
	ctx, end := context.WithCancelCause(ctx)
	var parts sync.WaitGroup
	var unanswered error
	parts.Go(func() {
		// Screens are read to the last, which may come after the run's own reply.
		for {
			var screen Screen
			if client.Call(context.WithoutCancel(ctx), callScreen, nil, &screen) != nil {
				return
			}
			if screen.Prompt == "" {
				t.Show(screen)
				continue
			}
			parts.Go(func() {
				line, err := t.Ask(ctx, screen)
				if err == nil {
					_ = client.Call(ctx, callAnswer, answer{line}, nil)
				} else if ctx.Err() == nil {
					unanswered = fmt.Errorf("no answer to %q: %w", screen.Prompt, err)
					end(unanswered)
				}
			})
		}
	})
	if err = client.Call(ctx, callRun, request, &result); err != nil {
		// A run that was refused unstarted would leave the call for a screen waiting.
		defer time.AfterFunc(time.Second, func() { _ = client.Close() }).Stop()
	}
	end(nil)
	parts.Wait()
	if unanswered != nil {
		return result, unanswered
	}
	return result, err
}
