package gate

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/undo"
	"drawbridge/backend/guard"
	"drawbridge/backend/storage"
)

// commit runs a plan. Its journal entry and its intent are durable before the database's commit. A write that cannot
// be undone has an entry too, so that undoing the last write never takes back an earlier one.
func (a *attempt) commit(ctx context.Context, planned *plan, approved bool) ([]byte, error) {
	if err := a.session.Verify(ctx); err != nil {
		return nil, err
	}
	if planned.touched == nil {
		planned.cannotBeUndone(notRows())
	}
	entry := &storage.Write{
		Time: time.Now(), ConnectionID: a.connection.ID, Connection: a.connection.Name, Identity: a.call.Identity,
		Place: place(a.connection), Tool: a.call.Tool, SQL: clip(a.storedSQL(planned.sql), longestMessage),
		Rows: planned.rows, Obstacle: strings.Join(sentences(planned.noUndo), " "),
	}
	charge := storage.WriteCharge{
		Approved: approved, Rows: planned.updatedRows,
		MaxRows: int64(a.limits.ApprovalThreshold), MaxBytes: journalCapacity,
	}
	reply, err := a.apply(ctx, planned, entry, charge)
	if err == nil {
		return engine.Marshal(reply)
	}
	err = a.explainFailure(planned, err)
	partlyWritten := planned.commitsItself && planned.touched != nil && a.phase == committing
	if entry.ID != 0 && !partlyWritten && !fault.Is(err, fault.Unknown) {
		a.record.Undo = 0
		if err := a.gate.parts.Undo.Discard(context.WithoutCancel(ctx), entry.ID); err != nil {
			slog.Warn("a write that failed stays in the undo journal", "write", entry.ID, "error", err)
		}
	}
	return nil, err
}

// apply runs the statement, saves its entry and commits.
func (a *attempt) apply(
	ctx context.Context, planned *plan, entry *storage.Write, charge storage.WriteCharge,
) (reply writeReply, err error) {
	journal := a.gate.parts.Undo
	if planned.commitsItself {
		if err := journal.Save(ctx, entry, charge); err != nil {
			return reply, err
		}
		if err := a.recordIntent(ctx); err != nil {
			return reply, err
		}
	}
	reply.SQL = planned.sql
	if reply.Affected, err = planned.run(ctx); err != nil {
		return reply, err
	}
	a.record.Rows = reply.Affected
	if planned.intercepted && reply.Affected < planned.rows {
		reply.Matched, a.record.Rows = planned.rows, planned.rows
		note := fmt.Sprintf("a trigger took the place of the write for %d rows", planned.rows-reply.Affected)
		a.record.Detail = strings.TrimSpace(note + "\n" + a.record.Detail)
	}
	if planned.touched != nil {
		reply.Cascades, reply.NoUndo = planned.touched.Cascades, sentences(planned.noUndo)
	}
	if entry.Obstacle == "" {
		if err := planned.touched.Settle(ctx); err != nil {
			return reply, err
		}
		if entry.Images, err = undo.Encode(planned.touched.Tables); err != nil {
			return reply, err
		}
	}
	if !planned.commitsItself {
		if err := journal.Save(ctx, entry, charge); err != nil {
			return reply, err
		}
	}
	if entry.Obstacle == "" {
		reply.Undo, a.record.Undo = entry.ID, entry.ID
	}
	return reply, a.finish(ctx)
}

// finish records the intent and commits. Once the intent is on record, a client's cancel no longer counts.
func (a *attempt) finish(ctx context.Context) error {
	if a.phase == planning {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := a.recordIntent(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Duration(a.limits.TimeoutSeconds)*time.Second)
	defer cancel()
	return a.tx.Commit(ctx)
}

func miscounted(took, counted int64) error {
	return fault.New(fault.Changed, "the statement took %d rows where %d were counted, so it was rolled back",
		took, counted)
}

// explainFailure tells the client what became of a write that failed, where no rollback may have taken it back.
func (a *attempt) explainFailure(planned *plan, err error) error {
	code := fault.From(err).Code
	switch {
	case !planned.commitsItself || a.phase != committing:
	case code == fault.Unavailable || code == fault.Timeout:
		return fault.New(fault.Unknown, "the statement was cut off, and it is not known whether it took effect").
			WithHint("Look at the database before you try again.").WithCause(err)
	case planned.touched != nil:
		return fault.From(redactError(planned.decision, err)).WithHint(
			"A table here is not transactional, so some rows may have been written. Look before you try again.")
	}
	return redactError(planned.decision, err)
}

// redactError withholds a database's message where it could quote a shielded value, as a constraint's can.
func redactError(decision guard.Decision, err error) error {
	if !decision.Shielded() || !fault.Is(err, fault.Database) {
		return err
	}
	return fault.New(fault.Database,
		"the database rejected the write; its message is withheld, as it could quote shielded data").
		WithHint("Check the values against the table's types and constraints. " +
			"The operator can read the message in the audit log.").
		WithCause(err)
}
