// Package guard works out everything that a statement reaches, decides each part, and puts shields in place.
// It knows no dialect.
package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Guard judges statements for one caller on one session. It keeps nothing from one judgement to the next.
type Guard struct {
	Dialect engine.Dialect
	Session engine.Session
	Rules   *policy.Set
	Filters *FilterCache
	// MaskKey returns the key of the hash mask. It is called only for a statement that needs one.
	MaskKey func(context.Context) (string, error)
	// Report, if set, gets every decision, whether it allows or not. The audit is made from them.
	Report func(Decision)
}

// Require decides one action on an object that the client named. exists is false for one that is not there.
func (g Guard) Require(object policy.Object, name engine.Name, action policy.Action, exists bool) (Decision, error) {
	a := g.analyse()
	if exists {
		a.admit(Finding{Object: object, Action: action, Decision: g.Rules.Decide(object, action)}, name, origin{})
	} else {
		a.missing(object.Kind, name, action, origin{})
	}
	return a.conclude(nil)
}

// Relation finds the table or view that a tool's arguments name, and decides one action on it alone.
func (g Guard) Relation(ctx context.Context, name engine.Name, action policy.Action) (*engine.Relation, error) {
	a := g.analyse()
	relation, err := a.named(ctx, name, action)
	_, err = a.conclude(err)
	return relation, err
}

func (a *analysis) named(ctx context.Context, name engine.Name, action policy.Action) (*engine.Relation, error) {
	relation, err := Lookup(ctx, a.Session, name)
	switch {
	case err != nil:
	case relation == nil:
		a.missing(policy.Table, name, action, origin{})
	default:
		a.decide(relation, engine.RelationRef{Name: name}, action, origin{})
	}
	return relation, err
}

// Lookup finds a table or view by name without deciding anything. It gives nil when there is none.
func Lookup(ctx context.Context, catalog engine.Catalog, name engine.Name) (*engine.Relation, error) {
	names := engine.Names{Relations: []engine.RelationRef{{Name: name, Actions: policy.Select}}}
	resolved, err := catalog.Resolve(ctx, &names, engine.ResolveOptions{})
	if err != nil {
		return nil, err
	}
	return resolved.Relations[0], nil
}

// NameOf is the name that finds exactly this object.
func NameOf(object policy.Object) engine.Name {
	return engine.Name{Schema: object.Schema, Object: object.Name}
}
