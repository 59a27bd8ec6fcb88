package guard

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Cascade is what a foreign key does to its child when the parent is written.
type Cascade struct {
	engine.ForeignKey
	Reaction engine.Reaction
	Action   policy.Action // on the child
	Set      []string      // the child's columns that an update sets
}

// Cascades returns the foreign keys that carry a write on to other rows.
func Cascades(
	effects *engine.Effects, relation *engine.Relation, action policy.Action, set []string,
) (cascades []Cascade) {
	for _, key := range effects.Referrers {
		cascade := Cascade{ForeignKey: key, Action: policy.Update, Set: key.ChildColumns}
		if action == policy.Delete {
			if cascade.Reaction = key.OnDelete; key.OnDelete == engine.Cascade {
				cascade.Action, cascade.Set = policy.Delete, nil
			} else if len(key.DeleteSets) > 0 {
				cascade.Set = key.DeleteSets
			}
		} else if action == policy.Update && changes(relation, set, key.ParentColumns) {
			cascade.Reaction = key.OnUpdate
		}
		if cascade.Reaction != engine.Restrict {
			cascades = append(cascades, cascade)
		}
	}
	return cascades
}

// changes reports whether setting some columns can change one of the others.
func changes(relation *engine.Relation, set, others []string) bool {
	return set == nil || slices.ContainsFunc(others, func(other string) bool {
		column := relation.Column(other)
		return column == nil || column.Generated || slices.ContainsFunc(set, func(name string) bool {
			setting := relation.Column(name)
			return setting == nil || setting.Invisible || setting == column
		})
	})
}

// moves reports whether a write can take a row to another partition.
func (w writing) moves(set []string) bool {
	key := w.effects.PartitionKey
	return w.action == policy.Update && len(key) > 0 && changes(w.Relation, set, key)
}

// cascades judges the foreign keys that a write follows. widened is its set columns with those that triggers set.
func (a *analysis) cascades(ctx context.Context, w writing, widened []string, from origin) error {
	// The rows behind a trigger's change or a move are not foreseen, just as those of stored code are not.
	unforeseen := from
	unforeseen.sealed = true
	for _, cascade := range Cascades(w.effects, w.Relation, w.action, widened) {
		inner := from
		if w.action == policy.Update && !changes(w.Relation, w.set, cascade.ParentColumns) {
			inner = unforeseen
		}
		if err := a.cascade(ctx, cascade, w, inner); err != nil {
			return err
		}
	}
	for _, cascade := range Cascades(w.effects, w.Relation, policy.Delete, nil) {
		if !cascade.SeesMoves || !w.moves(widened) {
			continue
		}
		a.impact.Partial = true
		if err := a.cascade(ctx, cascade, w, unforeseen); err != nil {
			return err
		}
	}
	return nil
}

// cascade judges what a foreign key does to its child. Which rows it takes, and how many, tells of its columns.
func (a *analysis) cascade(ctx context.Context, cascade Cascade, parent writing, from origin) error {
	ref := engine.RelationRef{Name: NameOf(cascade.Child), Set: cascade.Set}
	child, err := Lookup(ctx, a.Session, ref.Name)
	if err != nil {
		return err
	}
	if child == nil {
		a.missing(policy.Table, ref.Name, cascade.Action, from)
		return nil
	}
	a.impact.Partial = a.impact.Partial || child.Screened
	shields := a.ColumnShields(child)
	switch {
	case parent.shields.onAny(parent.Relation, cascade.ParentColumns), shields.onAny(child, cascade.ChildColumns):
		a.refuse(child.Object, cascade.Action, "its foreign key has a hidden or masked column", from,
			fault.New(fault.Refused,
				"a write to %s follows a foreign key that has a hidden or masked column", from.written))
	case from.sealed && shields.Filters(): // the rows that stored code takes cannot be checked against the filter
		a.refuse(child.Object, cascade.Action, "stored code cascades to a filtered table", from,
			fault.New(fault.Refused, "%s runs code whose changes cascade to a filtered table", from.written))
	}
	if err := a.write(ctx, child, ref, cascade.Action, from); err != nil {
		return err
	}
	effects, err := engine.EffectsOf(ctx, a.Session, child)
	if err != nil || effects.CascadeShift == nil {
		return err
	}
	from.scope = effects.CascadeShift(from.scope)
	if cascade.Action == policy.Update && cascade.Reaction == engine.Cascade {
		key := a.selection(engine.QuoteAll(a.Dialect, cascade.ParentColumns), parent.Relation)
		values := engine.Insertion{Table: child, Columns: ref.Set, Source: key, FromQuery: true}
		if err := a.convert(ctx, values, from); err != nil {
			return err
		}
	}
	_, err = a.triggers(ctx, writing{child, effects, shields, cascade.Action, ref.Set}, from.into(child.Object, ""))
	return err
}
