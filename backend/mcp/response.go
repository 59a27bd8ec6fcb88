package mcp

import (
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// writeTimeout frees what a client that has stopped reading would hold.
	writeTimeout = time.Minute
	// keepAliveEvery keeps proxies and HTTP libraries from closing a quiet stream.
	keepAliveEvery = 25 * time.Second
)

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// response is the outlet of one HTTP request: plain JSON when the answer is all there is, or else an event stream.
type response struct {
	w         http.ResponseWriter
	stateless bool

	mu        sync.Mutex
	keepAlive *time.Timer // set once the stream has begun
	finished  bool
}

func newResponse(w http.ResponseWriter) *response { return &response{w: w} }

func (r *response) send(line []byte) error {
	return r.write([]byte("event: message\ndata: "), line, []byte("\n"))
}

func (r *response) answer(line []byte, code int64) {
	r.mu.Lock()
	plain := r.keepAlive == nil && !r.finished
	if plain {
		r.finished = true
		writeJSON(r.w, r.status(code), line)
	}
	r.mu.Unlock()
	if !plain {
		_ = r.send(line)
	}
}

// status is 200 for any answer, except where the stateless revision names another.
func (r *response) status(code int64) int {
	if r.stateless {
		switch code {
		case jsonrpc.CodeMethodNotFound:
			return http.StatusNotFound
		case jsonrpc.CodeInvalidParams, sdk.CodeUnsupportedProtocolVersion:
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}

// write adds to the stream, and begins it if need be.
func (r *response) write(parts ...[]byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finished {
		return net.ErrClosed
	}
	if r.keepAlive == nil {
		r.beginStream()
		r.keepAlive = time.AfterFunc(keepAliveEvery, func() { _ = r.write([]byte(":\n\n")) })
	}
	r.keepAlive.Reset(keepAliveEvery)
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	for _, part := range parts {
		if _, err := r.w.Write(part); err != nil {
			return err
		}
	}
	return control.Flush()
}

func (r *response) beginStream() {
	header := r.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store, no-transform")
	header.Set("X-Accel-Buffering", "no")
}

// finish is called before the handler returns, after which nothing may be written. A request that was cancelled
// gets a stream with no answer in it.
func (r *response) finish(wasRequest bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.finished:
	case r.keepAlive != nil:
		r.keepAlive.Stop()
	case wasRequest:
		r.beginStream()
	default:
		r.w.WriteHeader(http.StatusAccepted)
	}
	r.finished = true
}
