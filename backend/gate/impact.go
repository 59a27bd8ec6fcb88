package gate

import (
	"context"
	"slices"

	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/policy"
)

func (a *attempt) reader() change.Reader {
	return change.Reader{Dialect: a.Dialect, Session: a.session, Lock: a.tx != nil}
}

// weigh adds to a plan of rows what its triggers and keys mean for approval and for undo.
func (a *attempt) weigh(ctx context.Context, planned *plan, action policy.Action) error {
	impact, touched := a.guard.Impact, planned.touched
	// Behind a view, the rows that foreign keys lead to cannot be counted.
	unknown := action != policy.Insert && (impact.Partial || touched.Tables[0].Object.Kind == policy.View)
	if impact.Destroys {
		planned.reasons = append(planned.reasons, fault.Textf("A trigger can update or delete other rows."))
	}
	if unknown {
		planned.reasons = append(planned.reasons, fault.Textf("Its effects are not fully known: not every foreign key and trigger can be seen."))
	}
	obstacle := func(text fault.Text) {
		if !slices.ContainsFunc(planned.noUndo, func(other fault.Text) bool { return other.String() == text.String() }) {
			planned.noUndo = append(planned.noUndo, text)
		}
	}
	switch {
	case a.connection.NoUndo:
		obstacle(fault.Textf("Undo is switched off for this connection."))
	case touched.TooLarge:
		obstacle(fault.Textf("It touches more than %d rows or %d MiB.", change.MaxUndoRows, change.MaxUndoBytes>>20))
	case touched.TooLong:
		obstacle(fault.Textf("It touches more than %d rows or %d MiB.", change.MaxUndoRows, change.SafeRowBytes>>20))
	case impact.Partial: // an insert's undo is a delete, which could cascade unseen
		obstacle(fault.Textf("The account cannot see every foreign key and trigger."))
	case touched.Untracked:
		obstacle(fault.Textf("A foreign key gives rows a new key that cannot be foreseen."))
	}
	for i, table := range touched.Tables {
		if i > 0 && len(table.Rows) == 0 {
			continue
		}
		if len(table.Key) == 0 {
			obstacle(fault.Textf("%s has no key.", table.Object.String()))
		}
		// A table that a query defines is a full-text index, and images do not hold its entries.
		if definition := table.Relation.Definition; table.Object.Kind == policy.Table && definition != nil && definition.Text != "" {
			obstacle(fault.Textf("Only changes to rows can be undone."))
		}
		if table.Rejected {
			obstacle(fault.Textf("A row of %s holds a value that the database would not take back.", table.Object.String()))
		}
		if table.Relation.NonTransactional {
			obstacle(fault.Textf("%s is not transactional.", table.Object.String()))
			planned.commitsItself = true
		}
		writes, err := a.triggersWrite(ctx, table)
		if err != nil {
			return err
		}
		if writes {
			obstacle(fault.Textf("A trigger on %s has effects that an undo would not reverse.", table.Object.String()))
		}
	}
	return nil
}

// triggersWrite reports whether the write, or the statements that would take it back, set off other writes.
func (a *attempt) triggersWrite(ctx context.Context, table *change.Table) (bool, error) {
	actions := table.Actions
	if actions&(policy.Insert|policy.Delete) != 0 {
		actions |= policy.Insert | policy.Delete
	}
	for _, action := range actions.Each() {
		if writes, err := a.guard.TriggersWrite(ctx, table.Relation, action, table.Set); writes || err != nil {
			return writes, err
		}
	}
	return false, nil
}
