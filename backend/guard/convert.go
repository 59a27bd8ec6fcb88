package guard

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
)

func (a *analysis) selection(values []string, from *engine.Relation) string {
	return "SELECT " + strings.Join(values, ", ") + " FROM " + engine.Qualified(a.Dialect, from.Object)
}

// convert judges the casts that convert a write's values to their columns' types.
func (a *analysis) convert(ctx context.Context, values engine.Insertion, from origin) error {
	from.mayWrite = from.inTrigger
	if err := from.tooDeep(); err != nil {
		return err
	}
	routines, err := engine.Conversions(ctx, a.Session, values, from.scope)
	if err != nil {
		return err
	}
	return a.routines(ctx, impliedCast, routines, from)
}
