package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/undo"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// place tells whether a connection still leads to the same database.
func place(c *storage.Connection) string {
	return engine.Digest(fmt.Sprintf("%q %q %d %q %q", c.Engine, c.Host, c.Port, c.Instance, c.Database))
}

// keepImages stores a write that has run. One that cannot be undone is stored too, without images, so that
// undoing the last write never takes back an earlier one.
func (a *attempt) keepImages(ctx context.Context, planned *plan) (id int64, err error) {
	entry := &undo.Entry{
		ConnectionID: a.connection.ID, Connection: a.connection.Name, Place: place(a.connection), Tool: a.call.Tool,
		SQL: a.storedSQL(planned.sql), Rows: a.record.Rows, Obstacle: strings.Join(sentences(planned.noUndo), " "),
	}
	if entry.Obstacle == "" {
		if err := planned.touched.Settle(ctx); err != nil {
			return 0, err
		}
		entry.Tables = planned.touched.Tables
	}
	if err := a.gate.parts.Undo.Save(ctx, entry); err != nil {
		return 0, err
	}
	if entry.Obstacle == "" {
		a.record.Undo = entry.ID
	}
	return entry.ID, nil
}

// undoable refuses an entry that can never be reverted on this connection.
func (r *Request) undoable(ctx context.Context, entry *undo.Entry) error {
	if err := r.LoadRules(ctx); err != nil || r.connection.ID != entry.ConnectionID || place(r.connection) != entry.Place {
		return fault.New(fault.Refused, "the connection %q has been removed, or leads to another database now", entry.Connection).WithCause(err)
	}
	switch {
	case entry.Undone:
		return fault.New(fault.Refused, "write %d has been undone already, or never took effect", entry.ID)
	case entry.Obstacle != "":
		return fault.New(fault.Refused, "write %d cannot be undone: %s", entry.ID, entry.Obstacle)
	}
	return nil
}

// CheckUndo tells whether a write could be undone now.
func (g *Gate) CheckUndo(ctx context.Context, entry *undo.Entry) error {
	r := g.NewRequest(Call{Connection: entry.Connection})
	if err := r.undoable(ctx, entry); err != nil {
		return err
	}
	return r.retry(ctx, reading, func(ctx context.Context, a *attempt) error {
		return a.explainUndo(ctx, entry, undo.Verify(ctx, a.Dialect, a.session, entry))
	})
}

// explainUndo looks into rows that are not as their write left them. A kill next to a commit, the write's or its
// undo's, leaves an entry whose rows are all as they were before. It must not hold up the entries behind it.
func (a *attempt) explainUndo(ctx context.Context, entry *undo.Entry, refusal error) error {
	if !fault.Is(refusal, fault.Changed) || !undo.IsBack(ctx, a.reader(), entry) {
		return refusal
	}
	if newest, err := a.gate.parts.Undo.SetAside(ctx, entry.ID); err != nil || !newest {
		return cmp.Or(err, refusal) // a later write may be what put the rows back
	}
	return fault.New(fault.Changed, "write %d has been undone already, or never took effect: the rows that it changed are as they were before", entry.ID).
		WithHint("From now on, `drawbridge undo --last` goes to the write before it.")
}

// Undo takes a write back, all or nothing, and on the record. No tool leads here: it is the operator's alone.
func (g *Gate) Undo(ctx context.Context, operator Caller, entry *undo.Entry) error {
	reply := g.Do(ctx, Call{Caller: operator, Tool: "undo", Connection: entry.Connection}, func(ctx context.Context, r *Request) ([]byte, error) {
		r.record.Detail, r.record.Rows = fmt.Sprintf("undo of write %d: %s", entry.ID, entry.SQL), entry.Rows
		if err := r.undoable(ctx, entry); err != nil {
			return nil, err
		}
		r.limits.TimeoutSeconds *= undoPatience
		err := r.revert(ctx, entry, false)
		// The first error names the cause best, unless the second try got as far as its commit.
		if fault.Is(err, fault.Database) && r.record.Follows == 0 {
			if second := r.revert(ctx, entry, true); second == nil || r.record.Follows != 0 {
				err = second
			}
		}
		return nil, err
	})
	if reply.Failed {
		return reply.Err
	}
	return g.parts.Undo.Retire(context.WithoutCancel(ctx), entry.ID)
}

func (r *Request) revert(ctx context.Context, entry *undo.Entry, tangled bool) error {
	return r.retry(ctx, writing, func(ctx context.Context, a *attempt) error {
		var untangle undo.Untangle
		if tangled {
			untangle = func(relation *engine.Relation, column string) bool {
				writes, err := a.guard.TriggersWrite(ctx, relation, policy.Update, []string{column})
				return err == nil && !writes
			}
		}
		if err := undo.Revert(ctx, a.Dialect, a.tx, entry, untangle); err != nil {
			return a.explainUndo(ctx, entry, err)
		}
		return a.finish(ctx)
	})
}

// undoPatience stretches the time limit, as an undo can take a statement for each row where the write took one.
const undoPatience = 20
