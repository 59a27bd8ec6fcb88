package guard

import (
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Target is the table or view of a permitted write. Modify or Insert authorises the write's statements.
type Target struct {
	*engine.Relation
	Decision
	Name    engine.Name
	Shields *ShieldSet
	action  policy.Action
}

// Target judges one action on the relation that a write names, and all that the action sets off.
// set is the columns that an update gives values for.
func (g Guard) Target(ctx context.Context, name engine.Name, action policy.Action, set []string) (*Target, error) {
	a := g.analyse()
	target, err := a.target(ctx, name, action, set)
	decision, err := a.conclude(err)
	if err != nil {
		return nil, err
	}
	target.Decision = decision
	return target, nil
}

// target returns nil with no error when the analysis has a refusal of its own.
func (a *analysis) target(ctx context.Context, name engine.Name, action policy.Action, set []string) (*Target, error) {
	relation, err := Lookup(ctx, a.Session, name)
	if err != nil {
		return nil, err
	}
	if relation == nil {
		a.missing(policy.Table, name, action, origin{})
		return nil, nil
	}
	ref := engine.RelationRef{Name: name, Set: set}
	if err := a.write(ctx, relation, ref, action, origin{runMode: runMode{mayWrite: true}}); err != nil {
		return nil, err
	}
	target := &Target{Relation: relation, Name: name, action: action}
	if target.Shields, err = a.shields(ctx, relation, ref, origin{}); err != nil || a.verdict(nil) != nil {
		return nil, err
	}
	if relation.Object.Kind == policy.View && a.shielded {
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
func (a *analysis) write(
	ctx context.Context, relation *engine.Relation, ref engine.RelationRef, action policy.Action, from origin,
) error {
	if err := from.tooDeep(); err != nil {
		return err
	}
	if relation.Object.Kind != policy.View {
		a.decide(relation, ref, action, from)
	} else if err := a.writeThrough(ctx, relation, ref, action, from); err != nil {
		return err
	}
	effects, err := engine.EffectsOf(ctx, a.Session, relation)
	if err != nil {
		return err
	}
	if from.inTrigger {
		run := a.running
		run.Writes = append(run.Writes, TriggerWrite{relation, effects, action})
	}
	inner := from.into(relation.Object, ref.Name.String())
	if _, first := a.markVisited(relation.Object, action.String()+":"+strings.Join(ref.Set, "\x00"), inner); !first {
		return nil
	}
	a.impact.Partial = a.impact.Partial || effects.Partial
	shields, err := a.shields(ctx, relation, ref, from)
	if err != nil {
		return err
	}
	if !from.sealed { // our own statements find its rows by their keys
		if err := a.convert(ctx, engine.Insertion{Table: relation}, inner); err != nil {
			return err
		}
	}
	w := writing{relation, effects, shields, action, ref.Set}
	widened, err := a.triggers(ctx, w, inner)
	if err != nil {
		return err
	}
	return a.cascades(ctx, w, widened, inner)
}

// writeThrough judges a write to a view: it needs select on the view, and the action on each relation behind it.
func (a *analysis) writeThrough(
	ctx context.Context, view *engine.Relation, ref engine.RelationRef, action policy.Action, from origin,
) error {
	definition := orUnreadable(view.Definition)
	inner := from.into(view.Object, ref.Name.String()).running(definition)
	decision := a.Rules.Decide(view.Object, policy.Select)
	a.note(Finding{Object: view.Object, Action: policy.Select, Decision: decision, Via: from.via})
	if !decision.Allowed {
		a.admit(Finding{Object: view.Object, Action: action}, ref.Name, from) // worded as for a table
	}
	if definition.Unreadable != "" || len(definition.Relations) == 0 {
		a.refuse(view.Object, policy.Select, "the tables behind it are not known", from,
			fault.New(fault.Refused,
				"%s cannot be written through, as the tables behind it are not known", inner.written))
		return nil
	}
	if _, first := a.markVisited(view.Object, "through "+action.String(), inner); !first {
		return nil
	}
	reading := from
	reading.sealed, reading.mayWrite = true, false
	if _, err := a.view(ctx, view, ref, reading); err != nil {
		return err
	}
	resolved, err := a.Session.Resolve(ctx, &definition.Names, engine.ResolveOptions{Scope: inner.scope})
	if err != nil {
		return err
	}
	for i, base := range resolved.Relations {
		name := definition.Relations[i].Name
		if base == nil {
			a.missing(policy.Table, name, action, inner)
		} else if err := a.write(ctx, base, engine.RelationRef{Name: name}, action, inner); err != nil {
			return err
		}
	}
	return nil
}
