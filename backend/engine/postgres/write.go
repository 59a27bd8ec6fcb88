package postgres

import (
	"context"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
)

// transaction begins with its first statement. Any error ends it.
type transaction struct{ *session }

func (t transaction) Exec(ctx context.Context, query engine.Query) (int64, error) {
	tag, err := t.execute(ctx, query, nil)
	return affected(tag), err
}

func affected(tag string) int64 {
	count, _ := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64)
	return count
}

func (t transaction) Insert(ctx context.Context, insertion engine.Insertion) (int64, [][]string, error) {
	table := insertion.Table
	sql := engine.InsertInto(t.database, table, insertion.Columns)
	switch {
	case insertion.Source == "":
		sql += "DEFAULT VALUES"
	case insertion.FromQuery:
		sql += "(" + insertion.Source + "\n)" // so that it cannot go on with ON CONFLICT
	default:
		sql += insertion.Source
	}
	if t.TracksInsert(table, insertion.Columns, insertion.FromQuery) {
		sql += " RETURNING " + engine.KeyLiterals(t.database, table)
	}
	var keys engine.Strings
	tag, err := t.execute(ctx, engine.Query{SQL: sql, Args: insertion.Args}, &keys)
	return affected(tag), keys.Rows, err
}

// Restore uses one statement, as foreign keys among the rows are checked at its end.
func (t transaction) Restore(ctx context.Context, table *engine.Relation, columns []string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	sql := engine.InsertInto(t.database, table, columns) + "OVERRIDING SYSTEM VALUE " + engine.Values(rows)
	_, err := t.Exec(ctx, engine.Query{SQL: sql})
	return err
}

func (t transaction) Commit(ctx context.Context) error {
	return engine.Commit(ctx, t.ended, func() error {
		t.ended = true
		if !t.begun {
			return nil
		}
		tag, err := t.exchange(ctx, func(b *batch) {
			b.run(statement{sql: "COMMIT"}, nil).role = callersStatement
			b.resetSession()
		})
		t.begun = false
		switch {
		case tag == "COMMIT":
			if err != nil {
				t.conn.close()
			}
			return nil
		case err == nil: // the server rolled back
			return engine.TransactionEnded()
		}
		return t.translate(err)
	})
}
