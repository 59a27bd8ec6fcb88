package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Node is one object of the real catalogue, as the rules leave it for a role.
type Node struct {
	policy.Object
	// Allowed is empty for an object that no rule reaches.
	Allowed policy.Action
	// Denied are the actions that a deny forbids.
	Denied policy.Action
	// Own says that the rule which decides its main action, or else any other, names this very object.
	Own      bool
	Shielded bool
	// Held says that it waits for review.
	Held bool
}

// Tree lists the whole catalogue, granted or not, by schema, kind and name.
func (a *Admin) Tree(ctx context.Context, connection, role string) (nodes []Node, err error) {
	request := a.as(connection, policy.ParseRoles(role))
	err = request.Examine(ctx, func(ctx context.Context, session engine.Session, _ guard.Guard) error {
		nodes = []Node{}
		for _, kind := range policy.Kinds {
			entries, err := session.Objects(ctx, kind, gate.SystemSchemas(request.Rules()))
			if err != nil && !fault.Is(err, fault.Refused) { // a refusal: the engine has no such kind
				return err
			}
			nodes = slices.Grow(nodes, len(entries))
			// Describe follows from the others, so its rule is shown only when no other action has one.
			actions := append((kind.Actions() &^ policy.Describe).Each(), (kind.Actions() & policy.Describe).Each()...)
			for _, entry := range entries {
				node := nodeOf(request.Rules(), entry, actions)
				if node.Reserve < policy.SystemObject || node.Allowed != 0 {
					nodes = append(nodes, node)
				}
			}
		}
		return nil
	})
	slices.SortFunc(nodes, func(x, y Node) int {
		return cmp.Or(strings.Compare(x.Schema, y.Schema),
			slices.Index(policy.Kinds, x.Kind)-slices.Index(policy.Kinds, y.Kind), strings.Compare(x.Name, y.Name))
	})
	return slices.CompactFunc(nodes, func(x, y Node) bool { return x.Object == y.Object }), err
}

func nodeOf(rules *policy.Set, entry engine.Entry, actions []policy.Action) Node {
	node := Node{Object: entry.Object, Shielded: isRelation(entry.Object) && len(rules.ShieldsOn(entry.Object)) > 0}
	var speaker *policy.Rule
	for _, action := range actions {
		decision := rules.DecideChild(entry.Object, entry.Ancestors, action)
		if speaker == nil || decision.Allowed && node.Allowed == 0 {
			speaker = decision.Rule
		}
		node.Held = node.Held || decision.Held && action == policy.Select
		if decision.Allowed {
			node.Allowed |= action
		} else if decision.Forbidden() {
			node.Denied |= action
		}
	}
	node.Own = namesExactly(speaker, entry.Object)
	return node
}

// namesExactly tells an object's own rule from one that it inherits, from a pattern or an ancestor.
func namesExactly(rule *policy.Rule, object policy.Object) bool {
	return rule != nil && !policy.HasWildcard(rule.Target()) && rule.Matches(object)
}

func isRelation(object policy.Object) bool {
	return object.Kind == policy.Table || object.Kind == policy.View
}

func blockers(ctx context.Context, g guard.Guard, object policy.Object) ([]Part, error) {
	verdict, err := verdictOf(g.Behind(ctx, object))
	return slices.DeleteFunc(verdict.Parts, func(part Part) bool {
		return part.Allowed || part.Via == "" && part.Problem == ""
	}), err
}

// Detail is what the tree shows of one node when it is opened.
type Detail struct {
	Columns []ColumnNode    `json:"columns"`
	Filters []policy.Shield `json:"filters"`
	// BlockedBy are the parts behind the object that stop a client, whether or not the object itself is granted.
	// One with the action trust can be given trust.
	BlockedBy []Part `json:"blocked_by"`
}

// ColumnNode is a column with its shields.
type ColumnNode struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Shield is the treatment that wins. It may be inherited: from a parent table, or from a column that this
	// one is computed from.
	Shield *policy.Shield `json:"shield,omitempty"`
	// Own are the shields that name this very column.
	Own []policy.Shield `json:"own"`
}

// Inspect returns a node's columns and shields, and what blocks it.
func (a *Admin) Inspect(ctx context.Context, connection, role string, object policy.Object) (detail Detail, err error) {
	request := a.as(connection, policy.ParseRoles(role))
	err = request.Examine(ctx, func(ctx context.Context, session engine.Session, g guard.Guard) (err error) {
		detail = Detail{Columns: []ColumnNode{}, Filters: []policy.Shield{}}
		detail.BlockedBy, err = blockers(ctx, g, object)
		if err != nil || !isRelation(object) {
			return err
		}
		relation, err := guard.Lookup(ctx, session, guard.NameOf(object))
		if err != nil || relation == nil {
			return err
		}
		merged := g.ColumnShields(relation)
		shields := request.Rules().ShieldsOn(relation.Object)
		for _, shield := range shields {
			if shield.Treatment == policy.Filter {
				detail.Filters = append(detail.Filters, *shield)
			}
		}
		for i, column := range relation.Columns {
			node := ColumnNode{
				Name: column.Name, Type: column.Type, Shield: merged.On(column.Name), Own: []policy.Shield{},
			}
			for _, shield := range shields {
				if !shield.Held && relation.Column(shield.Column) == &relation.Columns[i] {
					node.Own = append(node.Own, *shield)
				}
			}
			if !column.Invisible {
				detail.Columns = append(detail.Columns, node)
			}
		}
		return nil
	})
	return detail, err
}
