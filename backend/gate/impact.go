package gate

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/gate/trigger"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

func (a *attempt) reader() change.Reader {
	return change.Reader{Dialect: a.writer, Session: a.session, Lock: a.tx != nil}
}

func (p *plan) needsApproval(reason fault.Text) { p.reasons = append(p.reasons, reason) }

func (p *plan) cannotBeUndone(reason fault.Text) {
	if !slices.ContainsFunc(p.noUndo, func(other fault.Text) bool { return other.String() == reason.String() }) {
		p.noUndo = append(p.noUndo, reason)
	}
}

func notRows() fault.Text {
	return fault.Textf("Only changes to rows can be undone.").WithID("noUndo.notRows")
}

// assess adds to a plan of rows what its size, triggers and keys mean for approval and for undo.
func (a *attempt) assess(ctx context.Context, planned *plan, action policy.Action) error {
	if planned.matchesNothing() {
		planned.reasons, planned.noUndo = nil, nil
		return nil
	}
	usage, err := a.gate.parts.Undo.Usage(ctx, a.connection.ID, a.call.Identity)
	if err != nil {
		return err
	}
	if err := a.assessUndo(ctx, planned); err != nil {
		return err
	}
	rows := max(planned.touched.Rows(), int(planned.rows))
	journalFull := len(planned.noUndo) == 0 && usage.Bytes+int64(planned.touched.Bytes(rows)) >= journalCapacity
	if journalFull {
		planned.cannotBeUndone(
			fault.Textf("The undo journal has reached its size limit of %d MiB.", journalCapacity>>20).
				WithID("noUndo.journalFull"))
	}

	impact := planned.decision.Impact()
	if trigger.Destroys(a.Syntax(), impact.Triggers) {
		planned.needsApproval(fault.Textf("A trigger can update or delete other rows.").WithID("reason.trigger"))
	}
	// Behind a view, the rows that foreign keys lead to cannot be counted.
	if action != policy.Insert && (impact.Partial || planned.touched.Tables[0].Object.Kind == policy.View) {
		planned.needsApproval(
			fault.Textf("Its effects are not fully known: not every foreign key and trigger can be seen.").
				WithID("reason.partlyKnown"))
	}
	if journalFull || action == policy.Update && len(planned.noUndo) > 0 && !a.connection.NoUndo {
		planned.needsApproval(fault.Textf("It cannot be undone.").WithID("reason.noUndo"))
	}
	if action == policy.Update {
		a.assessWidth(planned, usage)
	}
	return nil
}

// assessWidth holds an update to the threshold, with its cascades and with the identity's recent updates.
func (a *attempt) assessWidth(planned *plan, usage storage.JournalUsage) {
	threshold := int64(a.limits.ApprovalThreshold)
	planned.updatedRows = int64(planned.touched.Rows())
	switch {
	case planned.rows > threshold:
		planned.needsApproval(fault.Textf("It matches more than %d rows.", threshold).WithID("reason.manyRows"))
	case planned.updatedRows > threshold:
		planned.needsApproval(fault.Textf("With its cascades, it changes more than %d rows.", threshold).
			WithID("reason.manyCascadedRows"))
	case planned.updatedRows+usage.UnapprovedRows > threshold:
		planned.recentRows = fault.Textf(
			"With the %d rows updated without approval in the last ten minutes, it changes more than %d.",
			usage.UnapprovedRows, threshold).WithID("reason.recentRows")
	}
}

