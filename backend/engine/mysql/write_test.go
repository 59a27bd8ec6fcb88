package mysql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func (f fixture) exec(sql string) {
	f.t.Helper()
	tx := f.write()
	defer tx.Close()
	_, err := tx.Exec(f.t.Context(), engine.Query{SQL: sql})
	must(f.t, err)
	must(f.t, tx.Commit(f.t.Context()))
}

func TestLiteralsGiveEveryValueBack(t *testing.T) {
	f, _, _ := everyTypeFixture(t)
	tx, ctx := f.write(), t.Context()
	table := f.relation(tx, "t")
	var columns, literals []string
	for _, column := range table.Columns {
		columns, literals = append(columns, column.Name), append(literals, f.Literal(column, column.Name))
	}
	images := func() [][]string {
		var rows engine.Strings
		must(t, tx.Query(ctx, engine.Query{SQL: "SELECT " + strings.Join(literals, ", ") +
			" FROM t ORDER BY id FOR UPDATE"}, &rows))
		return rows.Rows
	}
	checksum, before := f.db.Rows(t, "SELECT * FROM t ORDER BY id"), images()
	same(t, before[1][1:], slices.Repeat([]string{"NULL"}, len(columns)-1))
	for i, column := range columns {
		matched, err := tx.Exec(ctx, engine.Query{SQL: "UPDATE t SET " + column + " = " + before[0][i] + " WHERE " +
			f.KeyIn(columns[i:i+1], [][]string{before[0][i : i+1]})})
		if matched != 1 {
			t.Errorf("%s finds %d rows: %v", before[0][i], matched, err)
		}
	}
	_, err := tx.Exec(ctx, engine.Query{SQL: "DELETE FROM t"})
	must(t, err)
	must(t, tx.Restore(ctx, table, columns, before))
	same(t, images(), before)
	must(t, tx.Commit(ctx))
	same(t, f.db.Rows(t, "SELECT * FROM t ORDER BY id"), checksum)
}

func TestKeyInUsesTheIndex(t *testing.T) {
	f := newFixture(t, thousand+"CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, b));"+
		" INSERT INTO t SELECT x.n, y.n, 0 FROM n x, n y WHERE y.n <= 20")
	var keys [][]string
	for i := range 50_000 {
		keys = append(keys, []string{fmt.Sprint(1 + i%1000), fmt.Sprint(1 + i/1000)})
	}
	tx := f.write()
	plan, err := pageOf(t, tx, engine.Query{SQL: "DELETE FROM t WHERE " + f.KeyIn([]string{"a", "b"}, keys[:3]),
		Explain: engine.DiscreetPlan})
	must(t, err)
	same(t, strings.Contains(plan, `"range"`), true)
	matched, err := tx.Exec(t.Context(),
		engine.Query{SQL: "UPDATE t SET c = 0 WHERE " + f.KeyIn([]string{"a", "b"}, keys)})
	same(t, []any{matched, err}, []any{20_000, nil})
}

func TestInsertReturnsKeys(t *testing.T) {
	f := newFixture(t, `CREATE TABLE serial (id int AUTO_INCREMENT PRIMARY KEY, n int) AUTO_INCREMENT = 10;
		CREATE TABLE coded (code varchar(5), day date, PRIMARY KEY (code, day));
		INSERT INTO coded VALUES ('07', '2024-01-02')`)
	tx := f.write()
	insert := func(table string, columns []string, source string, args ...engine.Value) [][]string {
		t.Helper()
		relation := f.relation(tx, table)
		same(t, tx.TracksInsert(relation, columns, false), true)
		affected, keys, err := tx.Insert(t.Context(),
			engine.Insertion{Table: relation, Columns: columns, Source: source, Args: args})
		must(t, err)
		same(t, affected, len(keys))
		slices.SortFunc(keys, slices.Compare)
		return keys
	}
	same(t, insert("serial", nil, ""), "[[10]]")
	same(t, insert("serial", []string{"n"}, "VALUES (?), (?)", int64(1), nil), "[[11] [12]]")
	same(t, insert("serial", []string{"id"}, "VALUES (?), (?), (?)", nil, "50", int64(0)), "[[13] [50] [51]]")
	same(t, insert("coded", []string{"day", "code"}, "VALUES (?, ?)", "2024-1-2", int64(7)), "[['7' '2024-01-02']]")

	_, err := pageOf(t, tx, engine.Query{SQL: "SELECT 1", MaxRows: 1})
	must(t, err)
	affected, _, err := tx.Insert(t.Context(), engine.Insertion{
		Table: f.relation(tx, "serial"), Columns: []string{"n"}, FromQuery: true,
		Source: "WITH x AS (SELECT 1 UNION SELECT 2) SELECT * FROM x; -- end",
	})
	same(t, []any{affected, err}, []any{2, nil})
	_, _, err = tx.Insert(t.Context(), engine.Insertion{
		Table: f.relation(tx, "coded"), Columns: []string{"code", "day"}, Source: "VALUES (?, ?)",
		Args: []engine.Value{"too long", "2024-01-01"},
	})
	same(t, fault.Is(err, fault.Database), true)
	tx.Close()
	same(t, f.rows("SELECT count(*) FROM serial"), "[[0]]")
}

