package gate

import (
	"context"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// commit runs a plan. Its images and its intent are durable before the database's commit.
func (a *attempt) commit(ctx context.Context, planned *plan) ([]byte, error) {
	if err := a.session.Verify(ctx); err != nil {
		return nil, err
	}
	if planned.commitsItself {
		if err := a.recordIntent(ctx); err != nil {
			return nil, err
		}
	}
	affected, err := planned.run(ctx)
	if err != nil {
		return nil, a.failed(planned, err)
	}
	a.record.Rows = affected
	reply := writeReply{Affected: affected, SQL: planned.sql}
	var saved int64
	if planned.touched != nil && affected > 0 {
		if saved, err = a.keepImages(ctx, planned); err != nil {
			return nil, a.failed(planned, err)
		}
		reply.Cascades, reply.Undo, reply.NoUndo = planned.touched.Cascades, a.record.Undo, sentences(planned.noUndo)
	}
	if err := a.finish(ctx); err != nil {
		if saved != 0 && !fault.Is(err, fault.Unknown) {
			a.record.Undo = 0
			_ = a.gate.parts.Undo.Retire(context.WithoutCancel(ctx), saved) // if it stays, an undo still checks the rows first
		}
		return nil, a.redactError(err)
	}
	return engine.Marshal(reply)
}

// finish records the intent and commits. Once the intent is on record, a client's cancel no longer counts.
func (a *attempt) finish(ctx context.Context) error {
	if a.record.Follows == 0 {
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
	return fault.New(fault.Changed, "the statement took %d rows where %d were counted, so it was rolled back", took, counted)
}

// failed words the failure of a statement that no rollback may be able to take back.
func (a *attempt) failed(planned *plan, err error) error {
	code := fault.From(err).Code
	if planned.commitsItself && (code == fault.Unavailable || code == fault.Timeout) {
		return fault.New(fault.Unknown, "the statement was cut off, and it is not known whether it took effect").
			WithHint("Look at the database before you try again.").WithCause(err)
	}
	if planned.commitsItself && planned.touched != nil {
		return fault.From(a.redactError(err)).WithHint("A table here is not transactional, so some rows may have been written all the same. Look before you try again.")
	}
	return a.redactError(err)
}

// redactError withholds a database's message where it could quote a shielded value, as a constraint's can.
func (a *attempt) redactError(err error) error {
	if !a.guard.Shielded || !fault.Is(err, fault.Database) {
		return err
	}
	return fault.New(fault.Database, "the database rejected the write; its message is withheld, as it could quote shielded data").
		WithHint("Check the values against the table's types and constraints. The operator can read the message in the audit log.").WithCause(err)
}