// assessUndo lists why an undo would not be exact.
func (a *attempt) assessUndo(ctx context.Context, planned *plan) error {
	tooLarge := func(bytes int) fault.Text {
		return fault.Textf("It touches more than %d rows or %d MiB.", change.MaxUndoRows, bytes>>20).
			WithID("noUndo.tooLarge")
	}
	_, unsupported := engine.Optional[engine.UndoCatalog](a.session)
	switch touched := planned.touched; {
	case a.connection.NoUndo, unsupported != nil:
		planned.cannotBeUndone(fault.Textf("Undo is switched off for this connection.").WithID("noUndo.switchedOff"))
	case touched.TooLarge:
		planned.cannotBeUndone(tooLarge(change.MaxUndoBytes))
	case touched.TooLong:
		planned.cannotBeUndone(tooLarge(change.SafeRowBytes))
	case planned.decision.Impact().Partial: // an insert's undo is a delete, which could cascade unseen
		planned.cannotBeUndone(fault.Textf("The account cannot see every foreign key and trigger.").
			WithID("noUndo.partlyKnown"))
	case touched.Untracked:
		planned.cannotBeUndone(fault.Textf("A foreign key gives rows a new key that cannot be foreseen.").
			WithID("noUndo.newKey"))
	}
	for i, table := range planned.touched.Tables {
		if i > 0 && len(table.Rows) == 0 {
			continue
		}
		assessTable(planned, table)
		if err := a.assessTriggers(ctx, planned, table); err != nil {
			return err
		}
	}
	return nil
}

func assessTable(planned *plan, table *change.Table) {
	name := table.Object.String()
	if len(table.Key) == 0 {
		planned.cannotBeUndone(fault.Textf("%s has no key.", name).WithID("noUndo.noKey"))
	}
	// A table that a query defines is a full-text index, and images do not hold its entries.
	definition := table.Relation.Definition
	if table.Object.Kind == policy.Table && definition != nil && definition.Text != "" {
		planned.cannotBeUndone(notRows())
	}
	if table.Rejected {
		planned.cannotBeUndone(fault.Textf("A row of %s holds a value that the database would not take back.", name).
			WithID("noUndo.value"))
	}
	if table.Relation.NonTransactional {
		planned.cannotBeUndone(fault.Textf("%s is not transactional.", name).WithID("noUndo.notTransactional"))
		planned.commitsItself = true
	}
}

// assessTriggers judges the triggers that the write fires on a table, and those that its undo would.
func (a *attempt) assessTriggers(ctx context.Context, planned *plan, table *change.Table) error {
	predictor := trigger.Predictor{
		Dialect: a.Dialect, Relation: table.Relation, Effects: table.Effects(), Runs: a.guard.TriggerRuns,
	}
	for _, action := range table.Actions.Each() {
		prediction, err := predictor.Predict(ctx, action, table.Set)
		if err != nil {
			return err
		}
		planned.intercepted = planned.intercepted || prediction.Intervenes
		exact := !prediction.Inexact
		if exact && len(planned.noUndo) == 0 {
			if exact, err = planned.touched.Satisfies(ctx, table, prediction); err != nil {
				return err
			}
		}
		if !exact {
			planned.cannotBeUndone(
				fault.Textf("A trigger on %s has effects that an undo would not reverse.", table.Object.String()).
					WithID("noUndo.trigger"))
		}
	}
	return nil
}

// checkForeignKeys fails a write that a foreign key would block, before anybody is asked or any row is locked. It must
// be the last use of its session, since it passes over an error that may have ended the transaction.
func (a *attempt) checkForeignKeys(ctx context.Context, planned *plan) error {
	if planned.touched == nil || planned.intercepted {
		return nil
	}
	blocker, err := planned.touched.Blocker(ctx)
	if fault.Is(err, fault.Database) { // a foreign key also reads tables that the account cannot
		return nil
	}
	if err != nil || blocker == nil {
		return err
	}
	blocked := fault.New(fault.Database, "a foreign key blocks this write: rows of %s refer to its rows",
		blocker.Object)
	if !a.rules.DecideChild(blocker.Object, blocker.Ancestors, policy.Describe).Allowed {
		blocked = fault.New(fault.Database, "a foreign key blocks this write: other rows refer to its rows").
			WithCause(blocked)
	}
	return blocked.WithHint("Nothing was written. The referring rows must be deleted or changed first.")
}
