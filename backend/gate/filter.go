package gate

import (
	"context"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/guard"
)

// withinFilters refuses unless the touched rows of every filtered table are inside its filter.
func (a *attempt) withinFilters(ctx context.Context, touched *change.Set, keysOf func(*change.Table) [][]string) error {
	for i, table := range touched.Tables {
		shields, err := a.guard.Shields(ctx, table.Relation, guard.NameOf(table.Object))
		if err != nil {
			return err
		}
		keys, unseen := keysOf(table), i > 0 && table.Relation.Screened
		if !shields.Filters() || len(keys) == 0 && !unseen {
			continue
		}
		inside := 0
		if len(table.Key) > 0 && !touched.Untracked {
			rows := touched.Having(table.Relation, table.Key, keys)
			if inside, err = touched.Count(ctx, rows, shields.Predicate); err != nil {
				return err
			}
		}
		if inside != len(keys) || unseen {
			return fault.New(fault.Refused,
				"this write would touch or make rows of %s that its filter holds back, so nothing was written",
				table.Object)
		}
	}
	return nil
}

// reversible refuses a write to a filtered table whose outcome could not be checked and rolled back.
func reversible(target *guard.Target, tracked bool) error {
	if target.Shields.Filters() && (!tracked || target.NonTransactional) {
		return fault.New(fault.Refused,
			"%s is filtered, and it cannot be checked that these rows stay inside the filter", target.Name)
	}
	return nil
}
