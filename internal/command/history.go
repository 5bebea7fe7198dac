package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/robotnode/robotnode/node"
)

// A status reply stays short: this many calls, each with this much of its text.
const recentCalls, recentRunes = 5, 160

// Recent is a call that acted, or was refused.
type Recent struct {
	Command string `json:"command"`
	Params  string `json:"params,omitempty"`
	// Outcome is "ok", or an error's code.
	Outcome    string `json:"outcome"`
	Message    string `json:"message,omitempty"`
	DurationMS int64  `json:"duration_ms"`
	Timestamp  int64  `json:"timestamp"`
}

type history struct {
	mu    sync.Mutex
	calls []Recent
}

func (h *history) list() []Recent {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]Recent{}, h.calls...)
}

// record counts a call and, unless it only read, logs it and keeps it for status.
func (s *Set) record(command node.Command, call node.Call, err error, took time.Duration) {
	entry := Recent{Command: command.Name, Outcome: "ok", DurationMS: took.Milliseconds(), Timestamp: time.Now().UnixMilli()}
	if e, ok := errors.AsType[*node.Error](err); ok {
		entry.Outcome, entry.Message = e.Code, e.Message
	} else if err != nil {
		entry.Outcome, entry.Message = node.CodeFailed, err.Error()
	}
	if s.Observe != nil {
		s.Observe(command.Name, entry.Outcome, took)
	}
	if command.ReadOnly {
		return
	}
	var params bytes.Buffer
	_ = json.Compact(&params, call.Params)
	entry.Params = fmt.Sprintf("%.*s", recentRunes, params.Bytes())
	fields := []any{"params", entry.Params, "outcome", entry.Outcome, "took", took.Round(time.Millisecond)}
	if err != nil {
		fields = append(fields, "message", entry.Message)
	}
	s.Log.Info(command.Name, fields...)
	entry.Message = fmt.Sprintf("%.*s", recentRunes, entry.Message)

	s.recent.mu.Lock()
	defer s.recent.mu.Unlock()
	if s.recent.calls = append(s.recent.calls, entry); len(s.recent.calls) > recentCalls {
		s.recent.calls = slices.Delete(s.recent.calls, 0, 1)
	}
}
