package node

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/robotnode/robotnode/node/internal/tools"
)

const publishMethod = "node.pluginTools.update"

// errReoffer ends a link so that the next one offers the commands afresh. A
// gateway leaves out of the approval whatever was not allow-listed when the node
// connected, and looks again only when it reconnects.
var errReoffer = &websocket.CloseError{Code: websocket.CloseNormalClosure, Text: "offering the commands again"}

// publishesTools reports whether the gateway takes tools from a node. Only such
// a gateway lets the node find out whether its commands are approved.
func (l *link) publishesTools() bool { return slices.Contains(l.hello.Features.Methods, publishMethod) }

// announce publishes the tools and keeps the status true while the owner approves
// them. It returns when the link has ended, or should end.
func (n *Node) announce(l *link) error {
	connected := Event{Kind: EventConnected, Protocol: l.hello.Protocol, Methods: l.hello.Features.Methods}
	if !l.publishesTools() {
		n.setState(StateConnected, "", "")
		if status := n.Status(); status.Reconnects == 0 {
			n.log.Info("this gateway does not tell a node which commands it allows; if it refuses them, " +
				commandAdvice(status.GatewayVersion, n.names))
		}
		n.notify(connected)
		<-l.alive.Done()
		return nil
	}
	for first, justApproved := true, false; ; first = false {
		// The probe comes first, so that an approval between the two requests cannot
		// look like an empty allow-list. Tools sent early take effect with the approval.
		waiting := l.awaitsApproval()
		missing, err := n.publish(l)
		if l.alive.Err() != nil {
			return nil
		}
		if n.approved = !waiting; waiting {
			missing = nil
		}
		if justApproved && len(missing) > 0 && l.idle() {
			return errReoffer
		}
		state, detail := n.standing(waiting, missing, err)
		useless := state == StateWaiting && !waiting // approved, but with no tool allowed
		news := detail != "" && n.sayOnce(detail, detail)
		n.setState(state, detail, "")
		if first {
			n.notify(connected)
		}
		if news && state == StateWaiting {
			n.notify(Event{Kind: EventWaiting, Reason: detail})
		}

		var again <-chan time.Time
		switch {
		case useless:
			again = time.After(emptyListRetry)
		case waiting:
			again = time.After(gentlePoll)
		case transient(err):
			again = time.After(eagerPoll)
		}
		select {
		case <-l.alive.Done():
			return nil
		case <-l.approval:
			justApproved = true
			n.log.Info("the gateway's owner approved this node")
		case <-again:
			if useless && l.idle() {
				return errReoffer
			}
		}
	}
}

// standing puts the outcome of publishing into words.
func (n *Node) standing(waiting bool, missing []string, err error) (State, string) {
	advice := commandAdvice(n.Status().GatewayVersion, n.names)
	switch {
	case waiting:
		return StateWaiting, "this node's commands await approval: " + advice
	case err != nil:
		return StateConnected, "the agent's tools are not published: " + err.Error()
	case len(missing) == 0:
		return StateConnected, ""
	case len(missing) == len(n.tools):
		return StateWaiting, "the gateway allows none of this node's tools: " + advice
	}
	return StateConnected, "the gateway does not allow " + strings.Join(missing, ", ") + ": if it should, restart this node after this: " + advice
}

// awaitsApproval makes a harmless request that fails until the first approval.
func (l *link) awaitsApproval() bool {
	_, err := l.request(l.alive, "node.pending.pull", struct{}{})
	r, refused := errors.AsType[*refusal](err)
	return refused && r.Details.Code == "PAIRING_CHANGED"
}

// transient reports whether a request that failed is worth repeating.
func transient(err error) bool {
	r, refused := errors.AsType[*refusal](err)
	return refused && r.Code == "UNAVAILABLE" || errors.Is(err, context.DeadlineExceeded)
}

// publish sends the tools, and returns the commands whose tools are not in effect.
func (n *Node) publish(l *link) (missing []string, err error) {
	// A plugin already gives the agent these tools, and it should not see them twice.
	if slices.Contains(l.hello.Features.Methods, tools.ServesMethod+n.opts.Name) {
		return nil, nil
	}
	params := map[string]any{"tools": n.tools}
	payload, err := l.request(l.alive, publishMethod, params)
	// A request that crosses a change of pairing fails, which is not worth a warning.
	if transient(err) {
		payload, err = l.request(l.alive, publishMethod, params)
	}
	if err != nil {
		return nil, err
	}
	var reply struct{ Tools []tool }
	if err := json.Unmarshal(payload, &reply); err != nil {
		return nil, err
	}
	for _, ours := range n.tools {
		if !slices.ContainsFunc(reply.Tools, func(t tool) bool { return t.Command == ours.Command }) {
			missing = append(missing, ours.Command)
		}
	}
	return missing, nil
}
