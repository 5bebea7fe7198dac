package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/robotnode/robotnode/node"
)

// session is one run of a program.
type session struct {
	name     string
	log      *slog.Logger
	register func(params json.RawMessage) (command string, err error)

	alive  context.Context
	end    context.CancelCauseFunc // ends the program, for a reason that its callers are told
	outbox chan []byte

	mu      sync.Mutex
	lastID  int64
	pending map[string]pendingCall
}

type pendingCall struct {
	response chan message
	overdue  *time.Timer
}

// run runs the program, and returns why it ended.
func (s *session) run(p Program) error {
	stdin, toProgram := io.Pipe()
	fromProgram, stdout := io.Pipe()
	logs, stderr := io.Pipe()
	var reading, rest sync.WaitGroup
	reading.Go(func() {
		if err := s.read(fromProgram); err != nil {
			s.end(err)
		}
		fromProgram.Close()
	})
	reading.Go(func() { s.relay(logs) })
	rest.Go(func() { s.write(toProgram) })

	err := p.Run(s.alive, stdin, stdout, stderr)
	// Its last answers and its traceback are read before its callers are failed.
	stdout.Close()
	stderr.Close()
	reading.Wait()
	if err != nil {
		s.end(fmt.Errorf("failed (%w)", err))
	}
	s.end(errors.New("exited"))
	stdin.Close()
	rest.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.pending {
		c.overdue.Stop()
	}
	return context.Cause(s.alive)
}

// read handles the program's output until that ends or breaks a limit.
func (s *session) read(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes+1)
	allowance := rate.NewLimiter(linesPerSecond, lineBurst)
	warned := false
	for lines.Scan() {
		line := lines.Bytes()
		m, err := parse(line)
		if err == nil && m.Method == "" && s.deliver(m) {
			continue
		}
		if !allowance.AllowN(time.Now(), 1+len(line)/lineUnit) {
			return fmt.Errorf("wrote over %d lines a second that answer no call", linesPerSecond)
		}
		switch {
		case err == nil:
			err = s.serve(m)
		case warned || len(bytes.TrimSpace(line)) == 0:
			continue
		default:
			warned, err = true, fmt.Errorf("%w; print anything else to standard error", err)
		}
		if err != nil {
			s.log.Warn("refused a line of the program's", "error", err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("wrote a line of over %d bytes", maxLineBytes)
	}
	return lines.Err()
}

// deliver gives a response to its call, and reports whether there was one.
func (s *session) deliver(m message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, ok := s.pending[string(m.ID)]
	if ok {
		delete(s.pending, string(m.ID))
		c.overdue.Stop()
		c.response <- m
	}
	return ok
}

// serve answers a request of the program's.
func (s *session) serve(m message) (err error) {
	response := message{ID: m.ID}
	switch m.Method {
	case "":
		return fmt.Errorf("no call with the id %s awaits an answer", quote(string(m.ID)))
	case "tools.register":
		var command string
		if command, err = s.register(m.Params); err != nil {
			response.Error = &rpcError{rpcInvalidParams, err.Error()}
		} else {
			response.Result = encode(map[string]string{"command": command})
		}
	default:
		err = fmt.Errorf("unknown method %s: a program may call only tools.register", quote(m.Method))
		response.Error = &rpcError{rpcNoMethod, err.Error()}
	}
	if m.ID != nil {
		s.send(response)
	}
	return err
}

// send queues a message. It never waits, so a program that does not read holds up nobody.
func (s *session) send(m message) {
	select {
	case s.outbox <- m.line():
	default:
		s.end(errors.New("does not read its standard input"))
	}
}

func (s *session) write(w io.WriteCloser) {
	defer w.Close()
	for {
		select {
		case line := <-s.outbox:
			if _, err := w.Write(line); err != nil {
				return
			}
		case <-s.alive.Done():
			return
		}
	}
}

// relay logs the program's standard error.
func (s *session) relay(r io.ReadCloser) {
	defer r.Close()
	lines := bufio.NewReaderSize(r, maxLogBytes)
	pace := rate.NewLimiter(logsPerSecond, logBurst)
	for {
		line, _, err := lines.ReadLine()
		if err != nil || pace.Wait(s.alive) != nil {
			return
		}
		s.log.Info("the program says", "text", string(line))
	}
}

// call has the program run a tool. The protocol has no cancel, so a call whose
// caller has left must still be answered in time.
func (s *session) call(ctx context.Context, call node.Call) (any, error) {
	params, err := execution(call)
	if err != nil {
		return nil, err
	}
	id, response, err := s.expect(call.Command)
	if err != nil {
		return nil, err
	}
	s.send(message{ID: json.RawMessage(id), Method: "tools.execute", Params: params})
	select {
	case m := <-response:
		return m.outcome()
	case <-ctx.Done():
		return nil, fmt.Errorf("%s had not answered, and may still act: %w", s.name, ctx.Err())
	case <-s.alive.Done():
	}
	if len(response) > 0 {
		return (<-response).outcome()
	}
	return nil, node.Errorf(codeUnavailable, "the program %s %v, so this call may or may not have taken effect; "+
		"it is being started again", s.name, context.Cause(s.alive))
}

// expect makes room for a call, and returns its id.
func (s *session) expect(command string) (string, <-chan message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alive.Err() != nil {
		return "", nil, node.Errorf(codeUnavailable, "the program %s %v, and has not yet started again; nothing was done. "+
			"Try later, or ask a person to read the bridge's log", s.name, context.Cause(s.alive))
	}
	if len(s.pending) == maxPending {
		return "", nil, node.Errorf(node.CodeBusy, "%s has %d calls unanswered: wait for their replies", s.name, maxPending)
	}
	s.lastID++
	id := strconv.FormatInt(s.lastID, 10)
	c := pendingCall{make(chan message, 1), time.AfterFunc(callTimeout, func() {
		s.end(fmt.Errorf("did not answer %s within %v", command, callTimeout))
	})}
	s.pending[id] = c
	return id, c.response, nil
}
