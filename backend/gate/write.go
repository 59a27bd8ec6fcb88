package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/guard"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// phase is how far a write has come.
type phase uint8

const (
	// planning is before anything can have taken effect, so the call may start again or fail freely.
	planning phase = iota
	// committing starts once the intent is on record. The call is never repeated, and its client learns the outcome.
	committing
)

// plan is a write that has been judged and counted, and has not run.
type plan struct {
	decision   guard.Decision
	sql        string
	parameters guard.Parameters
	rows       int64
	touched    *change.Set // nil for a write that is not of rows
	// basis is whatever else an approval is bound to.
	basis   string
	reasons []fault.Text // why a person must approve
	// recentRows is one more reason, if earlier updates have used up the threshold. It passes with time, so an
	// approval is not bound to it.
	recentRows fault.Text
	// updatedRows is how many rows count toward the threshold.
	updatedRows int64
	noUndo      []fault.Text
	// sample reads the first rows. mayShow says that the client may see them too.
	sample  func(context.Context) (*sample, error)
	mayShow bool
	run     func(context.Context) (affected int64, err error)
	// commitsItself says that the statement may take effect before any COMMIT, as MySQL's DDL does.
	commitsItself bool
	// intercepted says that a trigger may skip the write's rows, or change others.
	intercepted bool
}

func (p *plan) allReasons() []fault.Text {
	if p.recentRows.IsZero() {
		return p.reasons
	}
	return append(slices.Clip(p.reasons), p.recentRows)
}

func (p *plan) matchesNothing() bool { return p.touched != nil && p.rows == 0 }

// writeOptions are the arguments that every write shares.
type writeOptions struct {
	preview    bool
	expectRows *int64
}

// planner judges and counts a write. Outside a transaction it may return no plan, if nobody needs to be asked.
type planner func(context.Context, *attempt) (*plan, error)

// write is a write's life: plan it without locks, ask a person if need be, then lock its rows, plan it again and run
// it. If it has come to need a person by then, it lets go of the locks and asks.
func (r *Request) write(ctx context.Context, options writeOptions, makePlan planner) ([]byte, error) {
	w := &writeFlow{writeOptions: options, makePlan: makePlan}
	err := r.withSession(ctx, reading, w.step)
	for round := 1; err == nil && w.answer == nil; round++ {
		if w.pending != nil {
			if err := r.ask(ctx, w.pending); err != nil {
				return nil, err
			}
			w.approved, w.pending = &w.pending.Request, nil
		}
		err = r.withSession(ctx, writing, w.step)
		if errors.Is(err, storage.ErrJournalLimit) && round < tries {
			err = r.withSession(ctx, reading, w.step)
		}
	}
	return w.answer, err
}

// writeFlow is what one write carries from session to session.
type writeFlow struct {
	writeOptions
	makePlan planner

	pending  *question
	approved *approval.Request
	answer   []byte
}

// step plans the write, and goes as far with it as the session allows.
func (w *writeFlow) step(ctx context.Context, a *attempt) error {
	if _, err := engine.Optional[engine.Writer](a.Dialect); err != nil {
		return err
	}
	w.pending, w.answer, a.record.Rows = nil, nil, 0
	planned, err := w.makePlan(ctx, a)
	if err != nil || planned == nil {
		return err
	}
	a.noteStatement(planned.sql, planned.parameters)
	switch {
	case w.approved != nil && w.approved.Fingerprint != a.fingerprint(planned):
		return fault.New(fault.Changed,
			"the rows or the rules changed while this waited for approval, so nothing was written").
			WithHint("Look at the rows again, and repeat the call if it still holds.")
	case w.expectRows != nil && *w.expectRows != planned.rows:
		return fault.New(fault.Changed, "%d rows match and expect_rows is %d, so nothing was written",
			planned.rows, *w.expectRows)
	case w.preview:
		w.answer, err = a.preview(ctx, planned)
	case w.approved == nil && (len(planned.allReasons()) > 0 || a.call.Answered):
		w.pending, err = a.question(ctx, planned)
	case planned.matchesNothing():
		w.answer, err = a.verified(ctx, writeReply{SQL: planned.sql})
	case a.tx != nil:
		w.answer, err = a.commit(ctx, planned, w.approved != nil)
	}
	if err != nil || a.tx != nil {
		return err
	}
	return a.checkForeignKeys(ctx, planned)
}

type writeReply struct {
	Affected      int64            `json:"affected"`
	Matched       int64            `json:"matched,omitempty"` // where a trigger took the place of the write
	SQL           string           `json:"sql"`
	Preview       bool             `json:"preview,omitempty"`
	Sample        *sample          `json:"sample,omitempty"`
	Masked        []string         `json:"masked,omitempty"`
	Cascades      []change.Cascade `json:"cascades,omitempty"`
	NeedsApproval *bool            `json:"needs_approval,omitempty"`
	Reasons       []string         `json:"approval_reasons,omitempty"`
	Undoable      *bool            `json:"undoable,omitempty"`
	NoUndo        []string         `json:"no_undo_reasons,omitempty"`
	Undo          int64            `json:"undo_id,omitempty"`
}

func (a *attempt) preview(ctx context.Context, planned *plan) ([]byte, error) {
	reasons := sentences(planned.allReasons())
	reply := writeReply{
		Affected: planned.rows, SQL: planned.sql, Preview: true, Cascades: planned.touched.Cascades,
		NeedsApproval: new(len(reasons) > 0), Reasons: reasons,
		Undoable: new(len(planned.noUndo) == 0), NoUndo: sentences(planned.noUndo),
	}
	if planned.mayShow {
		rows, err := planned.sample(ctx)
		if err != nil {
			return nil, err
		}
		reply.Sample, reply.Masked = rows.shown(a.connection.ScrubText), planned.decision.Masked()
	}
	a.record.Outcome = audit.Preview
	a.record.Detail = strings.TrimSpace("preview\n" + a.record.Detail) // a failed one has another outcome
	return a.verified(ctx, reply)
}

// verified encodes a reply that rests on the catalogue's answers alone.
func (a *attempt) verified(ctx context.Context, reply writeReply) ([]byte, error) {
	if err := a.session.Verify(ctx); err != nil {
		return nil, err
	}
	return engine.Marshal(reply)
}

func sentences(texts []fault.Text) (rendered []string) {
	for _, text := range texts {
		rendered = append(rendered, text.String())
	}
	return rendered
}
