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
func (p *pass) keepImages(ctx context.Context, planned *plan) (id int64, err error) {
	entry := &undo.Entry{
		ConnectionID: p.connection.ID, Connection: p.connection.Name, Place: place(p.connection), Tool: p.call.Tool,
		SQL: p.recorded(planned.sql), Rows: p.record.Rows, Obstacle: strings.Join(sentences(planned.noUndo), " "),
	}
	if entry.Obstacle == "" {
		if err := planned.touched.Settle(ctx); err != nil {
			return 0, err
		}
		entry.Tables = planned.touched.Tables
	}
	if err := p.gate.parts.Undo.Save(entry); err != nil {
		return 0, err
	}
	if entry.Obstacle == "" {
		p.record.Undo = entry.ID
	}
	return entry.ID, nil
}

// undoable refuses an entry that can never be reverted on this connection.
func (v *Visit) undoable(entry *undo.Entry) error {
	if err := v.Locate(); err != nil || v.connection.ID != entry.ConnectionID || place(v.connection) != entry.Place {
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
	v := g.Visit(Call{Connection: entry.Connection})
	if err := v.undoable(entry); err != nil {
		return err
	}
	return v.open(ctx, reading, func(ctx context.Context, p *pass) error {
		return p.explainUndo(ctx, entry, undo.Verify(ctx, p.Dialect, p.session, entry))
	})
}

// explainUndo looks into rows that are not as their write left them. A kill next to a commit, the write's or its
// undo's, leaves an entry whose rows are all as they were before. It must not hold up the entries behind it.
func (p *pass) explainUndo(ctx context.Context, entry *undo.Entry, refusal error) error {
	if !fault.Is(refusal, fault.Changed) || !undo.IsBack(ctx, p.reader(), entry) {
		return refusal
	}
	if newest, err := p.gate.parts.Undo.SetAside(entry.ID); err != nil || !newest {
		return cmp.Or(err, refusal) // a later write may be what put the rows back
	}
	return fault.New(fault.Changed, "write %d has been undone already, or never took effect: the rows that it changed are as they were before", entry.ID).
		WithHint("From now on, `drawbridge undo --last` goes to the write before it.")
}

// Undo takes a write back, all or nothing, and on the record. No tool leads here: it is the operator's alone.
func (g *Gate) Undo(ctx context.Context, operator Caller, entry *undo.Entry) error {
	reply := g.Do(ctx, Call{Caller: operator, Tool: "undo", Connection: entry.Connection}, func(ctx context.Context, v *Visit) ([]byte, error) {
		v.record.Detail, v.record.Rows = fmt.Sprintf("undo of write %d: %s", entry.ID, entry.SQL), entry.Rows
		if err := v.undoable(entry); err != nil {
			return nil, err
		}
		v.limits.TimeoutSeconds *= undoPatience
		err := v.revert(ctx, entry, false)
		// The first error names the cause best, unless the second try got as far as its commit.
		if fault.Is(err, fault.Database) && v.record.Follows == 0 {
			if second := v.revert(ctx, entry, true); second == nil || v.record.Follows != 0 {
				err = second
			}
		}
		return nil, err
	})
	if reply.Failed {
		return reply.Err
	}
	return g.parts.Undo.Retire(entry.ID)
}

func (v *Visit) revert(ctx context.Context, entry *undo.Entry, tangled bool) error {
	return v.open(ctx, writing, func(ctx context.Context, p *pass) error {
		var untangle undo.Untangle
		if tangled {
			untangle = func(relation *engine.Relation, column string) bool {
				writes, err := p.guard.TriggersWrite(ctx, relation, policy.Update, []string{column})
				return err == nil && !writes
			}
		}
		if err := undo.Revert(ctx, p.Dialect, p.tx, entry, untangle); err != nil {
			return p.explainUndo(ctx, entry, err)
		}
		return p.finish(ctx)
	})
}

// undoPatience stretches the time limit, as an undo can take a statement for each row where the write took one.
const undoPatience = 20
