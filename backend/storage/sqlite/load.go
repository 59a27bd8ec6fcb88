package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// loader reads one table into a snapshot.
type loader func(*sql.Tx, *storage.Snapshot) error

func (s *Store) load() (*storage.Snapshot, error) {
	snapshot := &storage.Snapshot{
		Connections: []storage.Connection{}, Rules: []policy.Rule{}, Shields: []policy.Shield{},
		Tokens: []storage.Token{}, Inventories: map[string]storage.Inventory{},
	}
	if err := s.connections.loadInto(snapshot, loadConnections); err != nil {
		return nil, err
	}
	if err := s.permissions.loadInto(snapshot, loadRules, loadTokens, loadInventories); err != nil {
		return nil, err
	}
	return snapshot, nil
}

func (w watchedFile) loadInto(snapshot *storage.Snapshot, loaders ...loader) error {
	return w.read(context.Background(), w.watcher, func(tx *sql.Tx) error {
		// Cached pages would hide a file that was overwritten in place.
		if _, err := tx.Exec("PRAGMA shrink_memory"); err != nil {
			return err
		}
		if _, err := w.readFormat(tx); err != nil {
			return err
		}
		for _, load := range loaders {
			if err := load(tx, snapshot); err != nil {
				return err
			}
		}
		return nil
	})
}

func loadConnections(tx *sql.Tx, s *storage.Snapshot) error {
	const query = "SELECT id, name, settings FROM connections ORDER BY name"
	var id, name string
	var settings []byte
	return eachRow(tx, query, nil, []any{&id, &name, &settings}, func() error {
		var c storage.Connection
		if err := json.Unmarshal(settings, &c); err != nil {
			return damaged(err)
		}
		c.ID, c.Name = id, name
		s.Connections = append(s.Connections, c)
		return nil
	})
}

// loadRules fails on a row that it does not understand: skipping a deny or a shield would allow more.
func loadRules(tx *sql.Tx, s *storage.Snapshot) error {
	names := map[string]string{}
	for i := range s.Connections {
		names[s.Connections[i].ID] = s.Connections[i].Name
	}
	const query = `SELECT id, connection, role, effect, schema_name, name, type, actions, label, digests,
		column_name, style, predicate FROM rules ORDER BY id`
	var id int64
	var connection, role, effect, schema, name, kind, actions, label, digests, column, style, predicate string
	targets := []any{
		&id, &connection, &role, &effect, &schema, &name, &kind, &actions, &label, &digests,
		&column, &style, &predicate,
	}
	return eachRow(tx, query, nil, targets, func() error {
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
		return damaged(fmt.Errorf("rule %d has an unknown effect, type or action", id))
	})
}

func loadTokens(tx *sql.Tx, s *storage.Snapshot) error {
	const query = "SELECT name, sha256, role, max_rows, created, expires FROM tokens ORDER BY name"
	var t storage.Token
	var roles string
	var created, expires int64
	return eachRow(tx, query, nil, []any{&t.Name, &t.SHA256, &roles, &t.MaxRows, &created, &expires}, func() error {
		t.Roles = policy.ParseRoles(roles)
		t.Created = time.UnixMilli(created).UTC()
		t.Expires = time.Time{}
		if expires != 0 {
			t.Expires = time.UnixMilli(expires).UTC()
		}
		s.Tokens = append(s.Tokens, t)
		return nil
	})
}

func loadInventories(tx *sql.Tx, s *storage.Snapshot) error {
	const query = "SELECT connection, revision, held FROM inventories"
	var id string
	var inventory storage.Inventory
	return eachRow(tx, query, nil, []any{&id, &inventory.Revision, &inventory.Held}, func() error {
		s.Inventories[id] = inventory
		return nil
	})
}
