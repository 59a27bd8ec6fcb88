package sqlite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func selectRows(t *testing.T, s engine.Session, query engine.Query) [][]string {
	var rows engine.Strings
	must(0, s.Query(t.Context(), query, &rows))
	return rows.Rows
}

func TestLiteralsRestoreEveryValue(t *testing.T) {
	values := `(NULL), (1), (1.0), (-0.0), (0.1), (9e999), (-9e999), (4.9e-324), (1e15), (-9223372036854775808),
		(9223372036854775808.0),
		(''), ('NULL'), ('12'), ('it''s \0041 é😀'), ('a\' || char(0) || 'b'), (x''), (x'00ff')`
	for encoding, more := range map[string]string{"UTF-8": ", (CAST(x'ff00fe' AS TEXT))", "UTF-16le": ""} {
		const columns = "(a, t text, i integer, r real, n numeric)"
		f := newFixture(t, "")
		f.Exec(t, fmt.Sprintf(`PRAGMA encoding = '%s'; CREATE TABLE old %s; CREATE TABLE new %[2]s;
			CREATE TABLE given (v); INSERT INTO given VALUES %s;
			INSERT INTO old SELECT v, v, v, v, v FROM given`, encoding, columns, values+more))
		equal(t, "encoding", f.Rows(t, "PRAGMA encoding"), "[["+encoding+"]]")
		tx := f.write(t)
		table, names := resolve(t, tx, "new"), []string{"a", "t", "i", "r", "n"}
		var stored, meant, exact []string
		for _, name := range names {
			stored = append(stored, dialect{}.Literal(*table.Column(name), name))
			meant = append(meant, dialect{}.Literal(*table.Column(name), "v"))
			exact = append(exact, fmt.Sprintf("typeof(%s), hex(%[1]s)", name))
		}
		images := selectRows(t, tx, engine.Query{SQL: "SELECT " + strings.Join(stored, ", ") + " FROM old"})
		equal(t, "a value meant for a column", selectRows(t, tx, engine.Query{
			SQL: "SELECT " + strings.Join(meant, ", ") + " FROM given",
		}), fmt.Sprint(images))
		must(0, tx.(engine.Restorer).Restore(t.Context(), table, names, images))
		must(0, tx.Commit(t.Context()))
		dump := "SELECT " + strings.Join(exact, ", ") + " FROM "
		equal(t, encoding, f.Rows(t, dump+"new"), fmt.Sprint(f.Rows(t, dump+"old")))
	}
}

func TestSQLiteReadsOurFloatsBackExactly(t *testing.T) {
	s, random := newFixture(t, "").read(t), rand.New(rand.NewPCG(1, 2))
	var numbers []float64
	var rows [][]string
	for len(rows) < 20_000 {
		for _, number := range []float64{math.Float64frombits(random.Uint64()), random.Float64() * 1000} {
			if !math.IsNaN(number) {
				numbers, rows = append(numbers, number), append(rows, []string{floatLiteral(number)})
			}
		}
	}
	for i, row := range selectRows(t, s, engine.Query{SQL: engine.Values(rows)}) {
		if got := must(strconv.ParseFloat(row[0], 64)); got != numbers[i] {
			t.Fatalf("%s came back as %v", rows[i][0], got)
		}
	}
}

func TestBinding(t *testing.T) {
	f := newFixture(t, "")
	for want, value := range map[string]engine.Value{
		"integer 1": true, "real 12.5": engine.Decimal("12.50"), "real 1e+30": engine.Decimal("1E30"),
		"blob ": []byte(nil), "text a\x00b": "a\x00b",
		"text 18446744073709551615": engine.Decimal("18446744073709551615"),
		"text 1e999":                engine.Decimal("1e999"), "text {}": engine.JSON("{}"),
	} {
		equal(t, want, must(f.query(t, "SELECT typeof(?1), ?1", value)), "[["+want+"]]")
	}
}

