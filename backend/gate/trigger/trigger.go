// Package trigger predicts what a table's triggers mean for a write: whether they destroy other rows, and whether an
// undo, which fires them too, gives the rows back exactly. What it does not recognise counts against the write.
//
// A prediction only decides what is promised. An undo itself compares every row with its image before it commits.
package trigger

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Destroys reports whether the triggers can update or delete other rows. Keeping a search index does not count.
func Destroys(syntax *sqltext.Syntax, runs []*guard.TriggerRun) bool {
	return slices.ContainsFunc(runs, func(run *guard.TriggerRun) bool {
		c, err := read(syntax, run.Trigger, event{relation: run.On, action: run.Events})
		return slices.ContainsFunc(run.Writes, func(write guard.TriggerWrite) bool {
			return err != nil || c.destroys(syntax, run, write)
		})
	})
}

// Maintained returns the columns that may differ after an exact undo, because a trigger keeps them: a modification
// time, a row version, or a search vector, which is computed again from the text.
func Maintained(syntax *sqltext.Syntax, relation *engine.Relation, effects *engine.Effects) (columns []string) {
	for _, trigger := range effects.Triggers {
		onUpdate := trigger.Events&policy.Update != 0
		e := event{relation: relation, action: trigger.Events}
		if onUpdate {
			e.action = policy.Update
		}
		c, err := read(syntax, trigger, e)
		if err != nil {
			continue
		}
		for _, a := range c.assignments() {
			isVector := a.column.Class != engine.TextClass && among(effects.FullText, a.column.Name)
			if isVector || onUpdate && c.stamps(a) {
				columns = append(columns, a.column.Name)
			}
		}
	}
	return columns
}

func read(syntax *sqltext.Syntax, trigger engine.Trigger, e event) (code, error) {
	parts, err := readBody(syntax, trigger, e)
	return code{trigger, parts, e}, err
}

// Prediction is what triggers mean for one action on one table.
type Prediction struct {
	// Intervenes says that the write may skip rows or change others, so that foreign keys cannot be judged ahead.
	Intervenes bool
	// Inexact says that an undo would fail, give other values, or leave the triggers' other writes standing.
	Inexact bool
	// Formulas are what the undo's triggers compute again. The undo is exact if the old rows agree with them.
	Formulas []Formula
	// Rejections are conditions under which a trigger raises an error, or gives a value that cannot be foreseen. The
	// undo works if no old row meets one.
	Rejections []string
}

// Formula is a column's value as an expression over the other columns.
type Formula struct{ Column, SQL string }

// Predictor predicts for one table.
type Predictor struct {
	Dialect  engine.Dialect
	Relation *engine.Relation
	Effects  *engine.Effects
	// Runs returns the triggers that an action fires, as Guard.TriggerRuns does.
	Runs func(context.Context, *engine.Relation, policy.Action, []string) ([]*guard.TriggerRun, error)
}

// Predict judges a write and its undo together. set lists the columns of an update.
func (p Predictor) Predict(ctx context.Context, action policy.Action, set []string) (Prediction, error) {
	if len(p.Effects.Triggers) == 0 {
		return Prediction{}, nil
	}
	j := &judge{Predictor: p, maintained: Maintained(p.Dialect.Syntax(), p.Relation, p.Effects)}
	if action == policy.Update {
		err := j.update(ctx, set)
		return j.Prediction, err
	}
	if _, err := j.fire(ctx, event{action: action}, false); err != nil {
		return Prediction{}, err
	}
	intervenes := j.Intervenes
	var err error
	if action == policy.Insert {
		_, err = j.fire(ctx, event{action: policy.Delete}, true)
	} else {
		err = j.restore(ctx)
	}
	j.Intervenes = intervenes
	return j.Prediction, err
}

// judge gathers one prediction.
type judge struct {
	Predictor
	Prediction
	maintained []string
}

// rowChange is an assignment with the trigger that makes it.
type rowChange struct {
	assignment
	by code
}

