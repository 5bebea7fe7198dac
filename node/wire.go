package node

import (
	"encoding/json"
	"strings"
	"unicode"
)

// frame is an event or a response from the gateway.
type frame struct {
	Type    string          `json:"type"`
	Event   string          `json:"event"`
	ID      string          `json:"id"`
	OK      bool            `json:"ok"`
	Payload json.RawMessage `json:"payload"`
	Error   refusal         `json:"error"`
}

func encodeRequest(id, method string, params any) ([]byte, error) {
	return json.Marshal(struct {
		Type   string `json:"type"`
		ID     string `json:"id"`
		Method string `json:"method"`
		Params any    `json:"params"`
	}{"req", id, method, params})
}

// refusal is the gateway's answer to a request that failed. Details.Code says
// why; Code is nearly always INVALID_REQUEST.
type refusal struct {
	Code         string  `json:"code"`
	Message      string  `json:"message"`
	Retryable    bool    `json:"retryable"`
	RetryAfterMs float64 `json:"retryAfterMs"`
	Details      struct {
		Code             string `json:"code"`
		RequestID        string `json:"requestId"`
		ExpectedProtocol int    `json:"expectedProtocol"`
	} `json:"details"`
}

func (r *refusal) Error() string { return "the gateway refused: " + r.Message }

// printable returns s on one line, without control characters, cut to limit characters.
func printable(s string, limit int) string {
	var b strings.Builder
	for _, r := range s {
		if limit--; limit < 0 {
			return b.String() + "…"
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		b.WriteRune(r)
	}
	return b.String()
}
