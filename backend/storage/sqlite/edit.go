package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// storeEdit implements storage.Edit.
type storeEdit struct {
	before                   *storage.Snapshot
	connections, permissions fileEdit
	ids                      map[string]string // of connections, by name
}

// fileEdit is the part of an edit that is in one file.
type fileEdit struct {
	file  *file
	tx    *sql.Tx
	wrote bool
}

// Change runs change, and commits all that it did unless it fails. before is what the stores held when it began, and
// no other process changes them until it ends.
func (s *Store) Change(ctx context.Context, change func(before *storage.Snapshot, edit storage.Edit) error) error {
	unlock, err := s.permissions.lock()
	if err != nil {
		return err
	}
	defer unlock()
	e := &storeEdit{
		connections: fileEdit{file: s.connections.file},
		permissions: fileEdit{file: s.permissions.file},
		ids:         map[string]string{},
	}
	for _, part := range []*fileEdit{&e.connections, &e.permissions} {
		if err := cmp.Or(ctx.Err(), part.file.check()); err != nil {
			return err
		}
		if part.tx, err = part.file.db.Begin(); err != nil {
			return part.file.explain(err)
		}
		defer part.tx.Rollback()
	}
	if e.before, err = s.Snapshot(ctx); err != nil {
		return err
	}
	for i := range e.before.Connections {
		e.ids[e.before.Connections[i].Name] = e.before.Connections[i].ID
	}
	if err := change(e.before, e); err != nil {
		return err
	}
	if err := e.connections.commit(); err != nil {
		return err
	}
	return e.permissions.commit()
}

func (e *fileEdit) exec(query string, args ...any) (sql.Result, error) {
	e.wrote = true
	result, err := e.tx.Exec(query, args...)
	return result, e.file.explain(err)
}

// remove deletes a row, or returns missing.
func (e *fileEdit) remove(query string, key any, missing error) error {
	result, err := e.exec(query, key)
	if err != nil {
		return err
	}
	if removed, _ := result.RowsAffected(); removed == 0 {
		return missing
	}
	return nil
}

// commit also tries to empty the WAL, so that a copy of the one file is a whole backup.
func (e *fileEdit) commit() error {
	if !e.wrote {
		return nil
	}
	if err := e.tx.Commit(); err != nil {
		return e.file.explain(err)
	}
	e.file.emptyWAL()
	return nil
}

func (e *storeEdit) AddConnection(c *storage.Connection) error {
	if c.ID == "" {
		c.ID = storage.NewID()
	}
	c.Revision = 1
	return e.saveConnection(c, "INSERT INTO connections (name, settings, id) VALUES (?, ?, ?)")
}

func (e *storeEdit) UpdateConnection(c *storage.Connection) error {
	for i := range e.before.Connections {
		if old := &e.before.Connections[i]; old.ID == c.ID && old.Revision == c.Revision {
			c.Revision++
			delete(e.ids, old.Name)
			return e.saveConnection(c, "UPDATE connections SET name = ?, settings = ? WHERE id = ?")
		}
	}
	return storage.ConnectionChanged(c.Name)
}

func (e *storeEdit) saveConnection(c *storage.Connection, query string) error {
	for name := range e.ids {
		if strings.EqualFold(name, c.Name) {
			return storage.ConnectionExists(name)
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

func (e *storeEdit) RemoveConnection(name string) error {
	id := e.ids[name]
	delete(e.ids, name)
	if err := e.connections.remove("DELETE FROM connections WHERE id = ?", id, storage.NoConnection(name)); err != nil {
		return err
	}
	if _, err := e.permissions.exec("DELETE FROM inventories WHERE connection = ?", id); err != nil {
		return err
	}
	_, err := e.permissions.exec("DELETE FROM rules WHERE connection = ?", id)
	return err
}

func (e *storeEdit) SaveRule(r *policy.Rule) error {
	const query = `REPLACE INTO rules (id, connection, role, effect, schema_name, name, type, actions, label, digests)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	return e.saveRule(&r.ID, r.Connection, query, r.Role, string(r.Effect), r.Schema, r.Name, string(r.Kind),
		r.Actions.String(), r.Label, strings.Join(r.Digests, " "))
}

func (e *storeEdit) SaveShield(s *policy.Shield) error {
	const query = `REPLACE INTO rules (id, connection, role, effect, schema_name, name, column_name, style, predicate)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)`
	return e.saveRule(&s.ID, s.Connection, query, s.Role, string(s.Treatment), s.Schema, s.Table, s.Column,
		string(s.Style), s.Predicate)
}

func (e *storeEdit) saveRule(id *int64, connection, query string, fields ...any) error {
	if e.ids[connection] == "" {
		return storage.NoConnection(connection)
	}
	result, err := e.permissions.exec(query, append([]any{*id, e.ids[connection]}, fields...)...)
	if err == nil {
		*id, err = result.LastInsertId()
	}
	return err
}

func (e *storeEdit) RemoveRule(id int64) error {
	return e.permissions.remove("DELETE FROM rules WHERE id = ?", id, storage.NoRule(id))
}

func (e *storeEdit) AddToken(t *storage.Token) error {
	for i := range e.before.Tokens {
		if e.before.Tokens[i].Name == t.Name {
			return storage.TokenExists(t.Name)
		}
	}
	if t.Created.IsZero() {
		t.Created = time.Now().UTC().Truncate(time.Millisecond)
	}
	var expires int64
	if !t.Expires.IsZero() {
		expires = max(t.Expires.UnixMilli(), 1)
	}
	const query = "INSERT INTO tokens (name, sha256, role, max_rows, created, expires) VALUES (?, ?, ?, ?, ?, ?)"
	_, err := e.permissions.exec(query, t.Name, t.SHA256, t.Roles.String(), t.MaxRows, t.Created.UnixMilli(), expires)
	return err
}

func (e *storeEdit) RemoveToken(name string) error {
	return e.permissions.remove("DELETE FROM tokens WHERE name = ?", name, storage.NoToken(name))
}

func (e *storeEdit) SaveInventory(connectionID string, inventory storage.Inventory) error {
	if inventory.Revision != e.before.Inventories[connectionID].Revision+1 {
		return storage.ErrOvertaken
	}
	const query = `REPLACE INTO inventories (connection, revision, held, tables) VALUES (?, ?, ?, coalesce(?, x''))`
	_, err := e.permissions.exec(query, connectionID, inventory.Revision, inventory.Held, inventory.Tables)
	return err
}
