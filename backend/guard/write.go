package guard

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Target is the table or view of a permitted write.
type Target struct {
	*engine.Relation
	Name  engine.Name
	Cover *Cover
}

// Target judges one action on the relation that a write tool names, and all that the action sets off.
// set is the columns that the client gives values for.
func (g *Guard) Target(ctx context.Context, name engine.Name, action policy.Action, set []string) (*Target, error) {
	relation, err := Lookup(ctx, g.session, name)
	if err != nil {
		return nil, err
	}
	if relation == nil {
		g.missing(policy.Table, name, action, origin{})
		return nil, g.verdict(nil)
	}
	from := origin{conduct: conduct{mayWrite: true}}
	if err := g.verdict(g.write(ctx, relation, engine.RelationRef{Name: name, Set: set}, action, from)); err != nil {
		return nil, err
	}
	target := &Target{Relation: relation, Name: name}
	if target.Cover, err = g.Cover(ctx, relation, name); err != nil {
		return nil, err
	}
	if relation.Object.Kind == policy.View && g.Shielded {
		return nil, fault.New(fault.Refused, "%s is a view with shielded data, so it cannot be written through", name).
			WithHint("Write to the table behind it.")
	}
	for _, column := range set {
		if _, err := target.Settable(column); err != nil {
			return nil, err
		}
	}
	return target, nil
}

// Settable finds a column that the client may give a value for. A hidden one looks like one that is not there.
func (t *Target) Settable(name string) (*engine.Column, error) {
	column := t.Column(name)
	switch {
	case column == nil || t.Cover.Hides(column.Name):
		return nil, fault.New(fault.Invalid, "%s has no column %q", t.Name, name).WithHint("describe-table lists its columns.")
	case t.Cover.On(column.Name) != nil:
		return nil, fault.New(fault.Refused, "the column %q is masked, so it cannot be set", name)
	case column.Generated:
		return nil, fault.New(fault.Invalid, "the database computes the column %q, so it cannot be set", name)
	}
	return column, nil
}

// write judges one action on a relation, with its triggers and cascades.
func (g *Guard) write(ctx context.Context, relation *engine.Relation, ref engine.RelationRef, action policy.Action, from origin) error {
	if err := from.tooDeep(); err != nil {
		return err
	}
	if relation.Object.Kind != policy.View {
		g.decide(relation, ref, action, from)
	} else if err := g.writeThrough(ctx, relation, ref, action, from); err != nil {
		return err
	}
	if from.inTrigger {
		g.Impact.SideEffects = true
		g.Impact.Destroys = g.Impact.Destroys || action != policy.Insert
	}
	inner := from.into(relation.Object, ref.Name.String(), nil)
	if _, first := g.enter(relation.Object, action.String()+":"+strings.Join(ref.Set, "\x00"), inner); !first {
		return nil
	}
	effects, err := g.session.Effects(ctx, relation)
	if err != nil {
		return err
	}
	g.Impact.Partial = g.Impact.Partial || effects.Partial
	cover, err := g.cover(ctx, relation, ref, from)
	if err != nil {
		return err
	}
	if err := g.triggers(ctx, effects, relation, cover, action, ref.Set, inner); err != nil {
		return err
	}
	for _, cascade := range Cascades(effects, relation, action, ref.Set) {
		if err := g.cascade(ctx, cascade, relation, cover, inner); err != nil {
			return err
		}
	}
	return nil
}

// cascade judges what a foreign key does to its child. Which rows it takes, and how many, tells of its columns.
func (g *Guard) cascade(ctx context.Context, cascade Cascade, parent *engine.Relation, parentCover *Cover, from origin) error {
	ref := engine.RelationRef{Name: NameOf(cascade.Child), Set: cascade.ChildColumns}
	child, err := Lookup(ctx, g.session, ref.Name)
	if err != nil {
		return err
	}
	if child == nil {
		g.missing(policy.Table, ref.Name, cascade.Action, from)
		return nil
	}
	switch cover := g.Sum(child); {
	case parentCover.onAny(parent, cascade.ParentColumns), cover.onAny(child, cascade.ChildColumns):
		g.obstruct(child.Object, cascade.Action, "its foreign key has a hidden or masked column", from,
			fault.New(fault.Refused, "a write to %s follows a foreign key that has a hidden or masked column", from.written))
	case from.sealed && cover.Filters(): // the rows that stored code takes cannot be checked against the filter
		g.obstruct(child.Object, cascade.Action, "stored code cascades to a filtered table", from,
			fault.New(fault.Refused, "%s runs code whose changes cascade to a filtered table", from.written))
	}
	return g.write(ctx, child, ref, cascade.Action, from)
}

