package server

import (
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"time"

	"drawbridge/backend/mcp"
)

const (
	eventStream = "text/event-stream"
	// writeTimeout frees what a client that has stopped reading would hold.
	writeTimeout = time.Minute
	// keepAliveEvery keeps proxies and HTTP libraries from closing a quiet stream.
	keepAliveEvery = 25 * time.Second
)

// refuse answers a request with a status and a JSON-RPC error.
func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	reject(w, status, mcp.Reject(nil, format, args...))
}

func reject(w http.ResponseWriter, status int, rejection *mcp.Rejection) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(rejection) // the client may have gone
}

// response is the ResponseWriter that the SDK gets. It gives each write a deadline, and sends a comment down an event
// stream that has been quiet.
type response struct {
	// header is the SDK's own copy, since a keep-alive may begin the response from another goroutine.
	header http.Header

	mutex     sync.Mutex
	w         http.ResponseWriter
	streams   bool
	begun     bool
	finished  bool
	keepAlive *time.Timer
}

func newResponse(w http.ResponseWriter, streams bool) *response {
	r := &response{w: w, header: http.Header{}, streams: streams}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.keepAlive = time.AfterFunc(keepAliveEvery, r.sendKeepAlive)
	return r
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.begin(status, r.header)
}

func (r *response) Write(data []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.begin(http.StatusOK, r.header)
	return r.write(data)
}

func (r *response) FlushError() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.begin(http.StatusOK, r.header)
	return http.NewResponseController(r.w).Flush()
}

func (r *response) begin(status int, header http.Header) {
	if r.begun {
		return
	}
	r.begun = true
	r.streams = header.Get("Content-Type") == eventStream
	sent := r.w.Header()
	maps.Copy(sent, header)
	sent.Set("Cache-Control", "no-store, no-transform")
	sent.Set("X-Content-Type-Options", "nosniff")
	sent.Set("X-Accel-Buffering", "no")
	r.w.WriteHeader(status)
}

func (r *response) write(data []byte) (int, error) {
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // net/http always supports it
	return r.w.Write(data)
}

func (r *response) sendKeepAlive() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.finished || !r.streams {
		return
	}
	r.begin(http.StatusOK, http.Header{"Content-Type": {eventStream}})
	if _, err := r.write([]byte(":\n\n")); err == nil && http.NewResponseController(r.w).Flush() == nil {
		r.keepAlive.Reset(keepAliveEvery)
	}
}

// finish is called before the handler returns, after which nothing may be written.
func (r *response) finish() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.begin(http.StatusOK, r.header)
	r.finished = true
	r.keepAlive.Stop()
}
