package mysql

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

type bodyCase struct{ mode, body, want string }

func bodyCases() []bodyCase {
	return []bodyCase{
		{"", `SELECT 'it\'s', n FROM a WHERE s = '\\'`, "a"},
		{"NO_BACKSLASH_ESCAPES", `SELECT '\', (SELECT n FROM b), '\' FROM a`, "b a"},
		{"ANSI_QUOTES", `SELECT 1 AS "\", (SELECT n FROM "b") AS "\x" FROM a`, "b a"},
		{"ANSI", `SELECT count (*) FROM "a"`, "a count()"},
		{"", "BEGIN /*!50000 DELETE FROM b; */ END", "b:delete"},
		{"", `COMMENT 'x' READS SQL DATA outer_block: BEGIN
			DECLARE v, w decimal(5, 2) DEFAULT (SELECT n FROM a);
			DECLARE gone CONDITION FOR SQLSTATE '02000';
			DECLARE cur CURSOR FOR SELECT n FROM b;
			DECLARE CONTINUE HANDLER FOR NOT FOUND, SQLSTATE VALUE '23000', 1062 DELETE FROM c;
			OPEN cur; FETCH cur INTO v; CLOSE cur;
			again: LOOP LEAVE again; END LOOP again;
			SET v = 1, w := abs(v);
			SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no';
		END outer_block`, "a b c:delete abs()"},
		{"", `BEGIN
			IF CASE WHEN (SELECT 1 FROM a) THEN 1 END THEN UPDATE b SET n = n + 1; ELSEIF 2 THEN CALL other(f(1));
			ELSE DO 1; END IF;
			CASE 1 WHEN 1 THEN INSERT INTO c (id) VALUES (1); ELSE BEGIN END; END CASE;
			WHILE g() DO REPEAT CALL x.y; UNTIL h() END REPEAT; END WHILE;
		END`, "a b:select,update c:insert other() f() g() x.y() h()"},
		{"", "BEGIN DECLARE v int; SELECT n INTO v FROM a FOR UPDATE; SELECT n FROM b INTO v; SET @seen = v; END",
			"a b @variable()"},
		{"", "BEGIN DECLARE v int; SELECT n FROM a LIMIT v, v; SELECT n FROM b LIMIT 1 OFFSET v; " +
			"DELETE FROM c LIMIT v; END", "a b c:delete"},
		{"", "BEGIN SET @q = 'x'; PREPARE s FROM @q; EXECUTE s; END", "it runs dynamic SQL"},
		{"", "BEGIN BEGIN DECLARE sql_mode int; END; SET sql_mode = ''; END", "it changes the session's settings"},
		{"", "SET NAMES gbk", "it changes the session's settings"},
		{"", "TRUNCATE a", "it runs statements other than queries and writes"},
		{"", "SELECT 1 INTO OUTFILE 'f'", "it uses syntax that cannot be checked"},
	}
}

func (f fixture) procedure(s engine.Catalog, name string) *engine.Definition {
	f.t.Helper()
	resolved, err := s.Resolve(f.t.Context(),
		&engine.Names{Calls: []engine.CallRef{{Kind: engine.ProcedureCall, Name: engine.Name{Object: name}}}},
		engine.ResolveOptions{})
	must(f.t, err)
	return resolved.Calls[0].Routines[0].Definition
}

func TestBodies(t *testing.T) {
	f := newFixture(t, threeTables)
	cases := bodyCases()
	if f.isMariaDB() {
		cases = append(cases,
			bodyCase{"ORACLE", "AS BEGIN NULL; END", "it was stored under an sql_mode with a grammar of its own"},
			bodyCase{"", "BEGIN FOR r IN (SELECT n FROM a) DO DO r.n; END FOR; FOR i IN 1..3 DO DELETE FROM b;" +
				" END FOR; END", "a b:delete"},
			bodyCase{"", "EXECUTE IMMEDIATE 'DO 1'", "it runs dynamic SQL"})
	}
	s := f.read()
	for i, c := range cases {
		f.db.Exec(t, fmt.Sprintf("SET sql_mode = '%s'; CREATE PROCEDURE p%d() %s", c.mode, i, c.body))
		definition := f.procedure(s, fmt.Sprint("P", i))
		got := definition.Unreadable
		if got == "" {
			got = summary(definition.Names)
		}
		if got != c.want {
			t.Errorf("%s\ngot %q, want %q", c.body, got, c.want)
		}
	}
}

