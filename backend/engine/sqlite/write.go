package sqlite

import (
	"context"
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

type transaction struct{ *session }

func (t *transaction) Exec(ctx context.Context, query engine.Query) (affected int64, err error) {
	err = t.do(ctx, func() error {
		if err := t.tryView(query.SQL); err != nil {
			return err
		}
		stmt, err := t.prepare(query.SQL, query.Args)
		if err != nil {
			return err
		}
		target := t.schema.find(t.authorizer.target)
		sql, err := t.adapt(query.SQL, target)
		if err == nil && sql != query.SQL {
			if err = stmt.Close(); err == nil {
				stmt, err = t.prepare(sql, query.Args)
			}
		}
		if err != nil {
			return errors.Join(err, stmt.Close())
		}
		affected, _, err = t.execute(stmt)
		if target == nil || target.object().Reserve != policy.Ordinary {
			affected = 0 // after DDL, SQLite's count is still that of the last write
		}
		return err
	})
	return affected, err
}

// tryView compiles the query of a new view. SQLite stores any, and then fails every ALTER TABLE while one is broken.
func (t *transaction) tryView(sql string) error {
	if !strings.HasPrefix(sql, createViewVerb) {
		return nil
	}
	definition, err := grammar.ReadView(sql)
	if err != nil {
		return err
	}
	stmt, err := t.prepare(definition.Text, nil)
	if err != nil {
		return err
	}
	return stmt.Close()
}

// adapt fits a write to a target that has triggers.
func (t *transaction) adapt(sql string, target *entry) (string, error) {
	if target == nil || len(t.schema.triggers[fold(target.name)]) == 0 {
		return sql, nil
	}
	layout, err := t.layoutOf(target)
	if err != nil {
		return "", err
	}
	// OR ABORT would also override a trigger's own OR IGNORE, so it stays only where the table needs it.
	if rest, found := strings.CutPrefix(sql, updateVerb); found && !layout.hasConflictClause {
		sql = "UPDATE" + rest
	}
	if target.kind == policy.View {
		sql += "\nRETURNING NULL" // SQLite counts no changes to a view
	}
	return sql, nil
}

// execute runs a write to its end, and returns what RETURNING gave.
func (t *transaction) execute(stmt *sqlite3.Stmt) (affected int64, rows [][]string, err error) {
	width := stmt.ColumnCount()
	for stmt.Step() {
		row := make([]string, width)
		for i := range row {
			row[i] = stmt.ColumnText(i)
		}
		rows = append(rows, row)
	}
	if err := finish(stmt); err != nil {
		return 0, nil, err
	}
	if width > 0 {
		return int64(len(rows)), rows, nil
	}
	return t.conn.Changes(), nil, nil
}

func (t *transaction) Insert(
	ctx context.Context, insertion engine.Insertion,
) (affected int64, keys [][]string, err error) {
	table := insertion.Table
	tracked := t.handle != nil && t.TracksInsert(table, insertion.Columns, insertion.FromQuery)
	err = t.do(ctx, func() error {
		sql, err := t.insertInto(table, insertion.Columns)
		if err != nil {
			return err
		}
		sql += insertion.Source
		if insertion.Source == "" {
			sql += "DEFAULT VALUES"
		}
		if tracked {
			sql += "\nRETURNING " + engine.KeyLiterals(dialect{}, table)
		} else if table.Object.Kind == policy.View {
			sql += "\nRETURNING NULL"
		}
		stmt, err := t.prepare(sql, insertion.Args)
		if err == nil {
			affected, keys, err = t.execute(stmt)
		}
		return err
	})
	if !tracked {
		keys = nil
	}
	return affected, keys, err
}

// insertInto starts an INSERT that replaces and ignores no row.
func (t *transaction) insertInto(table *engine.Relation, columns []string) (string, error) {
	_, layout, err := t.entryOf(table)
	if err != nil {
		return "", err
	}
	for _, name := range columns {
		// A value for a full-text table's hidden column is a command, such as 'delete-all'.
		if layout.column(name) == nil {
			return "", fault.New(fault.Invalid, "%s has no column %s", table.Object, name)
		}
	}
	sql := engine.InsertInto(dialect{}, table, columns)
	if layout.hasConflictClause {
		sql = "INSERT OR ABORT" + strings.TrimPrefix(sql, "INSERT")
	}
	return sql, nil
}

func (t *transaction) Restore(ctx context.Context, table *engine.Relation, columns []string, rows [][]string) error {
	return t.do(ctx, func() error {
		head, err := t.insertInto(table, columns)
		if err != nil {
			return err
		}
		// Rows can refer to each other in a circle. The keys are checked at the commit, which also ends the setting.
		if err := t.conn.Exec("PRAGMA defer_foreign_keys = ON"); err != nil {
			return err
		}
		stmt, err := t.prepare(head+engine.Values(rows), nil)
		if err == nil {
			_, _, err = t.execute(stmt)
		}
		return err
	})
}

// Commit is never halted, which would leave its outcome unknown.
func (t *transaction) Commit(ctx context.Context) error {
	return t.doWith(ctx, t.run, func() error {
		err := t.conn.Exec("COMMIT")
		if errors.Is(err, sqlite3.IOERR) {
			return fault.New(fault.Unknown, "the disk failed during the commit, which may or may not have happened").
				WithHint("Read the rows to find out. Do not repeat the write blindly.").WithCause(err)
		}
		return err
	})
}
