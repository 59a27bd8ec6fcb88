package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// stdioConnection wraps the SDK's newline-delimited transport. It limits the requests in flight, answers those that
// the SDK cannot decode, and lets running calls answer after the input has ended.
type stdioConnection struct {
	sdk.Connection
	in       *lineFilter
	out      *lineWriter
	endInput func()

	unanswered atomic.Int64 // requests whose response has not been written yet
	mutex      sync.Mutex
	cancelled  map[jsonrpc.ID]bool // has an entry for each running request
}

// Connect implements sdk.Transport.
func (c *stdioConnection) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	c.cancelled = map[jsonrpc.ID]bool{}
	transport := &sdk.IOTransport{Reader: io.NopCloser(c.in), Writer: c.out, MaxLineLength: -1} // c.in has the limit
	c.Connection, err = transport.Connect(ctx)
	return c, err
}

func (c *stdioConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := c.Connection.Read(ctx)
		switch {
		case errors.Is(err, io.EOF):
			// Once the SDK learns of this, it drops every response. So read again, which waits for Close.
			c.endInput()
			return c.Connection.Read(ctx)
		case err != nil:
			c.out.reject(Reject(nil, "%v", err))
		case c.admit(ctx, message):
			return message, nil
		}
	}
}

// admit keeps track of the running requests, and itself answers one that must not run.
func (c *stdioConnection) admit(ctx context.Context, message jsonrpc.Message) bool {
	request, _ := message.(*jsonrpc.Request)
	if request == nil {
		return true
	}
	if !request.IsCall() {
		c.noteCancellation(request)
		return true
	}
	refusal := c.register(request.ID)
	if refusal != nil {
		_ = c.Connection.Write(ctx, &jsonrpc.Response{ID: request.ID, Error: refusal}) // c.out handles a failure
	}
	return refusal == nil
}

func (c *stdioConnection) register(id jsonrpc.ID) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, running := c.cancelled[id]; running {
		return errorf(jsonrpc.CodeInvalidRequest, "a request with this id is still running")
	}
	if len(c.cancelled) >= MaxInFlight {
		return errorf(jsonrpc.CodeInvalidRequest, "%d requests are still running: wait for some of them", MaxInFlight)
	}
	c.cancelled[id] = false
	c.unanswered.Add(1)
	return nil
}

func (c *stdioConnection) noteCancellation(notification *jsonrpc.Request) {
	var params sdk.CancelledParams
	if notification.Method != "notifications/cancelled" || json.Unmarshal(notification.Params, &params) != nil {
		return
	}
	id, _ := jsonrpc.MakeID(params.RequestID) // an invalid id matches no request
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, running := c.cancelled[id]; running {
		c.cancelled[id] = true
	}
}

func (c *stdioConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	response, _ := message.(*jsonrpc.Response)
	if response == nil {
		return c.Connection.Write(ctx, message)
	}
	defer c.unanswered.Add(-1)
	c.mutex.Lock()
	cancelled := c.cancelled[response.ID]
	delete(c.cancelled, response.ID)
	c.mutex.Unlock()

	if _, hasCode := errors.AsType[*jsonrpc.Error](response.Error); response.Error != nil && !hasCode {
		// The SDK would send code 0 for a request that comes out of the handshake's order.
		response.Error = errorf(jsonrpc.CodeInvalidRequest, "%v", response.Error)
	}
	switch {
	case c.in.sawBatch.Load(): // the SDK may be collecting this response for a batch
		return c.Connection.Write(ctx, response)
	case cancelled:
		return nil
	case len(response.Result) > largeResult:
		return c.writeLarge(response)
	}
	return c.Connection.Write(ctx, response)
}

// largeResult is the size in bytes from which writeLarge saves time.
const largeResult = 1 << 10

// writeLarge has the SDK encode the response without its result, and then adds the result. The SDK has just encoded
// that, and its transport would scan it all again, which takes a quarter of the time of a 1000-row read.
func (c *stdioConnection) writeLarge(response *jsonrpc.Response) error {
	envelope, err := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: response.ID})
	if err != nil {
		return err
	}
	members := bytes.TrimSuffix(envelope, []byte("}"))
	_, err = c.out.Write(slices.Concat(members, []byte(`,"result":`), response.Result, []byte("}\n")))
	return err
}
