package guard

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Target is the table or view of a permitted write.
type Target struct {
	*engine.Relation
	Name    engine.Name
	Shields *ShieldSet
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
	if target.Shields, err = g.Shields(ctx, relation, name); err != nil {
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
	case column == nil || t.Shields.Hides(column.Name):
		return nil, fault.New(fault.Invalid, "%s has no column %q", t.Name, name).
			WithHint("describe-table lists its columns.")
	case t.Shields.On(column.Name) != nil:
		return nil, fault.New(fault.Refused, "the column %q is masked, so it cannot be set", name)
	case column.Generated:
		return nil, fault.New(fault.Invalid, "the database computes the column %q, so it cannot be set", name)
	}
	return column, nil
}

// writing is one action on a relation, as its triggers and cascades see it.
type writing struct {
	*engine.Relation
	effects *engine.Effects
	shields *ShieldSet
	action  policy.Action
	set     []string // the columns that an update sets; nil when not known
}

// write judges one action on a relation, with its triggers and cascades.
func (g *Guard) write(
	ctx context.Context, relation *engine.Relation, ref engine.RelationRef, action policy.Action, from origin,
) error {
	if err := from.tooDeep(); err != nil {
		return err
	}
	if relation.Object.Kind != policy.View {
		g.decide(relation, ref, action, from)
	} else if err := g.writeThrough(ctx, relation, ref, action, from); err != nil {
		return err
	}
	effects, err := engine.EffectsOf(ctx, g.session, relation)
	if err != nil {
		return err
	}
	if from.inTrigger {
		run := g.Impact.running
		run.Writes = append(run.Writes, TriggerWrite{relation, effects, action})
	}
	inner := from.into(relation.Object, ref.Name.String())
	if _, first := g.markVisited(relation.Object, action.String()+":"+strings.Join(ref.Set, "\x00"), inner); !first {
		return nil
	}
	g.Impact.Partial = g.Impact.Partial || effects.Partial
	shields, err := g.shields(ctx, relation, ref, from)
	if err != nil {
		return err
	}
	if !from.sealed { // our own statements find its rows by their keys
		if err := g.convert(ctx, engine.Insertion{Table: relation}, inner); err != nil {
			return err
		}
	}
	w := writing{relation, effects, shields, action, ref.Set}
	widened, err := g.triggers(ctx, w, inner)
	if err != nil {
		return err
	}
	return g.cascades(ctx, w, widened, inner)
}

// writeThrough judges a write to a view: it needs select on the view, and the action on each relation behind it.
func (g *Guard) writeThrough(
	ctx context.Context, view *engine.Relation, ref engine.RelationRef, action policy.Action, from origin,
) error {
	definition := orUnreadable(view.Definition)
	inner := from.into(view.Object, ref.Name.String()).running(definition)
	decision := g.rules.Decide(view.Object, policy.Select)
	g.note(Finding{Object: view.Object, Action: policy.Select, Decision: decision, Via: from.via})
	if !decision.Allowed {
		g.admit(Finding{Object: view.Object, Action: action}, ref.Name, from) // worded as for a table
	}
	if definition.Unreadable != "" || len(definition.Relations) == 0 {
		g.obstruct(view.Object, policy.Select, "the tables behind it are not known", from,
			fault.New(fault.Refused,
				"%s cannot be written through, as the tables behind it are not known", inner.written))
		return nil
	}
	if _, first := g.markVisited(view.Object, "through "+action.String(), inner); !first {
		return nil
	}
	reading := from
	reading.sealed, reading.mayWrite = true, false
	if _, err := g.view(ctx, view, ref, reading); err != nil {
		return err
	}
	resolved, err := g.session.Resolve(ctx, &definition.Names, engine.ResolveOptions{Scope: inner.scope})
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
