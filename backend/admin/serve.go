package admin

import (
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp"
)

// Server makes an MCP server over these stores. Its ListenHTTP serves from this process until it is closed.
func (a *Admin) Server(version string, lean bool) *mcp.Server {
	return &mcp.Server{Gate: a.gate, Store: a.store, Dir: a.paths.Dir(), Version: version, Lean: lean}
}

// Clients lists the MCP clients that are attached to these stores, through any process and transport.
func (a *Admin) Clients() []approval.Client { return approval.Clients(a.paths.Dir()) }
