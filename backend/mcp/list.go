package mcp

import (
	"context"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/fault"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/storage"
)

// toolList is the SDK's result with our own tools. The SDK's would add hints that are false, which cost tokens.
type toolList struct {
	sdk.ListToolsResult
	Tools []tools.Tool `json:"tools"`
}

func (s *Server) listTools(ctx context.Context) (sdk.Result, error) {
	listed, err := tools.List(ctx, s.service.Gate, s.caller, s.service.Lean)
	if err != nil {
		return nil, errorf(jsonrpc.CodeInternalError, "%v", fault.From(err))
	}
	result := &toolList{Tools: listed}
	result.CacheScope = cacheScope
	return result, nil
}

func (s *Server) toolsIn(snapshot *storage.Snapshot) []tools.Tool {
	return tools.ListFor(snapshot, s.caller.Roles, s.service.Lean)
}

// watchSubscriptions starts to watch the tools for each subscription to them that the SDK accepts. That is how a
// client of the stateless revision asks for list_changed.
func (s *Server) watchSubscriptions(next sdk.MethodHandler) sdk.MethodHandler {
	s.send = next
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		accepted, _ := request.GetParams().(*sdk.SubscriptionsAcknowledgedParams)
		if accepted != nil && accepted.Notifications.ToolsListChanged {
			s.watchTools(ctx, request.GetSession().(*sdk.ServerSession), accepted.Meta)
		}
		return next(ctx, method, request)
	}
}

// watchTools sends list_changed whenever any process changes the caller's tools, from now until ctx ends. It keeps
// trying while the client has no stream open. meta names the subscription, if there is one.
func (s *Server) watchTools(ctx context.Context, session *sdk.ServerSession, meta sdk.Meta) {
	notification := &sdk.ServerRequest[*sdk.ToolListChangedParams]{
		Session: session,
		Params:  &sdk.ToolListChangedParams{Meta: meta},
	}
	last, _ := s.service.Gate.Snapshot(ctx) // nil while the stores are broken, which each call will report
	changed := false
	go Poll(ctx, func() {
		if snapshot, err := s.service.Gate.Snapshot(ctx); err == nil && snapshot != last {
			changed = changed || last == nil || !reflect.DeepEqual(s.toolsIn(last), s.toolsIn(snapshot))
			last = snapshot
		}
		if changed {
			_, err := s.send(ctx, "notifications/tools/list_changed", notification)
			changed = err != nil
		}
	})
}
