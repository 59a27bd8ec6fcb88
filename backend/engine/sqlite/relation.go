package sqlite

import (
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"
	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/policy"
)

// layout is a table or view in detail.
type layout struct {
	relation   *engine.Relation
	primaryKey []string
	indexes    []index
	// rowid holds the names that mean the row's id: those that no column has taken, and an INTEGER PRIMARY KEY.
	rowid []string
	// hasConflictClause says that a constraint has an ON CONFLICT clause; replaces, that one of them deletes rows.
	hasConflictClause, replaces bool
}

type column struct {
	engine.Column
	defaultValue string
	keyPosition  int
}

type index struct {
	name                     string
	columns                  []string // empty where it is an expression
	unique, primary, partial bool
	// plain says that it compares whole columns, each by the column's own collation.
	plain bool
}

// The values of table_xinfo's "hidden".
const (
	moduleColumn  = 1 // takes a virtual table's commands and queries
	virtualColumn = 2
)

// columnsOf finds no columns in a broken view or a table of a missing module. To fail would tell a client
// without a grant that it exists; running a query on it gives the error.
func (h *handle) columnsOf(e *entry) ([]column, error) {
	if e.columns != nil {
		return e.columns, nil
	}
	if e.kind == policy.View {
		if err := h.allowQuotedStrings(true); err != nil {
			return nil, err
		}
	}
	columns := []column{}
	err := h.pragma("table_xinfo", e.name, func(row *sqlite3.Stmt) {
		if hidden := row.ColumnInt(6); hidden != moduleColumn {
			declared := row.ColumnText(2)
			columns = append(columns, column{
				Column: engine.Column{
					Name: row.ColumnText(1), Type: declared, Class: classOf(declared),
					Nullable: !row.ColumnBool(3), Generated: hidden >= virtualColumn,
				},
				defaultValue: row.ColumnText(4),
				keyPosition:  row.ColumnInt(5),
			})
		}
	})
	if err != nil && (!errors.Is(err, sqlite3.ERROR) || e.kind == policy.Table && e.virtual == nil) {
		return nil, err
	}
	e.columns = columns
	return columns, nil
}

func (h *handle) layoutOf(e *entry) (*layout, error) {
	if e.layout != nil {
		return e.layout, nil
	}
	columns, err := h.columnsOf(e)
	if err != nil {
		return nil, err
	}
	l := &layout{relation: e.outline(), primaryKey: primaryKey(columns)}
	for _, column := range columns {
		l.relation.Columns = append(l.relation.Columns, column.Column)
	}
	if e.kind == policy.Table && len(columns) > 0 {
		if l.indexes, err = h.indexesOf(e); err != nil {
			return nil, err
		}
		l.readDeclaration(e)
		l.chooseKey(h.hasRowid(e, l), e.virtual != nil)
		if rowid := &l.relation.Columns[len(l.relation.Columns)-1]; rowid.Invisible && e.isRTree() {
			rowid.Generated = true
			rowid.Expression = quote(columns[0].Name) // so it has that column's shields
		}
	}
	e.layout = l
	return l, nil
}

func primaryKey(columns []column) (key []string) {
	members := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.keyPosition == 0 })
	slices.SortFunc(members, func(a, b column) int { return a.keyPosition - b.keyPosition })
	for _, member := range members {
		key = append(key, member.Name)
	}
	return key
}

func (h *handle) indexesOf(e *entry) (indexes []index, err error) {
	err = h.pragma("index_list", e.name, func(row *sqlite3.Stmt) {
		indexes = append(indexes, index{
			name: row.ColumnText(1), unique: row.ColumnBool(2),
			primary: row.ColumnText(3) == "pk", partial: row.ColumnBool(4), plain: true,
		})
	})
	slices.Reverse(indexes) // into the order of their creation
	for i := 0; i < len(indexes) && err == nil; i++ {
		index := &indexes[i]
		err = h.pragma("index_xinfo", index.name, func(row *sqlite3.Stmt) {
			if name := row.ColumnText(2); row.ColumnBool(5) {
				index.columns = append(index.columns, name)
				index.plain = index.plain && name != "" && fold(row.ColumnText(4)) == h.collation(e.name, name)
			}
		})
	}
	return indexes, err
}

