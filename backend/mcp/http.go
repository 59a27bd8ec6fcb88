package mcp

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/connect/tlsbase"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
)

// serve is the door: no request gets past it without the right Host, no foreign Origin, and a live token.
func (h *HTTP) serve(w http.ResponseWriter, r *http.Request) {
	if !h.knowsHost(r.Host) {
		refuse(w, http.StatusForbidden, "this server does not answer to that Host; the operator can add it with --allow-host")
		return
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
		refuse(w, http.StatusForbidden, "requests from another web origin are refused")
		return
	}
	b := h.authenticate(r.Context(), w, r)
	if b == nil {
		return
	}
	h.calls.add(1)
	defer h.calls.add(-1)
	x := &exchange{bearer: b, calls: &h.calls, w: w, r: r}
	defer b.inFlight.Add(-1)
	if b.inFlight.Add(1) > MaxInFlight {
		x.tooMany("this token has %d requests open", MaxInFlight)
		return
	}
	if !x.spend(1) {
		return
	}
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case path == StreamablePath && r.Method == http.MethodPost:
		x.post()
	case path == StreamablePath && !speaks(r.Header.Get(revisionHeader)):
		x.reject(http.StatusBadRequest, &message{}, unsupported(r.Header.Get(revisionHeader)))
	case path == StreamablePath && r.Method == http.MethodGet && r.Header.Get(sessionHeader) != "":
		x.inSession(StreamablePath, r.Header.Get(sessionHeader), func(l *lease) { x.stand(l.session, nil) })
	case path == StreamablePath && r.Method == http.MethodDelete && r.Header.Get(sessionHeader) != "":
		x.inSession(StreamablePath, r.Header.Get(sessionHeader), func(l *lease) {
			b.close(l)
			w.WriteHeader(http.StatusNoContent)
		})
	case path == SSEPath && r.Method == http.MethodGet:
		x.openSSE()
	case path == SSEPath && r.Method == http.MethodPost:
		x.inSession(SSEPath, r.URL.Query().Get("session"), x.postSSE)
	case path == StreamablePath || path == SSEPath:
		w.Header().Set("Allow", "POST")
		refuse(w, http.StatusMethodNotAllowed, "messages are sent with POST")
	default:
		refuse(w, http.StatusNotFound, "MCP is served at %s, and over SSE at %s", StreamablePath, SSEPath)
	}
}

// knowsHost defeats DNS rebinding: a web page's own name, pointed at this machine, is not one of ours.
func (h *HTTP) knowsHost(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	return tlsbase.IsLoopback(host) ||
		h.certificate != nil && h.certificate.VerifyHostname(host) == nil ||
		slices.ContainsFunc(h.options.AllowHosts, func(allowed string) bool {
			if name, _, err := net.SplitHostPort(allowed); err == nil {
				allowed = name
			}
			return strings.EqualFold(allowed, host)
		})
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	writeJSON(w, status, outgoing{Error: problemf(jsonrpc.CodeInvalidRequest, format, args...)}.line())
}

// An exchange is one authenticated HTTP request.
type exchange struct {
	*bearer
	calls *callCount
	w     http.ResponseWriter
	r     *http.Request
}

func (x *exchange) tooMany(format string, limit int) {
	x.w.Header().Set("Retry-After", "1")
	refuse(x.w, http.StatusTooManyRequests, format, limit)
}

func (x *exchange) spend(messages int) bool {
	allowed := x.rate.AllowN(time.Now(), messages)
	if !allowed {
		x.tooMany("a token may send %d requests a second", x.limits.perSecond)
	}
	return allowed
}

// read answers the request itself when it returns nil.
func (x *exchange) read() *message {
	if kind, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")); kind != "application/json" {
		refuse(x.w, http.StatusUnsupportedMediaType, "the Content-Type must be application/json")
		return nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, MaxMessageBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		m := oversized(body, nil)
		x.reject(http.StatusRequestEntityTooLarge, m, m.problem)
		return nil
	}
	if err != nil {
		refuse(x.w, http.StatusBadRequest, "the body did not arrive whole")
		return nil
	}
	m := parse(body)
	if m.problem != nil {
		x.reject(http.StatusBadRequest, m, m.problem)
		return nil
	}
	if len(m.batch) > 1 && !x.spend(len(m.batch)-1) {
		return nil
	}
	return m
}

func (x *exchange) reject(status int, m *message, problem *jsonrpc.Error) {
	writeJSON(x.w, status, outgoing{ID: m.ID, Error: problem}.line())
}

func (x *exchange) inSession(path, id string, use func(*lease)) {
	if id == "" {
		refuse(x.w, http.StatusBadRequest, "this request names no session: begin with initialize at %s, or with a GET of %s", StreamablePath, SSEPath)
		return
	}
	l := x.hold(path, id)
	if l == nil {
		refuse(x.w, http.StatusNotFound, "this token has no such session: initialize again")
		return
	}
	defer x.release(l)
	use(l)
}

