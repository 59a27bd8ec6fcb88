package guard

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// triggers judges those that a write fires. It returns the columns that an update sets, with those that they do.
func (g *Guard) triggers(ctx context.Context, w writing, from origin) (widened []string, err error) {
	widened = slices.Clip(w.set)
	fire := func(events policy.Action) {
		for _, trigger := range w.effects.Triggers {
			if err != nil || trigger.Events&events == 0 || events == policy.Update && trigger.Of != nil && !changes(w.Relation, w.set, trigger.Of) {
				continue
			}
			err = g.trigger(ctx, trigger, w.Relation, w.shields, from)
			if w.set != nil && len(trigger.Sets) > 0 && g.rules.Trusts(trigger.Object, trigger.Definition.Digest) == nil {
				widened = append(widened, trigger.Sets...)
			}
		}
	}
	if fire(w.action); w.moves(widened) {
		fire(policy.Delete | policy.Insert)
	}
	return widened, err
}

func (g *Guard) trigger(ctx context.Context, trigger engine.Trigger, relation *engine.Relation, shields *ShieldSet, from origin) error {
	definition := orUnreadable(trigger.Definition)
	inner := from.into(trigger.Object, "").running(definition)
	inner.conduct = conduct{sealed: true, mayWrite: true, inTrigger: true}
	if _, first := g.markVisited(trigger.Object, relation.Object.String()+"\x00"+version(definition, from), inner); !first {
		return nil
	}
	t, err := g.definition(ctx, trigger.Object, definition, from, inner)
	if err != nil || t == nil || shields == nil || len(shields.columns) == 0 {
		return err
	}
	if err := t.scan(g.dialect.Syntax()); err != nil {
		return err
	}
	if readsColumns(t.tokens, relation, shields) || rowUses(t.tokens, "new", relation)+rowUses(t.tokens, "old", relation) > 0 {
		g.obstruct(trigger.Object, policy.Trust, "it reads a shielded column of the changed row", from,
			fault.New(fault.Refused, "a write to %s runs a trigger that reads a shielded column", from.written))
	}
	return nil
}

// TriggersWrite reports whether an action's triggers may change other rows, whatever the rules say of it.
func (g *Guard) TriggersWrite(ctx context.Context, relation *engine.Relation, action policy.Action, set []string) (bool, error) {
	effects, err := g.session.Effects(ctx, relation)
	if err != nil {
		return false, err
	}
	scratch := g.scratch()
	_, err = scratch.triggers(ctx, writing{relation, effects, nil, action, set}, origin{}.into(relation.Object, relation.Object.Name))
	return scratch.Impact.SideEffects, err
}
