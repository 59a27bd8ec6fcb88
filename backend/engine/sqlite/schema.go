package sqlite

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/policy"
)

const mainSchema = grammar.MainSchema

// schema is the rows of sqlite_schema. All else about an entry is worked out when first needed.
type schema struct {
	entries     []*entry
	relations   map[string]*entry   // tables and views, by folded name
	triggers    map[string][]*entry // by their table's folded name
	modules     []string
	foreignKeys map[*entry][]engine.ForeignKey // by parent; nil until needed

	seed        maphash.Seed
	fingerprint uint64
}

// entry is a table, view or trigger.
type entry struct {
	kind             policy.Kind
	name, table, sql string
	id               string // its rowid in sqlite_schema, which a rename keeps
	virtual          *ast.CreateVirtualTableStmt
	owner            *entry // the virtual table that keeps its data here

	definition *engine.Definition
	columns    []column
	layout     *layout
	effects    *engine.Effects
}

// scanSchema visits sqlite_schema, and returns a hash of all of it.
func (h *handle) scanSchema(seed maphash.Seed, row func(*sqlite3.Stmt)) (uint64, error) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	const query = "SELECT type, name, tbl_name, sql, rootpage, rowid FROM main.sqlite_schema"
	err := h.each(query, func(stmt *sqlite3.Stmt) {
		_, _ = hash.Write(stmt.ColumnRawText(3)) // it never fails
		maphash.WriteComparable(&hash, stmt.ColumnInt64(4))
		maphash.WriteComparable(&hash, stmt.ColumnInt64(5))
		row(stmt)
	})
	return hash.Sum64(), err
}

func (h *handle) readSchema() (s *schema, err error) {
	s = &schema{relations: map[string]*entry{}, triggers: map[string][]*entry{}, seed: maphash.MakeSeed()}
	s.fingerprint, err = h.scanSchema(s.seed, func(stmt *sqlite3.Stmt) {
		e := &entry{kind: policy.Kind(fold(stmt.ColumnText(0)))}
		if e.kind == "index" {
			return
		}
		e.name = stmt.ColumnText(1)
		e.table = stmt.ColumnText(2)
		e.sql = stmt.ColumnText(3)
		e.id = stmt.ColumnText(5)
		if e.kind == policy.Table && stmt.ColumnInt64(4) == 0 {
			e.virtual = readVirtual(e.sql)
			s.modules = append(s.modules, e.module())
		}
		s.add(e)
	})
	for _, name := range []string{"sqlite_master", "sqlite_schema"} {
		s.add(&entry{kind: policy.Table, name: name})
	}
	if len(s.modules) > 0 {
		for _, e := range s.relations {
			e.owner = s.ownerOf(e.name)
		}
	}
	return s, err
}

func (s *schema) add(e *entry) {
	s.entries = append(s.entries, e)
	if e.kind == policy.Trigger {
		s.triggers[fold(e.table)] = append(s.triggers[fold(e.table)], e)
	} else {
		s.relations[fold(e.name)] = e
	}
}

func (s *schema) uses(modules ...string) bool {
	return slices.ContainsFunc(s.modules, func(module string) bool { return slices.Contains(modules, module) })
}

func (s *schema) find(name string) *entry { return s.relations[fold(name)] }

func (s *schema) lookup(name engine.Name) *entry {
	if name.Database != "" || name.Schema != "" && fold(name.Schema) != mainSchema {
		return nil
	}
	return s.find(name.Object)
}

func (e *entry) object() policy.Object { return object(e.kind, e.name, e.owner) }

// outline is the entry without its columns.
func (e *entry) outline() *engine.Relation {
	return &engine.Relation{Object: e.object(), ID: e.id, Definition: e.define()}
}

// object reserves SQLite's own tables. Only the schema table describes structure alone. The others hold values:
// sqlite_stat4 has samples, sqlite_sequence has keys, and a shadow table has its owner's rows.
func object(kind policy.Kind, name string, owner *entry) policy.Object {
	o := policy.Object{Kind: kind, Schema: mainSchema, Name: name, Case: policy.CaseASCII}
	name = fold(name)
	switch {
	case name == "sqlite_schema" || name == "sqlite_master":
		o.Reserve = policy.SystemObject
	case owner != nil || strings.HasPrefix(name, "sqlite_"):
		o.Reserve = policy.SystemData
	}
	return o
}

// define returns what a view or virtual table takes its rows from; nil when it holds its own.
func (e *entry) define() *engine.Definition {
	switch {
	case e.definition != nil:
	case e.virtual != nil:
		e.definition = e.defineVirtual()
	case e.kind == policy.View:
		var err error
		if e.definition, err = grammar.ReadView(e.sql); err != nil {
			e.definition = grammar.Unreadable(e.sql, "its SQL could not be parsed")
		}
	}
	return e.definition
}
