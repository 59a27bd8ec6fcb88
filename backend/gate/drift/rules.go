package drift

import (
	"slices"
	"strings"

	"drawbridge/backend/policy"
)

// Rules are one connection's rules and shields, for every role at once.
type Rules struct {
	holdNew, protects bool
	all               *policy.Set
	byRole            []*policy.Set // everybody's first
	schemas           []string      // the patterns of the rules on tables and views, in lower case
}

// NewRules compiles them. holdNew says that the connection holds every new object.
func NewRules(rules []policy.Rule, shields []policy.Shield, holdNew bool) *Rules {
	r := &Rules{holdNew: holdNew}
	roles := policy.Roles{""}
	for _, rule := range rules {
		if rule.Kind == policy.Table || rule.Kind == policy.View {
			roles = append(roles, rule.Role)
			r.schemas = append(r.schemas, strings.ToLower(rule.Schema))
		}
	}
	r.protects = holdNew || len(shields) > 0 ||
		slices.ContainsFunc(rules, func(r policy.Rule) bool { return isDeny(&r) })
	for _, shield := range shields {
		roles = append(roles, shield.Role)
		r.schemas = append(r.schemas, strings.ToLower(shield.Schema))
	}
	slices.Sort(roles)
	slices.Sort(r.schemas)
	roles = slices.Compact(roles)
	r.schemas = slices.Compact(r.schemas)
	r.all = policy.Compile(rules, shields, roles)
	for _, role := range roles {
		r.byRole = append(r.byRole, policy.Compile(rules, nil, policy.Roles{role}))
	}
	return r
}

// Protects reports whether there is any protection that a schema change could bypass.
func (r *Rules) Protects() bool { return r.protects }

// Names reports whether some rule or shield can apply to a table in the schema.
func (r *Rules) Names(schema string) bool {
	schema = strings.ToLower(schema)
	return slices.ContainsFunc(r.schemas, func(pattern string) bool { return policy.Match(pattern, schema) })
}

// rowActions are the actions that show or change a table that exists.
const rowActions = policy.Describe | policy.Select | policy.Writes

// access is what each role, in the order of Rules.byRole, is allowed and denied on one table.
type access struct{ allowed, denied []policy.Action }

// access counts an ancestor's grant, which reaches the table's rows through that ancestor.
func (r *Rules) access(t *Table) access {
	a := access{make([]policy.Action, len(r.byRole)), make([]policy.Action, len(r.byRole))}
	for i, rules := range r.byRole {
		for _, action := range rowActions.Each() {
			own := rules.DecideChild(t.Object, t.Ancestors, action)
			allowed, denied := own.Allowed, own.Forbidden()
			for _, ancestor := range t.Ancestors {
				inherited := rules.DecideCovered(t.Object, ancestor, action)
				allowed = allowed || inherited.Allowed
				denied = denied || inherited.Forbidden()
			}
			if allowed {
				a.allowed[i] |= action
			} else if denied {
				a.denied[i] |= action
			}
		}
	}
	return a
}

// exceeds reports whether some role has an action in the first list that it lacks in the second.
func exceeds(first, second []policy.Action) bool {
	for i := range first {
		if first[i]&^second[i] != 0 {
			return true
		}
	}
	return false
}

func anyRoleHas(actions []policy.Action, wanted policy.Action) bool {
	return slices.ContainsFunc(actions, func(a policy.Action) bool { return a&wanted != 0 })
}

// hasRule reports whether a rule that passes the test matches the table or an ancestor.
func (r *Rules) hasRule(t *Table, test func(*policy.Rule) bool) bool {
	return slices.ContainsFunc(r.all.Matching(t.Object), test) ||
		slices.ContainsFunc(t.Ancestors, func(o policy.Object) bool {
			return slices.ContainsFunc(r.all.Matching(o), test)
		})
}

func isDeny(r *policy.Rule) bool          { return r.Effect == policy.Deny }
func isExactAllow(r *policy.Rule) bool    { return r.Effect == policy.Allow && r.IsExact() }
func isWildcardAllow(r *policy.Rule) bool { return r.Effect == policy.Allow && !r.IsExact() }

// shields returns those on a table and on its ancestors.
func (r *Rules) shields(t *Table) []*policy.Shield {
	shields := r.all.ShieldsOn(t.Object)
	for _, ancestor := range t.Ancestors {
		shields = append(shields, r.all.ShieldsOn(ancestor)...)
	}
	return shields
}

// columnShields returns the hides and masks on one column.
func (r *Rules) columnShields(t *Table, column string) []*policy.Shield {
	return slices.DeleteFunc(r.shields(t), func(s *policy.Shield) bool { return !strings.EqualFold(s.Column, column) })
}

// conceals reports whether the rules keep some of a table's data from somebody.
func (r *Rules) conceals(t *Table) bool {
	return len(r.shields(t)) > 0 || r.hasRule(t, isDeny) && anyRoleHas(r.access(t).denied, policy.Select)
}

// namesExactly reports whether a deny or shield names this very table.
func (r *Rules) namesExactly(t *Table) bool {
	return len(r.all.ShieldsOn(t.Object)) > 0 ||
		slices.ContainsFunc(r.all.Matching(t.Object), func(rule *policy.Rule) bool {
			return isDeny(rule) && rule.IsExact()
		})
}

// loses reports whether some deny or shield that applies to a table would not apply to it as the other.
func (r *Rules) loses(before, after *Table) bool {
	if r.hasRule(before, isDeny) && exceeds(r.access(before).denied, r.access(after).denied) {
		return true
	}
	kept := r.shields(after)
	return slices.ContainsFunc(r.shields(before), func(old *policy.Shield) bool {
		return !slices.ContainsFunc(kept, func(s *policy.Shield) bool {
			return s.Column == old.Column && doesAsMuch(s, old)
		})
	})
}

// losesColumn is loses for one column of a table that is renamed to another.
func (r *Rules) losesColumn(t *Table, before, after string) bool {
	kept := r.columnShields(t, after)
	return slices.ContainsFunc(r.columnShields(t, before), func(old *policy.Shield) bool {
		return !slices.ContainsFunc(kept, func(s *policy.Shield) bool { return doesAsMuch(s, old) })
	})
}

// doesAsMuch reports whether a shield withholds all that another does, from the same callers.
func doesAsMuch(s, other *policy.Shield) bool {
	same := s.Treatment == other.Treatment && s.Style == other.Style && s.Predicate == other.Predicate
	stricter := s.Treatment == policy.Hide && other.Treatment == policy.Mask
	return (s.Role == "" || s.Role == other.Role) && (same || stricter)
}