// collation is empty when there is no such column.
func (h *handle) collation(table, column string) string {
	_, collation, _, _, _, _ := h.conn.TableColumnMetadata(mainSchema, table, column)
	return fold(collation)
}

func (h *handle) hasRowid(e *entry, l *layout) bool {
	free := l.freeRowidNames()
	return len(free) == 0 || h.collation(e.name, free[0]) != ""
}

func (l *layout) freeRowidNames() []string {
	isTaken := func(name string) bool { return l.column(name) != nil }
	return slices.DeleteFunc([]string{"rowid", "_rowid_", "oid"}, isTaken)
}

// column compares as SQLite does, which Relation.Column does not for letters beyond ASCII.
func (l *layout) column(name string) *engine.Column {
	name = fold(name)
	for i := range l.relation.Columns {
		if fold(l.relation.Columns[i].Name) == name {
			return &l.relation.Columns[i]
		}
	}
	return nil
}

// readDeclaration takes from the CREATE TABLE what no pragma tells.
func (l *layout) readDeclaration(e *entry) {
	generated := slices.ContainsFunc(l.relation.Columns, func(c engine.Column) bool { return c.Generated })
	if e.virtual != nil || !generated && !containsAny(fold(e.sql), "conflict") {
		return
	}
	table, err := grammar.ParseStored[*ast.CreateTableStmt](e.sql)
	if err != nil {
		l.hasConflictClause, l.replaces = true, true
		return
	}
	note := func(action ast.ConflictAction, unique bool) {
		l.hasConflictClause = l.hasConflictClause || action != ast.ConflictDefault
		l.replaces = l.replaces || unique && action == ast.ConflictReplace
	}
	for _, constraint := range table.Constraints {
		note(constraint.OnConflict, true)
	}
	for _, declared := range table.Columns {
		for _, constraint := range declared.Constraints {
			note(constraint.OnConflict, constraint.Kind == ast.ColumnPrimaryKey || constraint.Kind == ast.ColumnUnique)
			if column := l.column(declared.Name.Name); column != nil && constraint.Kind == ast.ColumnGenerated {
				column.Expression = e.sql[constraint.Expr.Pos():constraint.Expr.End()]
			}
		}
	}
}

// chooseKey prefers declared keys, as VACUUM can renumber rowids. Most primary keys may hold NULL in SQLite, though.
func (l *layout) chooseKey(hasRowid, virtual bool) {
	if hasRowid {
		l.rowid = l.freeRowidNames()
	}
	// Only a key that is the rowid itself has no index.
	if len(l.primaryKey) == 1 && !virtual && !slices.ContainsFunc(l.indexes, func(i index) bool { return i.primary }) {
		alias := l.column(l.primaryKey[0])
		alias.Identity, alias.Nullable = true, false
		l.relation.Key = l.primaryKey
		l.rowid = append(l.rowid, alias.Name)
		return
	}
	for _, index := range l.indexes {
		if l.identifies(index) && (index.primary || l.relation.Key == nil) {
			l.relation.Key = index.columns
		}
	}
	if l.relation.Key == nil && len(l.rowid) > 0 {
		l.relation.Key, l.relation.NullableKey = l.rowid[:1:1], l.primaryKey
		l.relation.Columns = append(l.relation.Columns, engine.Column{
			Name: l.rowid[0], Type: "INTEGER", Class: engine.NumberClass, Identity: true, Invisible: true, Pseudo: true,
		})
	}
}

func (l *layout) identifies(i index) bool {
	return i.unique && i.plain && !i.partial && !slices.ContainsFunc(i.columns, func(name string) bool {
		return l.column(name).Nullable || l.column(name).Generated
	})
}
