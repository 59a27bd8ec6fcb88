package change

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

const shelves = `
CREATE TABLE shelves (id integer PRIMARY KEY, code text COLLATE nocase UNIQUE, n integer, notes text);
CREATE TABLE boxes (id integer PRIMARY KEY, shelf integer REFERENCES shelves ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE labels (id integer PRIMARY KEY, box integer REFERENCES boxes, code text REFERENCES shelves (code));
INSERT INTO shelves VALUES (1, 'a', 0, hex(zeroblob(5000))), (2, 'b', 0, NULL), (3, 'c', 0, NULL);
INSERT INTO boxes VALUES (1, 1), (2, 1), (3, 2);
INSERT INTO labels VALUES (1, 3, 'c');`

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type assignment struct{ column, value string }

// match plans an update of shelves, or a delete where there is no assignment, in a transaction on a new file.
func match(t *testing.T, where string, assignments ...assignment) (*Set, engine.Transaction) {
	database, ctx := testdb.SQLite(t), context.Background()
	database.Exec(t, shelves)
	opened, err := sqlite.Open(database.Config)
	succeed(t, err)
	t.Cleanup(opened.Close)
	tx, err := engine.Write(ctx, opened)
	succeed(t, err)
	t.Cleanup(tx.Close)
	dialect, err := engine.Optional[engine.WriteDialect](opened)
	succeed(t, err)
	action, columns, computed := policy.Delete, []string(nil), []guard.Assignment(nil)
	for _, a := range assignments {
		action, columns = policy.Update, append(columns, a.column)
		computed = append(computed, guard.Assignment{Column: a.column, Value: a.value, Computed: true})
	}
	all := policy.Rule{
		Effect: policy.Allow, Kind: policy.Table, Schema: "*", Name: "*", Actions: policy.Table.Actions(),
	}
	g := guard.Guard{Dialect: opened, Session: tx, Rules: policy.Compile([]policy.Rule{all}, nil, nil)}
	target, err := g.Target(ctx, engine.Name{Object: "shelves"}, action, columns)
	succeed(t, err)
	modification, err := g.Modify(ctx, target, where, computed, nil)
	succeed(t, err)
	set, err := NewSet(ctx, Reader{Dialect: dialect, Session: tx}, target.Relation, action, columns, true)
	succeed(t, err)
	succeed(t, set.Match(ctx, modification))
	return set, tx
}

func TestRowsAndBlockers(t *testing.T) {
	for _, c := range []struct {
		where string
		set   []assignment
		want  string
	}{
		{"id = 1", nil, "3 rows"},
		{"id = 2", nil, "2 rows, blocked by labels"},
		{"id = 3", nil, "1 rows, blocked by labels"},
		{"id < 3", []assignment{{"id", "id + 10"}}, "5 rows"},
		{"id < 3", []assignment{{"id", "id"}}, "2 rows"},
		{"id = 3", []assignment{{"code", "'z'"}}, "1 rows, blocked by labels"},
		{"id = 3", []assignment{{"code", "'C'"}}, "1 rows"},
		{"id > 1", []assignment{{"code", "char(unicode(code) + 1)"}}, "2 rows"},
	} {
		set, _ := match(t, c.where, c.set...)
		blocker, err := set.Blocker(t.Context())
		succeed(t, err)
		got := fmt.Sprint(set.Rows(), " rows")
		if blocker != nil {
			got += ", blocked by " + blocker.Object.Name
		}
		if got != c.want {
			t.Errorf("%v where %s: got %s, want %s", c.set, c.where, got, c.want)
		}
	}
}

func TestImagesKeepOnlyWhatAnUndoWrites(t *testing.T) {
	notes := "'" + strings.Repeat("0", 10_000) + "'"
	for assignment, want := range map[assignment]string{
		{"n", "1"}:                    Shorten(notes),
		{"notes", "notes || '!'"}:     notes,
		{"notes", "substr(notes, 1)"}: "", // the row is as it was
	} {
		set, tx := match(t, "id = 1", assignment)
		sql := fmt.Sprintf("UPDATE shelves SET %s = %s WHERE id = 1", assignment.column, assignment.value)
		_, err := tx.Exec(t.Context(), engine.Query{SQL: sql})
		succeed(t, err)
		succeed(t, set.Settle(t.Context()))
		got := ""
		for _, row := range set.Tables[0].Rows {
			got = row.Before[3]
			if !IsDigest(row.After[3]) || !Equal(got, notes) {
				t.Errorf("%v: the images are %.50q and %.50q", assignment, got, row.After[3])
			}
		}
		if got != want {
			t.Errorf("%v: got %.50q, want %.50q", assignment, got, want)
		}
	}
}
