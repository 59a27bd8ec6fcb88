package mysql

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

// The texts go to the engine unparsed, as if the guard had misread them.
func TestNoTextRunsASecondStatement(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (id int PRIMARY KEY, at timestamp NULL); INSERT INTO t (id) VALUES (1)")
	hash := f.Mask(policy.Hash, engine.Column{Name: "id"}, "?")
	for _, first := range []string{
		"SELECT 1", "SELECT " + hash + " FROM t", "UPDATE t SET id = 1", "UPDATE t SET id = 1 WHERE " + hash + " = ''",
		"UPDATE t SET at = " + instantMark + "1.000000)", "CREATE PROCEDURE p() BEGIN DO 1; END", "CREATE ROLE r",
	} {
		query := engine.Query{SQL: first + "; DELETE FROM t; COMMIT", Args: []engine.Value{"key"}}
		tx := f.write()
		_, err := tx.Exec(t.Context(), query)
		same(t, []any{first, fault.Is(err, fault.Invalid)}, []any{first, true})
		_, err = pageOf(t, tx, query)
		same(t, []any{first, fault.Is(err, fault.Invalid)}, []any{first, true})
		tx.Close()
	}
	f.db.Exec(t, "CREATE TABLE `a;b` AS SELECT ';' AS s")
	s := f.read()
	same(t, len(f.relation(s, "`a;b`").Columns), 1)
	rows, err := pageOf(t, s, engine.Query{SQL: "SELECT s, count(*) FROM `a;b`, t GROUP BY s"})
	same(t, []any{rows, err}, `[[[";",1]] <nil>]`)
}

func TestNothingRunsOnAChangedDefinition(t *testing.T) {
	f := newFixture(t, `CREATE TABLE k (id int PRIMARY KEY); INSERT INTO k VALUES (1);
		CREATE VIEW v AS SELECT id FROM k;
		CREATE FUNCTION mark() RETURNS int DETERMINISTIC BEGIN SET @ran = 1; RETURN 1; END`)
	for _, body := range []string{
		"id FROM k WHERE id = mark()", "max(id) AS id FROM k WHERE id = (SELECT mark())", "mark() AS id UNION SELECT 2",
	} {
		s := f.read()
		f.relation(s, "v")
		f.db.Exec(t, "ALTER VIEW v AS SELECT "+body)
		_, err := pageOf(t, s, engine.Query{SQL: "SELECT id FROM v"})
		same(t, err, engine.ErrStale)
		ran, err := s.must(t.Context(), "SELECT @ran IS NOT NULL")
		must(t, err)
		same(t, ran[0].rows, "[[0]]")
		s.Close()
	}
}

const documents = `CREATE TABLE d (id int PRIMARY KEY, body longtext, data longblob);
	INSERT INTO d SELECT n, repeat('é', IF(n % 3 = 0, 5, n * 797 % 3500)), 'x' FROM n WHERE n <= 40;
	UPDATE d SET body = repeat('x', 15000000), data = repeat('y', 15000000) WHERE id = 30`

func TestAHugeRowIsCutOnTheServer(t *testing.T) {
	f := newFixture(t, thousand+documents)
	query := engine.Query{SQL: "SELECT id, body, data, id FROM d ORDER BY id DESC", MaxRows: 35, MaxCell: 1000}
	for _, s := range []*session{f.read(), f.write().session} {
		f.relation(s, "d")
		var sink cellSink
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(t, s.Query(t.Context(), query, &sink))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 25<<20 {
			t.Errorf("%d MiB were allocated", allocated>>20)
		}
		same(t, len(sink.cells), 35*4)
		for row := range 35 {
			same(t, string(sink.cells[4*row].Bytes), 40-row)
		}
		body, data := sink.cells[41], sink.cells[42]
		same(t, []any{len(body.Bytes), body.Cut, len(data.Bytes), data.Cut, data.Kind},
			[]any{1000, true, 1000, true, engine.BinaryCell})
		query.SQL = strings.Replace(query.SQL, ", id FROM", ", id AS again FROM", 1)
	}
}

func TestBitsThatLookLikeDigits(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (id int PRIMARY KEY, b bit(8)); INSERT INTO t VALUES (1, 1), (2, 49), (3, 200)")
	s := f.read()
	f.relation(s, "t")
	for sql, want := range map[string]string{
		"SELECT b, b AS c FROM t ORDER BY id":   "[[1,1],[49,49],[200,200]]",
		"SELECT (SELECT b FROM t WHERE id = 2)": "[[49]]",
	} {
		rows, err := pageOf(t, s, engine.Query{SQL: sql})
		same(t, []any{rows, err}, []any{want, nil})
	}
	_, err := pageOf(t, s, engine.Query{SQL: "SELECT (SELECT b FROM t WHERE id = 1)"})
	same(t, fault.Is(err, fault.Refused), f.isMariaDB())
}