func TestFunctionsThatShareABuiltinsName(t *testing.T) {
	f := newFixture(t, `
		CREATE FUNCTION upper (x int) RETURNS varchar(9) CHARACTER SET latin1 COLLATE latin1_bin RETURN 'stored';
		CREATE FUNCTION count (x int) RETURNS text RETURN 'stored';
		CREATE FUNCTION nvl2 (x int, y int, z int) RETURNS text RETURN 'stored';
		CREATE FUNCTION `+"`left`"+` (x int, y int) RETURNS text RETURN 'stored';
		CREATE FUNCTION bin_to_uuid (x blob) RETURNS text RETURN 'stored';
		CREATE FUNCTION Größe () RETURNS text RETURN 'stored'`)
	s := f.read()
	for _, call := range []string{
		"upper(1)", "upper (1)", "`upper`(1)", f.db.Schema + ".upper(1)", "count(1)", "count (1)", "count/**/(1)",
		"`count`(1)",
		"nvl2(1, 2, 3)", "left (1, 1)", "`left`(1, 1)", f.db.Schema + ".left(1, 1)", "bin_to_uuid(NULL)", "GRÖßE()",
	} {
		callees := f.resolve(s, "SELECT "+call).Calls[0]
		isStored := f.rows("SELECT "+call) == `[["stored"]]`
		if isStored != (len(callees.Routines) == 1) || isStored == (callees.Builtin == engine.AllowedBuiltin) {
			t.Errorf("%s: stored is %v, got %+v", call, isStored, callees)
		}
		if isStored && callees.Routines[0].Definition.Unreadable != "" {
			t.Errorf("%s: %s", call, callees.Routines[0].Definition.Unreadable)
		}
	}
	for call, want := range map[string]engine.Builtin{
		"load_file('f')":   engine.ForbiddenBuiltin,
		"`sleep` (1)":      engine.ForbiddenBuiltin,
		"get_lock('l', 0)": engine.ForbiddenBuiltin,
		"@@datadir":        engine.ForbiddenBuiltin,
		"last_insert_id()": engine.TriggerBuiltin,
		"point(1, 2)":      engine.AllowedBuiltin,
		"ST_X(p)":          engine.AllowedBuiltin,
		"st_mine(1)":       engine.NotBuiltin,
	} {
		if got := f.resolve(s, "SELECT "+call).Calls[0].Builtin; got != want {
			t.Errorf("%s: got %v, want %v", call, got, want)
		}
	}
}

func TestRelations(t *testing.T) {
	f := newFixture(t, `
		CREATE TABLE t (id int AUTO_INCREMENT, u int UNIQUE, code char(2) NOT NULL, j json,
		g varchar(30) AS (concat(code, 'it\'s', u)),
			seen timestamp NULL ON UPDATE CURRENT_TIMESTAMP, secret int INVISIBLE, UNIQUE z (code, id), KEY (id));
		CREATE TABLE m1 (n int) ENGINE = MyISAM; CREATE TABLE m2 LIKE m1;
		CREATE TABLE m (n int) ENGINE = MERGE UNION = (m1, m2);
		CREATE FUNCTION answer() RETURNS int RETURN 1; CREATE VIEW v (x, y) AS SELECT '😀?', answer() FROM m1;
		INSERT INTO m1 VALUES (1)`)
	s := f.read()
	table := f.relation(s, "t")
	same(t, table.Key, []string{"code", "id"})
	same(t, []bool{table.Column("id").Identity, table.Column("j").Class == engine.JSONClass,
		table.Column("g").Generated,
		table.Column("seen").Maintained, !table.Column("seen").Generated, table.Column("secret").Invisible,
		!table.NonTransactional},
		[]bool{true, true, true, true, true, true, true})
	_, err := f.Parse("SELECT " + table.Column("g").Expression)
	must(t, err)

	merge := f.relation(s, "m")
	same(t, summary(merge.Definition.Names), f.db.Schema+".m1 "+f.db.Schema+".m2")
	same(t, []any{merge.NonTransactional, len(merge.Descendants)}, []any{true, 2})
	same(t, f.relation(s, "T") == nil && f.relation(s, "nowhere.t") == nil && f.relation(s, "`😀`") == nil, true)
	for name, want := range map[string]policy.Reserve{
		"INFORMATION_SCHEMA.tables": policy.SystemSchema, "sys.version": policy.SystemSchema,
		"mysql.user": policy.SystemData, "mysql.general_log": policy.SystemData, "sys.processlist": policy.SystemData,
		"information_schema.Processlist":           policy.SystemData,
		"information_schema.innodb_ft_index_cache": policy.SystemData,
	} {
		same(t, []any{name, f.relation(s, name).Object.Reserve}, []any{name, want})
	}

	// From another database, a view's text must still give its rows.
	view := f.relation(s, "v").Definition
	inlined := view.Text
	if view.Columns != nil {
		inlined = f.Rename(inlined, view.Columns)
	}
	same(t, newFixture(t, "").rows("SELECT x, y FROM ("+inlined+") v"), `[["😀?",1]]`)
	must(t, s.Verify(t.Context()))
}

