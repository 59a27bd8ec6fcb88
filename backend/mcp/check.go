package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func errorf(code int64, format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A Rejection answers a message that must not reach the SDK.
type Rejection struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"` // null when it is not known
	Error   *jsonrpc.Error  `json:"error"`
}

// Reject makes an "invalid request" error. id may be nil.
func Reject(id json.RawMessage, format string, args ...any) *Rejection {
	return &Rejection{JSONRPC: "2.0", ID: id, Error: errorf(jsonrpc.CodeInvalidRequest, format, args...)}
}

// RejectTooLarge answers a message of which only the start, and perhaps the end, was kept.
func RejectTooLarge(head, tail []byte) *Rejection {
	return Reject(guessID(head, tail), "a message may hold %d MiB at most", MaxMessageBytes>>20)
}

// A Message is what a client sent, read only as far as the limits and the routing need.
type Message struct {
	JSON  []byte     `json:"-"` // without surrounding space or a byte order mark
	Batch []*Message `json:"-"` // a batch's messages; the fields below are then empty

	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`
	Params  struct {
		Meta struct {
			Revision string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

// Check rejects what is not JSON-RPC, or is past a limit.
func Check(data []byte) (*Message, *Rejection) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	var items []json.RawMessage
	if !bytes.HasPrefix(data, []byte("[")) || json.Unmarshal(data, &items) != nil {
		return checkOne(data)
	}
	if len(items) == 0 || len(items) > MaxBatch {
		return nil, Reject(nil, "a batch holds 1 to %d messages", MaxBatch)
	}
	batch := &Message{JSON: data}
	for _, item := range items {
		message, rejection := checkOne(item)
		if rejection != nil {
			return nil, Reject(nil, "the batch was not run: %s", rejection.Error.Message)
		}
		hasSameID := func(other *Message) bool { return bytes.Equal(other.ID, message.ID) }
		if message.ID != nil && slices.ContainsFunc(batch.Batch, hasSameID) {
			return nil, Reject(nil, "the batch was not run: it has the id %.100s twice", message.ID)
		}
		batch.Batch = append(batch.Batch, message)
	}
	return batch, nil
}

func checkOne(data []byte) (*Message, *Rejection) {
	m := &Message{JSON: data}
	err := json.Unmarshal(data, m)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err) // the SDK reports mistyped params
	if m.Error != nil && string(m.ID) == "null" {
		m.ID = nil
	}
	switch {
	case err != nil && !mistyped:
		rejection := Reject(guessID(data, data), "this is not JSON: %v", err)
		rejection.Error.Code = jsonrpc.CodeParseError
		return nil, rejection
	case m.JSONRPC != "2.0":
		return nil, Reject(m.replyID(), `a message is an object with "jsonrpc":"2.0"`)
	case m.ID != nil && !isExactID(m.ID):
		return nil, Reject(m.replyID(), "an id is a string, or an integer of less than 2^53")
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return nil, Reject(m.ID, "a request needs a method")
	}
	return m, nil
}

// replyID is the message's id if that is a string or a number, and otherwise nil.
func (m *Message) replyID() json.RawMessage {
	if m.ID == nil || !bytes.ContainsAny(m.ID[:1], `"-0123456789`) {
		return nil
	}
	return m.ID
}

// isExactID reports whether the id survives the SDK, which reads a number as a float and answers with an integer.
func isExactID(id json.RawMessage) bool {
	number, err := strconv.ParseFloat(string(id), 64)
	return id[0] == '"' || err == nil && number == math.Trunc(number) && math.Abs(number) < 1<<53
}

// idReach is how far from either end of a message guessID searches.
const idReach = 256

var idPatterns = sync.OnceValues(func() (first, last *regexp.Regexp) {
	const (
		id    = `"id"\s*:\s*(0|-?[1-9]\d*|"[\w.:-]*")\s*`
		other = `"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*`
	)
	first = regexp.MustCompile(`^\s*\{\s*(?:` + other + `,\s*)*` + id + `,`)
	last = regexp.MustCompile(`,\s*` + id + `(?:,\s*` + other + `)*\}\s*$`)
	return first, last
})

// guessID finds the id of a message that cannot be read whole. Without it, a client waits until it times out.
func guessID(head, tail []byte) json.RawMessage {
	first, last := idPatterns()
	found := first.FindSubmatch(head[:min(len(head), idReach)])
	if found == nil {
		found = last.FindSubmatch(tail[max(0, len(tail)-idReach):])
	}
	if found == nil {
		return nil
	}
	return bytes.Clone(found[1])
}
