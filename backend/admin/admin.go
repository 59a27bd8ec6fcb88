// Package admin is every action of the operator, once, for both the window and the command line.
package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/user"
	"slices"
	"strings"
	"unicode/utf8"

	"drawbridge/backend/connect"
	"drawbridge/backend/connect/secret"
	"drawbridge/backend/fault"
	"drawbridge/backend/fault/printable"
	"drawbridge/backend/gate"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/storage/sqlite"
)

// Options say who is using the stores.
type Options struct {
	// Client is what the audit records as the source of the operator's changes: "command line" or "window".
	Client string
	// Prompt asks for the vault's master password. It may be nil.
	Prompt func() (string, error)
	// Approver decides on destructive writes. Nil sends them to the window or to a terminal.
	Approver approval.Asker
}

// Admin is the whole product over one set of stores. It is safe for concurrent use.
type Admin struct {
	paths     storage.Paths
	store     settingsStore
	audit     auditLog
	journal   journal
	approvals approvalStore
	broker    *approval.Broker
	secrets   *secret.Keeper
	pool      *connect.Pool
	gate      *gate.Gate

	client, identity string // of the actor
}

// settingsStore holds connections, rules, shields, tokens and inventories.
type settingsStore interface {
	gate.Store
	// Change commits all that change did, unless it fails. No other process changes the store meanwhile.
	Change(ctx context.Context, change func(before *storage.Snapshot, edit storage.Edit) error) error
	Close() error
}

// Actor is who the audit names as the source of an operator's action.
type Actor struct {
	// Client is the way in, such as "command line" or "window".
	Client string
	// Identity is the person. Empty stands for the user that runs this process.
	Identity string
}

// As returns a view of the same stores that acts as someone else. It is cheap enough to make for each call, and
// needs no Close.
func (a *Admin) As(actor Actor) *Admin {
	view := *a
	view.client, view.identity = cmp.Or(actor.Client, a.client), actor.Identity
	return &view
}

// Open opens the stores and wires the parts. It contacts no database.
func Open(paths storage.Paths, options Options) (*Admin, error) {
	a := &Admin{paths: paths, client: cmp.Or(options.Client, "drawbridge")}
	var err error
	if a.store, err = sqlite.OpenStore(paths); err != nil {
		return nil, err
	}
	if a.audit, err = sqlite.OpenLog(paths.Audit); err != nil {
		return nil, errors.Join(err, a.store.Close())
	}
	a.approvals = sqlite.NewApprovals(paths.Approvals())
	a.broker = approval.NewBroker(a.approvals)
	if options.Approver == nil {
		options.Approver = a.broker
	}
	a.secrets = secret.New(paths.Dir(), options.Prompt)
	a.pool = connect.NewPool(a.secrets, paths)
	a.pool.Follow(func() ([]storage.Connection, error) { return a.Connections(context.Background()) })
	a.journal = openJournal(paths)
	a.gate = gate.New(gate.Parts{
		Store: a.store, Audit: a.audit, Pool: a.pool, Undo: a.journal, Approver: options.Approver,
	})
	return a, nil
}

// Paths returns where the stores are.
func (a *Admin) Paths() storage.Paths { return a.paths }

// Snapshot returns the connections, rules and tokens as they are now. The caller must not change them.
func (a *Admin) Snapshot(ctx context.Context) (*storage.Snapshot, error) {
	return a.store.Snapshot(ctx)
}

// Gate returns the way in for clients, for an MCP server over these stores.
func (a *Admin) Gate() *gate.Gate { return a.gate }

// Close closes the databases and the stores.
func (a *Admin) Close() error {
	a.pool.Close()
	return errors.Join(a.approvals.Close(), a.journal.Close(), a.audit.Close(), a.store.Close())
}

// operatorRecord starts the audit record of something that the operator did.
func (a *Admin) operatorRecord(tool, connection string) *audit.Record {
	return &audit.Record{
		Client: a.client, Identity: cmp.Or(a.identity, systemUser()),
		Connection: connection, Tool: tool, Outcome: audit.OK,
	}
}

func systemUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "operator"
}

// change is an edit of the stores, with the lines that describe it.
type change struct {
	storage.Edit
	// Before is what the stores held when the change began.
	Before *storage.Snapshot

	lines map[string][]string // by connection name
	saved *storage.Connection // the connection that was added or updated, if any
}

// note describes one part of the change. The connection is empty for a part that concerns none.
func (c *change) note(connection, format string, args ...any) {
	c.lines[connection] = append(c.lines[connection], fmt.Sprintf(format, args...))
}

func (c *change) AddConnection(connection *storage.Connection) error {
	c.saved = connection
	return c.Edit.AddConnection(connection)
}

func (c *change) UpdateConnection(connection *storage.Connection) error {
	c.saved = connection
	return c.Edit.UpdateConnection(connection)
}

// connectionID returns the ID of the connection that had this name before the change, or has it after.
func (c *change) connectionID(name string) string {
	if c.saved != nil && c.saved.Name == name {
		return c.saved.ID
	}
	if connection := c.Before.Connection(name); connection != nil {
		return connection.ID
	}
	return ""
}

// change makes an edit, with one audit record for each connection that it notes. The records are durable before
// the edit commits, so a change that cannot be recorded does not happen.
func (a *Admin) change(ctx context.Context, tool string, edit func(*change) error) error {
	var recorded []*audit.Record
	err := a.store.Change(ctx, func(before *storage.Snapshot, e storage.Edit) error {
		c := &change{Edit: e, Before: before, lines: map[string][]string{}}
		if err := edit(c); err != nil {
			return err
		}
		for _, connection := range slices.Sorted(maps.Keys(c.lines)) {
			record := a.operatorRecord(tool, connection)
			record.ConnectionID = c.connectionID(connection)
			record.Detail = strings.Join(c.lines[connection], "\n")
			if err := a.audit.AppendDurably(ctx, record); err != nil {
				return err
			}
			recorded = append(recorded, record)
		}
		return nil
	})
	if err == nil {
		return nil
	}
	for _, record := range recorded {
		failure := a.operatorRecord(tool, record.Connection)
		failure.ConnectionID = record.ConnectionID
		failure.Follows = record.ID
		failure.Outcome = string(fault.From(err).Code)
		failure.Detail = "not saved: " + err.Error()
		_ = a.audit.Append(context.WithoutCancel(ctx), failure) // the caller hears of the first error
	}
	return err
}

const maxName = 64

// checkName is for the names of connections, roles and tokens. Its error does not repeat the text, which may be a
// URL with a password that was typed in the wrong place.
func checkName(what, name string) error {
	plain := name == printable.Line(name) && name == strings.TrimSpace(name) && !strings.ContainsAny(name, `/\:=*"`)
	if name == "" || !plain || name[0] == '-' || utf8.RuneCountInString(name) > maxName {
		return fault.New(fault.Invalid, "that cannot be the name of a %s", what).
			WithHint(`A name has 1 to %d visible characters, holds none of / \ : = * " and does not start with a dash.`,
				maxName).WithID("name.invalid")
	}
	return nil
}
