package admin

import (
	"context"
	"io"
	"os"

	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage"
)

// approvalStore holds approval requests and heartbeats.
type approvalStore interface {
	approval.Store
	Close() error
}

// AttachApprover makes this process an approver until the inbox is closed. by is "window" or "terminal".
func (a *Admin) AttachApprover(ctx context.Context, by string) (*approval.Inbox, error) {
	return a.broker.Attach(ctx, by)
}

// ApproveAtTerminal puts each request to the person at a terminal, until they leave or the context ends.
func (a *Admin) ApproveAtTerminal(ctx context.Context, in, out *os.File) error {
	return a.broker.RunTerminal(ctx, in, out)
}

// Announce shows the operator an MCP server's clients until the result is closed.
func (a *Admin) Announce(clients func() []storage.Client) io.Closer {
	return a.broker.Announce(clients)
}

// AttachedClients lists the MCP clients that are attached to these stores, through any process and transport.
func (a *Admin) AttachedClients(ctx context.Context) ([]storage.Client, error) {
	return a.broker.Clients(ctx)
}
