package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// lineReader reads a message from each line. It answers a line that is not JSON-RPC or is too long, and goes on.
type lineReader struct {
	in      *bufio.Reader
	out     *lineWriter
	readErr error
}

// next returns the next message or batch, or nil when the input has ended.
func (r *lineReader) next() *Message {
	for r.readErr == nil {
		line, rejection := r.readLine()
		var message *Message
		if len(bytes.TrimSpace(line)) > 0 {
			message, rejection = Check(line)
		}
		if rejection != nil {
			r.out.reject(rejection)
		} else if message != nil {
			return message
		}
	}
	return nil
}

// failure returns why the input ended, or nil if it was simply closed.
func (r *lineReader) failure() error {
	if errors.Is(r.readErr, io.EOF) {
		return nil
	}
	return r.readErr
}

// readLine keeps only the two ends of a line that is too long, and rejects it.
func (r *lineReader) readLine() (line []byte, tooLong *Rejection) {
	var head []byte
	for {
		part, err := r.in.ReadSlice('\n')
		line = append(line, part...)
		if head == nil && len(line) > MaxMessageBytes+len("\r\n") {
			head = bytes.Clone(line[:idReach])
		}
		if head != nil {
			line = bytes.Clone(line[len(line)-idReach:])
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			r.readErr = err
			break
		}
	}
	if head != nil {
		return nil, RejectTooLarge(head, line)
	}
	return line, nil
}

// lineWriter is the output of a stdio server. Each Write is one whole line.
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

func (w *lineWriter) reject(rejection *Rejection) {
	_ = json.NewEncoder(w).Encode(rejection) // its id is valid JSON, and Write does not fail
}
