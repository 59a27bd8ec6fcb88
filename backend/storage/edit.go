package storage

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Edit is one change in progress. It keeps the files consistent; whether a rule makes sense is for its caller.
type Edit struct {
	// Before is what the stores held when the change began. No other process changes them until it ends.
	Before *Snapshot

	connections, permissions writer
	ids                      map[string]string // of connections, by name
}

type writer struct {
	file  *File
	tx    *sql.Tx
	wrote bool
}

// Change runs edit, and commits all that it did unless it fails.
func (s *Store) Change(ctx context.Context, edit func(*Edit) error) error {
	unlock, err := s.permissions.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	e := &Edit{connections: writer{file: s.connections.File}, permissions: writer{file: s.permissions.File}, ids: map[string]string{}}
	writers := []*writer{&e.connections, &e.permissions}
	for _, w := range writers {
		if err := w.file.Check(); err != nil {
			return err
		}
		if w.tx, err = w.file.DB.Begin(); err != nil {
			return w.file.Explain(err)
		}
		defer w.tx.Rollback()
	}
	if e.Before, err = s.Snapshot(ctx); err != nil {
		return err
	}
	for i := range e.Before.Connections {
		e.ids[e.Before.Connections[i].Name] = e.Before.Connections[i].ID
	}
	if err := edit(e); err != nil {
		return err
	}
	for _, w := range writers {
		if err := w.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) exec(query string, args ...any) (sql.Result, error) {
	w.wrote = true
	result, err := w.tx.Exec(query, args...)
	return result, w.file.Explain(err)
}

// commit also tries to empty the WAL, so that a copy of the one file is a whole backup.
func (w *writer) commit() error {
	if !w.wrote {
		return nil
	}
	if err := w.tx.Commit(); err != nil {
		return w.file.Explain(err)
	}
	_, _ = w.file.DB.Exec(fmt.Sprintf("PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = %d", patience.Milliseconds()))
	return nil
}

// NewID makes a connection's ID, for a caller that needs it before the connection is saved.
func NewID() string { return strings.ToLower(rand.Text()) }

// NoConnection is the error for a name that no connection has.
func NoConnection(name string) *fault.Error {
	return fault.New(fault.Invalid, "there is no connection named %q", name)
}

// ConnectionExists is the error for a name that is taken.
func ConnectionExists(name string) *fault.Error {
	return fault.New(fault.Invalid, "a connection named %q exists already", name).WithHint("Choose another name, or edit that connection.")
}

// ConnectionChanged is the error for an edit of a revision that is no longer the stored one.
func ConnectionChanged(name string) *fault.Error {
	return fault.New(fault.Changed, "connection %q was changed or removed in the meantime", name).WithHint("Look at it again, and repeat the change.")
}

// AddConnection saves a new connection. It sets the Revision, and the ID unless there is one.
func (e *Edit) AddConnection(c *Connection) error {
	if c.ID == "" {
		c.ID = NewID()
	}
	c.Revision = 1
	return e.saveConnection(c, "INSERT INTO connections (name, settings, id) VALUES (?, ?, ?)", "")
}

// UpdateConnection replaces the connection with that ID, which keeps its rules even under a new name. It
// refuses when the Revision is not the stored one, and raises it otherwise.
func (e *Edit) UpdateConnection(c *Connection) error {
	for i := range e.Before.Connections {
		if old := &e.Before.Connections[i]; old.ID == c.ID && old.Revision == c.Revision {
			c.Revision++
			return e.saveConnection(c, "UPDATE connections SET name = ?, settings = ? WHERE id = ?", old.Name)
		}
	}
	return ConnectionChanged(c.Name)
}

func (e *Edit) saveConnection(c *Connection, query, oldName string) error {
	delete(e.ids, oldName)
	for name := range e.ids {
		if strings.EqualFold(name, c.Name) {
			return ConnectionExists(name)
		}
	}
	settings, err := json.Marshal(c)
	if err != nil {
		return err
	}
	e.ids[c.Name] = c.ID
	_, err = e.connections.exec(query, c.Name, string(settings), c.ID)
	return err
}

// RemoveConnection removes a connection with its rules and shields.
func (e *Edit) RemoveConnection(name string) error {
	id, found := e.ids[name]
	if !found {
		return NoConnection(name)
	}
	delete(e.ids, name)
	if _, err := e.connections.exec("DELETE FROM connections WHERE id = ?", id); err != nil {
		return err
	}
	if _, err := e.permissions.exec("DELETE FROM inventories WHERE connection = ?", id); err != nil {
		return err
	}
	_, err := e.permissions.exec("DELETE FROM rules WHERE connection = ?", id)
	return err
}

// SaveRule adds a rule and sets its ID, or replaces the one whose ID it has.
func (e *Edit) SaveRule(r *policy.Rule) error {
	return e.save(&r.ID, r.Connection, `REPLACE INTO rules (id, connection, role, effect, schema_name, name, type, actions, label, digests)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Role, string(r.Effect), r.Schema, r.Name, string(r.Kind), r.Actions.String(), r.Label, strings.Join(r.Digests, " "))
}

// SaveShield adds a shield and sets its ID, or replaces the one whose ID it has.
func (e *Edit) SaveShield(s *policy.Shield) error {
	return e.save(&s.ID, s.Connection, `REPLACE INTO rules (id, connection, role, effect, schema_name, name, column_name, style, predicate)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)`,
		s.Role, string(s.Treatment), s.Schema, s.Table, s.Column, string(s.Style), s.Predicate)
}

func (e *Edit) save(id *int64, connection, query string, fields ...any) error {
	if e.ids[connection] == "" {
		return NoConnection(connection)
	}
	result, err := e.permissions.exec(query, append([]any{*id, e.ids[connection]}, fields...)...)
	if err == nil {
		*id, err = result.LastInsertId()
	}
	return err
}

// RemoveRule removes a rule or shield.
func (e *Edit) RemoveRule(id int64) error {
	return e.remove("DELETE FROM rules WHERE id = ?", id, NoRule(id))
}

// NoRule is the error for a number that no rule or shield has.
func NoRule(id int64) *fault.Error {
	return fault.New(fault.Invalid, "there is no rule or shield %d", id).WithHint("List the rules to see their numbers.")
}

// AddToken saves a token, and sets Created unless it is set.
func (e *Edit) AddToken(t *Token) error {
	for i := range e.Before.Tokens {
		if e.Before.Tokens[i].Name == t.Name {
			return fault.New(fault.Invalid, "a token named %q exists already", t.Name).WithHint("Choose another name, or revoke that token first.")
		}
	}
	if t.Created.IsZero() {
		t.Created = time.Now().UTC().Truncate(time.Millisecond)
	}
	var expires int64
	if !t.Expires.IsZero() {
		expires = max(t.Expires.UnixMilli(), 1)
	}
	_, err := e.permissions.exec("INSERT INTO tokens (name, sha256, role, max_rows, created, expires) VALUES (?, ?, ?, ?, ?, ?)",
		t.Name, t.SHA256, t.Roles.String(), t.MaxRows, t.Created.UnixMilli(), expires)
	return err
}

// RemoveToken revokes a token.
func (e *Edit) RemoveToken(name string) error {
	return e.remove("DELETE FROM tokens WHERE name = ?", name, fault.New(fault.Invalid, "there is no token named %q", name))
}

func (e *Edit) remove(query string, key any, missing error) error {
	result, err := e.permissions.exec(query, key)
	if err != nil {
		return err
	}
	if removed, _ := result.RowsAffected(); removed == 0 {
		return missing
	}
	return nil
}