func TestKeyInUsesTheIndex(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (a int NOT NULL, b text NOT NULL, c, PRIMARY KEY (a, b));
		INSERT INTO t SELECT value, value, 0 FROM generate_series(1, 60000)`)
	tx := f.write(t)
	for _, count := range []int{1, 3, 50_000} {
		rows := make([][]string, count)
		for i := range rows {
			rows[i] = []string{strconv.Itoa(i + 1), quoteText(strconv.Itoa(i + 1))}
		}
		sql := "UPDATE t SET c = 1 WHERE " + dialect{}.KeyIn([]string{"a", "b"}, rows)
		equal(t, "affected", must(tx.Exec(t.Context(), engine.Query{SQL: sql})), strconv.Itoa(count))
		plan := selectRows(t, tx, engine.Query{
			SQL: "SELECT c FROM t WHERE " + dialect{}.KeyIn([]string{"a", "b"}, rows), Explain: engine.FullPlan,
		})
		if !strings.Contains(plan[0][2], "(a=? AND b=?)") {
			t.Errorf("%d keys: the plan starts with %v", count, plan[0])
		}
	}
}

func TestATablesConflictClauseNeverApplies(t *testing.T) {
	f := newFixture(t, `
		CREATE TABLE replacing (id INTEGER PRIMARY KEY ON CONFLICT REPLACE); INSERT INTO replacing VALUES (1), (2);
		CREATE TABLE ignoring (id int, UNIQUE (id) ON CONFLICT IGNORE); INSERT INTO ignoring VALUES (1), (2);
		CREATE TRIGGER idle AFTER UPDATE ON ignoring BEGIN SELECT 1; END`)
	tx := f.write(t)
	for _, name := range []string{"replacing", "ignoring"} {
		_, _, err := tx.Insert(t.Context(), engine.Insertion{
			Table: resolve(t, tx, name), Columns: []string{"id"}, Source: "VALUES (1)",
		})
		wantFault(t, "insert into "+name, err, fault.Database, "UNIQUE constraint failed")
		_, err = tx.Exec(t.Context(), engine.Query{SQL: updateVerb + " " + name + " SET id = 1 WHERE id = 2"})
		wantFault(t, "update "+name, err, fault.Database, "UNIQUE constraint failed")
	}
}

func TestATriggerKeepsItsOwnConflictClause(t *testing.T) {
	tx := newFixture(t, `CREATE TABLE t (x); CREATE TABLE seen (x UNIQUE); INSERT INTO seen VALUES (1);
		CREATE TRIGGER i AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO seen VALUES (1); END;
		CREATE TRIGGER u AFTER UPDATE ON t BEGIN INSERT OR IGNORE INTO seen VALUES (length("x y") - 2); END;
		CREATE VIEW v AS SELECT x FROM t; CREATE TRIGGER w INSTEAD OF UPDATE ON v BEGIN SELECT 1; END`).write(t)
	affected, keys, err := tx.Insert(t.Context(), engine.Insertion{Table: resolve(t, tx, "t")})
	equal(t, "insert", fmt.Sprint(affected, keys, err), "1 [[1]] <nil>")
	for _, name := range []string{"t", "v"} {
		equal(t, "update "+name, must(tx.Exec(t.Context(), engine.Query{SQL: updateVerb + " " + name + " SET x = 1"})),
			"1")
	}
}

func TestWriteDefences(t *testing.T) {
	f := newFixture(t, `CREATE TABLE parent (id INTEGER PRIMARY KEY); CREATE TABLE child (id REFERENCES parent);
		CREATE VIRTUAL TABLE docs USING fts5(body);
		CREATE TRIGGER stop BEFORE INSERT ON parent WHEN NEW.id = 0 BEGIN SELECT raise(ROLLBACK, 'not zero'); END`)
	tx := f.write(t)
	exec := func(sql string) error {
		_, err := tx.Exec(t.Context(), engine.Query{SQL: sql})
		return err
	}
	wantFault(t, "foreign key", exec("INSERT INTO child VALUES (1)"), fault.Database, "FOREIGN KEY")
	for _, sql := range []string{
		"DROP TABLE child", "ALTER TABLE child RENAME TO x", "COMMIT", "PRAGMA foreign_keys = 0",
	} {
		wantFault(t, sql, exec(sql), fault.Refused, "does not allow")
	}
	_, _, err := tx.Insert(t.Context(), engine.Insertion{
		Table: resolve(t, tx, "docs"), Columns: []string{"docs"}, Source: "VALUES ('rebuild')",
	})
	wantFault(t, "a full-text command", err, fault.Invalid, "no column")
	wantFault(t, "trigger", exec("INSERT INTO parent VALUES (0)"), fault.Database, "not zero")
	wantFault(t, "after SQLite's own rollback", exec("INSERT INTO parent VALUES (1)"), fault.Database, "has ended")
	equal(t, "rows", f.Rows(t, "SELECT count(*) FROM parent"), "[[0]]")
}

func TestInsertWithTheMostArguments(t *testing.T) {
	tx := newFixture(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, x)").write(t)
	args, rows := make([]engine.Value, dialect{}.MaxArgs()), make([][]string, dialect{}.MaxArgs())
	for i := range args {
		args[i], rows[i] = int64(i), []string{grammar.Syntax.Placeholder(i + 1)}
	}
	affected, keys, err := tx.Insert(t.Context(), engine.Insertion{
		Table: resolve(t, tx, "t"), Columns: []string{"x"}, Source: engine.Values(rows), Args: args,
	})
	equal(t, "insert", fmt.Sprint(affected, len(keys), err), "32766 32766 <nil>")
}

func TestMasksAndFence(t *testing.T) {
	f := newFixture(t,
		`CREATE TABLE t (c, shown); CREATE INDEX by_c ON t (c);
			INSERT INTO t VALUES (NULL, 1), ('abcd', 1), ('zoë1234', 1), (123456, 1), ('hidden', 0)`)
	mask := func(style policy.Style) string { return dialect{}.Mask(style, engine.Column{Name: "c"}, "?1") }
	sql := "SELECT " + mask(policy.Redact) + ", " + mask(policy.Last4) + ", length(" + mask(policy.Hash) +
		") FROM t WHERE shown"
	equal(t, "masks", must(f.query(t, sql, "key")), "[[  ] [*** *** 16] [*** ***1234 16] [*** ***3456 16]]")
	equal(t, "SHA-256 of abc", must(f.query(t, "SELECT "+mask(policy.Hash)+" FROM (SELECT 'bc' AS c)", "a")),
		"[[ba7816bf8f01cfea]]")
	// Without the fence, the index would answer the outer predicate first, and the error would quote the row.
	fenced := dialect{}.Rename(dialect{}.Fence("SELECT c FROM t WHERE shown"), []string{"x"})
	equal(t, "fence", must(f.query(t,
		"SELECT x FROM ("+fenced+") WHERE x > 'h' AND x < 'i' AND json_extract('{}', x)")), "[]")
}
