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

// about says, for the audit, what the call is about.
func (v *Visit) about(sql string, parameters guard.Parameters) {
	v.record.SQL, v.record.Detail = clip(sql, sqltext.ClientLimits.Bytes), ""
	if len(parameters) > 0 {
		text, _ := engine.Marshal(spell(parameters)) // strings always encode
		v.record.Detail = clip("parameters: "+string(text), longestMessage)
	}
}

// conclude returns the record of the call as it stands.
func (v *Visit) conclude(err error) *audit.Record {
	record := v.record
	record.Outcome, record.Objects = audit.OK, objects(v.reach)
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
	record.SQL = v.recorded(record.SQL)
	if v.connection != nil && v.connection.HashSQL {
		record.Detail = "" // errors and parameters quote the statement
	}
	return &record
}

// recorded returns a statement as this connection keeps them.
func (v *Visit) recorded(sql string) string {
	if v.connection == nil || !v.connection.HashSQL || sql == "" {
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

// Object spells a finding as the audit keeps it.
func Object(finding guard.Finding) audit.Object {
	object := audit.Object{Object: finding.Object, Action: finding.Action, Allowed: finding.Allowed, Via: finding.Via, Problem: finding.Problem}
	object.Schema, object.Name = clip(object.Schema, longestName), clip(object.Name, longestName)
	if finding.Rule != nil {
		object.RuleID, object.Rule = finding.Rule.ID, finding.Rule.String()
	}
	return object
}

// extend lets the record of a denied structured call show all that the call needs, so that one grant mends it.
func (p *pass) extend(ctx context.Context, err error, name engine.Name, expressions []string, where string) {
	if !fault.Is(err, fault.Denied) {
		return
	}
	table := p.Quote(name.Object)
	if name.Schema != "" {
		table = p.Quote(name.Schema) + "." + table
	}
	p.guard.Extend(ctx, "SELECT ("+strings.Join(append(expressions, "1"), "\n), (")+") FROM "+table+" WHERE ("+cmp.Or(where, "1 = 1")+"\n)")
}

// intend makes durable that a write is about to take effect.
func (p *pass) intend() error {
	p.reach = p.guard.Reach
	intent := p.conclude(nil)
	intent.Outcome = audit.Intent
	if err := p.gate.parts.Audit.AppendDurably(intent); err != nil {
		return fault.New(fault.Unavailable, "this write could not be recorded, so it was not made").WithHint("Tell the operator: %v", err)
	}
	p.record.Follows = intent.ID
	return nil
}

// Attribute files a call that failed early under its connection, with the object that it named.
func (v *Visit) Attribute(name engine.Name) {
	if v.connection == nil {
		_ = v.Locate() // the call has failed already
	}
	if v.record.SQL == "" && v.record.Detail == "" && name.Object != "" {
		v.record.Detail = "about " + clip(name.String(), longestMessage)
	}
}
