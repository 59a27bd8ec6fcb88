// Package mcp is the way in for a client: the tools on the official SDK, and the stdio server. The SDK owns the
// messages, sessions, transports and protocol revisions. Package server adds HTTP.
package mcp

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/gate"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/storage"
)

// Limits of every transport.
const (
	// MaxMessageBytes bounds one line of stdio, and one HTTP body.
	MaxMessageBytes = 16 << 20
	// MaxInFlight bounds the unanswered requests of one stdio client, or of one token.
	MaxInFlight = 1024
	// MaxBatch bounds the messages of one JSON-RPC batch.
	MaxBatch = 100
	// IdleTimeout is how long an HTTP client with no request or stream open still counts as attached.
	IdleTimeout = 30 * time.Minute
	// StopTimeout bounds the wait, at shutdown, for stopped calls to roll back and be recorded.
	StopTimeout = 5 * time.Second
)

// StatelessRevision is the first protocol revision that has no handshake: each request says who sends it.
const StatelessRevision = "2026-07-28"

// cacheScope keeps a shared cache from showing one caller's tools or connections to another.
const cacheScope = "private"

// Presence shows the operator which clients are attached.
type Presence interface {
	Announce(clients func() []storage.Client) io.Closer
}

// Service is what all callers share.
type Service struct {
	Gate     *gate.Gate
	Presence Presence
	Version  string
	Lean     bool // list only the tools that save a model's tokens
}

// Server is the SDK's server for one caller: the stdio client, or every client of one token.
type Server struct {
	*sdk.Server
	service *Service
	caller  gate.Caller
	// input ends when a stdio client closes its input, and can therefore no longer cancel or answer anything.
	input context.Context
	// send is the SDK's handler of outgoing requests and notifications.
	send    sdk.MethodHandler
	tickets tickets
	clients attachedClients
}

// NewServer makes the server for a caller.
func (s *Service) NewServer(caller gate.Caller) *Server {
	server := &Server{service: s, caller: caller, input: context.Background()}
	server.Server = sdk.NewServer(
		&sdk.Implementation{Name: "drawbridge", Title: "Drawbridge", Version: s.Version},
		&sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}}},
	)
	// The raw AddTool passes the arguments on as they came, which keeps integers exact. Every tool can be called
	// whether it is listed or not, and listTools has the schemas, which depend on the saved connections.
	anyObject := &jsonschema.Schema{Type: "object"}
	for _, name := range tools.Names() {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: anyObject}, server.callTool)
	}
	server.AddReceivingMiddleware(recoverPanic, server.dispatch)
	server.AddSendingMiddleware(server.watchSubscriptions)
	return server
}

// recoverPanic turns a panic into an error reply. The SDK would let it end the process.
func recoverPanic(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a request panicked", "method", method, "cause", cause)
				result, err = nil, errorf(jsonrpc.CodeInternalError, "an internal error stopped this request")
			}
		}()
		return next(ctx, method, request)
	}
}

// dispatch adds to the SDK's handlers whatever depends on the caller and on the rules as they are now.
func (s *Server) dispatch(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		switch request := request.(type) {
		case *sdk.CallToolRequest:
			if !tools.Exists(request.Params.Name) {
				_, _ = s.callTool(ctx, request) // records the attempt; the SDK then answers with -32602
			}
		case *sdk.ListToolsRequest:
			s.noteRequest(ctx, request.Session, request.ClientInfo(), 0)
			return s.listTools(ctx)
		}
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		switch result := result.(type) {
		case *sdk.CallToolResult:
			return flatten(result, request.(*sdk.CallToolRequest)), nil
		case *sdk.InitializeResult:
			// The SDK goes by the revision that the client asked for, even when they agreed on an older one.
			request.GetParams().(*sdk.InitializeParams).ProtocolVersion = result.ProtocolVersion
			s.startSession(ctx, request.GetSession().(*sdk.ServerSession))
			result.Instructions = tools.Instructions(ctx, s.service.Gate, s.caller)
		case *sdk.DiscoverResult:
			result.Instructions = tools.Instructions(ctx, s.service.Gate, s.caller)
			result.CacheScope = cacheScope
		}
		return result, nil
	}
}

// startSession shows a session to the operator and tells it of changes to its tools, until it ends.
func (s *Server) startSession(ctx context.Context, session *sdk.ServerSession) {
	s.clients.add(session)
	s.noteRequest(ctx, session, session.InitializeParams().ClientInfo, 0)
	// Not derived from ctx, or the SDK would send the notifications down the finished initialize request's stream.
	lifetime, end := context.WithCancel(context.Background())
	s.watchTools(lifetime, session, nil)
	go func() {
		_ = session.Wait() // why it ended makes no difference
		end()
		s.clients.remove(session)
	}()
}

// StopWith returns a context that also ends with lifetime. The SDK detaches a request's context from its transport's.
func StopWith(ctx, lifetime context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(lifetime, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// WaitUntil returns once done is true, or the limit has passed.
func WaitUntil(limit time.Duration, done func() bool) {
	for end := time.Now().Add(limit); !done() && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

// Poll calls check twice a second until ctx ends. It is how a server learns of another process's changes.
func Poll(ctx context.Context, check func()) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			check()
		}
	}
}
