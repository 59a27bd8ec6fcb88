package admin

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// ActionDecision is the answer for one action on an object.
type ActionDecision struct {
	policy.Decision
	Action policy.Action
	// Own says that the rule names this very object.
	Own bool
}

// Decisions answers for each action of one object of the catalogue. It is empty when there is no such object.
func (a *Admin) Decisions(
	ctx context.Context, connection, role string, object policy.Object,
) (decisions []ActionDecision, err error) {
	request := a.as(connection, policy.ParseRoles(role))
	err = request.Examine(ctx, func(ctx context.Context, session engine.Session, _ guard.Guard) error {
		decisions = nil
		entry, err := findEntry(ctx, session, request.Rules(), object)
		if entry == nil {
			return err
		}
		for _, action := range entry.Object.Kind.Actions().Each() {
			decision := request.Rules().DecideChild(entry.Object, entry.Ancestors, action)
			decisions = append(decisions,
				ActionDecision{Decision: decision, Action: action, Own: namesExactly(decision.Rule, entry.Object)})
		}
		return nil
	})
	return decisions, err
}

// findEntry gets what a decision needs beside the name: the case rule, the reserve and the ancestors.
func findEntry(
	ctx context.Context, session engine.Session, rules *policy.Set, object policy.Object,
) (*engine.Entry, error) {
	if isRelation(object) {
		relation, err := guard.Lookup(ctx, session, guard.NameOf(object))
		if relation == nil {
			return nil, err
		}
		return &engine.Entry{Object: relation.Object, Ancestors: relation.Ancestors}, nil
	}
	entries, err := session.Objects(ctx, object.Kind, gate.SystemSchemas(rules))
	at := slices.IndexFunc(entries, func(e engine.Entry) bool {
		return e.Object.Schema == object.Schema && e.Object.Name == object.Name
	})
	if at < 0 {
		return nil, err
	}
	return &entries[at], nil
}