func TestJSONIsToldFromText(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (j json, s text); INSERT INTO t VALUES ('[1]', '[1]');
		CREATE VIEW v AS SELECT j AS doc, s AS note FROM t`)
	for sql, want := range map[string]string{
		"SELECT * FROM t":                                                `[[[1],"[1]"]]`,
		"SELECT t.j AS s2, s j2 FROM t":                                  `[[[1],"[1]"]]`,
		"SELECT doc, note FROM v, t":                                     `[[[1],"[1]"]]`,
		"SELECT json_extract(j, '$') a, json_unquote(j) AS j FROM t":     `[[[1],"[1]"]]`,
		"SELECT (SELECT json_arrayagg(1) FROM t) AS a, concat(j) FROM t": `[[[1],"[1]"]]`,
	} {
		s := f.read()
		f.resolve(s, sql)
		rows, err := pageOf(t, s, engine.Query{SQL: sql})
		same(t, []any{sql, rows, err}, []any{sql, want, nil})
		s.Close()
	}
}

func TestTheMaskKeyIsNowhereThatSQLCanRead(t *testing.T) {
	const key = "0123456789abcdef-key"
	db := testdb.MySQLWith(t, "--log-output=TABLE", "--performance-schema=ON")
	db.Exec(t, "CREATE TABLE t (s text); INSERT INTO t VALUES ('x')")
	db.Exec(t, "SET GLOBAL general_log = ON, GLOBAL slow_query_log = ON, GLOBAL long_query_time = 0")
	f := fixtureOn(t, db)
	places := []string{
		"SELECT info AS text FROM information_schema.processlist",
		"SELECT CAST(argument AS CHAR) AS text FROM mysql.general_log",
		"SELECT CAST(sql_text AS CHAR) AS text FROM mysql.slow_log",
		"SELECT sql_text AS text FROM performance_schema.events_statements_history",
		"SELECT CAST(variable_value AS CHAR) AS text FROM performance_schema.user_variables_by_thread",
	}
	variables := "performance_schema.user_variables_by_thread"
	if f.isMariaDB() {
		variables = "information_schema.user_variables"
		places = append(places, "SELECT variable_value AS text FROM "+variables)
	}
	hash, shown := f.Mask(policy.Hash, engine.Column{Name: "s"}, "?"), ""
	for _, place := range places {
		rows := f.rows("SELECT "+hash+", text FROM t, ("+place+") p", key)
		if shown += rows; strings.Contains(rows, key) {
			t.Errorf("%s gives %s", place, rows)
		}
	}
	same(t, strings.Contains(shown, "SHA2"), true)
	_, err := f.page(engine.Query{SQL: "SELECT exp(1000 + length(" + hash + ")) FROM t", Args: []engine.Value{key}})
	same(t, err, "DOUBLE value is out of range")

	// Nor can the pad be read, to decode the statement's text with.
	same(t, f.rows("SELECT "+padVariable(0)), "[[null]]")
	s := f.read()
	f.relation(s, variables)
	_, err = pageOf(t, s, engine.Query{SQL: "SELECT " + hash + " FROM t, " + variables, Args: []engine.Value{key}})
	same(t, fault.Is(err, fault.Refused), true)
}

func TestStrictChoosesRowsAsAnUpdateWould(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int PRIMARY KEY, code varchar(9), active bool, day date, KEY (active));
		INSERT INTO t VALUES (1, '7', 1, '2024-01-01'), (2, '7-B', 0, '2024-01-02')`)
	for where, fails := range map[string]bool{
		"code = 7": true, "active = 'true'": true, "id = '1x'": true, "id IN (1, 'x')": true, "id / 0 IS NULL": true,
		"day > 'soon'": true, "code = '7'": false, "id = '1'": false, "id = 1 && BINARY code = '7'": false,
	} {
		direct := f.db.Try("SET sql_mode = 'TRADITIONAL'; UPDATE t SET day = day WHERE " + where)
		for _, sql := range []string{"SELECT id FROM t WHERE %s", "SELECT id, ';' FROM t WHERE %s FOR UPDATE"} {
			tx := f.write()
			f.relation(tx, "t")
			_, err := pageOf(t, tx, engine.Query{SQL: fmt.Sprintf(sql, where), Strict: true, MaxRows: 10})
			if fault.Is(err, fault.Database) != fails || direct != nil && !fails ||
				strings.Contains(fmt.Sprint(err), "7-B") {
				t.Errorf("%s: got %v, and the UPDATE %v", fmt.Sprintf(sql, where), err, direct)
			}
			tx.Close()
		}
	}
	_, err := f.page(engine.Query{SQL: "SELECT id FROM t WHERE code = 7", Strict: true, MaxRows: 2})
	same(t, fault.Is(err, fault.Database), true)
	same(t, f.rows("SELECT id FROM t WHERE code = 7 ORDER BY id"), "[[1],[2]]")
}

func TestAWriteYieldsToOtherTransactions(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)")
	application := f.write()
	_, err := application.Exec(t.Context(), engine.Query{SQL: "UPDATE t SET n = 1 WHERE id = 2"})
	must(t, err)
	lock := engine.Query{SQL: "SELECT id FROM t ORDER BY id FOR UPDATE"}
	for _, attempt := range []func(*transaction) error{
		func(tx *transaction) error { return tx.Query(t.Context(), lock, &engine.Strings{}) },
		func(tx *transaction) error {
			_, err := tx.Exec(t.Context(), engine.Query{SQL: "DELETE FROM t"})
			return err
		},
	} {
		tx := f.write()
		same(t, attempt(tx), engine.LockConflict(errors.New("")))
		tx.Close()
	}
	rows, err := pageOf(t, application,
		engine.Query{SQL: "SELECT @@wait_timeout, @@net_write_timeout, @@lock_wait_timeout"})
	same(t, []any{rows, err}, "[[[30,30,1]] <nil>]")
	application.Close()
	same(t, f.rows("SELECT @@wait_timeout, @@lock_wait_timeout > 1"), "[[45,1]]")
}

func TestOptionsAreApplied(t *testing.T) {
	db := testdb.MySQL(t)
	var err error
	db.Config.Options, _, err = Descriptor.CheckOptions(map[string]string{"collation": "UTF8MB4_bin"})
	must(t, err)
	same(t, fixtureOn(t, db).rows("SELECT 'a' = 'A'"), "[[0]]")
	for name, value := range map[string]string{"collation": "utf8mb4_bin, sql_mode = a", "time_zone": "UTC",
		"pipeline": "off"} {
		_, _, err := Descriptor.CheckOptions(map[string]string{name: value})
		same(t, fault.Is(err, fault.Invalid), true)
	}
}