func TestOutsideDDLIsSeenByTheNextCall(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY); CREATE TABLE hidden (id int);
		INSERT INTO hidden VALUES (7);
		CREATE FUNCTION f() RETURNS int RETURN 1`)
	const sql = "SELECT id, f() FROM t"
	for _, step := range []struct {
		ddl   string
		stale bool
	}{
		{"INSERT INTO t VALUES (), ()", false},
		{"ALTER TABLE t ADD n float", true},
		{"DROP FUNCTION f; CREATE FUNCTION f() RETURNS int RETURN (SELECT id FROM hidden)", true},
		{"DROP TABLE t; CREATE VIEW t AS SELECT id FROM hidden", true},
		{"ALTER VIEW t AS SELECT id + 1 AS id FROM hidden", true},
		{"DROP VIEW t", true},
		{"CREATE VIEW t AS SELECT id FROM hidden", true},
	} {
		warm := f.read()
		f.resolve(warm, sql)
		warm.Close()
		f.db.Exec(t, step.ddl)
		s := f.read()
		f.resolve(s, sql)
		rows, err := pageOf(t, s, engine.Query{SQL: sql})
		if errors.Is(err, engine.ErrStale) != step.stale || step.stale && rows != "[]" {
			t.Errorf("after %s: got %s, %v", step.ddl, rows, err)
		}
		s.Close()
	}
}

func TestNoRowLeavesAStatementThatRacedDDL(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (s text); INSERT INTO t VALUES ('open');
		CREATE TABLE hidden AS SELECT 'hidden' AS s;
		CREATE VIEW other AS SELECT s FROM hidden`)
	done := make(chan error)
	go func() {
		done <- f.db.Try(strings.Repeat("RENAME TABLE t TO spare, other TO t, spare TO other; DO SLEEP(0.004);", 60))
	}()
	for answered := 0; ; {
		select {
		case err := <-done:
			must(t, err)
			same(t, answered > 0, true)
			return
		default:
		}
		s := f.read()
		resolved, err := s.Resolve(t.Context(),
			&engine.Names{Relations: []engine.RelationRef{{Name: engine.Name{Object: "t"}}}},
			engine.ResolveOptions{})
		if err == nil && resolved.Relations[0] != nil && resolved.Relations[0].Object.Kind == policy.Table {
			if rows, _ := pageOf(t, s, engine.Query{SQL: "SELECT s FROM t"}); strings.Contains(rows, "hidden") {
				t.Error("a view's rows were taken for the table's")
			}
			answered++
		} else {
			_ = s.Verify(t.Context())
		}
		s.Close()
	}
}

func TestADefinitionIsLockedWhileItIsRead(t *testing.T) {
	f := newFixture(t, "CREATE VIEW v AS SELECT 1 AS n")
	const redefine = "SET lock_wait_timeout = 1; CREATE OR REPLACE VIEW v AS SELECT 2 AS n"
	s, questions := f.read(), relationQuestions(engine.Name{Schema: f.db.Schema, Object: "v"})
	_, err := s.ask(t.Context(), questions[:unlock]...)
	must(t, err)
	same(t, f.db.Try(redefine) != nil, true)
	_, err = s.must(t.Context(), questions[unlock])
	must(t, err)
	f.db.Exec(t, redefine)
}

