package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/storage/audit"
)

// fingerprint stands for all that an approval is bound to.
func (a *attempt) fingerprint(planned *plan) string {
	var basis strings.Builder
	fmt.Fprintln(&basis, a.connection.ID, a.connection.Revision, planned.rows, planned.reasons, planned.noUndo)
	fmt.Fprintf(&basis, "%q %q %q\n", planned.sql, planned.basis, renderParameters(planned.parameters))
	for _, finding := range planned.decision.Findings() {
		fmt.Fprintln(&basis, finding.Object, finding.Action)
	}
	if planned.touched != nil {
		basis.WriteString(planned.touched.Fingerprint())
	}
	return engine.Digest(basis.String())
}

// question is a request for approval.
type question struct {
	approval.Request
	// clientSample is as much of the sample as the client may see.
	clientSample approval.Sample
}

func (a *attempt) question(ctx context.Context, planned *plan) (*question, error) {
	q := &question{Request: approval.Request{
		Client: a.call.Client, Identity: a.call.Identity, Tool: a.call.Tool,
		Connection: a.connection.Name, Colour: a.connection.Colour, Tag: a.connection.Tag,
		SQL: planned.sql, Parameters: renderParameters(planned.parameters), Rows: planned.rows,
		Reasons: planned.allReasons(), NoUndo: planned.noUndo, Fingerprint: a.fingerprint(planned),
	}}
	if planned.touched == nil {
		return q, nil
	}
	for _, cascade := range planned.touched.Cascades {
		q.Cascades = append(q.Cascades, approval.Cascade(cascade))
	}
	if planned.matchesNothing() {
		return q, nil
	}
	rows, err := planned.sample(ctx)
	if err != nil {
		return nil, err
	}
	q.Sample = rows.shown(false).forPerson()
	if planned.mayShow {
		q.clientSample = rows.shown(a.connection.ScrubText).forPerson()
	}
	return q, a.session.Verify(ctx)
}

// attendance is an Asker that can tell beforehand whether anybody would see a request.
type attendance interface {
	Attached(ctx context.Context) bool
}

// ask waits for a person's decision. The wait is on record before it starts, in case the process does not survive it.
func (r *Request) ask(ctx context.Context, q *question) error {
	inClient := r.connection.ClientApproval && r.call.InClient != nil
	if approver, knows := r.gate.parts.Approver.(attendance); knows && !inClient && !approver.Attached(ctx) {
		return nobodyToAsk(q)
	}
	waiting := r.auditRecord(nil)
	waiting.Outcome, waiting.Rows = audit.Waiting, q.Rows
	if err := r.gate.parts.Audit.Append(ctx, waiting); err != nil {
		return unrecorded(err)
	}
	r.record.Follows = waiting.ID

	verdict, err := r.awaitVerdict(ctx, q, inClient)
	if errors.Is(err, ErrAskedClient) || fault.Is(err, fault.NeedsApproval) {
		return err
	}
	if err == nil && !verdict.Approved {
		err = fault.New(fault.Declined, "the write was declined, and nothing was written").
			WithHint("Do not repeat it unless the user asks you to.")
	}
	decision := r.auditRecord(err)
	decision.Time, decision.Tool, decision.Rows, decision.Follows = time.Now(), "approval", q.Rows, 0
	r.record.Time = decision.Time // the wait is the approval's duration, and the log stays in order
	if verdict.By != "" {
		decision.Detail = r.call.Tool + ", decided in the " + verdict.By
	}
	if err := r.gate.parts.Audit.Append(context.WithoutCancel(ctx), decision); err != nil {
		return unrecorded(err)
	}
	if err == nil && r.call.Recheck != nil {
		return r.call.Recheck(ctx)
	}
	return err
}

// awaitVerdict asks the operator, or else the client's own user where the connection allows that.
func (r *Request) awaitVerdict(ctx context.Context, q *question, inClient bool) (approval.Verdict, error) {
	q.Expires = time.Now().Add(approval.Lapse)
	if r.call.Waiting != nil {
		r.call.Waiting()
	}
	if !inClient || !r.call.Answered {
		verdict, err := r.gate.parts.Approver.Ask(ctx, &q.Request)
		if !inClient || !fault.Is(err, fault.NeedsApproval) {
			return verdict, err
		}
	}
	forClient := q.Request
	forClient.Sample = q.clientSample
	return r.call.InClient.Ask(ctx, &forClient)
}

func nobodyToAsk(q *question) error {
	return fault.New(fault.NeedsApproval, "this write needs a person's approval, and nobody is there to give it. %s",
		strings.Join(sentences(slices.Concat(q.Reasons, q.NoUndo)), " ")).
		WithHint("Nothing was written. " +
			"Ask the operator to open the Drawbridge window or run `drawbridge approvals`, then call again.")
}
