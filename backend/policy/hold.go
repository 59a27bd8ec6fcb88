package policy

import (
	"maps"
	"slices"
	"strings"
)

// Hold keeps a table, view or column from clients until the operator has reviewed it.
type Hold struct {
	Object Object
	// Column is empty when the whole table or view is held. A held column is hidden.
	Column string
	// Strict also stops an allow that names the table exactly. Otherwise only allows with a wildcard are stopped.
	Strict bool
}

type qualifiedName struct{ schema, name string }

// WithHolds returns the set with these holds in force.
func (s *Set) WithHolds(holds []Hold) *Set {
	if len(holds) == 0 {
		return s
	}
	held := *s
	held.allHolds = holds
	held.holds = map[qualifiedName]Hold{}
	held.shields = slices.Clone(s.shields)
	held.byTable = map[string][]*Shield{}
	maps.Copy(held.byTable, s.byTable)
	for _, hold := range holds {
		schema, table := hold.Object.Schema, hold.Object.Name
		if hold.Column == "" {
			held.holds[qualifiedName{schema, table}] = hold
			continue
		}
		shield := Shield{Treatment: Hide, Schema: schema, Table: table, Column: hold.Column, Held: true}
		key := strings.ToLower(table)
		held.shields = append(held.shields, shield)
		held.byTable[key] = append(slices.Clip(held.byTable[key]), &shield)
	}
	return &held
}

// Holds returns what was given to WithHolds.
func (s *Set) Holds() []Hold { return s.allHolds }

// matching returns the rules that match an object, without the allows that a hold on it stops.
func (s *Set) matching(o Object, into []*Rule) (rules []*Rule, held bool) {
	rules = s.index[o.Kind].matching(o, into)
	hold, held := s.holds[qualifiedName{o.Schema, o.Name}]
	if !held || !o.IsRelation() {
		return rules, false
	}
	stopped := func(r *Rule) bool { return r.Effect == Allow && (hold.Strict || !r.IsExact()) }
	return slices.DeleteFunc(rules, stopped), true
}
