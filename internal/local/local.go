// Package local is the daemon's Unix socket: the way in for the command line, the
// live view and MCP. Each message is a line of JSON. Calls on one connection may
// overlap, and closing it cancels them all.
package local

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/robotnode/robotnode/node"
)

// Where the systemd service keeps its state and its socket.
const (
	ServiceStateDir = "/var/lib/robotnode"
	ServiceSocket   = "/run/robotnode/" + socketName
	socketName      = "robotnode.sock"
)

// The limits of the socket.
const (
	maxRequestBytes = 1 << 20
	maxStopBytes    = 4 << 10 // a request of a client past maxClients
	maxReplyBytes   = 32 << 20
	maxClients      = 128
	// The most calls of one command that may run on a connection. Each command is
	// counted alone, so that a flood of one never holds up a stop.
	maxCalls = 64
	// Calls of one command, from all clients together, are held to this pace, so that
	// a flood leaves the processor to the control loop. A stop never waits.
	callsPerSecond, callBurst = 1000, 100
)

// Role is for whom a call is made, which decides the commands that there are.
type Role string

// The roles.
const (
	// Person is somebody at the robot's command line.
	Person Role = ""
	// Agent gets only what the gateway would, and nothing that is kept for a person.
	Agent Role = "agent"
	// Page is a page of the live view.
	Page Role = "page"
)

// Request is a call, or with Cancel the end of the call that has its ID.
type Request struct {
	ID      uint64          `json:"id"`
	Command string          `json:"command,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	// Key is the idempotency key.
	Key       string `json:"key,omitempty"`
	TimeoutMS int64  `json:"timeout_ms,omitempty"`
	Role      Role   `json:"role,omitempty"`
	Cancel    bool   `json:"cancel,omitempty"`
}

type reply[Result any] struct {
	ID     uint64      `json:"id"`
	Result Result      `json:"result,omitempty"`
	Error  *node.Error `json:"error,omitempty"`
}

// Socket returns the path of the socket of the daemon with a state folder.
func Socket(stateDir string) string {
	if filepath.Clean(stateDir) == ServiceStateDir {
		return ServiceSocket
	}
	return filepath.Join(stateDir, socketName)
}

// withAddress calls use with an address for the socket at path. An address holds
// only about 100 bytes, so a longer path goes by way of its open folder.
func withAddress(path string, use func(address string) error) error {
	if len(path) < 100 {
		return use(path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}
