// Package mcp speaks MCP over stdio, streamable HTTP and SSE.
//
// The transports feed a session. A session answers tools/list and tools/call itself, so that a reply is escaped
// once and written once, and keeps its own subscriptions, of which the SDK allows only one. It hands every other
// request to the SDK, which owns the handshake and the protocol revisions.
package mcp

import (
	"context"
	"io"
	"sync"
	"time"

	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
)

// Limits of every transport.
const (
	// MaxMessageBytes bounds one line of stdio, and one HTTP body.
	MaxMessageBytes = 16 << 20
	// MaxInFlight bounds the unanswered requests of one stdio client, or of one token.
	MaxInFlight = 1024
	// MaxBatch bounds the messages of one JSON-RPC batch.
	MaxBatch = 100
)

// pollEvery is how often the stores are looked at for another process's changes.
const pollEvery = 500 * time.Millisecond

// Presence shows the operator which clients are attached.
type Presence interface {
	Announce(clients func() []approval.Client) io.Closer
}

// Service serves one set of stores. It must not be copied once in use.
type Service struct {
	Gate     *gate.Gate
	Presence Presence
	Version  string
	Lean     bool

	tickets     tickets
	membersOnce sync.Once
	members     string
}

func poll(ctx context.Context, look func()) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			look()
		}
	}
}
