package postgres

import (
	"cmp"
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
)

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
