package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// lineFilter is the input of the SDK's stdio transport, which would stop for good at a line that is not JSON or is
// too long. The filter answers such a line itself, and passes on the rest.
type lineFilter struct {
	in       *bufio.Reader
	out      *lineWriter
	accepted []byte // lines that the SDK has yet to read
	readErr  error
	sawBatch atomic.Bool
}

// Read fails only with io.EOF. See failure.
func (f *lineFilter) Read(into []byte) (int, error) {
	for len(f.accepted) == 0 {
		if f.readErr != nil {
			return 0, io.EOF
		}
		f.accepted = nil // lets go of a large line
		f.filterLine()
	}
	n := copy(into, f.accepted)
	f.accepted = f.accepted[n:]
	return n, nil
}

// failure returns why the input ended, or nil if it was simply closed.
func (f *lineFilter) failure() error {
	if errors.Is(f.readErr, io.EOF) {
		return nil
	}
	return f.readErr
}

func (f *lineFilter) filterLine() {
	line, rejection := f.readLine()
	var message *Message
	if len(bytes.TrimSpace(line)) > 0 {
		message, rejection = Check(line)
	}
	switch {
	case rejection != nil:
		f.out.reject(rejection)
	case message == nil: // a blank line
	case message.Batch != nil:
		f.acceptBatch(message.Batch)
	case message.ID != nil || message.Method != "": // anything else is an error that concerns no request
		f.accepted = append(message.JSON, '\n')
	}
}

// acceptBatch passes each notification on as a line of its own. Inside a batch, the SDK would wait for its response.
func (f *lineFilter) acceptBatch(batch []*Message) {
	f.sawBatch.Store(true)
	var rest [][]byte
	for _, message := range batch {
		if message.ID != nil {
			rest = append(rest, message.JSON)
		} else {
			f.accepted = append(f.accepted, message.JSON...)
			f.accepted = append(f.accepted, '\n')
		}
	}
	if len(rest) > 0 {
		f.accepted = append(f.accepted, '[')
		f.accepted = append(f.accepted, bytes.Join(rest, []byte(","))...)
		f.accepted = append(f.accepted, "]\n"...)
	}
}

// readLine keeps only the two ends of a line that is too long, and rejects it.
func (f *lineFilter) readLine() (line []byte, tooLong *Rejection) {
	var head []byte
	for {
		part, err := f.in.ReadSlice('\n')
		line = append(line, part...)
		if head == nil && len(line) > MaxMessageBytes+len("\r\n") {
			head = bytes.Clone(line[:idReach])
		}
		if head != nil {
			line = bytes.Clone(line[len(line)-idReach:])
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			f.readErr = err
			break
		}
	}
	if head != nil {
		return nil, RejectTooLarge(head, line)
	}
	return line, nil
}

// lineWriter is the output of the SDK's stdio transport. Each Write is one whole line.
type lineWriter struct {
	mutex sync.Mutex
	out   io.Writer
	// onFailure is called when the client no longer reads.
	onFailure func()
}

// Write hides a failure from the SDK, so that the running calls still end through stdioConnection.Write.
func (w *lineWriter) Write(line []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if _, err := w.out.Write(line); err != nil {
		w.onFailure()
	}
	return len(line), nil
}

func (w *lineWriter) Close() error { return nil }

func (w *lineWriter) reject(rejection *Rejection) {
	_ = json.NewEncoder(w).Encode(rejection) // its id is valid JSON, and Write does not fail
}
