// Package gate is the only way from a client to a database: guard, policy, approval, run, audit.
package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// Store holds the connections and their rules, and what each database held when it was last surveyed.
type Store interface {
	Snapshot(ctx context.Context) (*storage.Snapshot, error)
	Inventory(ctx context.Context, connectionID string) (storage.Inventory, error)
	SaveInventory(ctx context.Context, connectionID string, inventory storage.Inventory) error
}

// Log is the audit. A record survives the process once Append returns, and a power cut once AppendDurably does.
type Log interface {
	Append(ctx context.Context, record *audit.Record) error
	AppendDurably(ctx context.Context, record *audit.Record) error
}

// Databases opens connections' databases, and keeps their mask keys.
type Databases interface {
	Engine(connection *storage.Connection) (engine.Engine, error)
	MaskKey(ctx context.Context, connection *storage.Connection) (string, error)
}

// Parts are what a gate works with.
type Parts struct {
	Store    Store
	Audit    Log
	Pool     Databases
	Undo     Journal
	Approver approval.Asker
}

// Gate serves calls. It is safe for concurrent use.
type Gate struct {
	parts  Parts
	caches sync.Map // a *connectionCache for each connection's ID
}

// New makes a gate.
func New(parts Parts) *Gate { return &Gate{parts: parts} }

// Snapshot returns the connections and rules as they are now.
func (g *Gate) Snapshot(ctx context.Context) (*storage.Snapshot, error) {
	return g.parts.Store.Snapshot(ctx)
}

// Do is a call's whole life. Whatever the work does, the call is on record before its reply leaves, and a
// call that cannot be recorded has no answer.
func (g *Gate) Do(ctx context.Context, call Call, work func(context.Context, *Request) ([]byte, error)) Reply {
	r := g.NewRequest(call)
	answer, err := contain(func() ([]byte, error) { return work(ctx, r) })
	// A call that its client has cancelled is recorded too.
	auditErr := g.parts.Audit.Append(context.WithoutCancel(ctx), r.auditRecord(err))
	if auditErr != nil && r.phase != committing {
		err = fault.New(fault.Unavailable, "this call could not be recorded, so it has no answer").
			WithHint("Tell the operator: %v", auditErr)
	}
	switch {
	case errors.Is(err, ErrAskedClient):
		return Reply{}
	case err != nil:
		return failure(r.withTrueHint(fault.From(err)))
	}
	return Reply{JSON: answer}
}

// NewRequest starts a call that nothing records. It is for the operator, who looks through a client's eyes.
func (g *Gate) NewRequest(call Call) *Request {
	return &Request{gate: g, call: call, record: audit.Record{
		Time: time.Now(), Client: call.Client, Identity: call.Identity, Role: call.Roles.String(), Tool: call.Tool,
	}}
}

// contain turns a panic into a refusal.
func contain(work func() ([]byte, error)) (answer []byte, err error) {
	defer fault.Contain(&err)
	return work()
}

func failure(err *fault.Error) Reply {
	type body struct {
		Code    fault.Code `json:"code"`
		Message string     `json:"message"`
		Hint    string     `json:"hint,omitempty"`
	}
	shown := body{err.Code, clip(err.Error(), longestMessage), clip(err.Hint.String(), longestMessage)}
	text, _ := engine.Marshal(map[string]body{"error": shown}) // strings always encode
	return Reply{JSON: text, Failed: true, Err: err}
}

// longestMessage keeps an error that quotes a huge value or name from flooding a reply or the audit.
const longestMessage = 4000

func clip(text string, width int) string {
	if len(text) <= width {
		return text
	}
	return string(engine.Cell{Kind: engine.TextCell, Bytes: []byte(text[:width])}.Shortened(width).Bytes) + "…"
}
