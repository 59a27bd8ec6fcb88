package storage

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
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
	return slices.DeleteFunc(append([]policy.Rule{}, s.Rules...), func(r policy.Rule) bool { return r.Connection != connection }),
		slices.DeleteFunc(append([]policy.Shield{}, s.Shields...), func(h policy.Shield) bool { return h.Connection != connection })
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

func (s *Store) load() (*Snapshot, error) {
	snapshot := &Snapshot{Connections: []Connection{}, Rules: []policy.Rule{}, Shields: []policy.Shield{}, Tokens: []Token{}}
	if err := s.connections.read(snapshot.loadConnections); err != nil {
		return nil, err
	}
	if err := s.permissions.read(snapshot.loadRules, snapshot.loadTokens, snapshot.loadInventories); err != nil {
		return nil, err
	}
	return snapshot, nil
}

func (f *File) read(loaders ...func(*sql.Tx) error) error {
	if err := f.Check(); err != nil {
		return err
	}
	tx, err := f.DB.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return f.Explain(err)
	}
	defer tx.Rollback()
	// Cached pages would hide a file that was overwritten in place.
	if _, err = tx.Exec("PRAGMA shrink_memory"); err == nil {
		_, err = f.readFormat(tx)
	}
	for _, load := range loaders {
		if err == nil {
			err = load(tx)
		}
	}
	return f.Explain(err)
}

// EachRow runs a query, and calls visit after scanning each row into the targets.
func EachRow(tx *sql.Tx, query string, args, targets []any, visit func() error) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return Damaged(err)
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *Snapshot) loadConnections(tx *sql.Tx) error {
	var id, name string
	var settings []byte
	return EachRow(tx, "SELECT id, name, settings FROM connections ORDER BY name", nil, []any{&id, &name, &settings}, func() error {
		var c Connection
		if err := json.Unmarshal(settings, &c); err != nil {
			return Damaged(err)
		}
		c.ID, c.Name = id, name
		s.Connections = append(s.Connections, c)
		return nil
	})
}

// loadRules fails on a row that it does not understand: skipping a deny or a shield would allow more.
func (s *Snapshot) loadRules(tx *sql.Tx) error {
	names := map[string]string{}
	for i := range s.Connections {
		names[s.Connections[i].ID] = s.Connections[i].Name
	}
	var id int64
	var connection, role, effect, schema, name, kind, actions, label, digests, column, style, predicate string
	targets := []any{&id, &connection, &role, &effect, &schema, &name, &kind, &actions, &label, &digests, &column, &style, &predicate}
	const query = `SELECT id, connection, role, effect, schema_name, name, type, actions, label, digests, column_name, style, predicate
		FROM rules ORDER BY id`
	return EachRow(tx, query, nil, targets, func() error {
		if names[connection] == "" {
			return nil
		}
		switch effect {
		case string(policy.Hide), string(policy.Mask), string(policy.Filter):
			s.Shields = append(s.Shields, policy.Shield{
				ID: id, Connection: names[connection], Role: role, Treatment: policy.Treatment(effect),
				Schema: schema, Table: name, Column: column, Style: policy.Style(style), Predicate: predicate,
			})
			return nil
		case string(policy.Allow), string(policy.Deny):
			rule := policy.Rule{
				ID: id, Connection: names[connection], Role: role, Effect: policy.Effect(effect),
				Kind: policy.Kind(kind), Schema: schema, Name: name, Label: label,
			}
			if digests != "" {
				rule.Digests = strings.Fields(digests)
			}
			if rule.Actions.UnmarshalText([]byte(actions)) == nil && rule.Actions&rule.Kind.Actions() != 0 {
				s.Rules = append(s.Rules, rule)
				return nil
			}
		}
		return Damaged(fmt.Errorf("rule %d has an unknown effect, type or action", id))
	})
}

func (s *Snapshot) loadTokens(tx *sql.Tx) error {
	var t Token
	var roles string
	var created, expires int64
	targets := []any{&t.Name, &t.SHA256, &roles, &t.MaxRows, &created, &expires}
	return EachRow(tx, "SELECT name, sha256, role, max_rows, created, expires FROM tokens ORDER BY name", nil, targets, func() error {
		t.Roles = policy.ParseRoles(roles)
		t.Created, t.Expires = time.UnixMilli(created).UTC(), time.Time{}
		if expires != 0 {
			t.Expires = time.UnixMilli(expires).UTC()
		}
		s.Tokens = append(s.Tokens, t)
		return nil
	})
}
