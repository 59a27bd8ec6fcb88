package mcp

import (
	"context"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/backend/storage"
)

type transportKey struct{}

// WithTransport names the transport of the sessions that start under this context, for the operator's list of clients.
func WithTransport(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, transportKey{}, name)
}

// attachedClients is what the operator sees of one caller's clients.
type attachedClients struct {
	mutex    sync.Mutex
	sessions map[*sdk.ServerSession]*storage.Client
	// stateless stands for all the requests that belong to no session.
	stateless storage.Client
}

func (a *attachedClients) add(session *sdk.ServerSession) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.sessions == nil {
		a.sessions = map[*sdk.ServerSession]*storage.Client{}
	}
	a.sessions[session] = &storage.Client{}
}

func (a *attachedClients) remove(session *sdk.ServerSession) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	delete(a.sessions, session)
}

// noteRequest updates what the operator sees of a client. info is nil if the client gave no name.
func (s *Server) noteRequest(ctx context.Context, session *sdk.ServerSession, info *sdk.Implementation, calls int64) {
	s.clients.mutex.Lock()
	defer s.clients.mutex.Unlock()
	client := s.clients.sessions[session]
	if client == nil {
		client = &s.clients.stateless
	}
	client.LastSeen = time.Now()
	client.Calls += calls
	if client.Since.IsZero() {
		client.Since = client.LastSeen
		client.Identity, client.Role = s.caller.Identity, s.caller.Roles.String()
		client.Transport, _ = ctx.Value(transportKey{}).(string)
	}
	if info != nil {
		client.Name, client.Version = clipName(info.Name), clipName(info.Version)
	}
}

// Clients lists the open sessions. Stateless requests count as one more client, over HTTP until they idle out.
func (s *Server) Clients() []storage.Client {
	s.clients.mutex.Lock()
	defer s.clients.mutex.Unlock()
	var clients []storage.Client
	stateless := s.clients.stateless
	if stateless.Identity == storage.StdioIdentity || time.Since(stateless.LastSeen) < IdleTimeout {
		clients = append(clients, stateless)
	}
	for _, client := range s.clients.sessions {
		if !client.Since.IsZero() {
			clients = append(clients, *client)
		}
	}
	return clients
}

// clipName keeps a client from filling the audit or a prompt with its name.
func clipName(name string) string {
	const maxBytes = 120
	return strings.ToValidUTF8(name[:min(len(name), maxBytes)], "")
}
