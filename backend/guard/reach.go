package guard

import (
	"cmp"
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// walk decides all that a text names, and leaves in it the edits that put shields in place.
func (a *analysis) walk(ctx context.Context, t *text, from origin) (err error) {
	if err := from.tooDeep(); err != nil {
		return err
	}
	isMask := func(shield policy.Shield) bool { return shield.Treatment == policy.Mask }
	options := engine.ResolveOptions{
		Scope: from.scope, Outline: true, Masking: slices.ContainsFunc(a.Rules.Shields(), isMask),
	}
	if a.Rules.HidesAnything() {
		options.Hides = a.hidesName
	}
	if t.resolved, err = a.Session.Resolve(ctx, t.Names, options); err != nil {
		return err
	}
	for i, ref := range t.Relations {
		if err := a.relation(ctx, t, ref, t.resolved.Relations[i], from); err != nil {
			return err
		}
	}
	if err := a.defaults(t, from); err != nil {
		return err
	}
	for i, ref := range t.Calls {
		if err := a.call(ctx, ref, t.resolved.Calls[i], from); err != nil {
			return err
		}
	}
	return a.routines(ctx, impliedCast, t.resolved.Implied, from)
}

func (a *analysis) relation(
	ctx context.Context, t *text, ref engine.RelationRef, relation *engine.Relation, from origin,
) (err error) {
	if ref.Actions == 0 || ref.Actions&^(policy.Select|policy.Writes) != 0 {
		return fault.New(fault.Refused, "%s is used in a way that the guard does not know",
			from.subject(ref.Name.String()))
	}
	if relation == nil {
		a.missing(policy.Table, ref.Name, ref.Actions.Each()[0], from)
		return nil
	}
	if ref.Actions&policy.Writes != 0 || len(a.Rules.ShieldsOn(relation.Object)) > 0 {
		if relation, err = a.withColumns(ctx, relation); err != nil {
			return err
		}
	}
	for _, action := range (ref.Actions & policy.Writes).Each() {
		if !from.mayWrite {
			refusal := fault.New(fault.Refused, "%s writes to the database, which a query or an expression may not do",
				from.subject(ref.Name.String()))
			a.refuse(relation.Object, action, "a read cannot write", from, refusal)
		}
		if err := a.write(ctx, relation, ref, action, from); err != nil {
			return err
		}
	}
	inlined := ""
	if ref.Actions&policy.Select != 0 {
		if !t.targetUnread || ref.Span != t.target {
			a.decide(relation, ref, policy.Select, from)
		}
		if inlined, err = a.view(ctx, relation, ref, from); err != nil {
			return err
		}
	}
	if inlined != "" {
		if relation, err = a.withColumns(ctx, relation); err != nil {
			return err
		}
	}
	return a.shield(ctx, t, ref, relation, inlined, from)
}

// withColumns loads the columns of a view that was resolved without them.
func (a *analysis) withColumns(ctx context.Context, relation *engine.Relation) (*engine.Relation, error) {
	if relation.Object.Kind != policy.View || relation.Columns != nil {
		return relation, nil
	}
	whole, err := Lookup(ctx, a.Session, NameOf(relation.Object))
	return cmp.Or(whole, relation), err
}

// decide judges one action on a relation, and on the children that the action reaches through it.
func (a *analysis) decide(relation *engine.Relation, ref engine.RelationRef, action policy.Action, from origin) {
	object := relation.Object
	finding := Finding{Object: object, Action: action, Shields: a.Rules.ShieldsOn(object)}
	finding.Decision = a.Rules.DecideChild(object, relation.Ancestors, action)
	a.admit(finding, ref.Name, from)
	if object.Reserve == policy.SystemData && !a.Rules.Decide(object, policy.Trust).Allowed {
		const problem = "it can hold values of other tables, other people's statements or credentials"
		a.note(Finding{Object: object, Action: policy.Trust, Via: from.via, Problem: problem})
	}
	if ref.Only || action == policy.Describe || action == policy.Insert && relation.Inherited {
		return
	}
	for _, child := range relation.Descendants {
		decision := a.Rules.DecideCovered(child, object, action)
		// Behind a denied parent, the operator still needs to see what would stop the call next.
		ownCause := decision.Held && !finding.Held || decision.Forbidden() && !decision.Rule.Matches(object)
		if !decision.Allowed && (finding.Allowed || ownCause) {
			through := from.into(object, ref.Name.String())
			a.admit(Finding{Object: child, Action: action, Decision: decision}, ref.Name, through)
		}
	}
}
