package local

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/robotnode/robotnode/internal/config"
)

// A daemon that has not answered a cancel in this time is hung.
const cancelTimeout = 5 * time.Second

var (
	// ErrNotRunning means that no daemon was found.
	ErrNotRunning = errors.New("robotnode is not running: start it with `robotnode run`, or `sudo systemctl start robotnode`")
	// ErrClosed means that the daemon went away during a call.
	ErrClosed = errors.New("the connection to robotnode was lost")
)

// Client is a connection to a daemon. It is safe for concurrent use.
type Client struct {
	// StateDir is the folder that it was dialled by, if any.
	StateDir string
	// Role is that of each call that names none. Set it before the first.
	Role Role

	conn net.Conn
	done chan struct{}
	err  error // why the connection ended; set before done is closed

	mu      sync.Mutex
	next    uint64
	waiting map[uint64]chan reply[json.RawMessage]
}

// NewClient speaks over a connection that is already open.
func NewClient(conn net.Conn) *Client {
	c := &Client{conn: conn, done: make(chan struct{}), waiting: map[uint64]chan reply[json.RawMessage]{}}
	go c.read()
	return c
}

// Dial connects to the daemon that has a state folder.
func Dial(stateDir string) (*Client, error) {
	var conn net.Conn
	err := withAddress(Socket(stateDir), func(address string) (err error) {
		conn, err = net.DialTimeout("unix", address, time.Second)
		return err
	})
	switch {
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("you may not use %s: for the service, join its group with `sudo usermod -aG robotnode $USER` and log in again", Socket(stateDir))
	case err != nil:
		return nil, ErrNotRunning
	}
	client := NewClient(conn)
	client.StateDir = stateDir
	return client, nil
}

// Folders is some daemons, by their state folders.
type Folders []string

// Meant returns every daemon that the environment could mean: the one that
// ROBOT_STATE_DIR names, or else the service and the user's.
func Meant() Folders {
	if named := config.Clean(os.Getenv("ROBOT_STATE_DIR")); named != "" {
		return []string{filepath.Clean(named)}
	}
	if own, err := config.DefaultStateDir(); err == nil && own != ServiceStateDir {
		return []string{ServiceStateDir, own}
	}
	return []string{ServiceStateDir}
}

// DialAll connects to those that are running, and returns them by folder.
func (folders Folders) DialAll() (map[string]*Client, error) {
	clients, failure := map[string]*Client{}, error(nil)
	for _, folder := range folders {
		if client, err := Dial(folder); err == nil {
			clients[folder] = client
		} else if !errors.Is(err, ErrNotRunning) {
			failure = err
		}
	}
	if len(clients) == 0 {
		return nil, cmp.Or(failure, ErrNotRunning)
	}
	return clients, nil
}

// Find connects to the one that is running, and asks which if several are.
func (folders Folders) Find() (*Client, error) {
	clients, err := folders.DialAll()
	if err != nil {
		return nil, err
	}
	choices := ""
	for _, folder := range slices.Sorted(maps.Keys(clients)) {
		if len(clients) == 1 {
			return clients[folder], nil
		}
		choices += "\n  ROBOT_STATE_DIR=" + folder
		_ = clients[folder].Close()
	}
	return nil, errors.New("the service and a robotnode of your own are both running; say which, with one of:" + choices)
}

// Close hangs up, which cancels every call under way.
func (c *Client) Close() error { return c.conn.Close() }

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

func (c *Client) read() {
	defer close(c.done)
	c.err = ErrClosed
	lines := bufio.NewScanner(c.conn)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		var r reply[json.RawMessage]
		if json.Unmarshal(lines.Bytes(), &r) != nil {
			return
		}
		c.mu.Lock()
		waiter := c.waiting[r.ID]
		delete(c.waiting, r.ID)
		c.mu.Unlock()
		if waiter != nil {
			waiter <- r
		} else if r.Error != nil {
			c.err = r.Error
		}
	}
}

// Do makes a call, and returns its result or a *node.Error. If ctx ends, it cancels
// the call and waits for the reply, which says where the arm stopped.
func (c *Client) Do(ctx context.Context, r Request) (json.RawMessage, error) {
	if deadline, ok := ctx.Deadline(); ok && r.TimeoutMS == 0 {
		r.TimeoutMS = max(1, time.Until(deadline).Milliseconds())
	}
	r.Role = cmp.Or(r.Role, c.Role)
	waiter := make(chan reply[json.RawMessage], 1)
	c.mu.Lock()
	c.next++
	r.ID, c.waiting[c.next] = c.next, waiter
	c.mu.Unlock()
	if err := c.send(r); err != nil {
		return nil, err
	}
	var hung <-chan time.Time
	for cancelled := ctx.Done(); ; {
		select {
		case answer := <-waiter:
			if answer.Error != nil {
				return nil, answer.Error
			}
			return answer.Result, nil
		case <-c.done:
			if len(waiter) == 0 {
				return nil, c.err
			}
		case <-cancelled:
			_ = c.send(Request{ID: r.ID, Role: r.Role, Cancel: true})
			cancelled, hung = nil, time.After(cancelTimeout)
		case <-hung:
			return nil, errors.New("robotnode does not answer")
		}
	}
}

func (c *Client) send(r Request) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if len(line) >= maxRequestBytes {
		return fmt.Errorf("the request is over the limit of %d KiB", maxRequestBytes>>10)
	}
	if _, err := c.conn.Write(append(line, '\n')); err != nil {
		return ErrClosed
	}
	return nil
}

// Call makes a call with params as JSON, and decodes its result into result,
// unless that is nil.
func (c *Client) Call(ctx context.Context, command string, params, result any) error {
	r := Request{Command: command}
	var err error
	if params != nil {
		if r.Params, err = json.Marshal(params); err != nil {
			return err
		}
	}
	answer, err := c.Do(ctx, r)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(answer, result)
}