// writeThrough judges a write to a view: it needs select on the view, and the action on each relation behind it.
func (g *Guard) writeThrough(ctx context.Context, view *engine.Relation, ref engine.RelationRef, action policy.Action, from origin) error {
	definition := orUnreadable(view.Definition)
	inner := from.into(view.Object, ref.Name.String(), definition.Scope)
	decision := g.rules.Decide(view.Object, policy.Select)
	if g.note(Finding{Object: view.Object, Action: policy.Select, Decision: decision, Via: from.via}); !decision.Allowed {
		g.admit(Finding{Object: view.Object, Action: action}, ref.Name, from) // worded as for a table
	}
	if definition.Unreadable != "" || len(definition.Relations) == 0 {
		g.obstruct(view.Object, policy.Select, "the tables behind it are not known", from,
			fault.New(fault.Refused, "%s cannot be written through, as the tables behind it are not known", inner.written))
		return nil
	}
	if _, first := g.enter(view.Object, "through "+action.String(), inner); !first {
		return nil
	}
	reading := from
	reading.sealed, reading.mayWrite = true, false
	if _, err := g.view(ctx, view, ref, reading); err != nil {
		return err
	}
	resolved, err := g.session.Resolve(ctx, &definition.Names, inner.scope)
	if err != nil {
		return err
	}
	for i, base := range resolved.Relations {
		name := definition.Relations[i].Name
		if base == nil {
			g.missing(policy.Table, name, action, inner)
		} else if err := g.write(ctx, base, engine.RelationRef{Name: name}, action, inner); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) triggers(ctx context.Context, effects *engine.Effects, relation *engine.Relation, cover *Cover,
	action policy.Action, set []string, from origin,
) error {
	// A row that moves to another partition is deleted and inserted.
	moves := action == policy.Update && len(relation.Descendants) > 0 && !relation.Inherited
	for _, trigger := range effects.Triggers {
		if moves || trigger.Events&action != 0 && (action != policy.Update || trigger.Of == nil || changes(relation, set, trigger.Of)) {
			if err := g.trigger(ctx, trigger, relation, cover, from); err != nil {
				return err
			}
		}
	}
	return nil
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

func (g *Guard) trigger(ctx context.Context, trigger engine.Trigger, relation *engine.Relation, cover *Cover, from origin) error {
	definition := orUnreadable(trigger.Definition)
	inner := from.into(trigger.Object, "", definition.Scope)
	inner.conduct = conduct{sealed: true, mayWrite: true, inTrigger: true}
	if _, first := g.enter(trigger.Object, relation.Object.String()+"\x00"+definition.Digest, inner); !first {
		return nil
	}
	t, err := g.definition(ctx, trigger.Object, definition, from, inner)
	if err != nil || t == nil || cover == nil || len(cover.columns) == 0 {
		return err
	}
	if err := t.scan(g.dialect.Syntax()); err != nil {
		return err
	}
	if readsColumns(t.tokens, relation, cover) || rowUses(t.tokens, "new", relation)+rowUses(t.tokens, "old", relation) > 0 {
		g.obstruct(trigger.Object, policy.Trust, "it reads a shielded column of the changed row", from,
			fault.New(fault.Refused, "a write to %s runs a trigger that reads a shielded column", from.written))
	}
	return nil
}

// Cascade is what a foreign key does to its child when the parent is written.
type Cascade struct {
	engine.ForeignKey
	Reaction engine.Reaction
	Action   policy.Action // on the child
}

// Cascades returns the foreign keys that carry a write on to other rows.
func Cascades(effects *engine.Effects, relation *engine.Relation, action policy.Action, set []string) (cascades []Cascade) {
	for _, key := range effects.Referrers {
		cascade := Cascade{ForeignKey: key, Action: policy.Update}
		if action == policy.Delete {
			if cascade.Reaction = key.OnDelete; key.OnDelete == engine.Cascade {
				cascade.Action = policy.Delete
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

// TriggersWrite reports whether an action's triggers may change other rows, whatever the rules say of it.
func (g *Guard) TriggersWrite(ctx context.Context, relation *engine.Relation, action policy.Action, set []string) (bool, error) {
	effects, err := g.session.Effects(ctx, relation)
	if err != nil {
		return false, err
	}
	scratch := g.scratch()
	err = scratch.triggers(ctx, effects, relation, nil, action, set, origin{}.into(relation.Object, relation.Object.Name, nil))
	return scratch.Impact.SideEffects, err
}
