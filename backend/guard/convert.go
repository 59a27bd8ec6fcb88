package guard

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
)

// Insertion judges the casts that fit an insert's values to their columns.
func (g *Guard) Insertion(ctx context.Context, insertion engine.Insertion) error {
	return g.verdict(g.convert(ctx, insertion, origin{}))
}

// Update does the same for an update. Each value is SQL that Choose has passed, or a marker.
func (g *Guard) Update(ctx context.Context, target *Target, columns, values []string, parameters Parameters) error {
	if len(columns) == 0 {
		return nil
	}
	query, err := Bind(g.dialect.Syntax(), g.selection(values, target.Relation), parameters)
	if err != nil {
		return err
	}
	return g.Insertion(ctx, engine.Insertion{Table: target.Relation, Columns: columns, Source: query.SQL, FromQuery: true, Args: query.Args})
}

func (g *Guard) selection(values []string, from *engine.Relation) string {
	return "SELECT " + strings.Join(values, ", ") + " FROM " + engine.Qualified(g.dialect, from.Object)
}

func (g *Guard) convert(ctx context.Context, values engine.Insertion, from origin) error {
	from.mayWrite = from.inTrigger
	if err := from.tooDeep(); err != nil {
		return err
	}
	routines, err := engine.Conversions(ctx, g.session, values, from.scope)
	if err != nil {
		return err
	}
	return g.routines(ctx, impliedCast, routines, from)
}