// Views that are merged can make one locking statement hold more tables than a join may.
func TestTheChecksBeforeAReadLockEveryRelation(t *testing.T) {
	const count = maxLocked + 2
	setUp := "CREATE TABLE t (n int)"
	for i := range count {
		setUp += fmt.Sprintf("; CREATE VIEW v%d AS SELECT a.n FROM t a, t b", i)
	}
	f := newFixture(t, setUp)
	s := f.read()
	for i := range count {
		same(t, f.relation(s, fmt.Sprint("v", i)) != nil, true)
	}
	redefine := func(i int) error {
		return f.db.Try(fmt.Sprintf("SET lock_wait_timeout = 1; CREATE OR REPLACE VIEW v%d AS SELECT 2 AS n", i))
	}
	same(t, len(s.unlockedFacts()), 0)
	must(t, s.lockAndVerify())
	for _, i := range []int{0, maxLocked - 1, count - 1} {
		same(t, redefine(i) != nil, true)
	}
	_, err := pageOf(t, s, engine.Query{SQL: "SELECT n FROM v0"})
	must(t, err)
	must(t, redefine(0))
}

// A locking statement that fails while it opens a view may keep no lock, so a check before the read proves nothing.
func TestAViewThatCannotBeLockedIsCheckedBehindTheRead(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (n int); CREATE VIEW v AS SELECT n FROM t; DROP TABLE t")
	s := f.read()
	f.relation(s, "v")
	must(t, s.lockAndVerify())
	f.db.Exec(t, "SET lock_wait_timeout = 5; CREATE OR REPLACE VIEW v AS SELECT 2 AS n")
	same(t, errors.Is(s.checkFacts(s.conn.ask, s.unlockedFacts()), engine.ErrStale), true)
}

func TestAWriteCanFollowAReadOnItsConnection(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (n int)")
	for _, sql := range []string{"INSERT INTO t VALUES (1)", "CREATE TABLE u (n int)"} {
		f.rows("SELECT n FROM t")
		tx := f.write()
		_, err := tx.Exec(t.Context(), engine.Query{SQL: sql})
		must(t, err)
		must(t, tx.Commit(t.Context()))
		tx.Close()
	}
	same(t, f.rows("SELECT n FROM t UNION ALL SELECT n FROM u"), "[[1]]")
}

func TestNarrowAccount(t *testing.T) {
	owner := newFixture(t, threeTables+`CREATE VIEW v AS SELECT id FROM c; CREATE FUNCTION f() RETURNS int RETURN 1;
		CREATE TRIGGER tidy BEFORE INSERT ON a FOR EACH ROW SET NEW.n = 1`)
	f := fixtureOn(t, owner.db.Narrow(t, "SELECT, INSERT ON a", "SELECT (id) ON b", "SELECT ON v",
		"EXECUTE ON FUNCTION f"))
	s := f.read()
	resolved := f.resolve(s, "SELECT f() FROM a, b, c, v")
	same(t, []any{len(resolved.Relations[0].Columns), len(resolved.Relations[1].Columns),
		resolved.Relations[2] == nil}, []any{4, 1, true})
	same(t, resolved.Relations[3].Definition.Unreadable, "the account lacks SHOW VIEW on it")
	same(t, resolved.Calls[0].Routines[0].Definition.Unreadable, "the account may not read its code")
	effects, err := s.Effects(t.Context(), resolved.Relations[0])
	must(t, err)
	same(t, effects.Partial, true)
	must(t, s.Verify(t.Context()))
	missing, err := s.MissingGrants(t.Context())
	must(t, err)
	same(t, len(missing), 3)

	// Not even a table that it may not SHOW can be swapped unseen.
	owner.db.Exec(t, "DROP TABLE b; CREATE VIEW b AS SELECT id FROM c")
	same(t, s.Verify(t.Context()), engine.ErrStale)
	s.Close()

	owner.db.Exec(t, strings.Join(missing, ";")+
		"; ALTER TABLE c ADD FOREIGN KEY (n) REFERENCES a (id) ON DELETE CASCADE")
	f = fixtureOn(t, f.db)
	s = f.read()
	missing, err = s.MissingGrants(t.Context())
	must(t, err)
	resolved = f.resolve(s, "SELECT f() FROM a, v")
	effects, err = s.Effects(t.Context(), resolved.Relations[0])
	must(t, err)
	same(t, []any{len(missing), effects.Partial, effects.Referrers[0].OnDelete,
		effects.Triggers[0].Definition.Unreadable,
		resolved.Relations[1].Definition.Unreadable, resolved.Calls[0].Routines[0].Definition.Unreadable},
		[]any{0, false, engine.Cascade, "", "", ""})
}

