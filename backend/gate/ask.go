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

func (p *pass) fingerprint(planned *plan) string {
	var basis strings.Builder
	fmt.Fprintln(&basis, p.connection.ID, p.connection.Revision, planned.rows, planned.reasons, planned.noUndo)
	fmt.Fprintf(&basis, "%q %q %q\n", planned.sql, planned.basis, spell(planned.parameters))
	for _, finding := range p.guard.Reach {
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

func (p *pass) question(ctx context.Context, planned *plan) (*question, error) {
	q := &question{mayShow: planned.mayShow, Request: approval.Request{
		Client: p.call.Client, Identity: p.call.Identity, Connection: p.connection.Name, Colour: p.connection.Colour, Tag: p.connection.Tag,
		Tool: p.call.Tool, SQL: planned.sql, Parameters: spell(planned.parameters), Rows: planned.rows,
		Reasons: planned.reasons, NoUndo: planned.noUndo, Fingerprint: p.fingerprint(planned),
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
	if err := p.session.Verify(ctx); err != nil {
		return nil, err // and no question, which would outlive the new start
	}
	q.Sample = rows.forPerson()
	return q, nil
}

// ask waits for a person's decision, and records it.
func (v *Visit) ask(ctx context.Context, q *question) error {
	q.Expires = time.Now().Add(approval.Lapse)
	if v.call.Waiting != nil {
		v.call.Waiting()
	}
	var verdict approval.Verdict
	var err error
	inClient := v.connection.ClientApproval && v.call.InClient != nil
	if !inClient || !v.call.Answered {
		verdict, err = v.gate.parts.Approver.Ask(ctx, &q.Request)
	}
	if inClient && (v.call.Answered || fault.Is(err, fault.NeedsApproval)) {
		forClient := q.Request
		if !q.mayShow {
			forClient.Sample = approval.Sample{}
		}
		verdict, err = v.call.InClient.Ask(ctx, &forClient)
	}
	if errors.Is(err, ErrAskedClient) || fault.Is(err, fault.NeedsApproval) {
		return err
	}
	if err == nil && !verdict.Approved {
		err = fault.New(fault.Declined, "the write was declined, and nothing was written").WithHint("Do not repeat it unless the user asks you to.")
	}
	decision := v.conclude(err)
	decision.Time, decision.Tool, decision.Rows = time.Now(), "approval", q.Rows
	v.record.Time = decision.Time // the wait is the approval's duration, and the log stays in order
	if verdict.By != "" {
		decision.Detail = v.call.Tool + ", decided in the " + verdict.By
	}
	if unrecorded := v.gate.parts.Audit.Append(decision); unrecorded != nil {
		return unrecorded
	}
	if decision.Outcome == audit.OK && v.call.Recheck != nil {
		return v.call.Recheck()
	}
	return err
}
