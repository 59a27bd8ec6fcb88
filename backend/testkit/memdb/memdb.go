// Package memdb is a catalogue in memory, for fast tests of the guard and the gate. It reads SQL as SQLite does, and
// runs none: it notes each statement, and answers with the rows that the test has set.
package memdb

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite"
	"drawbridge/backend/policy"
)

// Schema holds every object.
const Schema = "main"

// DB is an engine, and each of its own sessions and transactions. It serves one call at a time.
type DB struct {
	engine.WriteDialect
	// Rows answers a query. Nil gives no rows.
	Rows func(sql string) [][]string
	// Fail, if set, can fail a step: Query, Exec, Verify or Commit.
	Fail func(step string) error
	// Log has each statement that ran, and BEGIN and COMMIT for a write transaction.
	Log []string

	relations map[string]*engine.Relation
	effects   map[string]*engine.Effects
}

// New returns an empty database.
func New() *DB {
	dialect, _ := sqlite.Open(engine.Config{Database: "/unused"}) // opens no file until a session starts
	return &DB{
		WriteDialect: dialect.(engine.WriteDialect),
		relations:    map[string]*engine.Relation{}, effects: map[string]*engine.Effects{},
	}
}

// Object names a table.
func Object(name string) policy.Object {
	return policy.Object{Kind: policy.Table, Schema: Schema, Name: name}
}

// Table adds a table whose first column is its key.
func (db *DB) Table(name string, columns ...string) *engine.Relation {
	relation := &engine.Relation{Object: Object(name), Key: columns[:1]}
	for _, column := range columns {
		relation.Columns = append(relation.Columns, engine.Column{Name: column, Type: "text", Class: engine.TextClass})
	}
	db.relations[name] = relation
	db.effects[name] = &engine.Effects{}
	return relation
}

// View adds a view.
func (db *DB) View(name, query string, columns ...string) *engine.Relation {
	view := db.Table(name, columns...)
	view.Object.Kind, view.Key, view.Definition = policy.View, nil, db.definition(query)
	return view
}

// Drop removes a table or view.
func (db *DB) Drop(name string) { delete(db.relations, name) }

// Trigger adds a trigger whose body is one statement.
func (db *DB) Trigger(name, table string, events policy.Action, body string) {
	object := policy.Object{Kind: policy.Trigger, Schema: Schema, Name: name}
	trigger := engine.Trigger{Object: object, Events: events, Definition: db.definition(body)}
	db.effects[table].Triggers = append(db.effects[table].Triggers, trigger)
}

// Cascade adds a foreign key to the parent's key, with ON DELETE CASCADE.
func (db *DB) Cascade(child, column, parent string) {
	db.effects[parent].Referrers = append(db.effects[parent].Referrers, engine.ForeignKey{
		Child: Object(child), ChildColumns: []string{column}, OnDelete: engine.Cascade,
		Parent: Object(parent), ParentColumns: db.relations[parent].Key,
	})
}

func (db *DB) definition(sql string) *engine.Definition {
	statement, err := db.Parse(sql)
	if err != nil {
		return &engine.Definition{Text: sql, Digest: engine.Digest(sql), Unreadable: "it does not parse"}
	}
	return &engine.Definition{Text: sql, Names: statement.Names, Digest: engine.Digest(sql), Inlinable: true}
}

// Read implements engine.Engine.
func (db *DB) Read(context.Context) (engine.Session, error) { return db, nil }

// Write implements engine.Writer.
func (db *DB) Write(context.Context) (engine.Transaction, error) {
	db.Log = append(db.Log, "BEGIN")
	return db, nil
}

// Close does nothing.
func (db *DB) Close() {}

// Resolve takes every function for a harmless built-in.
func (db *DB) Resolve(_ context.Context, names *engine.Names, _ engine.ResolveOptions) (engine.Resolved, error) {
	var resolved engine.Resolved
	for _, ref := range names.Relations {
		resolved.Relations = append(resolved.Relations, db.relations[ref.Name.Object])
	}
	for range names.Calls {
		resolved.Calls = append(resolved.Calls, engine.Callees{Builtin: engine.AllowedBuiltin})
	}
	return resolved, nil
}

// Effects implements engine.WriteCatalog.
func (db *DB) Effects(_ context.Context, relation *engine.Relation) (*engine.Effects, error) {
	return db.effects[relation.Object.Name], nil
}

// TracksInsert implements engine.UndoCatalog.
func (db *DB) TracksInsert(*engine.Relation, []string, bool) bool { return false }

// Survey implements engine.Surveyor.
func (db *DB) Survey(context.Context, func(string) bool) ([]*engine.Relation, error) {
	return slices.Collect(maps.Values(db.relations)), db.step("Survey")
}

// Objects implements engine.Inspector.
func (db *DB) Objects(_ context.Context, kind policy.Kind, _ []string) (entries []engine.Entry, _ error) {
	for _, relation := range db.relations {
		if relation.Object.Kind == kind {
			entries = append(entries, engine.Entry{Object: relation.Object})
		}
	}
	return entries, nil
}

// Server implements engine.Inspector.
func (db *DB) Server(context.Context) (engine.Server, error) {
	return engine.Server{Schema: Schema}, nil
}

// Columns is not needed by any test.
func (db *DB) Columns(context.Context, engine.ColumnFilter) ([]engine.ColumnEntry, error) {
	return nil, errors.ErrUnsupported
}

// Describe is not needed by any test.
func (db *DB) Describe(context.Context, *engine.Relation) (*engine.Description, error) {
	return nil, errors.ErrUnsupported
}

// Sources is not needed by any test.
func (db *DB) Sources(context.Context, policy.Object) ([]engine.Source, error) {
	return nil, errors.ErrUnsupported
}

func (db *DB) step(name string) error {
	if db.Fail == nil {
		return nil
	}
	return db.Fail(name)
}

func (db *DB) run(step, sql string) error {
	err := db.step(step)
	if err == nil {
		db.Log = append(db.Log, strings.TrimSpace(sql))
	}
	return err
}

// Query implements engine.Session.
func (db *DB) Query(_ context.Context, query engine.Query, sink engine.Sink) error {
	if err := db.run("Query", query.SQL); err != nil || db.Rows == nil {
		return err
	}
	for i, row := range db.Rows(query.SQL) {
		if i == 0 {
			sink.Columns(make([]string, len(row)))
		}
		cells := make([]engine.Cell, len(row))
		for j, text := range row {
			cells[j] = engine.Cell{Kind: engine.TextCell, Bytes: []byte(text)}
		}
		if !sink.Row(cells) {
			break
		}
	}
	return nil
}

// Verify implements engine.Session.
func (db *DB) Verify(context.Context) error { return db.step("Verify") }

// Exec reports one row.
func (db *DB) Exec(_ context.Context, query engine.Query) (int64, error) {
	return 1, db.run("Exec", query.SQL)
}

// Insert reports one row.
func (db *DB) Insert(_ context.Context, insertion engine.Insertion) (int64, [][]string, error) {
	return 1, nil, db.run("Exec", "INSERT INTO "+insertion.Table.Object.Name+" "+insertion.Source)
}

// Commit implements engine.Transaction.
func (db *DB) Commit(context.Context) error { return db.run("Commit", "COMMIT") }