// fire judges all that an event's triggers do but for their assignments to columns that must come back, which it
// returns. undoes says that the event is an undo's.
func (j *judge) fire(ctx context.Context, e event, undoes bool) (changes []rowChange, err error) {
	runs, err := j.Runs(ctx, j.Relation, e.action, e.changed)
	if fault.Is(err, fault.Refused) { // trusted code, which the guard would not have followed
		j.Intervenes = true
	} else if err != nil {
		return nil, err
	}
	syntax := j.Dialect.Syntax()
	j.Intervenes = j.Intervenes || Destroys(syntax, runs)
	for _, run := range runs {
		own := e
		own.relation = run.On
		isOwnTable := run.On.Object == j.Relation.Object
		if !isOwnTable || run.Events&e.action == 0 { // another trigger fires it, or a move between partitions
			own = event{relation: run.On, action: run.Events}
		}
		c, err := read(syntax, run.Trigger, own)
		if err != nil || run.Opaque || isOwnTable && c.skips() {
			j.Intervenes = true
		}
		for _, write := range run.Writes {
			j.Inexact = j.Inexact || write.Action == policy.Insert && !c.keepsHistory(write)
		}
		if !isOwnTable {
			continue
		}
		if undoes {
			conditions, unknown := c.rejections(j.Dialect)
			j.Rejections, j.Inexact = append(j.Rejections, conditions...), j.Inexact || unknown
		}
		for _, a := range c.assignments() {
			if !a.column.Generated && !among(j.maintained, a.column.Name) {
				changes = append(changes, rowChange{a, c})
			}
		}
	}
	j.Inexact = j.Inexact || j.Intervenes
	return changes, nil
}

// update judges an update and its undo, which also sets back the columns that the triggers changed.
func (j *judge) update(ctx context.Context, set []string) error {
	changed := slices.Concat(set, j.maintained)
	changes, err := j.fire(ctx, event{action: policy.Update, changed: changed}, true)
	changes = slices.DeleteFunc(changes, j.ruleOut)
	for _, change := range changes {
		if name := change.column.Name; !change.keepsOld() && !among(changed, name) {
			return j.update(ctx, append(slices.Clip(set), name))
		}
	}
	for _, change := range changes {
		if !change.keepsOld() {
			j.recompute(change)
		} else if among(changed, change.column.Name) {
			j.Inexact = true
		}
	}
	return err
}

// ruleOut reports whether a value that cannot be foreseen, such as an invoice's number, is given only under a condition
// that the update does not affect. It then notes that no old row may meet that condition.
func (j *judge) ruleOut(change rowChange) bool {
	value, _ := change.by.render(j.Dialect, expression{change.by.text, change.value}, change.inUpdate)
	condition, reads := change.by.render(j.Dialect, change.guard, false)
	if value != "" || change.keepsOld() || condition == "" || slices.ContainsFunc(reads, change.by.mayChange) {
		return false
	}
	j.Rejections = append(j.Rejections, condition)
	return true
}

// restore judges the insert that undoes a delete. What its triggers overwrite is then set back with an update.
func (j *judge) restore(ctx context.Context) error {
	changes, err := j.fire(ctx, event{action: policy.Insert, restores: true}, true)
	var overwritten []string
	for _, change := range changes {
		switch name := change.column.Name; {
		case change.isDefault() && change.by.given(name):
		case change.column.Identity || j.Effects.Links(j.Relation, name):
			j.recompute(change)
		default:
			overwritten = append(overwritten, name)
		}
	}
	if err != nil || overwritten == nil {
		return err
	}
	return j.update(ctx, overwritten)
}

// recompute notes that the undo cannot choose a column's value, because a trigger does.
func (j *judge) recompute(change rowChange) {
	sql, reads := change.by.render(j.Dialect, expression{change.by.text, change.value}, change.inUpdate)
	if sql == "" || slices.ContainsFunc(reads, func(column string) bool { return among(j.maintained, column) }) {
		j.Inexact = true
		return
	}
	j.Formulas = append(j.Formulas, Formula{change.column.Name, sql})
}
