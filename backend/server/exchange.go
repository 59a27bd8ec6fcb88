package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/mcp"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
	// exchangeKey finds the exchange in auth.TokenInfo.Extra, which the SDK hands to each message's handler.
	exchangeKey = "exchange"
)

// An exchange is one authenticated HTTP request.
type exchange struct {
	token   *token
	w       http.ResponseWriter
	r       *http.Request
	session *session // the session that this request starts, if any
	// lifetime ends when the client hangs up, the session ends or the token is revoked.
	lifetime context.Context
}

func exchangeOf(info *auth.TokenInfo) *exchange { return info.Extra[exchangeKey].(*exchange) }

// serveMCP applies a token's limits to a request, and passes it to the SDK's handler for its transport.
func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) {
	x := exchangeOf(auth.TokenInfoFromContext(r.Context()))
	x.w, x.r = w, r
	path := strings.TrimSuffix(r.URL.Path, "/")
	if path != streamablePath && path != ssePath {
		refuse(w, http.StatusNotFound, "MCP is served at %s, and over SSE at %s", streamablePath, ssePath)
		return
	}
	if !x.admit(1) {
		return
	}
	defer x.token.inFlight.Add(-1)
	message := x.readMessage()
	if message == nil {
		return
	}
	if others := len(message.Batch) - 1; others > 0 {
		if !x.admit(others) {
			return
		}
		defer x.token.inFlight.Add(-int64(others))
	}
	switch {
	case path == streamablePath:
		x.serveStreamable(message)
	case r.Method == http.MethodGet:
		x.inNewSession(streamableMode{}, x.token.sse, "sse")
	default:
		x.token.sse.ServeHTTP(w, r)
	}
}

// admit counts messages against the token's rate and as in flight. If either is past its limit, it answers with 429.
func (x *exchange) admit(messages int) bool {
	t := x.token
	switch {
	case t.inFlight.Add(int64(messages)) > mcp.MaxInFlight:
		x.tooMany("this token has %d requests open", mcp.MaxInFlight)
	case !t.rate.AllowN(time.Now(), messages):
		x.tooMany("a token may send %d requests a second", t.rate.Burst())
	default:
		return true
	}
	t.inFlight.Add(-int64(messages))
	return false
}

func (x *exchange) tooMany(format string, limit int) {
	x.w.Header().Set("Retry-After", "1")
	refuse(x.w, http.StatusTooManyRequests, format, limit)
}

// readMessage checks a POST's body, and puts it back for the SDK. It returns nil if it has answered the request.
func (x *exchange) readMessage() *mcp.Message {
	if x.r.Method != http.MethodPost {
		return &mcp.Message{}
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, mcp.MaxMessageBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		reject(x.w, http.StatusRequestEntityTooLarge, mcp.RejectTooLarge(body, nil))
		return nil
	}
	if err != nil {
		refuse(x.w, http.StatusBadRequest, "the body did not arrive whole")
		return nil
	}
	message, rejection := mcp.Check(body)
	if rejection != nil {
		reject(x.w, http.StatusBadRequest, rejection)
		return nil
	}
	x.r.Body = io.NopCloser(bytes.NewReader(message.JSON))
	return message
}

func (x *exchange) serveStreamable(message *mcp.Message) {
	const transport = "streamable-http"
	header := x.r.Header
	id, revision := header.Get(sessionHeader), header.Get(revisionHeader)
	mode := streamableMode{
		stateless: max(revision, message.Params.Meta.Revision) >= mcp.StatelessRevision,
		plainJSON: !strings.Contains(strings.Join(header.Values("Accept"), ","), eventStream),
	}
	// The SDK would refuse a client that takes only JSON, such as `curl --json`.
	header.Set("Accept", "application/json, "+eventStream)

	switch {
	case mode.stateless:
		x.forward(x.token.ctx, x.token.streamable[mode], transport, !mode.plainJSON)
		return
	case id == "" && message.Method == "initialize":
		x.inNewSession(mode, x.token.streamable[mode], transport)
		return
	case id == "" && x.r.Method != http.MethodPost:
		x.w.Header().Set("Allow", http.MethodPost)
		refuse(x.w, http.StatusMethodNotAllowed, "messages are sent with POST")
		return
	case id == "":
		refuse(x.w, http.StatusBadRequest, "this request names no session: begin with initialize")
		return
	}

	found := x.token.sessions.acquire(id)
	if found == nil {
		refuse(x.w, http.StatusNotFound, "this token has no such session: initialize again")
		return
	}
	defer x.token.sessions.release(found)
	supported := revision == "" || slices.Contains(sdk.SupportedProtocolVersions(), revision)
	if x.r.Method == http.MethodDelete && supported {
		x.token.sessions.end(found) // the SDK waits for the session's calls, but does not stop them
	}
	x.forward(found.ctx, x.token.streamable[found.mode], transport, !found.mode.plainJSON)
}

func (x *exchange) inNewSession(mode streamableMode, handler http.Handler, transport string) {
	x.session = x.token.sessions.start(x.token.ctx, mode)
	if x.session == nil {
		x.tooMany("this token has %d sessions, and all are in use", x.token.sessions.limits.sessions)
		return
	}
	defer x.token.sessions.release(x.session)
	x.forward(x.session.ctx, handler, transport, false)
}

// forward passes the request to one of the SDK's handlers. What it starts is stopped when scope ends. streams says
// that the response will be an event stream, even if the SDK has not begun it yet.
func (x *exchange) forward(scope context.Context, handler http.Handler, transport string, streams bool) {
	ctx := mcp.WithTransport(x.r.Context(), transport)
	lifetime, cancel := mcp.StopWith(ctx, scope)
	defer cancel()
	x.lifetime = lifetime
	if x.r.Method == http.MethodGet { // a POST outlasts its scope, until its stopped call has answered
		ctx = lifetime
	}
	response := newResponse(x.w, streams)
	defer response.finish()
	handler.ServeHTTP(response, x.r.WithContext(ctx))
}

// tieToExchange is SDK middleware that stops a call when its exchange's lifetime ends. Streams cannot be resumed, so a
// client that hangs up has cancelled its call.
func (s *Server) tieToExchange(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		s.running.Add(1)
		defer s.running.Add(-1)
		var x *exchange
		extra := request.GetExtra()
		if extra != nil {
			x = exchangeOf(extra.TokenInfo)
		} else {
			// Over SSE the POST has been answered already, and the call belongs to the GET that opened the session.
			x = exchangeOf(auth.TokenInfoFromContext(ctx))
			x.token.inFlight.Add(1)
			defer x.token.inFlight.Add(-1)
		}
		if extra != nil && x.session != nil {
			x.token.sessions.bind(x.session, request.GetSession().(*sdk.ServerSession))
		}
		ctx, cancel := mcp.StopWith(ctx, x.lifetime)
		defer cancel()
		return next(ctx, method, request)
	}
}
