package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/robotnode/robotnode/node/nodetest"
)

// ToolCall is one step of a scripted turn. Args is JSON.
type ToolCall struct{ Name, Args string }

// Turn is an agent turn, in which the model makes its calls one after another.
type Turn struct {
	gateway *Gateway
	session string
	calls   []ToolCall
	answers <-chan frame

	mu       sync.Mutex
	requests []string
	results  []string
}

// model is an OpenAI-style completions server that follows each turn's script.
type model struct {
	url   string
	turns sync.Map // by the mark in the user's message
}

var turnMark = regexp.MustCompile(`script-[a-z2-7]{26}`)

func newModel(t testing.TB) *model {
	m := &model{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) configure(version string, set func(string, any)) {
	set("models.providers.mock", object{"baseUrl": m.url + "/v1", "apiKey": "unused", "api": "openai-completions",
		"models": []object{{"id": "m", "name": "m", "input": []string{"text", "image"}}}})
	set("agents.defaults.skipBootstrap", true)
	// The oldest version falls back to the only model; naming one makes it download a price list.
	if version != nodetest.March {
		set("agents.defaults.model.primary", "mock/m")
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut request finds no turn
	finish, delta := "stop", object{"role": "assistant", "content": "Done."}
	if turn, ok := m.turns.Load(string(turnMark.Find(body))); ok {
		if call := turn.(*Turn).next(body); call != nil {
			finish, delta = "tool_calls", object{"role": "assistant", "tool_calls": []object{call}}
		}
	}
	chunk, _ := json.Marshal(object{"choices": []object{{"index": 0, "finish_reason": finish, "delta": delta}}})
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}

// next records a request to the model, and returns the call to answer it with, if any.
func (t *Turn) next(body []byte) object {
	var request struct {
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
		Tools []struct{ Function struct{ Name string } }
	}
	_ = json.Unmarshal(body, &request) // the gateway's own JSON
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests, t.results = append(t.requests, string(body)), nil
	for _, m := range request.Messages {
		if m.Role == "tool" {
			text := string(m.Content)
			_ = json.Unmarshal(m.Content, &text) // a list of parts stays JSON
			t.results = append(t.results, text)
		}
	}
	if len(t.results) >= len(t.calls) {
		return nil
	}
	call, offered := t.calls[len(t.results)], map[string]bool{}
	for _, tool := range request.Tools {
		offered[tool.Function.Name] = true
	}
	// Under Tool Search, a model reaches most tools through this one.
	if !offered[call.Name] && offered["tool_call"] {
		call = ToolCall{"tool_call", fmt.Sprintf(`{"id":%q,"args":%s}`, call.Name, call.Args)}
	}
	return object{"index": 0, "id": "call" + rand.Text(), "type": "function", "function": object{"name": call.Name, "arguments": call.Args}}
}

// Turn starts an agent turn in a new conversation. It needs [Options.Model].
func (g *Gateway) Turn(calls ...ToolCall) *Turn {
	g.t.Helper()
	t, mark := g.script(calls)
	var err error
	t.answers, err = g.send(g.t.Context(), "agent", object{"message": "Follow " + mark, "sessionKey": t.session, "idempotencyKey": mark})
	g.check(err)
	g.check(receive(g.t.Context(), t.answers, nil))
	return t
}

// script returns a turn that has not begun, and the mark by which the model knows it.
func (g *Gateway) script(calls []ToolCall) (*Turn, string) {
	mark := "script-" + strings.ToLower(rand.Text())
	t := &Turn{gateway: g, session: "agent:main:" + mark, calls: calls}
	g.model.turns.Store(mark, t)
	return t, mark
}

// Wait waits for the turn to end, and returns each call's result as the model saw it.
func (t *Turn) Wait() ([]string, error) {
	ctx, cancel := context.WithTimeout(t.gateway.t.Context(), patience)
	defer cancel()
	err := receive(ctx, t.answers, nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.results), err
}

// Abort stops the turn, as a user's /stop does.
func (t *Turn) Abort() error {
	return t.gateway.Call(t.gateway.t.Context(), "chat.abort", object{"sessionKey": t.session}, nil)
}

// Requests returns the JSON bodies that the model has been sent: all that it saw.
func (t *Turn) Requests() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.requests)
}
