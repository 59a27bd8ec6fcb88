package postgres

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/policy"
)

// The server applies casts that no text names. Each rule here leaves one out only where it cannot apply.

// The contexts of a cast. Any other is explicit.
const (
	implicitCast   = "i"
	assignmentCast = "a"
	sortOrder      = "s" // not a cast, but a function that sorting, grouping or hashing the type runs
)

type castRow struct {
	Source, Target oid.OID
	Context        string
	Routine        *routineHead
}

// judged reports whether the cast runs anything but an allowed built-in.
func (c castRow) judged() bool {
	return c.Routine != nil && c.Routine.verdict() != engine.AllowedBuiltin
}

// demandedTypes are those that the syntax assigns values to: in conditions, limits, subscripts, window frames,
// samples and XML, and in PL/pgSQL's own variables.
var demandedTypes = []oid.OID{
	oid.Bool, oid.Int4, oid.Int8, oid.Float4, oid.Float8, oid.Text, oid.TextArray, oid.XML, oid.Name, oid.Identifier,
}

// mayCast reports whether the text may apply the cast.
func (r *resolver) mayCast(cast castRow) bool {
	switch {
	case !r.occurs(cast.Source):
		return false
	case cast.Context == implicitCast, cast.Context == sortOrder:
		return r.occurs(cast.Target)
	case cast.Target.Class() == engine.JSONClass && !cast.Source.IsBuiltin(): // to_json and its kin use it unasked
		return true
	case r.anyHolds(r.named, cast.Target):
		return true
	}
	return cast.Context == assignmentCast &&
		(slices.Contains(demandedTypes, cast.Target) || r.anyHolds(r.filled, cast.Target) ||
			(r.present[grammar.EveryType] || r.present[grammar.AnyField]) && r.occurs(cast.Target))
}

// castRoutines returns what the casts that pass the test run.
func (r *resolver) castRoutines(applies func(castRow) bool) []*engine.Routine {
	var callees engine.Callees
	for _, cast := range r.casts {
		if !cast.judged() || !applies(cast) {
			continue
		}
		r.count(cast.Routine, &callees)
		if cast.Routine.verdict() != engine.NotBuiltin {
			callees.Routines = append(callees.Routines, &engine.Routine{
				Object:     objectIn(policy.Function, cast.Routine.Schema, cast.Routine.Name),
				Definition: &engine.Definition{Unreadable: "it is a built-in outside the allowlist"},
			})
		}
	}
	return callees.Routines
}

// takes notes the parameters that an implicit cast can supply with a value of a new type.
func (r *resolver) takes(parameters []oid.OID) {
	for _, cast := range r.casts {
		if cast.Context == implicitCast && slices.Contains(parameters, cast.Target) && cast.judged() {
			r.note(cast.Target)
		}
	}
}

// fill notes the types of the columns that stored code writes. A name that is not a column's stands for all.
func (r *resolver) fill(table engine.Name, columns []string) {
	if r.err != nil || !slices.ContainsFunc(r.casts, castRow.judged) {
		return
	}
	var row *relationRow
	row, _, r.err = first[relationRow](r.ctx, r.session, r.keys(relationFact, table))
	if row == nil {
		return
	}
	if r.filled == nil {
		r.filled = map[oid.OID]bool{}
	}
	all := columns == nil || slices.ContainsFunc(columns, func(name string) bool { return row.column(name) == nil })
	for _, column := range row.Columns {
		if all || slices.Contains(columns, column.Name) {
			r.filled[column.TypeOID] = true
		}
	}
}
