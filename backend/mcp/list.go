package mcp

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/fault"
	"drawbridge/backend/mcp/tools"
)

// cacheScope keeps a shared cache from showing one caller's tools or connections to another.
const cacheScope = "private"

type listedTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations annotations     `json:"annotations"`
}

// annotations spend no token on what cannot matter: a read-only tool has no destructiveHint.
type annotations struct {
	ReadOnly    bool  `json:"readOnlyHint,omitempty"`
	Destructive *bool `json:"destructiveHint,omitempty"`
}

func (s *session) tools(ctx context.Context) (json.RawMessage, error) {
	all, err := tools.List(ctx, s.server.Gate, s.caller, s.server.Lean)
	if err != nil {
		return nil, err
	}
	listed := make([]listedTool, len(all))
	for i, tool := range all {
		listed[i] = listedTool{tool.Name, tool.Description, tool.InputSchema, annotations{ReadOnly: tool.ReadOnly}}
		if !tool.ReadOnly {
			listed[i].Annotations.Destructive = &tool.Destructive
		}
	}
	return encode(listed), nil
}

func (r *request) listTools(ctx context.Context) {
	listed, err := r.session.tools(ctx)
	if err != nil {
		fail(r, r.ID, problemf(jsonrpc.CodeInternalError, "%v", fault.From(err)))
		return
	}
	r.session.listed.Store(&listed)
	result := object{"tools": listed}
	if r.stateless() {
		result["resultType"], result["_meta"] = "complete", r.session.server.resultMeta()
		result["ttlMs"], result["cacheScope"] = 0, cacheScope
	}
	succeed(r, r.ID, result)
}

// resultMeta names the server, as each result of the stateless revision should.
func (s *Service) resultMeta() object {
	return object{sdk.MetaKeyServerInfo: clientInfo{Name: serverName, Version: s.Version}}
}
