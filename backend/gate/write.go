package gate

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/guard"
)

// plan is a write that has been judged and counted, and has not run.
type plan struct {
	sql        string
	parameters guard.Parameters
	rows       int64
	touched    *change.Set // nil for a write that is not of rows
	// basis is whatever else an approval is bound to.
	basis   string
	reasons []fault.Text // why a person must approve
	noUndo  []fault.Text
	// sample reads the first rows. mayShow says that the client may see them too.
	sample  func(context.Context) (*sample, error)
	mayShow bool
	run     func(context.Context) (affected int64, err error)
	// commitsItself says that the statement may take effect before any COMMIT, as MySQL's DDL does.
	commitsItself bool
}

// writeOptions are the arguments that every write shares.
type writeOptions struct {
	preview    bool
	expectRows *int64
	alwaysAsks bool
}

// write is a write's life: plan it, ask a person if need be while holding no lock, plan it again, and run it.
func (r *Request) write(ctx context.Context, options writeOptions, planner func(context.Context, *attempt) (*plan, error)) (answer []byte, err error) {
	var approved *approval.Request
	for {
		var pending *question
		mode := writing
		if options.preview || options.alwaysAsks && approved == nil {
			mode = reading
		}
		err = r.withSession(ctx, mode, func(ctx context.Context, a *attempt) error {
			planned, err := planner(ctx, a)
			if err != nil {
				return err
			}
			a.noteStatement(planned.sql, planned.parameters)
			switch {
			case approved != nil && approved.Fingerprint != a.fingerprint(planned):
				return fault.New(fault.Changed, "the rows or the rules changed while this waited for approval, so nothing was written").
					WithHint("Look at the rows again, and repeat the call if it still holds.")
			case options.expectRows != nil && *options.expectRows != planned.rows:
				return fault.New(fault.Changed, "%d rows match and expect_rows is %d, so nothing was written", planned.rows, *options.expectRows)
			case options.preview:
				answer, err = a.preview(ctx, planned)
			case approved == nil && (len(planned.reasons) > 0 || a.call.Answered):
				pending, err = a.question(ctx, planned)
			default:
				answer, err = a.commit(ctx, planned)
			}
			return err
		})
		if err != nil || pending == nil {
			return answer, err
		}
		if err := r.ask(ctx, pending); err != nil {
			return nil, err
		}
		approved = &pending.Request
	}
}

type writeReply struct {
	Affected      int64            `json:"affected"`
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

func (a *attempt) preview(ctx context.Context, planned *plan) (answer []byte, err error) {
	reply := writeReply{
		Affected: planned.rows, SQL: planned.sql, Preview: true, Cascades: planned.touched.Cascades,
		NeedsApproval: new(len(planned.reasons) > 0), Reasons: sentences(planned.reasons),
		Undoable: new(len(planned.noUndo) == 0), NoUndo: sentences(planned.noUndo),
	}
	if planned.mayShow {
		if reply.Sample, err = planned.sample(ctx); err != nil {
			return nil, err
		}
		reply.Sample.scrub, reply.Masked = a.connection.ScrubText, a.guard.Masked
	}
	a.record.Detail = strings.TrimSpace("preview\n" + a.record.Detail)
	if err := a.session.Verify(ctx); err != nil {
		return nil, err
	}
	return engine.Marshal(reply)
}

func sentences(texts []fault.Text) (spelled []string) {
	for _, text := range texts {
		spelled = append(spelled, text.String())
	}
	return spelled
}
