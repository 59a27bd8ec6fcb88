package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/gate/trigger"
	"drawbridge/backend/gate/undo"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Journal keeps every write for a time, with the images that its undo needs, and counts the rows of unapproved
// updates. It is shared by all processes.
type Journal interface {
	Usage(ctx context.Context, connectionID, identity string) (storage.JournalUsage, error)
	// Save checks the charge and stores the write in one step, or fails with storage.ErrJournalLimit.
	Save(ctx context.Context, write *storage.Write, charge storage.WriteCharge) error
	MarkUndone(ctx context.Context, id int64) error
	// Discard forgets a write that never took effect.
	Discard(ctx context.Context, id int64) error
	// SetAside marks a write if no later one of its connection stands, and reports whether it did.
	SetAside(ctx context.Context, id int64) (bool, error)
}

// journalCapacity is the size at which the journal takes no more images.
const journalCapacity = 256 << 20

// undoPatience stretches the time limit, as an undo can take a statement for each row where the write took one.
const undoPatience = 20

// address is all of the place that format 1 recorded.
func address(c *storage.Connection) string {
	return engine.Digest(fmt.Sprintf("%q %q %d %q %q", c.Engine, c.Host, c.Port, c.Instance, c.Database))
}

// place stands for the database that a connection leads to. Behind a tunnel, localhost is another machine.
func place(c *storage.Connection) string {
	var route []string
	if c.SSH != nil {
		for _, hop := range append(slices.Clone(c.SSH.Jumps), c.SSH.Target) {
			route = append(route, strings.TrimSuffix(hop[strings.LastIndexByte(hop, '@')+1:], ":22"))
		}
	}
	if c.Database == "" { // the account decides which
		route = append(route, c.User)
	}
	return address(c) + "/" + engine.Digest(fmt.Sprintf("%q", route))
}

// leadsTo reports whether a connection still reaches the database of a write. Format 1 did not record the tunnel, so
// its writes go through one only if the connection has never been edited.
func leadsTo(c *storage.Connection, write *storage.Write) bool {
	return write.Place == place(c) || write.Place == address(c) && (c.SSH == nil || c.Revision == 1)
}

// UndoObstacle says why a write can never be undone on these connections, or returns nil. It contacts no database.
func UndoObstacle(connections []storage.Connection, write *storage.Write) error {
	at := slices.IndexFunc(connections, func(c storage.Connection) bool { return c.ID == write.ConnectionID })
	switch {
	case write.State == storage.WriteUndone:
		return fault.New(fault.Refused, "write %d has been undone already, or never took effect", write.ID).
			WithID("undo.done")
	case write.Obstacle != "":
		return fault.New(fault.Refused, "write %d cannot be undone: %s", write.ID, write.Obstacle).
			WithHint("To undo an earlier write, give its number. `drawbridge undo --list` shows them.").
			WithID("undo.impossible")
	case at < 0:
		return fault.New(fault.Refused, "the connection %q has been removed", write.Connection).
			WithID("undo.connectionRemoved")
	case !leadsTo(&connections[at], write):
		return fault.New(fault.Refused, "the connection %q may lead to another database than it did for write %d",
			connections[at].Name, write.ID).
			WithHint("Its address or its SSH tunnel has been edited since.").WithID("undo.connectionMoved")
	}
	return nil
}

// startUndo finds the write's connection by its ID, whatever its name is now, and decodes the images.
func (r *Request) startUndo(ctx context.Context, write *storage.Write) ([]*change.Table, error) {
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	r.record.Connection, r.record.ConnectionID = write.Connection, write.ConnectionID
	for _, connection := range snapshot.Connections {
		if connection.ID == write.ConnectionID {
			r.call.Connection = connection.Name
			if err := r.LoadRules(ctx); err != nil {
				return nil, err
			}
		}
	}
	var loaded []storage.Connection // the one that will be used, even if it has just been edited
	if r.connection != nil {
		loaded = append(loaded, *r.connection)
	}
	if err := UndoObstacle(loaded, write); err != nil {
		return nil, err
	}
	return undo.Decode(write.Images)
}

// CheckUndo tells whether a write could be undone now, and returns its images where it has any.
func (g *Gate) CheckUndo(ctx context.Context, write *storage.Write) ([]*change.Table, error) {
	r := g.NewRequest(Call{})
	images, err := r.startUndo(ctx, write)
	if err != nil {
		return nil, err
	}
	return images, r.retry(ctx, reading, func(ctx context.Context, a *attempt) error {
		return a.explainUndo(ctx, write.ID, images, undo.Verify(ctx, a.reader(), images))
	})
}

// explainUndo looks into rows that are not as their write left them. A kill next to a commit, the write's or its
// undo's, leaves an entry whose rows are all as they were before. It must not hold up the entries behind it.
func (a *attempt) explainUndo(ctx context.Context, id int64, images []*change.Table, refusal error) error {
	if !fault.Is(refusal, fault.Changed) || !undo.IsBack(ctx, a.reader(), images) {
		return refusal
	}
	if newest, err := a.gate.parts.Undo.SetAside(ctx, id); err != nil || !newest {
		return cmp.Or(err, refusal) // a later write may be what put the rows back
	}
	return fault.New(fault.Changed,
		"write %d has been undone already, or never took effect: the rows that it changed are as they were before", id).
		WithHint("From now on, `drawbridge undo --last` goes to the write before it.").WithID("undo.alreadyBack")
}

// Undo takes a write back, all or nothing, and on the record. No tool leads here: it is the operator's alone.
func (g *Gate) Undo(ctx context.Context, operator Caller, write *storage.Write) error {
	reply := g.Do(ctx, Call{Caller: operator, Tool: "undo"}, func(ctx context.Context, r *Request) ([]byte, error) {
		r.record.Detail, r.record.Rows = fmt.Sprintf("undo of write %d: %s", write.ID, write.SQL), write.Rows
		images, err := r.startUndo(ctx, write)
		if err != nil {
			return nil, err
		}
		r.limits.TimeoutSeconds *= undoPatience
		err = r.revert(ctx, write.ID, images, false)
		// The first error names the cause best, unless the second try got as far as its commit.
		if fault.Is(err, fault.Database) && r.phase == planning {
			if second := r.revert(ctx, write.ID, images, true); second == nil || r.phase == committing {
				err = second
			}
		}
		return nil, err
	})
	if reply.Failed {
		return reply.Err
	}
	return g.parts.Undo.MarkUndone(context.WithoutCancel(ctx), write.ID)
}

func (r *Request) revert(ctx context.Context, id int64, images []*change.Table, tangled bool) error {
	return r.retry(ctx, writing, func(ctx context.Context, a *attempt) error {
		quiet := func(relation *engine.Relation, effects *engine.Effects, column string) bool {
			predictor := trigger.Predictor{
				Dialect: a.Dialect, Relation: relation, Effects: effects, Runs: a.guard.TriggerRuns,
			}
			prediction, err := predictor.Predict(ctx, policy.Update, []string{column})
			return err == nil && !prediction.Intervenes
		}
		reverter := undo.Reverter{Reader: a.reader(), Tx: a.tx, Quiet: quiet, Tangled: tangled}
		if err := reverter.Revert(ctx, images); err != nil {
			return a.explainUndo(ctx, id, images, err)
		}
		return a.finish(ctx)
	})
}
