package mcp

import (
	"context"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/engine"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/storage"
)

const (
	// firstProgress is late enough that a call which fails at once, because nobody is attached, sends none.
	firstProgress = 200 * time.Millisecond
	// progressEvery is well inside the 30 s after which the least patient clients give up on a call.
	progressEvery = 5 * time.Second
)

// callTool is the handler of every tool.
func (s *Server) callTool(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	caller := s.caller
	if caller.Identity != storage.StdioIdentity { // which has nobody to share the database's slots with
		ctx = engine.WithIdentity(ctx, caller.Identity)
	}
	info := request.ClientInfo()
	s.noteRequest(ctx, request.Session, info, 1)
	if info != nil {
		caller.Client = clipName(info.Name)
	}

	var waiting sync.WaitGroup
	defer waiting.Wait() // no progress may follow the response
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	caller.Waiting = sync.OnceFunc(func() {
		waiting.Go(func() { s.reportProgress(ctx, request, cancel) })
	})

	inClient := &elicitation{tickets: &s.tickets, request: request}
	if showsForms(request.ClientCapabilities()) {
		caller.InClient = inClient
	}
	caller.Answered = isStateless(request) && request.Params.RequestState != ""

	reply := tools.Call(ctx, s.service.Gate, caller, request.Params.Name, request.Params.Arguments)
	if reply.JSON == nil && inClient.question != nil {
		return inClient.question, nil
	}
	text := &sdk.TextContent{Text: string(reply.JSON)}
	return &sdk.CallToolResult{Content: []sdk.Content{text}, IsError: reply.Failed}, nil
}

func isStateless(request *sdk.CallToolRequest) bool {
	return request.ProtocolVersion() >= StatelessRevision
}

// reportProgress keeps a client from timing out while a person decides. It withdraws the call if the client leaves.
func (s *Server) reportProgress(ctx context.Context, request *sdk.CallToolRequest, withdraw func()) {
	pause := firstProgress
	for step := 1.0; ; step++ {
		select {
		case <-time.After(pause):
		case <-s.input.Done():
			withdraw()
			return
		case <-ctx.Done():
			return
		}
		pause = progressEvery
		if token := request.Params.GetProgressToken(); token != nil {
			// If the client has gone, the call's context ends too.
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token,
				Progress:      step,
				Message:       "Waiting for a person to approve this write",
			})
		}
	}
}

// textResult is a tool's result as plain structs. The SDK's own types have MarshalJSON methods, and encoding/json
// scans the output of each again, which for a large reply takes longer than the query.
type textResult struct {
	sdk.ResultBase
	Content    []textBlock `json:"content"`
	IsError    bool        `json:"isError,omitempty"`
	ResultType string      `json:"resultType,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// flatten converts a result of callTool to a textResult, unless it is a question for the client.
func flatten(result *sdk.CallToolResult, request *sdk.CallToolRequest) sdk.Result {
	if result.InputRequests != nil {
		return result
	}
	text := result.Content[0].(*sdk.TextContent).Text
	flat := &textResult{Content: []textBlock{{Type: "text", Text: text}}, IsError: result.IsError}
	if isStateless(request) {
		flat.ResultType = "complete"
	}
	return flat
}
