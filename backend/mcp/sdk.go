package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/mcp/tools"
)

const serverName = "drawbridge"

// sdkLink is the SDK's transport: a connection in memory to the one session that it serves.
type sdkLink struct {
	session  *session
	incoming chan jsonrpc.Message
	waiting  sync.Map // from a request's jsonrpc.ID to the channel for its response
}

// link starts the session's SDK server when it is first needed. It ends with the session.
func (s *session) link() (*sdkLink, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sdk != nil {
		return s.sdk, nil
	}
	link := &sdkLink{session: s, incoming: make(chan jsonrpc.Message)}
	server := sdk.NewServer(&sdk.Implementation{Name: serverName, Title: "Drawbridge", Version: s.server.Version}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}},
	})
	server.AddReceivingMiddleware(s.addInstructions)
	if _, err := server.Connect(s.ctx, link, nil); err != nil {
		return nil, err
	}
	s.sdk = link
	return link, nil
}

// addInstructions words them when they are asked for: they name this caller's connections as they are now.
func (s *session) addInstructions(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		switch result := result.(type) {
		case *sdk.InitializeResult:
			result.Instructions = tools.Instructions(ctx, s.server.Gate, s.caller)
		case *sdk.DiscoverResult:
			result.Instructions, result.CacheScope = tools.Instructions(ctx, s.server.Gate, s.caller), cacheScope
		}
		return result, nil
	}
}

// askSDK hands a request to the SDK, and waits for its response.
func (s *session) askSDK(ctx context.Context, m *message) (json.RawMessage, *jsonrpc.Error) {
	decoded, err := jsonrpc.DecodeMessage(m.raw)
	request, ok := decoded.(*jsonrpc.Request)
	if err != nil || !ok || !request.IsCall() {
		return nil, problemf(jsonrpc.CodeInvalidRequest, "this is not a JSON-RPC request")
	}
	link, err := s.link()
	if err != nil {
		return nil, asProblem(err)
	}
	responses := make(chan *jsonrpc.Response, 1)
	if _, taken := link.waiting.LoadOrStore(request.ID, responses); taken {
		return nil, problemf(jsonrpc.CodeInvalidRequest, "a request with this id is still running")
	}
	defer link.waiting.Delete(request.ID)
	link.pass(request)
	select {
	case response := <-responses:
		return response.Result, asProblem(response.Error)
	case <-ctx.Done():
		return nil, problemf(jsonrpc.CodeInternalError, "the session has ended")
	}
}

// asProblem gives a code to the SDK's plain errors, which all concern the order of the handshake.
func asProblem(err error) *jsonrpc.Error {
	if err == nil {
		return nil
	}
	if coded, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return &jsonrpc.Error{Code: coded.Code, Message: err.Error(), Data: coded.Data}
	}
	return problemf(jsonrpc.CodeInvalidRequest, "%v", err)
}

func (l *sdkLink) pass(message jsonrpc.Message) {
	select {
	case l.incoming <- message:
	case <-l.session.ctx.Done():
	}
}

func (l *sdkLink) Connect(context.Context) (sdk.Connection, error) { return l, nil }

func (l *sdkLink) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.incoming:
		return message, nil
	case <-l.session.ctx.Done():
		return nil, io.EOF
	}
}

// Write gets only responses, as nothing that the SDK serves here notifies.
func (l *sdkLink) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		if responses, ok := l.waiting.Load(response.ID); ok {
			select {
			case responses.(chan *jsonrpc.Response) <- response:
			default:
			}
		}
	}
	return nil
}

func (l *sdkLink) Close() error { return nil }

func (l *sdkLink) SessionID() string { return "" }
