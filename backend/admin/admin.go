// Package admin is every action of the operator, once, for both the window and the command line.
package admin

import (
	"cmp"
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
	"drawbridge/backend/gate/undo"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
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
	Paths   storage.Paths
	Store   *storage.Store
	Audit   *audit.Log
	Secrets *secret.Keeper
	Pool    *connect.Pool
	Undo    *undo.Journal
	Gate    *gate.Gate

	client string
}

// Open opens the stores and wires the parts. It contacts no database.
func Open(paths storage.Paths, options Options) (*Admin, error) {
	a := &Admin{Paths: paths, Secrets: secret.New(paths.Dir(), options.Prompt), client: cmp.Or(options.Client, "drawbridge")}
	var err error
	if a.Store, err = storage.Open(paths); err != nil {
		return nil, err
	}
	if a.Audit, err = audit.Open(paths.Audit); err != nil {
		return nil, errors.Join(err, a.Store.Close())
	}
	if options.Approver == nil {
		options.Approver = approval.NewDesk(paths.Dir())
	}
	a.Pool = connect.NewPool(a.Secrets, paths)
	a.Pool.Follow(a.Connections)
	a.Undo = undo.NewJournal(paths.Undo())
	a.Gate = gate.New(gate.Parts{Store: a.Store, Audit: a.Audit, Pool: a.Pool, Undo: a.Undo, Approver: options.Approver})
	return a, nil
}

// Close closes the databases and the stores.
func (a *Admin) Close() error {
	a.Pool.Close()
	return errors.Join(a.Undo.Close(), a.Audit.Close(), a.Store.Close())
}

// operatorRecord starts the audit record of something that the operator did.
func (a *Admin) operatorRecord(tool, connection string) *audit.Record {
	identity := "operator"
	if account, err := user.Current(); err == nil {
		identity = account.Username
	}
	return &audit.Record{Client: a.client, Identity: identity, Connection: connection, Tool: tool, Outcome: audit.OK}
}

// change is an edit of the stores, with the lines that describe it.
type change struct {
	*storage.Edit
	lines map[string][]string // by connection
}

// note describes one part of the change. The connection is empty for a part that concerns none.
func (c *change) note(connection, format string, args ...any) {
	c.lines[connection] = append(c.lines[connection], fmt.Sprintf(format, args...))
}

// change makes an edit, with one audit record for each connection that it notes. The records are durable before
// the edit commits, so a change that cannot be recorded does not happen.
func (a *Admin) change(tool string, edit func(*change) error) error {
	var recorded []*audit.Record
	err := a.Store.Change(func(e *storage.Edit) error {
		c := &change{e, map[string][]string{}}
		if err := edit(c); err != nil {
			return err
		}
		for _, connection := range slices.Sorted(maps.Keys(c.lines)) {
			record := a.operatorRecord(tool, connection)
			record.Detail = strings.Join(c.lines[connection], "\n")
			if err := a.Audit.AppendDurably(record); err != nil {
				return err
			}
			recorded = append(recorded, record)
		}
		return nil
	})
	if err != nil {
		for _, record := range recorded {
			failure := a.operatorRecord(tool, record.Connection)
			failure.Outcome, failure.Follows, failure.Detail = string(fault.From(err).Code), record.ID, "not saved: "+err.Error()
			_ = a.Audit.Append(failure) // the caller hears of the first error
		}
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
			WithHint(`A name has 1 to %d visible characters, holds none of / \ : = * " and does not start with a dash.`, maxName)
	}
	return nil
}
