package mcp

import (
	"bytes"
	"cmp"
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

// stdioConnection is the SDK's Connection over lines. The SDK's own stops for good at a bad line, drops the replies
// of running calls once the input ends, and allocates 96 KiB to decode each request.
type stdioConnection struct {
	in       *lineReader
	out      *lineWriter
	endInput func()
	queued   []jsonrpc.Message // read, and not yet handed to the SDK

	closed    chan struct{}
	closeOnce sync.Once

	unanswered atomic.Int64 // requests whose response has not been written yet
	mutex      sync.Mutex
	running    map[jsonrpc.ID]*runningRequest
}

type runningRequest struct {
	cancelled bool
	batch     *batch // nil for a request on a line of its own
}

// batch collects the responses that go out together.
type batch struct {
	responses []json.RawMessage
	missing   int
}

// Connect implements sdk.Transport.
func (c *stdioConnection) Connect(context.Context) (sdk.Connection, error) {
	c.running, c.closed = map[jsonrpc.ID]*runningRequest{}, make(chan struct{})
	return c, nil
}

func (c *stdioConnection) SessionID() string { return "" }

func (c *stdioConnection) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *stdioConnection) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.queued) == 0 {
		message := c.in.next()
		if message == nil {
			c.endInput()
			<-c.closed // once the SDK learns of the end, it drops every response
			return nil, io.EOF
		}
		c.admit(message)
	}
	next := c.queued[0]
	c.queued = slices.Delete(c.queued, 0, 1)
	return next, nil
}

// admit queues a line's messages, and itself answers a request that must not run.
func (c *stdioConnection) admit(line *Message) {
	messages, together := []*Message{line}, (*batch)(nil)
	if line.Batch != nil {
		messages, together = line.Batch, &batch{}
	}
	var decoded []jsonrpc.Message
	for _, message := range messages {
		if message.ID == nil && message.Method == "" { // an error that concerns no request
			continue
		}
		one, err := message.decode()
		if err != nil {
			c.out.reject(Reject(nil, "%v", err))
			return
		}
		if request, _ := one.(*jsonrpc.Request); together != nil && request != nil && request.IsCall() {
			together.missing++
		}
		decoded = append(decoded, one)
	}
	for _, message := range decoded {
		request, isRequest := message.(*jsonrpc.Request)
		if isRequest && !request.IsCall() {
			c.noteCancellation(request)
		} else if isRequest {
			if refusal := c.register(request.ID, together); refusal != nil {
				_ = c.respond(&jsonrpc.Response{ID: request.ID, Error: refusal}, together) // a refusal always encodes
				continue
			}
		}
		c.queued = append(c.queued, message)
	}
}

// decode leaves all but a small request to the SDK, whose decoder also bounds nesting.
func (m *Message) decode() (jsonrpc.Message, error) {
	const small = 2 << 10
	var fields struct {
		ID     any             `json:"id"`
		Params json.RawMessage `json:"params"`
	}
	if m.Method == "" || len(m.JSON) > small || json.Unmarshal(m.JSON, &fields) != nil {
		return jsonrpc.DecodeMessage(m.JSON)
	}
	id, err := jsonrpc.MakeID(fields.ID)
	return &jsonrpc.Request{ID: id, Method: m.Method, Params: fields.Params}, err
}

func (c *stdioConnection) register(id jsonrpc.ID, together *batch) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.running[id] != nil {
		return errorf(jsonrpc.CodeInvalidRequest, "a request with this id is still running")
	}
	if len(c.running) >= MaxInFlight {
		return errorf(jsonrpc.CodeInvalidRequest, "%d requests are still running: wait for some of them", MaxInFlight)
	}
	c.running[id] = &runningRequest{batch: together}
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
	if request := c.running[id]; request != nil {
		request.cancelled = true
	}
}

func (c *stdioConnection) Write(_ context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		line, err := jsonrpc.EncodeMessage(message)
		if err == nil {
			_, err = c.out.Write(append(line, '\n'))
		}
		return err
	}
	defer c.unanswered.Add(-1)
	c.mutex.Lock()
	request := *cmp.Or(c.running[response.ID], &runningRequest{})
	delete(c.running, response.ID)
	c.mutex.Unlock()

	if request.cancelled && request.batch == nil {
		return nil
	}
	if _, hasCode := errors.AsType[*jsonrpc.Error](response.Error); response.Error != nil && !hasCode {
		// The SDK would send code 0 for a request that comes out of the handshake's order.
		response.Error = errorf(jsonrpc.CodeInvalidRequest, "%v", response.Error)
	}
	return c.respond(response, request.batch)
}

// respond writes a response, or keeps it until its batch is whole.
func (c *stdioConnection) respond(response *jsonrpc.Response, together *batch) error {
	line, err := encodeResponse(response)
	if err != nil {
		return err
	}
	if together != nil {
		c.mutex.Lock()
		together.responses = append(together.responses, line)
		together.missing--
		whole := together.missing == 0
		c.mutex.Unlock()
		if !whole {
			return nil
		}
		return json.NewEncoder(c.out).Encode(together.responses)
	}
	_, err = c.out.Write(line)
	return err
}

// encodeResponse has the SDK encode a response without its result, and then adds the result. The SDK has just encoded
// that, and would scan it all again, which takes a quarter of the time of a 1000-row read.
func encodeResponse(response *jsonrpc.Response) ([]byte, error) {
	envelope, err := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: response.ID, Error: response.Error})
	if err != nil || response.Error != nil || response.Result == nil {
		return append(envelope, '\n'), err
	}
	members := bytes.TrimSuffix(envelope, []byte("}"))
	return slices.Concat(members, []byte(`,"result":`), response.Result, []byte("}\n")), nil
}
