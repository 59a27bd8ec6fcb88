package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// view walks the definition behind a relation, if it has one. It returns the text to inline, if a shield applies.
func (g *Guard) view(ctx context.Context, relation *engine.Relation, ref engine.RelationRef, from origin) (string, error) {
	if relation.Definition == nil && relation.Object.Kind != policy.View {
		return "", nil
	}
	definition := orUnreadable(relation.Definition)
	inner := from.into(relation.Object, ref.Name.String()).running(definition)
	inner.sealed = from.sealed || !definition.Inlinable
	seen, first := g.markVisited(relation.Object, "", inner)
	if !first {
		if !seen.done && !inner.sealed {
			return "", fault.New(fault.Refused, "%s is defined in terms of itself", inner.written)
		}
		return seen.inlined, nil
	}
	t, err := g.definition(ctx, relation.Object, definition, from, inner)
	if err == nil && t != nil && len(t.edits) > 0 {
		seen.inlined, err = g.inline(t, definition)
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
func (g *Guard) definition(ctx context.Context, object policy.Object, definition *engine.Definition, from, inner origin) (*text, error) {
	rule := g.rules.Trusts(object, definition.Digest)
	switch {
	case rule != nil:
		g.note(Finding{Object: object, Action: policy.Trust, Decision: policy.Decision{Allowed: true, Rule: rule}, Via: from.via})
	case definition.Unreadable != "":
		g.obstruct(object, policy.Trust, definition.Unreadable, from,
			fault.New(fault.Refused, "%s runs code that cannot be read, so what it reaches is not known", inner.written).
				WithHint("The operator can grant trust to that view, routine or trigger. The audit log shows them which."))
	default:
		if err := g.prelude(ctx, definition, from.scope, inner); err != nil {
			return nil, err
		}
		t := &text{sql: definition.Text, Names: &definition.Names, readsAll: object.Kind == policy.Table}
		return t, g.walk(ctx, t, inner)
	}
	g.noteOpaqueCode(inner)
	return nil, nil
}

func (g *Guard) prelude(ctx context.Context, definition *engine.Definition, outer engine.Scope, inner origin) error {
	if definition.Prelude == nil {
		return nil
	}
	inner.scope = outer
	return g.walk(ctx, &text{Names: definition.Prelude}, inner)
}

// Creation decides all that a new object's types, defaults or body reach.
func (g *Guard) Creation(ctx context.Context, object policy.Object, definition *engine.Definition) error {
	if definition = orUnreadable(definition); definition.Unreadable != "" {
		return fault.New(fault.Refused, "what this definition reaches cannot be known: %s", definition.Unreadable)
	}
	routine := object.Kind == policy.Function || object.Kind == policy.Procedure
	g.creating = object
	t := &text{sql: definition.Text, Names: &definition.Names, newView: object.Kind == policy.View}
	from := origin{conduct: conduct{sealed: !t.newView, mayWrite: routine}}.running(definition)
	if err := g.prelude(ctx, definition, nil, from); err != nil {
		return g.verdict(err)
	}
	return g.verdict(g.walk(ctx, t, from))
}