func TestAnAccountThatOnlyInserts(t *testing.T) {
	f := fixtureOn(t, newFixture(t, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY)").db.Narrow(t, "INSERT ON t"))
	tx := f.write()
	table := f.relation(tx, "t")
	affected, _, err := tx.Insert(t.Context(), engine.Insertion{Table: table})
	same(t, []any{tx.TracksInsert(table, nil, false), affected, err}, []any{false, 1, nil})
}

func TestAWriteObeysOutsideDDL(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	for _, ddl := range []string{
		"ALTER TABLE t ADD n int",
		"CREATE TRIGGER late AFTER DELETE ON t FOR EACH ROW DO 1",
		"CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
	} {
		tx := f.write()
		_, err := tx.Effects(t.Context(), f.relation(tx, "t"))
		must(t, err)
		f.db.Exec(t, ddl)
		_, err = tx.Exec(t.Context(), engine.Query{SQL: "DELETE FROM t"})
		same(t, err, engine.ErrStale)
		tx.Close()
	}
	same(t, f.rows("SELECT id FROM t"), "[[1]]")
}

func TestALostCommitIsUnknown(t *testing.T) {
	f := newFixture(t, "")
	tx := f.write()
	id, err := pageOf(t, tx, engine.Query{SQL: "SELECT CONNECTION_ID()"})
	must(t, err)
	f.db.Exec(t, "KILL "+strings.Trim(id, "[]"))
	same(t, fault.Is(tx.Commit(t.Context()), fault.Unknown), true)
}

func TestCreate(t *testing.T) {
	f := newFixture(t, threeTables)
	named := func(kind policy.Kind, name string) policy.Object {
		return policy.Object{Kind: kind, Schema: f.db.Schema, Name: name}
	}
	table := func(columns ...engine.ColumnSpec) engine.CreateSpec {
		return engine.CreateSpec{Object: named(policy.Table, "new`table"), Columns: columns}
	}
	routine := func(kind policy.Kind, name, body string) engine.CreateSpec {
		return engine.CreateSpec{Object: named(kind, name), Body: body}
	}
	for want, spec := range map[string]engine.CreateSpec{
		"now()": table(
			engine.ColumnSpec{Name: "id", Type: "bigint unsigned -- big", Identity: true},
			engine.ColumnSpec{Name: "e", Type: "enum('a', 'b') CHARACTER SET ascii", Default: "'a'"},
			engine.ColumnSpec{Name: "note", Type: "text", Default: "'none' # why", Nullable: true},
			engine.ColumnSpec{Name: "n", Type: "double precision", Default: "-1"},
			engine.ColumnSpec{Name: "made", Type: "datetime(3)", Default: "now(3)"}),
		"a": routine(policy.View, "v", "SELECT id FROM a; -- done"),
		"b max()": routine(policy.Function, "f",
			"(x int) RETURNS decimal(5, 2) READS SQL DATA RETURN (SELECT max(n) FROM b);"),
		"c:delete": routine(policy.Procedure, "p",
			"CREATE PROCEDURE p(OUT x int) -- why\n BEGIN SET x = 1; DELETE FROM c; END"),
		"b:insert": routine(policy.Procedure, "q", "() SQL SECURITY INVOKER INSERT INTO b (id) VALUES (1)"),
	} {
		created, err := f.Create(spec)
		must(t, err)
		same(t, summary(created.Definition.Names), want)
		f.exec(created.SQL)
	}
	same(t, f.db.Rows(t, `SELECT SECURITY_TYPE FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()
		UNION SELECT SECURITY_TYPE FROM information_schema.VIEWS WHERE TABLE_SCHEMA = DATABASE()`), "[[INVOKER]]")

	for _, spec := range []engine.CreateSpec{
		table(engine.ColumnSpec{Name: "n", Type: "int, m int"}),
		table(engine.ColumnSpec{Name: "n", Type: "int) SELECT * FROM (a"}),
		table(engine.ColumnSpec{Name: "n", Type: "int REFERENCES a (id)"}),
		table(engine.ColumnSpec{Name: "n", Type: "int AS (1)"}),
		table(engine.ColumnSpec{Name: "n", Type: "char(1) CHARACTER SET , m"}),
		table(engine.ColumnSpec{Name: "n", Type: "int /*! , m int */"}),
		table(engine.ColumnSpec{Name: "n", Type: "int", Default: "1), m int DEFAULT (1"}),
		routine(policy.View, "w", "DELETE FROM a"),
		routine(policy.View, "w", "SELECT 1; DROP TABLE a"),
		routine(policy.Function, "g", "() RETURNS int SQL SECURITY DEFINER RETURN 1"),
		routine(policy.Function, "g", "() RETURNS int SQL SECURITY INVOKER SQL SECURITY DEFINER RETURN 1"),
		routine(policy.Function, "g", "CREATE DEFINER = root FUNCTION g() RETURNS int RETURN 1"),
		routine(policy.Function, "g", "CREATE OR REPLACE FUNCTION g() RETURNS int RETURN 1"),
		routine(policy.Function, "g", "CREATE FUNCTION f() RETURNS int RETURN 1"),
		routine(policy.Function, "g", "RETURNS STRING SONAME 'g.so'"),
		routine(policy.Function, "g", "() RETURNS int RETURN 1; DROP TABLE a"),
		routine(policy.Procedure, "r", "() DROP TABLE a"),
		routine(policy.Procedure, "r", "() PREPARE s FROM 'DO 1'"),
	} {
		if created, err := f.Create(spec); err == nil {
			t.Errorf("accepted: %s", created.SQL)
		}
	}
}

func TestSecurity(t *testing.T) {
	f := newFixture(t, "")
	role, user := policy.Object{Kind: policy.Role, Name: f.db.Schema + "'role"},
		policy.Object{Kind: policy.User, Name: f.db.Schema + "`user"}
	compose := func(operation engine.SecurityOperation, subject, member policy.Object) (string, error) {
		s := f.read()
		defer s.Close()
		return s.Security(t.Context(), engine.SecurityChange{Operation: operation, Subject: subject, Member: member})
	}
	members := func(operation engine.SecurityOperation, subject, member policy.Object) []string {
		t.Helper()
		sql, err := compose(operation, subject, member)
		must(t, err)
		f.exec(sql)
		roles, err := f.read().Objects(t.Context(), policy.Role, nil)
		must(t, err)
		listed := roles[slices.IndexFunc(roles, func(e engine.Entry) bool { return e.Object.Name == role.Name })]
		// MariaDB makes its creator the admin.
		return slices.DeleteFunc(listed.Members, func(name string) bool { return name == "app" })
	}
	members(engine.CreatePrincipal, role, policy.Object{})
	members(engine.CreatePrincipal, user, policy.Object{})
	same(t, members(engine.AddMember, role, user), []string{user.Name})
	same(t, members(engine.RemoveMember, role, user), "[]")

	f.db.Exec(t, "ALTER USER "+quote(user.Name)+" ACCOUNT UNLOCK")
	opened, err := Open(engine.Config{Host: f.db.Config.Host, Port: f.db.Config.Port, User: user.Name})
	must(t, err)
	_, err = opened.Read(t.Context())
	same(t, fault.Is(err, fault.Unavailable), true)

	f.exec("GRANT " + quote(role.Name) + " TO app")
	for _, change := range []engine.SecurityChange{
		{Operation: engine.CreatePrincipal, Subject: policy.Object{Kind: policy.User, Name: "root"}},
		{Operation: engine.CreatePrincipal, Subject: policy.Object{Kind: policy.Group, Name: "g"}},
		{Operation: engine.AddMember, Subject: role, Member: policy.Object{Kind: policy.User, Name: "app"}},
		{Operation: engine.AddMember, Subject: role, Member: role},
	} {
		if sql, err := compose(change.Operation, change.Subject, change.Member); !fault.Is(err, fault.Refused) {
			t.Errorf("%+v: got %q, %v", change, sql, err)
		}
	}
}
