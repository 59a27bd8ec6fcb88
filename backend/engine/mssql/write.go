package mssql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
)

const (
	// The names of our own results, which a trigger's may come before.
	affectedColumn = "drawbridge: affected rows"
	keyColumn      = "drawbridge: key "
	// countRows follows a write. The counts in the protocol would add those of its triggers.
	countRows = "\n;SELECT ROWCOUNT_BIG() AS [" + affectedColumn + "];"
	// maxValuesRows is the most rows that INSERT ... VALUES takes.
	maxValuesRows = 1000
	// maxValuesBytes keeps a batch of large rows well below the server's limit of 65,536 packets.
	maxValuesBytes = 16 << 20
)

type transaction struct{ *session }

func (t transaction) Exec(ctx context.Context, query engine.Query) (int64, error) {
	statement, err := bind(query.SQL, query.Args, nil)
	if err != nil {
		return 0, err
	}
	statement.defines = tsql.StartsModule(query.SQL)
	if !statement.defines {
		statement.sql += countRows
	}
	affected, _, err := t.write(ctx, statement)
	if err == nil && statement.defines {
		t.db.cache.Clear()
		t.cache, t.checkedAnswers = t.db.cache.View(), 0
	}
	return affected, err
}

func (t transaction) write(ctx context.Context, statement statement) (affected int64, keys [][]string, err error) {
	if !t.writing {
		return 0, nil, engine.TransactionEnded()
	}
	var returned engine.Strings
	err = t.run(ctx, statement, func(set *resultSet) error {
		if set.named(affectedColumn) && set.next() {
			affected, _ = set.values[0].(int64)
		} else if set.named(keyColumn + "0") {
			streamRows(set, &returned, 0)
		}
		return nil
	})
	return affected, returned.Rows, err
}

// TracksInsert holds for any table with a key, as OUTPUT gives what the server filled in.
func (s *session) TracksInsert(table *engine.Relation, _ []string, _ bool) bool {
	return len(table.Key) > 0
}

func (t transaction) Insert(ctx context.Context, insertion engine.Insertion) (int64, [][]string, error) {
	table, source := insertion.Table, insertion.Source
	names := engine.QuoteList(t.db, insertion.Columns)
	var with string
	var into []*engine.Column
	switch {
	case insertion.FromQuery:
		with, source = tsql.SplitWith(source)
	case source == "":
		source = "DEFAULT VALUES"
		// This means the same, and Babelfish takes it with OUTPUT.
		isPlain := func(c engine.Column) bool { return !c.Identity && !c.Generated }
		if at := slices.IndexFunc(table.Columns, isPlain); at >= 0 {
			names = tsql.Quote(table.Columns[at].Name)
			source = "VALUES (DEFAULT)"
		}
	default:
		for _, name := range insertion.Columns {
			column := table.Column(name)
			if column == nil {
				return 0, nil, fault.New(fault.Invalid, "%s has no column %q", table.Object, name)
			}
			into = append(into, column)
		}
		if len(insertion.Args) > maxValuesRows*len(into) {
			source = "SELECT * FROM (" + source + ") AS [rows] (" + names + ")"
		}
	}
	if names != "" {
		names = " (" + names + ")"
	}
	declare, output, report := t.keyOutput(table)
	insert := "INSERT INTO " + engine.Qualified(t.db, table.Object) + names + output + " " + source
	sql := declare + with + insert + countRows + report
	statement, err := bind(sql, insertion.Args, into)
	if err != nil {
		return 0, nil, err
	}
	return t.write(ctx, statement)
}

// keyOutput renders what returns the keys of new rows. They go through a table variable, because a table with
// triggers takes no plain OUTPUT.
func (t transaction) keyOutput(table *engine.Relation) (declare, output, report string) {
	if len(table.Key) == 0 {
		return "", "", ""
	}
	var columns, inserted, literals []string
	for i, name := range table.Key {
		column := *table.Column(name)
		alias := "k" + strconv.Itoa(i)
		inserted = append(inserted, "inserted."+tsql.Quote(name))
		literals = append(literals, fmt.Sprintf("%s AS [%s%d]", t.db.Literal(column, alias), keyColumn, i))
		columns = append(columns, alias+" "+losslessType(column))
	}
	return "DECLARE @keys TABLE (" + strings.Join(columns, ", ") + ");\n",
		" OUTPUT " + strings.Join(inserted, ", ") + " INTO @keys",
		"\nSELECT " + strings.Join(literals, ", ") + " FROM @keys;"
}

func (t transaction) Restore(ctx context.Context, table *engine.Relation, columns []string, rows [][]string) error {
	target := engine.Qualified(t.db, table.Object)
	before, after := "", ""
	isGivenIdentity := func(c engine.Column) bool { return c.Identity && slices.Contains(columns, c.Name) }
	if slices.ContainsFunc(table.Columns, isGivenIdentity) {
		before, after = "SET IDENTITY_INSERT "+target+" ON;\n", "\nSET IDENTITY_INSERT "+target+" OFF;"
	}
	for values := range engine.ValuesInBatches(rows, maxValuesRows, maxValuesBytes) {
		sql := engine.InsertInto(t.db, table, columns) + values + ";"
		if _, _, err := t.write(ctx, statement{sql: before + sql + after}); err != nil {
			t.discard() // it may still have IDENTITY_INSERT on
			return err
		}
	}
	return nil
}

func (t transaction) Commit(ctx context.Context) error {
	return engine.Commit(ctx, !t.writing, func() error {
		err := t.exec(ctx, "COMMIT TRANSACTION;\n"+setLockTimeout(t.db.config.Timeout))
		t.writing = false
		return err
	})
}
