package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Create authorises a CREATE statement, judging all that the new object's types, defaults or body reach. granted is
// the decision on the action create.
func (g Guard) Create(
	ctx context.Context, granted Decision, object policy.Object, creation *engine.Creation,
) (Statement, error) {
	definition := orUnreadable(creation.Definition)
	if definition.Unreadable != "" {
		return Statement{}, fault.New(fault.Refused, "what this definition reaches cannot be known: %s",
			definition.Unreadable)
	}
	a := g.resume(granted)
	a.creating = object
	t := &text{sql: definition.Text, Names: &definition.Names, newView: object.Kind == policy.View}
	from := origin{runMode: runMode{sealed: !t.newView, mayWrite: !object.IsRelation()}}.running(definition)
	err := a.prelude(ctx, definition, nil, from)
	if err == nil {
		err = a.walk(ctx, t, from)
	}
	decision, err := a.conclude(err)
	return Statement{Decision: decision, query: engine.Query{SQL: creation.SQL}}, err
}

// Account authorises the statement that creates a role, user or group, or changes a membership. Its objects are as the
// catalogue has them.
func (g Guard) Account(ctx context.Context, change engine.SecurityChange) (Statement, error) {
	a := g.analyse()
	objects, action := []policy.Object{change.Subject, change.Member}, policy.Assign
	if change.Operation == engine.CreatePrincipal {
		objects, action = objects[:1], policy.Create
	}
	for _, object := range objects {
		finding := Finding{Object: object, Action: action, Decision: g.Rules.Decide(object, action)}
		a.admit(finding, NameOf(object), origin{})
	}
	decision, err := a.conclude(nil)
	if err != nil {
		return Statement{}, err
	}
	accounts, err := engine.Optional[engine.AccountManager](g.Session)
	if err != nil {
		return Statement{}, err
	}
	sql, err := accounts.Security(ctx, change)
	if err != nil {
		return Statement{}, err
	}
	return Statement{Decision: decision, query: engine.Query{SQL: sql}}, nil
}
