package mcp

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/robotnode/robotnode/node"
)

// After the input has ended, requests already read have this long to be answered.
const drainTimeout = 2 * time.Second

// The most requests that may await their replies, and the most refusals of others that
// may wait for the client to read. Any more refusals are dropped.
const maxPending, maxRefusals = 256, 4096

var (
	errCrowded = node.Errorf(node.CodeBusy, "%d requests are unanswered, which is the limit", maxPending)
	errStopped = node.Errorf("STOPPED", "a stop arrived after this call, which had not begun; nothing moved")
	errHungUp  = node.Errorf("STOPPED", "the client hung up before this call began; nothing moved")
)

// kind is what a stop means for a request.
type kind int

const (
	passive kind = iota // it changes nothing, and a stop leaves it alone
	action
	stop
)

// arrival is a request that has been read and not yet answered.
type arrival struct {
	kind     kind
	extra    *sdk.RequestExtra // the one thing that the SDK carries from a message to its handler
	wanted   context.Context   // ends when a later stop overtakes it
	overtake context.CancelCauseFunc
	after    []*arrival // the stops that came before it
	answered chan struct{}
}

// ordered is a transport that keeps actions and stops in their order of arrival.
// The SDK gives each handler a goroutine, so that otherwise a move could slip in
// behind the stop that was meant for it.
type ordered struct {
	sdk.Connection
	transport sdk.Transport
	kinds     map[string]kind // by tool

	// The reader never writes, so that it finds a stop even if the client takes no replies.
	refusals chan jsonrpc.ID
	writing  atomic.Int32 // replies on their way out

	mu      sync.Mutex
	pending map[jsonrpc.ID]*arrival
}

func (o *ordered) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	o.Connection, err = o.transport.Connect(ctx)
	return o, err
}

func (o *ordered) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := o.Connection.Read(ctx)
		if err != nil {
			o.drain()
			return nil, err
		}
		request, ok := message.(*jsonrpc.Request)
		if !ok || !request.IsCall() || o.admit(request) {
			return message, nil
		}
		select {
		case o.refusals <- request.ID:
		default:
		}
	}
}

// refuse answers the requests that found no room, until ctx ends.
func (o *ordered) refuse(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-o.refusals:
			// If this fails the client has gone, which the reader finds.
			_ = o.Connection.Write(ctx, &jsonrpc.Response{ID: id, Error: errCrowded})
		}
	}
}

func (o *ordered) Write(ctx context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		o.writing.Add(1)
		defer o.writing.Add(-1)
		o.mu.Lock()
		if a := o.pending[response.ID]; a != nil {
			delete(o.pending, response.ID)
			defer close(a.answered)
		}
		o.mu.Unlock()
	}
	return o.Connection.Write(ctx, message)
}

// admit reports whether there is room for a request. Stops have room of their own, and
// end the actions before them in any case.
func (o *ordered) admit(request *jsonrpc.Request) bool {
	a := &arrival{kind: o.kindOf(request), extra: new(sdk.RequestExtra), answered: make(chan struct{})}
	a.wanted, a.overtake = context.WithCancelCause(context.Background())
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, earlier := range o.pending {
		switch {
		case a.kind == stop && earlier.kind == action:
			earlier.overtake(errStopped)
		case a.kind == action && earlier.kind == stop:
			a.after = append(a.after, earlier)
		}
	}
	if n := len(o.pending) + int(o.writing.Load()); n >= maxPending && a.kind != stop || n >= 2*maxPending {
		return false
	}
	// The SDK refuses an id that is in use.
	if o.pending[request.ID] == nil {
		o.pending[request.ID], request.Extra = a, a.extra
	}
	return true
}

func (o *ordered) kindOf(request *jsonrpc.Request) kind {
	// A map, since the SDK matches keys exactly and a struct would not.
	var params map[string]json.RawMessage
	var name string
	if request.Method != "tools/call" || json.Unmarshal(request.Params, &params) != nil || json.Unmarshal(params["name"], &name) != nil {
		return passive
	}
	return o.kinds[name]
}

// drain ends every action at once, and gives the rest their replies. The SDK would
// drop them all, a last stop among them.
func (o *ordered) drain() {
	var waiting []*arrival
	o.mu.Lock()
	for _, a := range o.pending {
		if waiting = append(waiting, a); a.kind == action {
			a.overtake(errHungUp)
		}
	}
	o.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	await(ctx, waiting)
}

// inTurn runs a request's handler after the stops that came before it, with a
// context that any later stop ends.
func (o *ordered) inTurn(ctx context.Context, extra *sdk.RequestExtra, run func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	a := o.find(extra)
	if a == nil {
		return nil, node.Errorf(node.CodeInvalidParams, "this request's id is still in use: give each request its own")
	}
	if a.kind == stop {
		return run(context.WithoutCancel(ctx))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.wanted, cancel)()
	await(ctx, a.after)
	if err := context.Cause(a.wanted); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, node.Errorf(node.CodeCancelled, "the call was cancelled before it began; nothing moved")
	}
	return run(ctx)
}

func (o *ordered) find(extra *sdk.RequestExtra) *arrival {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, a := range o.pending {
		if a.extra == extra {
			return a
		}
	}
	return nil
}

func await(ctx context.Context, arrivals []*arrival) {
	for _, a := range arrivals {
		select {
		case <-a.answered:
		case <-ctx.Done():
		}
	}
}
