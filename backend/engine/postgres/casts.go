package postgres

import (
	"slices"

	"cmp"
	"context"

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

func (s *session) Conversions(
	ctx context.Context, values engine.Insertion, scope engine.Scope,
) ([]*engine.Routine, error) {
	r, err := s.newResolver(ctx, &engine.Names{}, scope)
	if err != nil {
		return nil, err
	}
	table, err := r.rowOf(r.ctx, values.Table)
	if err != nil {
		return nil, err
	}
	r.casts = get[[]castRow](r, factKey{kind: castsFact})
	switch {
	case len(values.Columns) == 0:
		return r.keyComparisons(values.Table, table)
	case !slices.ContainsFunc(r.casts, castRow.judged):
		return nil, r.err
	}
	return r.conversions(values, table)
}

// keyComparisons returns the routines behind the = with which KeyIn finds rows.
func (r *resolver) keyComparisons(
	relation *engine.Relation, table *relationRow,
) (routines []*engine.Routine, err error) {
	effects, err := r.Effects(r.ctx, relation)
	if err != nil {
		return nil, err
	}
	keys := slices.Clone(relation.Key)
	for _, key := range effects.References {
		keys = append(keys, key.ChildColumns...)
	}
	for _, key := range effects.Referrers {
		keys = append(keys, key.ParentColumns...)
	}
	var types []oid.OID
	for _, column := range table.Columns {
		if slices.Contains(keys, column.Name) {
			types = append(types, column.TypeOID)
		}
	}
	for _, callees := range r.resolve(grammar.ComparisonsWithLiterals(types)).Calls {
		routines = append(routines, callees.Routines...)
	}
	return routines, r.err
}

// conversions returns the routines that fit a write's values to their columns. Explicit casts count too, as
// Literal applies them to a key's new value.
func (r *resolver) conversions(values engine.Insertion, table *relationRow) ([]*engine.Routine, error) {
	sources, err := r.sources(values)
	if err != nil {
		return nil, err
	}
	type conversion struct{ from, to oid.OID }
	conversions := map[conversion]bool{}
	for i, source := range sources {
		name := values.Columns[i%len(values.Columns)]
		column := table.column(name)
		if column == nil {
			return nil, r.stale()
		}
		_, literal := literalType(*values.Table.Column(name))
		conversions[conversion{source, column.TypeOID}] = true
		conversions[conversion{source, cmp.Or(literal, column.TypeOID)}] = true
	}
	routines := r.castRoutines(func(cast castRow) bool {
		for c := range conversions {
			// A cast from a type to itself applies the column's length.
			fits := cast.Source == cast.Target || c.from == 0 && r.occurs(cast.Source) ||
				c.from != 0 && r.holds(c.from, cast.Source)
			if fits && cast.Context != sortOrder && r.holds(c.to, cast.Target) {
				return true
			}
		}
		return false
	})
	return routines, r.err
}

// sources returns the type of each value, row after row. It is zero where that is not certain.
func (r *resolver) sources(values engine.Insertion) ([]oid.OID, error) {
	arguments, err := encode(values.Args)
	if err != nil {
		return nil, err
	}
	types := make([]oid.OID, len(values.Args))
	for i, typ := range arguments.types {
		types[i] = cmp.Or(oid.OID(typ), oid.Unknown)
	}
	if !values.FromQuery {
		return types, nil
	}
	names, selected, err := grammar.ReadSource(values.Source, len(values.Columns), types)
	if err != nil {
		return nil, err
	}
	r.resolve(names)
	sources := make([]oid.OID, len(selected))
	for i, value := range selected {
		sources[i] = value.Type
		if !value.Untyped {
			sources[i] = r.typeOf(value)
		}
	}
	return sources, nil
}
