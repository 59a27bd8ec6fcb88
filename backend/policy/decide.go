package policy

import (
	"slices"
	"strings"
)

// Set is the rules and shields that apply to one caller on one connection. It is safe for concurrent use.
type Set struct {
	rules    []Rule
	shields  []Shield
	index    map[Kind]*ruleIndex
	byTable  map[string][]*Shield
	holds    map[qualifiedName]Hold
	allHolds []Hold

	unknownRole string
}

// Decision is the answer for one action on one object. The zero value denies.
type Decision struct {
	Allowed bool
	// Rule is the narrowest allow, or the deny that wins. It is nil when nothing matches.
	Rule *Rule
	// Held says that the object waits for review, and that no deny applies.
	Held bool
}

// Forbidden reports whether a deny decided, as opposed to no allow matching.
func (d Decision) Forbidden() bool { return !d.Allowed && d.Rule != nil }

// Compile keeps, of one connection's rules and shields, those for everybody and those for the roles.
func Compile(rules []Rule, shields []Shield, roles Roles) *Set {
	s := &Set{index: map[Kind]*ruleIndex{}, byTable: map[string][]*Shield{}}
	s.rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return !roles.Include(r.Role) })
	s.shields = slices.DeleteFunc(slices.Clone(shields), func(h Shield) bool { return !roles.Include(h.Role) })
	for i := range s.rules {
		rule := &s.rules[i]
		if s.index[rule.Kind] == nil {
			s.index[rule.Kind] = &ruleIndex{buckets: map[anchor][]*Rule{}}
		}
		s.index[rule.Kind].add(rule)
	}
	for i := range s.shields {
		key := strings.ToLower(s.shields[i].Table)
		s.byTable[key] = append(s.byTable[key], &s.shields[i])
	}
	return s
}

// ForUnknownRole returns the set of a caller with a role that no rule names. It allows nothing, because a misspelt
// role would otherwise escape the denies and shields that were meant for it.
func ForUnknownRole(role string) *Set { return &Set{unknownRole: role} }

// UnknownRole returns the role for which the set allows nothing, or an empty string.
func (s *Set) UnknownRole() string { return s.unknownRole }

// Rules returns the rules that apply. The caller must not change them.
func (s *Set) Rules() []Rule { return s.rules }

// Shields returns the shields that apply. The caller must not change them.
func (s *Set) Shields() []Shield { return s.shields }

// CouldAllow reports whether some allow names one of the actions for the kind.
func (s *Set) CouldAllow(kind Kind, actions Action) bool {
	return s.index[kind] != nil && s.index[kind].allowed&actions != 0
}

// AllowsAnything reports whether there is an allow at all.
func (s *Set) AllowsAnything() bool {
	return slices.ContainsFunc(Kinds, func(k Kind) bool { return s.CouldAllow(k, k.Actions()) })
}

// HidesAnything reports whether some column is hidden.
func (s *Set) HidesAnything() bool {
	return slices.ContainsFunc(s.shields, func(shield Shield) bool { return shield.Treatment == Hide })
}

// ShieldsOn returns the shields that name the table or view.
func (s *Set) ShieldsOn(o Object) []*Shield {
	var on []*Shield
	c := o.Case.doubtful()
	for _, shield := range s.byTable[strings.ToLower(o.Name)] {
		if c.Fold(shield.Table) == c.Fold(o.Name) && c.Fold(shield.Schema) == c.Fold(o.Schema) {
			on = append(on, shield)
		}
	}
	return on
}

// Decide answers for one action.
func (s *Set) Decide(o Object, action Action) Decision { return s.decideWith(o, action, nil) }

// decideWith also counts some allows that do not match the object itself.
func (s *Set) decideWith(o Object, action Action, overrides []*Rule) Decision {
	if action&o.Kind.Actions() != action || action&(action-1) != 0 {
		return Decision{}
	}
	matching, held := s.matching(o, make([]*Rule, 0, 8))
	matching = append(matching, overrides...)
	granting := action
	if action == Describe {
		for other := Select; other <= Trust; other <<= 1 {
			if decide(matching, o.Case, other, other).Allowed {
				granting |= other
			}
		}
	}
	decision := decide(matching, o.Case, granting, action)
	if decision.Allowed && o.Reserve == SystemData && action != Trust {
		if trust := decide(matching, o.Case, Trust, Trust); !trust.Allowed {
			return trust
		}
	}
	decision.Held = held && decision.Rule == nil
	return decision
}

// DecideChild answers for a partition or inheritance child that is named itself: it needs its own grant,
// and no ancestor denied or held.
func (s *Set) DecideChild(o Object, ancestors []Object, action Action) Decision {
	own := s.Decide(o, action)
	if !own.Allowed || len(ancestors) == 0 {
		return own
	}
	overrides := slices.DeleteFunc(s.Matching(o), func(r *Rule) bool { return !r.isOverride() })
	for _, ancestor := range ancestors {
		inherited := s.decideWith(ancestor, action, overrides)
		if action == Describe && !inherited.Allowed && !inherited.Forbidden() {
			inherited = s.decideWith(ancestor, Select, overrides)
		}
		if inherited.Forbidden() || inherited.Held {
			return inherited
		}
	}
	return own
}

// DecideCovered answers for a child that is reached through its parent. The parent's grant covers it,
// unless the child is held, or a deny applies to the child and not to the parent.
func (s *Set) DecideCovered(child, parent Object, action Action) Decision {
	matching, held := s.matching(child, nil)
	matching = slices.DeleteFunc(matching, func(r *Rule) bool { return r.Effect != Allow && r.Matches(parent) })
	own := decide(matching, child.Case, action, action)
	own.Held = held && own.Rule == nil
	if own.Held || own.Forbidden() {
		return own
	}
	return s.Decide(parent, action)
}

// Matching returns the rules whose type and patterns match the object, whatever their actions.
func (s *Set) Matching(o Object) []*Rule { return s.index[o.Kind].matching(o, nil) }

// Trusts returns the rule that exempts a definition from analysis, or nil. digest is empty if its text is unreadable.
func (s *Set) Trusts(o Object, digest string) *Rule {
	matching := slices.DeleteFunc(s.Matching(o), func(r *Rule) bool {
		lapsed := digest != "" && !slices.Contains(r.Digests, digest)
		return r.Effect == Allow && (lapsed || !r.IsExact())
	})
	if decision := decide(matching, o.Case, Trust, Trust); decision.Allowed {
		return decision.Rule
	}
	return nil
}

func decide(matching []*Rule, c Case, granting, denying Action) Decision {
	grants := func(r *Rule) bool { return r.Effect == Allow && r.Actions&granting != 0 }
	var narrowest *Rule
	for _, rule := range matching {
		if grants(rule) && (narrowest == nil || rule.narrowerThan(narrowest, c)) {
			narrowest = rule
		}
		if rule.Effect == Allow || rule.Actions&denying == 0 {
			continue
		}
		beats := func(allow *Rule) bool {
			sameCallers := rule.Role == "" || allow.Role == rule.Role
			return grants(allow) && sameCallers && (allow.isOverride() || allow.narrowerThan(rule, c.doubtful()))
		}
		if !slices.ContainsFunc(matching, beats) {
			return Decision{Rule: rule}
		}
	}
	return Decision{Allowed: narrowest != nil, Rule: narrowest}
}
