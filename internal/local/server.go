package local

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/robotnode/robotnode/node"
)

const (
	// A client that takes no replies for this long is dropped.
	writeTimeout = 2 * time.Second
	// A client past maxClients has this long to send its stop.
	crowdedTimeout = 5 * time.Second
)

var errGone = errors.New("the caller went away")

// Listen makes the socket at path, for its owner and group only. The caller has
// made sure that no other daemon is using it.
func Listen(path string) (listener *net.UnixListener, err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if err := withAddress(path, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	}); err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(path, 0o660)
}

// Server answers calls on a socket.
type Server struct {
	// Commands is asked once for each role that a connection takes. Its context ends
	// with that connection, and so can any state that the commands share.
	Commands func(context.Context, Role) []node.Command

	paces sync.Map // a *rate.Limiter for each command
}

// Serve answers until ctx ends. Calls under way are then cancelled, and get their replies.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var clients sync.WaitGroup
	defer clients.Wait()
	seats := make(chan struct{}, maxClients)
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			select { // Descriptors may be short for a while.
			case <-ctx.Done():
			case <-time.After(50 * time.Millisecond):
			}
			continue
		}
		clients.Go(func() {
			c := &connection{Conn: conn, running: map[string]int{}, cancels: map[uint64]context.CancelCauseFunc{}}
			select {
			case seats <- struct{}{}:
				defer func() { <-seats }()
			default:
				c.crowded = true
			}
			c.serve(ctx, s)
		})
	}
}

type connection struct {
	net.Conn
	// crowded means that there are too many clients, and this one may only stop the arm.
	crowded bool
	writing sync.Mutex

	mu      sync.Mutex
	running map[string]int
	cancels map[uint64]context.CancelCauseFunc
}

func (c *connection) serve(ctx context.Context, s *Server) {
	defer c.Close()
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(errGone)
	if c.crowded {
		_ = c.SetReadDeadline(time.Now().Add(crowdedTimeout))
	}
	defer context.AfterFunc(ctx, func() { _ = c.SetReadDeadline(time.Now()) })()

	tables := map[Role]map[string]node.Handler{}
	lines := bufio.NewScanner(c)
	limit := maxRequestBytes
	if c.crowded {
		limit = maxStopBytes
	}
	lines.Buffer(nil, limit)
	for lines.Scan() {
		var r Request
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			c.send(0, nil, node.Errorf(node.CodeInvalidParams, "the request is not a line of JSON: %v", err))
			return
		}
		if r.Role != Person && r.Role != Agent && r.Role != Page {
			c.send(r.ID, nil, node.Errorf(node.CodeInvalidParams, "role must be %q or %q, or be left out", Agent, Page))
			continue
		}
		if tables[r.Role] == nil {
			tables[r.Role] = s.handlers(ctx, r.Role)
		}
		if run := c.accept(ctx, r, tables[r.Role]); run != nil {
			calls.Go(run)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.send(0, nil, node.Errorf(node.CodeInvalidParams, "the request is over the limit of %d KiB", limit>>10))
	}
}

func (s *Server) handlers(ctx context.Context, role Role) map[string]node.Handler {
	table := map[string]node.Handler{}
	for _, command := range s.Commands(ctx, role) {
		if table[command.Name] = command.Handler; !stops(command.Name) {
			table[command.Name] = s.paced(command)
		}
	}
	return table
}

func stops(command string) bool { return strings.HasSuffix(command, ".stop") }

func (s *Server) paced(command node.Command) node.Handler {
	pace, _ := s.paces.LoadOrStore(command.Name, rate.NewLimiter(callsPerSecond, callBurst))
	return func(ctx context.Context, call node.Call) (any, error) {
		// A call that has ended meanwhile is left for its handler to answer.
		if pace.(*rate.Limiter).Wait(ctx) != nil && ctx.Err() == nil {
			return nil, node.Errorf(node.CodeBusy, "%s is being called more than %d times a second, which is the limit", command.Name, callsPerSecond)
		}
		return command.Handler(ctx, call)
	}
}

// accept takes a request in its turn, and returns what is left to do, if anything.
func (c *connection) accept(ctx context.Context, r Request, table map[string]node.Handler) func() {
	call := node.Call{Command: r.Command, Params: r.Params, IdempotencyKey: r.Key, Received: time.Now()}
	c.mu.Lock()
	cancel, running := c.cancels[r.ID], c.running[r.Command]
	c.mu.Unlock()
	var refusal error
	switch handler := table[r.Command]; {
	case r.Cancel:
		if cancel != nil {
			cancel(node.ErrCancelled)
		}
		return nil
	case handler == nil:
		refusal = node.Errorf(node.CodeUnknownCommand, "there is no command %.60q; there are %s", r.Command, strings.Join(slices.Sorted(maps.Keys(table)), ", "))
	case cancel != nil:
		refusal = node.Errorf(node.CodeInvalidParams, "call %d is still running", r.ID)
	case c.crowded && !stops(r.Command):
		refusal = node.Errorf(node.CodeBusy, "%d clients are connected, which is the limit", maxClients)
	case running >= maxCalls:
		refusal = node.Errorf(node.CodeBusy, "%d calls of %s are running, which is the limit", maxCalls, r.Command)
	default:
		return c.start(ctx, r, call, handler)
	}
	c.send(r.ID, nil, refusal)
	return nil
}

func (c *connection) start(ctx context.Context, r Request, call node.Call, handler node.Handler) func() {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancels[r.ID] = cancel
	c.running[r.Command]++
	return func() {
		defer cancel(nil)
		if r.TimeoutMS > 0 {
			var stop context.CancelFunc
			ctx, stop = context.WithTimeout(ctx, time.Duration(min(r.TimeoutMS, 1<<40))*time.Millisecond)
			defer stop()
		}
		result, err := handler(ctx, call)
		c.mu.Lock()
		delete(c.cancels, r.ID)
		c.mu.Unlock()
		c.send(r.ID, result, err)
		c.mu.Lock()
		c.running[r.Command]--
		c.mu.Unlock()
	}
}

func (c *connection) send(id uint64, result any, err error) {
	var line []byte
	if err == nil {
		line, err = json.Marshal(reply[any]{ID: id, Result: result})
	}
	if err != nil {
		failure, coded := errors.AsType[*node.Error](err)
		if !coded {
			failure = &node.Error{Code: node.CodeFailed, Message: err.Error()}
		}
		line, _ = json.Marshal(reply[any]{ID: id, Error: failure})
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := c.Write(append(line, '\n')); err != nil {
		_ = c.Close()
	}
}
