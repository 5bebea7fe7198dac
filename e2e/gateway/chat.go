package gateway

import (
	"crypto/rand"
	"encoding/json"
	"slices"
)

const chatEvent, approvalEvent = "chat", "plugin.approval.requested"

// awaitEvent removes the first event of that name that matches, and returns it.
func awaitEvent[T any](g *Gateway, name string, matches func(T) bool) (event T) {
	g.t.Helper()
	o := &g.operator
	g.await("the event "+name, func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		i := slices.IndexFunc(o.events, func(f frame) bool {
			event = *new(T)
			return f.Event == name && json.Unmarshal(f.Payload, &event) == nil && matches(event)
		})
		if i >= 0 {
			o.events = slices.Delete(o.events, i, i+1)
		}
		return i >= 0
	})
	return event
}

// chat sends a message, and returns the id of its run.
func (g *Gateway) chat(session, message string) (run string) {
	g.t.Helper()
	run = rand.Text()
	g.check(g.Call(g.t.Context(), "chat.send", object{"sessionKey": session, "message": message, "idempotencyKey": run}, nil))
	return run
}

func (g *Gateway) awaitAnswer(run string) string {
	g.t.Helper()
	type event struct {
		RunID, State, ErrorMessage string
		Message                    struct{ Content []struct{ Text string } }
	}
	e := awaitEvent(g, chatEvent, func(e event) bool {
		return e.RunID == run && slices.Contains([]string{"final", "error", "aborted"}, e.State)
	})
	text := e.ErrorMessage
	for _, part := range e.Message.Content {
		text += part.Text
	}
	return text
}

// Say sends a chat message in a conversation of its own, and returns the answer.
func (g *Gateway) Say(message string) string {
	g.t.Helper()
	return g.awaitAnswer(g.chat("agent:main:"+rand.Text(), message))
}

// Chat is a [Turn] that a chat message began. Only such a turn can be aborted on
// the oldest gateway, or ask for approval on the newest.
type Chat struct {
	*Turn
	run string
}

// Chat starts a turn as [Gateway.Turn] does, but as a person in a chat would.
func (g *Gateway) Chat(calls ...ToolCall) Chat {
	g.t.Helper()
	t, mark := g.script(calls)
	return Chat{t, g.chat(t.session, "Follow "+mark)}
}

// Wait waits for the turn to end, and returns each call's result as the model saw it.
func (c Chat) Wait() []string {
	c.gateway.t.Helper()
	c.gateway.awaitAnswer(c.run)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.results)
}

// AwaitApproval waits for a plugin to ask for approval. It returns what the person
// is shown, and the function that answers.
func (g *Gateway) AwaitApproval() (shown string, answer func(allow bool)) {
	g.t.Helper()
	type event struct {
		ID      string
		Request struct{ Title, Description string }
	}
	e := awaitEvent(g, approvalEvent, func(event) bool { return true })
	return e.Request.Title + " " + e.Request.Description, func(allow bool) {
		g.t.Helper()
		decision := map[bool]string{true: "allow-once", false: "deny"}[allow]
		g.check(g.Call(g.t.Context(), "plugin.approval.resolve", object{"id": e.ID, "decision": decision}, nil))
	}
}
