// Package guard works out everything that a statement reaches, decides each part, and puts shields in place.
// It knows no dialect.
package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Guard judges one call on one session. It goes on past a refusal, so that Reach is whole.
type Guard struct {
	// Reach is every action on every object, in the order met.
	Reach []Finding
	// Ungranted are the names in the client's own text that are missing or denied, which it cannot tell apart.
	Ungranted []Ungranted
	// Masked are the masked columns that the statement may read.
	Masked []string
	// Shielded says that some shield applies, and Keyed that the text binds MaskKey.
	Shielded, Keyed bool
	Impact          Impact

	dialect engine.Dialect
	session engine.Session
	rules   *policy.Set
	filters *FilterCache

	failure *fault.Error
	noted   map[noteKey]bool
	visited map[visitKey]*visit
	hidden  []string
	// shieldsColumns says that some relation so far has a hidden or masked column.
	shieldsColumns bool
	// creating is the new routine whose body is being judged.
	creating policy.Object
	// gathering says that this guard only serves to fill hidden.
	gathering bool
}

// New starts a guard.
func New(dialect engine.Dialect, session engine.Session, rules *policy.Set, filters *FilterCache) *Guard {
	return &Guard{dialect: dialect, session: session, rules: rules, filters: filters}
}

// Finding is one action on one object, and the verdict on it.
type Finding struct {
	Object policy.Object
	Action policy.Action
	policy.Decision
	// Via is the view, routine, trigger or table through which it was reached.
	Via string
	// Problem says what no ordinary rule can mend. With the action Trust, it is why the code cannot be allowed.
	Problem string
	Shields []*policy.Shield
}

// Ungranted is a name that the client wrote.
type Ungranted struct {
	Kind   policy.Kind
	Name   engine.Name
	Action policy.Action
}

// Require decides one action on an object that the client named. exists is false for one that is not there.
func (g *Guard) Require(object policy.Object, name engine.Name, action policy.Action, exists bool) error {
	if exists {
		g.admit(Finding{Object: object, Action: action, Decision: g.rules.Decide(object, action)}, name, origin{})
	} else {
		g.missing(object.Kind, name, action, origin{})
	}
	return g.verdict(nil)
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

// Relation finds the table or view that a tool's arguments name, and decides one action on it alone.
func (g *Guard) Relation(ctx context.Context, name engine.Name, action policy.Action) (*engine.Relation, error) {
	relation, err := Lookup(ctx, g.session, name)
	if err != nil {
		return nil, err
	}
	if relation == nil {
		g.missing(policy.Table, name, action, origin{})
	} else {
		g.decide(relation, engine.RelationRef{Name: name}, action, origin{})
	}
	return relation, g.verdict(nil)
}

// scratch starts a guard whose verdict does not count, to learn about a relation.
func (g *Guard) scratch() *Guard { return New(g.dialect, g.session, g.rules, g.filters) }
