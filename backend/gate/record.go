package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/storage/audit"
)

// mostObjects bounds a record's list of allowed objects. Denied ones have the same room again.
const mostObjects = 1000

// longestName is past every engine's limit.
const longestName = 1024

// noteStatement says, for the audit, what the call is about.
func (r *Request) noteStatement(sql string, parameters guard.Parameters) {
	r.record.SQL, r.record.Detail = clip(sql, sqltext.ClientLimits.Bytes), ""
	if len(parameters) > 0 {
		text, _ := engine.Marshal(renderParameters(parameters)) // strings always encode
		r.record.Detail = clip("parameters: "+string(text), longestMessage)
	}
}

// auditRecord returns the record of the call as it stands.
func (r *Request) auditRecord(err error) *audit.Record {
	record := r.record
	record.Outcome, record.Objects = cmp.Or(record.Outcome, audit.OK), objects(guard.Findings(r.decisions...))
	record.DurationMS = float64(time.Since(record.Time).Microseconds()) / 1000
	if errors.Is(err, ErrAskedClient) {
		err = fault.New(fault.NeedsApproval, "the client's own user was asked")
	}
	if known := fault.From(err); known != nil {
		detail := clip(known.Error(), longestMessage)
		if known.Cause != nil {
			detail += ": " + clip(known.Cause.Error(), longestMessage)
		}
		if record.Detail != "" {
			detail += "\n" + record.Detail
		}
		record.Outcome, record.Detail = string(known.Code), detail
	}
	record.SQL = r.storedSQL(record.SQL)
	if r.connection != nil && r.connection.HashSQL {
		record.Detail = "" // errors and parameters quote the statement
	}
	return &record
}

// storedSQL returns a statement as this connection keeps them.
func (r *Request) storedSQL(sql string) string {
	if r.connection == nil || !r.connection.HashSQL || sql == "" {
		return sql
	}
	sum := sha256.Sum256([]byte(sql))
	return "sha256:" + hex.EncodeToString(sum[:])
}

func objects(reach []guard.Finding) []audit.Object {
	kept := make([]audit.Object, 0, min(len(reach), mostObjects))
	for _, finding := range reach {
		if len(kept) < mostObjects || !finding.Allowed && len(kept) < 2*mostObjects {
			kept = append(kept, Object(finding))
		}
	}
	return kept
}

// Object returns a finding as the audit keeps it.
func Object(finding guard.Finding) audit.Object {
	object := audit.Object{
		Object: finding.Object, Action: finding.Action, Allowed: finding.Allowed,
		Via: finding.Via, Problem: finding.Problem,
	}
	object.Schema, object.Name = clip(object.Schema, longestName), clip(object.Name, longestName)
	if finding.Rule != nil {
		object.RuleID, object.Rule = finding.Rule.ID, finding.Rule.String()
	}
	return object
}

// quoteName renders a table's name as the client gave it.
func (a *attempt) quoteName(name engine.Name) string {
	if name.Schema == "" {
		return a.Quote(name.Object)
	}
	return a.Quote(name.Schema) + "." + a.Quote(name.Object)
}

// extend lets the record of a denied structured call show all that the call needs, so that one grant mends it.
func (a *attempt) extend(ctx context.Context, err error, name engine.Name, expressions []string, where string) {
	if fault.Is(err, fault.Denied) {
		list := strings.Join(append(expressions, "1"), "\n), (")
		sql := "SELECT (" + list + ") FROM " + a.quoteName(name) + " WHERE (" + cmp.Or(where, "1 = 1") + "\n)"
		_, _ = a.guard.Check(ctx, sql) // the call is denied already
	}
}

// recordIntent makes durable that a write is about to take effect.
func (a *attempt) recordIntent(ctx context.Context) error {
	intent := a.auditRecord(nil)
	intent.Outcome = audit.Intent
	if err := a.gate.parts.Audit.AppendDurably(ctx, intent); err != nil {
		return unrecorded(err)
	}
	a.record.Follows, a.phase = intent.ID, committing
	return nil
}

func unrecorded(cause error) error {
	return fault.New(fault.Unavailable, "this write could not be recorded, so it was not made").
		WithHint("Tell the operator: %v", cause)
}

// withTrueHint replaces a hint that sends the operator to the audit log for an error's cause, where the connection
// keeps no such text.
func (r *Request) withTrueHint(err *fault.Error) *fault.Error {
	if r.connection == nil || !r.connection.HashSQL || err.Cause == nil {
		return err
	}
	advice, _, found := strings.Cut(err.Hint.String(), "The operator can read")
	if !found {
		return err
	}
	return err.WithHint("%sThis connection records no error text. To see it, the operator must switch off "+
		"--hash-sql before the call is repeated.", advice)
}

// Attribute files a call that failed early under its connection, with the object that it named.
func (r *Request) Attribute(ctx context.Context, name engine.Name) {
	if r.connection == nil {
		_ = r.LoadRules(ctx) // the call has failed already
	}
	if r.record.SQL == "" && r.record.Detail == "" && name.Object != "" {
		r.record.Detail = "about " + clip(name.String(), longestMessage)
	}
}