func (x *exchange) inNewSession(path string, use func(*lease)) {
	l := x.open(path)
	if l == nil {
		x.tooMany("this token has %d sessions, and all are in use", x.limits.sessions)
		return
	}
	defer x.release(l)
	use(l)
}

func (x *exchange) post() {
	m := x.read()
	if m == nil {
		return
	}
	revision := x.r.Header.Get(revisionHeader)
	switch {
	case !speaks(revision):
		x.reject(http.StatusBadRequest, m, unsupported(revision))
	case revision >= statelessRevision || m.stateless():
		x.postStateless(m, revision)
	case m.Method == methodInitialize && x.r.Header.Get(sessionHeader) == "":
		x.inNewSession(StreamablePath, func(l *lease) {
			x.w.Header().Set(sessionHeader, l.id)
			x.converse(l.session, m, newResponse(x.w))
		})
	default:
		x.inSession(StreamablePath, x.r.Header.Get(sessionHeader), func(l *lease) { x.converse(l.session, m, newResponse(x.w)) })
	}
}

func (x *exchange) postStateless(m *message, revision string) {
	if problem := checkStateless(m, revision, x.r.Header); problem != nil {
		x.reject(http.StatusBadRequest, m, problem)
		return
	}
	s := x.server.newSession(x.ctx, x.caller, x.hash, x.stateless)
	defer s.end()
	out := newResponse(x.w)
	out.stateless = true
	x.converse(s, m, out)
}

// checkStateless holds the headers, by which a proxy may have routed or admitted the request, to its body.
func checkStateless(m *message, revision string, header http.Header) *jsonrpc.Error {
	switch {
	case m.batch != nil:
		return problemf(jsonrpc.CodeInvalidRequest, "this protocol revision has no batches")
	case m.ID == nil || m.Method == "":
		return nil
	case m.Params.Meta.Revision == "":
		return problemf(jsonrpc.CodeInvalidParams, "_meta lacks %s", sdk.MetaKeyProtocolVersion)
	case revision != m.Params.Meta.Revision:
		return problemf(sdk.CodeHeaderMismatch, "the %s header is missing or differs from the body", revisionHeader)
	case header.Get("Mcp-Method") != m.Method:
		return problemf(sdk.CodeHeaderMismatch, "the Mcp-Method header is missing or differs from the body")
	case m.Method == methodCall && decodeHeader(header.Get("Mcp-Name")) != m.Params.Name:
		return problemf(sdk.CodeHeaderMismatch, "the Mcp-Name header is missing or differs from the body")
	}
	return nil
}

// decodeHeader reads the form in which a client sends a value that is not plain ASCII.
func decodeHeader(value string) string {
	encoded, opens := strings.CutPrefix(value, "=?base64?")
	encoded, closes := strings.CutSuffix(encoded, "?=")
	if !opens || !closes {
		return value
	}
	if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
		return string(plain)
	}
	return ""
}

// converse answers one POST. Streams cannot be resumed, so a client that hangs up has left, and its call stops.
func (x *exchange) converse(s *session, m *message, out *response) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer context.AfterFunc(x.r.Context(), cancel)()
	work := s.receive(ctx, m, out)
	if work != nil {
		work()
	}
	out.finish(m.ID != nil && m.Method != "")
}

// stand makes this response the session's stream, until the client or the session ends it.
func (x *exchange) stand(s *session, greeting []byte) {
	out := newResponse(x.w)
	defer out.finish(true)
	s.mu.Lock()
	s.standing = out
	s.mu.Unlock()
	if out.write(greeting) != nil {
		return
	}
	select {
	case <-s.ctx.Done():
	case <-x.r.Context().Done():
	}
}

// openSSE begins a session of the older transport, whose every answer comes down this one stream.
func (x *exchange) openSSE() {
	x.inNewSession(SSEPath, func(l *lease) {
		defer x.close(l)
		x.stand(l.session, []byte("event: endpoint\ndata: "+SSEPath+"?session="+l.id+"\n\n"))
	})
}

func (x *exchange) postSSE(l *lease) {
	m := x.read()
	if m == nil {
		return
	}
	l.mu.Lock()
	out := l.standing
	l.mu.Unlock()
	if work := l.receive(l.ctx, m, out); work != nil {
		calls, inFlight := x.calls, &x.inFlight
		calls.add(1)
		inFlight.Add(1)
		go func() {
			defer calls.add(-1)
			defer inFlight.Add(-1)
			work()
		}()
	}
	x.w.WriteHeader(http.StatusAccepted)
}
