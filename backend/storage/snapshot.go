package storage

import (
	"slices"
	"sync"
	"time"

	"drawbridge/backend/policy"
)

// Token lets an HTTP client in. The token itself is kept nowhere.
type Token struct {
	Name    string       `json:"name"`
	SHA256  string       `json:"-"` // in lower-case hex
	Roles   policy.Roles `json:"role,omitempty"`
	MaxRows int          `json:"max_rows,omitempty"`
	Created time.Time    `json:"created"`
	Expires time.Time    `json:"expires,omitzero"` // zero for never
}

// Expired reports whether the token's time has passed.
func (t *Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// Snapshot is the stores at one moment. It is shared, and nobody changes it.
type Snapshot struct {
	Connections []Connection    // by name
	Rules       []policy.Rule   // of every connection and role, oldest first
	Shields     []policy.Shield // likewise
	Tokens      []Token         // by name
	// Inventories has each surveyed connection's inventory without its Tables, by the connection's ID.
	Inventories map[string]Inventory

	policies sync.Map // audience to *policy.Set
}

type audience struct{ connection, roles string }

// Connection returns the connection with that name, or nil.
func (s *Snapshot) Connection(name string) *Connection {
	if i := slices.IndexFunc(s.Connections, func(c Connection) bool { return c.Name == name }); i >= 0 {
		return &s.Connections[i]
	}
	return nil
}

// Policy returns what applies to a caller with these roles on a connection. For an unknown connection or role it
// allows nothing.
func (s *Snapshot) Policy(connection string, roles policy.Roles) *policy.Set {
	key := audience{connection, roles.String()}
	if set, found := s.policies.Load(key); found {
		return set.(*policy.Set)
	}
	if s.Connection(connection) == nil {
		return policy.Compile(nil, nil, roles)
	}
	rules, shields := s.RulesOf(connection)
	compiled := policy.Compile(rules, shields, roles)
	if unknown := s.UnknownRoles(roles); len(unknown) > 0 {
		compiled = policy.ForUnknownRole(unknown[0])
	}
	set, _ := s.policies.LoadOrStore(key, compiled)
	return set.(*policy.Set)
}

// UnknownRoles returns those of the roles that no rule or shield names, on any connection.
func (s *Snapshot) UnknownRoles(roles policy.Roles) policy.Roles {
	return slices.DeleteFunc(slices.Clone(roles), func(role string) bool {
		return slices.ContainsFunc(s.Rules, func(r policy.Rule) bool { return r.Role == role }) ||
			slices.ContainsFunc(s.Shields, func(h policy.Shield) bool { return h.Role == role })
	})
}

// RulesOf returns a copy of one connection's rules and shields, for all roles.
func (s *Snapshot) RulesOf(connection string) ([]policy.Rule, []policy.Shield) {
	rules, shields := []policy.Rule{}, []policy.Shield{}
	for i := range s.Rules {
		if s.Rules[i].Connection == connection {
			rules = append(rules, s.Rules[i])
		}
	}
	for i := range s.Shields {
		if s.Shields[i].Connection == connection {
			shields = append(shields, s.Shields[i])
		}
	}
	return rules, shields
}

// Roles lists the roles that a rule, shield or token names.
func (s *Snapshot) Roles() []string {
	roles := []string{}
	for i := range s.Rules {
		roles = append(roles, s.Rules[i].Role)
	}
	for i := range s.Shields {
		roles = append(roles, s.Shields[i].Role)
	}
	for i := range s.Tokens {
		roles = append(roles, s.Tokens[i].Roles...)
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "" })
}
