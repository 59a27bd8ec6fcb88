package admin

import (
	"io"

	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp"
)

// Server makes an MCP server over these stores. Its ListenHTTP serves from this process until it is closed.
func (a *Admin) Server(version string, lean bool) *mcp.Service {
	return &mcp.Service{Gate: a.gate, Presence: a, Version: version, Lean: lean}
}

// Clients lists the MCP clients that are attached to these stores, through any process and transport.
func (a *Admin) Clients() []approval.Client { return approval.Clients(a.paths.Dir()) }

// Announce shows the operator an MCP server's clients until the result is closed.
func (a *Admin) Announce(clients func() []approval.Client) io.Closer {
	announced, err := approval.Announce(a.paths.Dir(), clients)
	if err != nil {
		return io.NopCloser(nil) // a server works as well without
	}
	return announced
}