// serverCertificate lends the database the certificate of Go's test servers, in a file that its user can read.
func serverCertificate(t *testing.T) (pemFile string, trust *tls.Config) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file, err := os.CreateTemp("", "drawbridge-*.pem")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(file.Name())) })
	must(t, errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: key}), file.Chmod(0o644), file.Close()))
	trust = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	trust.RootCAs.AddCert(lender.Certificate())
	return file.Name(), trust
}

func TestUnusualServer(t *testing.T) {
	pemFile, trust := serverCertificate(t)
	db := testdb.MySQLWith(t, "--lower-case-table-names=1", "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES",
		"--ssl-cert="+pemFile, "--ssl-key="+pemFile)
	db.Exec(t, `CREATE TABLE "Mixed" (s text); CREATE VIEW v AS SELECT s || '\' AS s FROM Mixed;
		SET GLOBAL init_connect = 'SET NAMES gbk'`)
	narrow := db.Narrow(t, "SELECT, SHOW VIEW ON "+db.Schema+".*")
	db.Exec(t, "ALTER USER "+narrow.Config.User+" REQUIRE SSL")
	narrow.Config.TLS = trust
	f := fixtureOn(t, narrow)
	same(t, f.rows("SELECT json_array(1)"), "[[[1]]]")
	same(t, f.rows(`SELECT "text", 'it\'s', ?, 1 || 0`, `縗\'`), `[["text","it's","縗\\'",1]]`)
	s := f.read()
	same(t, f.relation(s, strings.ToUpper(db.Schema)+".MIXED").Object, db.Schema+".mixed")
	same(t, f.relation(s, "Mixed").Object.Case, policy.CaseUnicode)
	same(t, summary(f.relation(s, "V").Definition.Names), db.Schema+".mixed concat()")
	same(t, len(f.resolve(s, "WITH X AS (SELECT 1) SELECT * FROM x").Relations), 0)
	s.Close()

	db.Restart(t)
	same(t, f.rows("SELECT count(*) FROM mixed"), "[[0]]")
}

// With PROCESS, MariaDB's listings lean on InnoDB's dictionary. They must be the same as without, after DDL too.
func TestListingsWithAndWithoutTheDictionary(t *testing.T) {
	wide := newFixture(t, `CREATE TABLE plain (id int, twice_nEEdle int AS (id * 2));
		CREATE VIEW PLAIN AS SELECT 1 AS needle;
		CREATE TABLE heap (needle int) ENGINE = MEMORY;
		CREATE TABLE split (needle int) PARTITION BY HASH (needle) PARTITIONS 2;
		CREATE TABLE swapped (id int); CREATE TABLE later (id int);`+
		"CREATE TABLE `a-b` (needle int); CREATE VIEW `a@002db` AS SELECT 1 AS id")
	narrow := fixtureOn(t, wide.db.Narrow(t, "SELECT ON "+wide.db.Schema+".*"))
	expect := func(want string) {
		t.Helper()
		for _, f := range []fixture{wide, narrow} {
			s := f.read()
			var got []string
			for _, kind := range []policy.Kind{policy.Table, policy.View} {
				entries, err := s.Objects(t.Context(), kind, nil)
				must(t, err)
				for _, entry := range entries {
					if entry.Object.Schema == f.db.Schema {
						got = append(got, entry.Object.Name)
					}
				}
				got = append(got, "|")
			}
			columns, err := s.Columns(t.Context(), engine.ColumnFilter{Fragment: "NeeDLE"})
			must(t, err)
			for _, column := range columns {
				if column.Of.Schema == f.db.Schema {
					got = append(got, column.Of.Name)
				}
			}
			same(t, strings.Join(got, " "), want)
			s.Close()
		}
	}
	expect("a-b heap later plain split swapped | PLAIN a@002db | PLAIN a-b heap plain split")
	wide.db.Exec(t, "DROP TABLE swapped; CREATE VIEW swapped AS SELECT 1; ALTER TABLE later ADD needles int;"+
		" ALTER TABLE plain RENAME COLUMN twice_needle TO twice")
	expect("a-b heap later plain split | PLAIN a@002db swapped | PLAIN a-b heap later split")
}

