package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// An outlet takes messages to a client. Each is one line, with its newline, which the outlet may not keep.
type outlet interface {
	// send passes on a notification, or a request of ours.
	send(line []byte) error
	// answer passes on a response. code is that of its error, or zero.
	answer(line []byte, code int64)
}

type object = map[string]any

// encode leaves <, > and & as they are, since their escapes cost a model tokens. It ends with a newline.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only values of this package's making come here
	}
	return out.Bytes()
}

type outgoing struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      any            `json:"id,omitempty"`
	Method  string         `json:"method,omitempty"`
	Params  any            `json:"params,omitempty"`
	Result  any            `json:"result,omitempty"`
	Error   *jsonrpc.Error `json:"error,omitempty"`
}

func (o outgoing) line() []byte {
	o.JSONRPC = "2.0"
	return encode(o)
}

func succeed(out outlet, id json.RawMessage, result any) {
	out.answer(outgoing{ID: id, Result: result}.line(), 0)
}

func fail(out outlet, id json.RawMessage, problem *jsonrpc.Error) {
	out.answer(outgoing{ID: id, Error: problem}.line(), problem.Code)
}

var lines = sync.Pool{New: func() any { return new([]byte) }}

// maxPooledLine keeps one huge reply from pinning its buffer.
const maxPooledLine = 1 << 20

// succeedWithText answers with one text block. more holds further members of the result, each after a comma.
func succeedWithText(out outlet, id json.RawMessage, text []byte, more string) {
	buffer := lines.Get().(*[]byte)
	line := append((*buffer)[:0], `{"jsonrpc":"2.0","id":`...)
	line = append(line, id...)
	line = append(line, `,"result":{"content":[{"type":"text","text":"`...)
	line = appendEscaped(line, text)
	line = append(line, `"}]`...)
	line = append(line, more...)
	line = append(line, "}}\n"...)
	out.answer(line, 0)
	if cap(line) <= maxPooledLine {
		*buffer = line
		lines.Put(buffer)
	}
}

// appendEscaped appends UTF-8 text as the inside of a JSON string.
func appendEscaped(line, text []byte) []byte {
	const stride, widest = 4096, len(`\u0000`)
	for chunk := range slices.Chunk(text, stride) {
		line = slices.Grow(line, len(chunk)*widest)
		line = line[:len(line)+escape(line[len(line):cap(line)], chunk)]
	}
	return line
}

var backslashes = [256]uint8{'"': 1, '\\': 1}

// escape writes a backslash before every byte, and keeps it only where it is needed: a reply has a quote every
// few bytes, at places that no branch predictor can guess.
func escape(room, text []byte) (n int) {
	const digits = "0123456789abcdef"
	for _, c := range text {
		if c < ' ' {
			n += copy(room[n:], `\u00`)
			room[n], room[n+1] = digits[c>>4], digits[c&15]
			n += 2
			continue
		}
		room[n] = '\\'
		n += int(backslashes[c])
		room[n] = c
		n++
	}
	return n
}

// batchOutlet gathers the responses to a batch.
type batchOutlet struct {
	outlet
	responses []json.RawMessage
}

func (b *batchOutlet) answer(line []byte, _ int64) {
	b.responses = append(b.responses, bytes.Clone(line))
}

func (b *batchOutlet) flush() {
	if len(b.responses) > 0 {
		b.outlet.answer(encode(b.responses), 0)
	}
}
