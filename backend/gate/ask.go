package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage/audit"
)

func (a *attempt) fingerprint(planned *plan) string {
	var basis strings.Builder
	fmt.Fprintln(&basis, a.connection.ID, a.connection.Revision, planned.rows, planned.reasons, planned.noUndo)
	fmt.Fprintf(&basis, "%q %q %q\n", planned.sql, planned.basis, renderParameters(planned.parameters))
	for _, finding := range a.guard.Reach {
		fmt.Fprintln(&basis, finding.Object, finding.Action)
	}
	if planned.touched != nil {
		basis.WriteString(planned.touched.Fingerprint())
	}
	return engine.Digest(basis.String())
}

// question is a request, and whether the client may see its sample.
type question struct {
	approval.Request
	mayShow bool
}

func (a *attempt) question(ctx context.Context, planned *plan) (*question, error) {
	q := &question{mayShow: planned.mayShow, Request: approval.Request{
		Client: a.call.Client, Identity: a.call.Identity, Connection: a.connection.Name, Colour: a.connection.Colour, Tag: a.connection.Tag,
		Tool: a.call.Tool, SQL: planned.sql, Parameters: renderParameters(planned.parameters), Rows: planned.rows,
		Reasons: planned.reasons, NoUndo: planned.noUndo, Fingerprint: a.fingerprint(planned),
	}}
	if planned.touched == nil {
		return q, nil
	}
	for _, cascade := range planned.touched.Cascades {
		q.Cascades = append(q.Cascades, approval.Cascade(cascade))
	}
	rows, err := planned.sample(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.session.Verify(ctx); err != nil {
		return nil, err // and no question, which would outlive the new start
	}
	q.Sample = rows.forPerson()
	return q, nil
}

// ask waits for a person's decision, and records it.
func (r *Request) ask(ctx context.Context, q *question) error {
	q.Expires = time.Now().Add(approval.Lapse)
	if r.call.Waiting != nil {
		r.call.Waiting()
	}
	var verdict approval.Verdict
	var err error
	inClient := r.connection.ClientApproval && r.call.InClient != nil
	if !inClient || !r.call.Answered {
		verdict, err = r.gate.parts.Approver.Ask(ctx, &q.Request)
	}
	if inClient && (r.call.Answered || fault.Is(err, fault.NeedsApproval)) {
		forClient := q.Request
		if !q.mayShow {
			forClient.Sample = approval.Sample{}
		}
		verdict, err = r.call.InClient.Ask(ctx, &forClient)
	}
	if errors.Is(err, ErrAskedClient) || fault.Is(err, fault.NeedsApproval) {
		return err
	}
	if err == nil && !verdict.Approved {
		err = fault.New(fault.Declined, "the write was declined, and nothing was written").WithHint("Do not repeat it unless the user asks you to.")
	}
	decision := r.auditRecord(err)
	decision.Time, decision.Tool, decision.Rows = time.Now(), "approval", q.Rows
	r.record.Time = decision.Time // the wait is the approval's duration, and the log stays in order
	if verdict.By != "" {
		decision.Detail = r.call.Tool + ", decided in the " + verdict.By
	}
	if unrecorded := r.gate.parts.Audit.Append(context.WithoutCancel(ctx), decision); unrecorded != nil {
		return unrecorded
	}
	if decision.Outcome == audit.OK && r.call.Recheck != nil {
		return r.call.Recheck(ctx)
	}
	return err
}