func TestInspector(t *testing.T) {
	f := newFixture(t, `CREATE TABLE parent (id int PRIMARY KEY, needle_a char(2) DEFAULT 'x' COMMENT 'a code',
		UNIQUE u (needle_a, id)) COMMENT 'parents';
		CREATE TABLE child (id int, parent int,
		CONSTRAINT up FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE SET NULL ON UPDATE CASCADE);
		CREATE VIEW v AS SELECT id AS NEEDLE_A FROM child; CREATE FUNCTION f(x int, y text) RETURNS char(1) RETURN 'a';
		CREATE TRIGGER first BEFORE DELETE ON parent FOR EACH ROW DO 1;
		CREATE TRIGGER second BEFORE DELETE ON parent FOR EACH ROW FOLLOWS first DELETE FROM child WHERE id = OLD.id`)
	s, ctx := f.read(), t.Context()
	listed := map[string]engine.Entry{}
	for _, kind := range []policy.Kind{policy.Table, policy.View, policy.Function, policy.Trigger} {
		entries, err := s.Objects(ctx, kind, nil)
		must(t, err)
		must(t, engine.AddComments(ctx, s, entries))
		for _, entry := range entries {
			if same(t, entry.Object.Reserve, policy.Ordinary); entry.Object.Schema == f.db.Schema {
				listed[entry.Object.Name] = entry
			}
		}
	}
	same(t, []any{len(listed), listed["parent"].Comment, listed["second"].Signature}, []any{6, "parents", "parent"})
	same(t, strings.ReplaceAll(listed["f"].Signature, "(11)", ""), "(x int, y text) RETURNS char(1)")

	columns, err := s.Columns(ctx, engine.ColumnFilter{Fragment: "dle_A"})
	must(t, err)
	same(t, len(columns), 2)
	columns, err = s.Columns(ctx, engine.ColumnFilter{Of: []policy.Object{listed["parent"].Object, listed["v"].Object}})
	must(t, err)
	same(t, []any{len(columns), columns[1].Name, columns[1].Type}, []any{3, "needle_a", "char(2)"})

	parent := f.relation(s, "parent")
	description, err := s.Describe(ctx, parent)
	must(t, err)
	same(t, []any{description.PrimaryKey, description.Indexes, description.Defaults, description.Comments},
		"[[id] [{u [needle_a id] true }] map[needle_a:'x'] map[needle_a:a code]]")
	effects, err := s.Effects(ctx, parent)
	must(t, err)
	key := effects.Referrers[0]
	same(t, []any{effects.Partial, key.Child.Name, key.ChildColumns, key.OnDelete, key.OnUpdate},
		[]any{false, "child", "[parent]", engine.SetNull, engine.Cascade})
	same(t, []any{effects.Triggers[1].Events, summary(effects.Triggers[1].Definition.Names)},
		[]any{policy.Delete, "child:select,delete"})

	for name, digest := range map[string]string{
		"v": f.relation(s, "v").Definition.Digest, "second": effects.Triggers[1].Definition.Digest,
		"f": f.resolve(s, "SELECT f()").Calls[0].Routines[0].Definition.Digest,
	} {
		object := listed[name].Object
		sources, err := s.Sources(ctx, object)
		must(t, err)
		same(t, sources[0].Digest, digest)
		object.Name = "missing"
		sources, err = s.Sources(ctx, object)
		same(t, []any{len(sources), err}, []any{0, nil})
	}
}
