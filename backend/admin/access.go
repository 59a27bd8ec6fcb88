package admin

import (
	"cmp"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// AccessChange is one line of the difference in who can do what.
type AccessChange struct {
	Connection string        `json:"connection"`
	Object     policy.Object `json:"object"`
	// Pattern says that Object is a rule's pattern. It stands for objects that are not listed, such as later ones.
	Pattern bool `json:"pattern,omitempty"`
	// Parent narrows a pattern to the later partitions of this table.
	Parent string `json:"parent,omitempty"`
	// Callers are sets of roles, as policy.Roles prints them. The empty one is a caller without a role.
	Callers []string `json:"callers"`
	// Everybody says that Callers are all that the stores know of.
	Everybody bool          `json:"everybody,omitempty"`
	Gains     policy.Action `json:"gains,omitempty"`
	Loses     policy.Action `json:"loses,omitempty"`
}

// accessModel tells what any caller can do on one connection, under any rules.
type accessModel struct {
	connection string
	subjects   []subject
	holds      []policy.Hold
}

// subject is an object of the catalogue, or a pattern that is treated as a name: only a * matches a *.
type subject struct {
	object                 policy.Object
	ancestors, descendants []policy.Object
	pattern                bool
}

func newAccessModel(connection string, catalogue []engine.Entry, holds []policy.Hold) *accessModel {
	descendants := map[policy.Object][]policy.Object{}
	for _, entry := range catalogue {
		for _, ancestor := range entry.Ancestors {
			descendants[nameOnly(ancestor)] = append(descendants[nameOnly(ancestor)], entry.Object)
		}
	}
	m := &accessModel{connection: connection, holds: holds}
	seen := map[policy.Object]bool{} // a routine is listed once for each overload
	for _, entry := range catalogue {
		if name := nameOnly(entry.Object); !seen[name] {
			seen[name] = true
			m.subjects = append(m.subjects, subject{entry.Object, entry.Ancestors, descendants[name], false})
		}
	}
	return m
}

func nameOnly(o policy.Object) policy.Object {
	return policy.Object{Kind: o.Kind, Schema: o.Schema, Name: o.Name}
}

func patternOf(r *policy.Rule) policy.Object {
	return policy.Object{Kind: r.Kind, Schema: r.Schema, Name: r.Name}
}

// find returns the catalogue's object of that name, or a pattern for one that may be created.
func (m *accessModel) find(name policy.Object) subject {
	for _, s := range m.subjects {
		if s.object.Kind != name.Kind {
			continue
		}
		name.Case = s.object.Case
		if s.object.Is(name.Schema, name.Name) {
			return s
		}
	}
	return subject{object: name, pattern: true}
}

func (m *accessModel) policy(snapshot *storage.Snapshot, roles policy.Roles) *policy.Set {
	return snapshot.Policy(m.connection, roles).WithHolds(m.holds)
}

// withPatterns returns the catalogue, each allow's pattern, and each pattern as a partition of each parent table.
func (m *accessModel) withPatterns(rules []policy.Rule) []subject {
	subjects := slices.Clone(m.subjects)
	seen, cases := map[policy.Object]bool{}, map[policy.Kind]policy.Case{}
	fold := func(o policy.Object) policy.Object {
		return policy.Object{Kind: o.Kind, Schema: o.Case.Fold(o.Schema), Name: o.Case.Fold(o.Name)}
	}
	for _, s := range m.subjects {
		seen[fold(s.object)], cases[s.object.Kind] = true, s.object.Case
	}
	for i := range rules {
		pattern := patternOf(&rules[i])
		pattern.Case = cases[pattern.Kind]
		if rules[i].Connection != m.connection || rules[i].Effect != policy.Allow || seen[fold(pattern)] {
			continue
		}
		seen[fold(pattern)] = true
		subjects = append(subjects, subject{object: pattern, pattern: true})
		for _, parent := range m.subjects {
			if len(parent.descendants) > 0 && pattern.Kind == policy.Table && !rules[i].IsExact() {
				ancestors := append([]policy.Object{parent.object}, parent.ancestors...)
				subjects = append(subjects, subject{object: pattern, ancestors: ancestors, pattern: true})
			}
		}
	}
	return subjects
}

// allowed returns the actions on the object alone, and those of them that none of its partitions blocks.
func (s subject) allowed(rules *policy.Set) (alone, whole policy.Action) {
	for _, action := range s.object.Kind.Actions().Each() {
		if !rules.DecideChild(s.object, s.ancestors, action).Allowed {
			continue
		}
		alone |= action
		blocks := func(child policy.Object) bool { return !rules.DecideCovered(child, s.object, action).Allowed }
		if action == policy.Describe || !slices.ContainsFunc(s.descendants, blocks) {
			whole |= action
		}
	}
	return alone, whole
}

// change returns what a caller gains and loses. For later partitions, it leaves out what their pattern says anyway.
func (s subject) change(old, next *policy.Set) (gains, loses policy.Action) {
	oldAlone, oldWhole := s.allowed(old)
	newAlone, newWhole := s.allowed(next)
	gains, loses = newAlone&^oldAlone|newWhole&^oldWhole, oldAlone&^newAlone|oldWhole&^newWhole
	if s.pattern && len(s.ancestors) > 0 {
		anyGains, anyLoses := subject{object: s.object}.change(old, next)
		return gains &^ anyGains, loses &^ anyLoses
	}
	return gains, loses
}

// difference compares two states of the rules, for each caller and each subject.
func (m *accessModel) difference(before, after *storage.Snapshot, callers []policy.Roles) (changes []AccessChange) {
	var old, next []*policy.Set
	for _, roles := range callers {
		old, next = append(old, m.policy(before, roles)), append(next, m.policy(after, roles))
	}
	for _, s := range m.withPatterns(slices.Concat(before.Rules, after.Rules)) {
		var lines []AccessChange
		for i, roles := range callers {
			gains, loses := s.change(old[i], next[i])
			if gains|loses == 0 {
				continue
			}
			at := slices.IndexFunc(lines, func(c AccessChange) bool { return c.Gains == gains && c.Loses == loses })
			if at < 0 {
				at, lines = len(lines), append(lines, m.line(s, gains, loses))
			}
			lines[at].Callers = append(lines[at].Callers, roles.String())
			lines[at].Everybody = len(lines[at].Callers) == len(callers)
		}
		changes = append(changes, lines...)
	}
	return changes
}

func (m *accessModel) line(s subject, gains, loses policy.Action) AccessChange {
	line := AccessChange{Connection: m.connection, Object: s.object, Pattern: s.pattern, Gains: gains, Loses: loses}
	if s.pattern && len(s.ancestors) > 0 {
		line.Parent = s.ancestors[0].String()
	}
	return line
}

// knownCallers lists a caller without a role, each role alone, each token's roles, and one more set.
func knownCallers(snapshot *storage.Snapshot, also policy.Roles) []policy.Roles {
	callers := []policy.Roles{nil, also}
	for _, role := range slices.Concat(snapshot.Roles(), also) {
		callers = append(callers, policy.Roles{role})
	}
	for _, token := range snapshot.Tokens {
		callers = append(callers, token.Roles)
	}
	slices.SortFunc(callers, func(x, y policy.Roles) int { return cmp.Compare(x.String(), y.String()) })
	return slices.CompactFunc(callers, slices.Equal)
}
