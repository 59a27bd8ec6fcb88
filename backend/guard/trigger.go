package guard

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Impact is what a write sets off beyond its own rows and their cascades.
type Impact struct {
	// Triggers lists those that may fire, at any depth.
	Triggers []*TriggerRun
	// Partial says that the account may not see every foreign key and trigger.
	Partial bool
}

// TriggerRun is a trigger that fires, with the writes that its code and the routines that it calls can make.
type TriggerRun struct {
	engine.Trigger
	On      *engine.Relation
	Effects *engine.Effects // of On
	Writes  []TriggerWrite
	// Opaque says that some of the code is trusted or unreadable, so Writes may not be all.
	Opaque bool
}

// TriggerWrite is one action of a trigger on one table.
type TriggerWrite struct {
	*engine.Relation
	Effects *engine.Effects
	Action  policy.Action
}

// noteOpaqueCode records that the walk did not enter some code.
func (a *analysis) noteOpaqueCode(inner origin) {
	if inner.inTrigger {
		a.running.Opaque = true
	}
}

// triggers judges those that a write fires. It returns the columns that an update sets, with those that they do.
func (a *analysis) triggers(ctx context.Context, w writing, from origin) (widened []string, err error) {
	widened = slices.Clip(w.set)
	fire := func(events policy.Action) {
		for _, trigger := range w.effects.Triggers {
			otherColumns := events == policy.Update && trigger.Of != nil && !changes(w.Relation, w.set, trigger.Of)
			if err != nil || trigger.Events&events == 0 || otherColumns {
				continue
			}
			err = a.trigger(ctx, trigger, w, from)
			setsColumns := w.set != nil && len(trigger.Sets) > 0
			if setsColumns && a.Rules.Trusts(trigger.Object, trigger.Definition.Digest) == nil {
				widened = append(widened, trigger.Sets...)
			}
		}
	}
	fire(w.action)
	if w.moves(widened) {
		fire(policy.Delete | policy.Insert)
	}
	return widened, err
}

func (a *analysis) trigger(ctx context.Context, trigger engine.Trigger, w writing, from origin) error {
	relation, shields := w.Relation, w.shields
	definition := orUnreadable(trigger.Definition)
	inner := from.into(trigger.Object, "").running(definition)
	inner.runMode = runMode{sealed: true, mayWrite: true, inTrigger: true}
	part := relation.Object.String() + "\x00" + version(definition, from)
	if _, first := a.markVisited(trigger.Object, part, inner); !first {
		return nil
	}
	outer := a.running
	a.running = &TriggerRun{Trigger: trigger, On: relation, Effects: w.effects}
	a.impact.Triggers = append(a.impact.Triggers, a.running)
	t, err := a.definition(ctx, trigger.Object, definition, from, inner)
	a.running = outer
	if err != nil || t == nil || shields == nil || len(shields.columns) == 0 {
		return err
	}
	if err := t.scan(a.Dialect.Syntax()); err != nil {
		return err
	}
	wholeRows := rowUses(t.tokens, "new", relation) + rowUses(t.tokens, "old", relation)
	if wholeRows > 0 || readsColumns(t.tokens, relation, shields) {
		a.refuse(trigger.Object, policy.Trust, "it reads a shielded column of the changed row", from,
			fault.New(fault.Refused, "a write to %s runs a trigger that reads a shielded column", from.written))
	}
	return nil
}

// TriggerRuns returns the triggers that an action fires, whatever the rules say of them. It reads trusted code too.
func (g Guard) TriggerRuns(
	ctx context.Context, relation *engine.Relation, action policy.Action, set []string,
) ([]*TriggerRun, error) {
	effects, err := engine.EffectsOf(ctx, g.Session, relation)
	if err != nil {
		return nil, err
	}
	g.Rules = &policy.Set{}
	scratch := g.analyse()
	from := origin{}.into(relation.Object, relation.Object.Name)
	_, err = scratch.triggers(ctx, writing{relation, effects, nil, action, set}, from)
	return scratch.impact.Triggers, err
}
