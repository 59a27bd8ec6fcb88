package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// view walks the definition behind a relation, if it has one. It returns the text to inline, if a shield applies.
func (a *analysis) view(
	ctx context.Context, relation *engine.Relation, ref engine.RelationRef, from origin,
) (string, error) {
	if relation.Definition == nil && relation.Object.Kind != policy.View {
		return "", nil
	}
	definition := orUnreadable(relation.Definition)
	inner := from.into(relation.Object, ref.Name.String()).running(definition)
	inner.sealed = from.sealed || !definition.Inlinable
	seen, first := a.markVisited(relation.Object, "", inner)
	if !first {
		if !seen.done && !inner.sealed {
			return "", fault.New(fault.Refused, "%s is defined in terms of itself", inner.written)
		}
		return seen.inlined, nil
	}
	t, err := a.definition(ctx, relation.Object, definition, from, inner)
	if err == nil && t != nil && len(t.edits) > 0 {
		seen.inlined, err = a.inline(t, definition)
	}
	seen.done = true
	return seen.inlined, err
}

func orUnreadable(definition *engine.Definition) *engine.Definition {
	if definition == nil {
		return &engine.Definition{Unreadable: "its definition was not found"}
	}
	return definition
}

// definition walks stored code. It returns nil for code that is trusted or cannot be read.
func (a *analysis) definition(
	ctx context.Context, object policy.Object, definition *engine.Definition, from, inner origin,
) (*text, error) {
	rule := a.Rules.Trusts(object, definition.Digest)
	switch {
	case rule != nil:
		trusted := policy.Decision{Allowed: true, Rule: rule}
		a.note(Finding{Object: object, Action: policy.Trust, Decision: trusted, Via: from.via})
	case definition.Unreadable != "":
		refusal := fault.New(fault.Refused,
			"%s runs code that cannot be read, so what it reaches is not known", inner.written).
			WithHint("The operator can grant trust to that view, routine or trigger. The audit log shows them which.")
		a.refuse(object, policy.Trust, definition.Unreadable, from, refusal)
	default:
		if err := a.prelude(ctx, definition, from.scope, inner); err != nil {
			return nil, err
		}
		t := &text{sql: definition.Text, Names: &definition.Names, readsAll: object.Kind == policy.Table}
		return t, a.walk(ctx, t, inner)
	}
	a.noteOpaqueCode(inner)
	return nil, nil
}

func (a *analysis) prelude(ctx context.Context, definition *engine.Definition, outer engine.Scope, inner origin) error {
	if definition.Prelude == nil {
		return nil
	}
	inner.scope = outer
	return a.walk(ctx, &text{Names: definition.Prelude}, inner)
}
