package postgres

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// written returns the routines that a write runs without naming them.
func (r *resolver) written(values engine.Insertion) ([]*engine.Routine, error) {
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
func (r *resolver) keyComparisons(relation *engine.Relation, table *relationRow) (routines []*engine.Routine, err error) {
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
	w := &walker{}
	for _, column := range table.Columns {
		if slices.Contains(keys, column.Name) {
			w.mention(column.TypeOID)
			w.operatorNamed("=", argument{typ: column.TypeOID}, argument{untyped: true, literal: true})
		}
	}
	for _, callees := range r.resolve(&w.names).Calls {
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
	type conversion struct{ from, to oid }
	conversions := map[conversion]bool{}
	for i, source := range sources {
		name := values.Columns[i%len(values.Columns)]
		column := table.column(name)
		if column == nil {
			return nil, r.stale()
		}
		_, literal := literalType(*values.Table.Column(name))
		conversions[conversion{source, column.TypeOID}], conversions[conversion{source, cmp.Or(literal, column.TypeOID)}] = true, true
	}
	routines := r.castRoutines(func(cast castRow) bool {
		for c := range conversions {
			// A cast from a type to itself applies the column's length.
			fits := cast.Source == cast.Target || c.from == 0 && r.occurs(cast.Source) || c.from != 0 && r.holds(c.from, cast.Source)
			if fits && cast.Context != sortOrder && r.holds(c.to, cast.Target) {
				return true
			}
		}
		return false
	})
	return routines, r.err
}

// sources returns the type of each value, row after row. It is zero where that is not certain.
func (r *resolver) sources(values engine.Insertion) ([]oid, error) {
	arguments, err := encode(values.Args)
	if err != nil {
		return nil, err
	}
	types := make([]oid, len(values.Args))
	for i, typ := range arguments.types {
		types[i] = cmp.Or(oid(typ), unknownType)
	}
	if !values.FromQuery {
		return types, nil
	}
	parsed, err := parseOne(values.Source)
	if err != nil {
		return nil, err
	}
	query := parsed.statements[0].GetSelectStmt()
	w := &walker{outermost: query}
	if w.walk(parsed.tokens, parsed.statements[0]); w.err != nil {
		return nil, refusalOf(w.err)
	}
	r.resolve(new(w.finish()))
	sources := make([]oid, len(values.Columns))
	if len(query.GetTargetList()) != len(sources) || slices.ContainsFunc(query.TargetList, expands) {
		return sources, nil
	}
	w.from = w.outermostFrom
	// To sort or group by a literal makes it text.
	sorts := query.DistinctClause != nil || query.GroupClause != nil || query.SortClause != nil || query.WindowClause != nil ||
		slices.ContainsFunc(parsed.tokens, func(token sqltext.Token) bool { return token.Is("over") })
	for i, target := range query.TargetList {
		value := target.GetResTarget().GetVal()
		if argument := w.argument(value); !argument.untyped {
			sources[i] = r.typeOf(argument)
		} else if argument.literal && !sorts {
			sources[i] = unknownType
		} else if n := int(value.GetParamRef().GetNumber()); 0 < n && n <= len(types) && (types[n-1] != unknownType || usedOnce(parsed.tokens, n)) {
			sources[i] = types[n-1]
		}
	}
	return sources, nil
}

// expands reports whether an item of a select list is a star, which gives any number of columns.
func expands(target *ast.Node) bool {
	value := target.GetResTarget().GetVal()
	return slices.ContainsFunc(slices.Concat(value.GetColumnRef().GetFields(), value.GetAIndirection().GetIndirection()),
		func(part *ast.Node) bool { return part.GetAStar() != nil })
}

// usedOnce reports whether a parameter has no other place from which it could take a type.
func usedOnce(tokens sqltext.Tokens, n int) bool {
	placeholder, uses := syntax.Placeholder(n), 0
	for _, token := range tokens {
		if token.Text == placeholder {
			uses++
		}
	}
	return uses == 1
}
