package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func open(t testing.TB, config engine.Config) engine.Engine {
	t.Helper()
	e, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

// read does what the gate does, less the rules.
func read(ctx context.Context, e engine.Engine, query engine.Query, sink engine.Sink) error {
	statement, err := e.Parse(query.SQL)
	if err != nil {
		return err
	}
	s, err := e.Read(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	if _, err := s.Resolve(ctx, &statement.Names, engine.ResolveOptions{}); err != nil {
		return err
	}
	return s.Query(ctx, query, sink)
}

func value(t testing.TB, e engine.Engine, sql string) string {
	t.Helper()
	var answer engine.Strings
	if err := read(t.Context(), e, engine.Query{SQL: sql}, &answer); err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return answer.Rows[0][0]
}

type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func TestAWarmReadIsOneRoundTripAndNeverStale(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE VIEW v AS SELECT id FROM t")
	var writes atomic.Int64
	db.Config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
		return countingConn{conn, &writes}, err
	}
	e := open(t, db.Config)
	const sql = "SELECT count(*) FROM v WHERE v.id > abs(0)"
	value(t, e, sql)
	for _, meanwhile := range []string{
		"SELECT 1", "INSERT INTO t VALUES (1)", "CREATE TABLE unrelated ()", "VACUUM ANALYZE t",
	} {
		db.Exec(t, meanwhile)
		writes.Store(0)
		value(t, e, sql)
		if writes.Load() != 1 {
			t.Errorf("after %s: %d round trips", meanwhile, writes.Load())
		}
	}
	for _, change := range []string{
		"CREATE OR REPLACE VIEW v AS SELECT 1 AS id", "CREATE FUNCTION abs(v) RETURNS int LANGUAGE sql AS 'SELECT 1'",
		"CREATE SCHEMA app",
		"CREATE OPERATOR > (LEFTARG = int, RIGHTARG = int, FUNCTION = int4lt)", "CREATE CAST (int AS uuid) WITH INOUT",
	} {
		db.Exec(t, change)
		var answer engine.Strings
		if err := read(t.Context(), e, engine.Query{SQL: sql}, &answer); !errors.Is(err, engine.ErrStale) ||
			answer.Names != nil {
			t.Errorf("after %s: got %v, %v", change, answer, err)
		}
		value(t, e, sql)
	}
}

func TestTheCheckIsPlannedOnlyWhileItIsNew(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE VIEW v AS SELECT id FROM t")
	e := open(t, db.Config)
	for range 30 {
		value(t, e, "SELECT count(*) FROM t WHERE id = 1")
		value(t, e, "SELECT count(v.id::text) FROM v")
	}
	if got := value(t, e, "SELECT max(custom_plans) <= 5 FROM pg_prepared_statements"); got != "t" {
		t.Error(value(t, e, "SELECT string_agg(name || ' ' || custom_plans, ', ') FROM pg_prepared_statements"))
	}
}

func TestHugeResultsTakeLittleMemory(t *testing.T) {
	e := open(t, testdb.Postgres(t).Config)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, sql := range []string{
		"SELECT repeat('x', 50000000), 7", "SELECT repeat('x', 20000000)::bytea, 7",
		"SELECT repeat('x', 1000000), 7 FROM generate_series(1, 1000), generate_series(1, 1000) b",
	} {
		rows := 0
		err := read(t.Context(), e, engine.Query{SQL: sql, MaxRows: 1000, MaxCell: 1000},
			engine.EachRow(func(cells []engine.Cell) bool {
				rows++
				if !cells[0].Cut || len(cells[0].Bytes) != 1000 || cells[0].Bytes[999] != 'x' ||
					string(cells[1].Bytes) != "7" {
					t.Errorf("%s: got %d bytes, then %q", sql, len(cells[0].Bytes), cells[1].Bytes)
				}
				return false
			}))
		if err != nil || rows != 1 || value(t, e, "SELECT 1") != "1" {
			t.Errorf("%s: %d rows, %v", sql, rows, err)
		}
	}
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 10<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestTheFirstCallAfterARestartIsAnswered(t *testing.T) {
	db := testdb.Postgres(t)
	e := open(t, db.Config)
	value(t, e, "SELECT 1")
	db.Restart(t)
	if err := read(t.Context(), e, engine.Query{SQL: "SELECT 1"}, &engine.Strings{}); err != nil &&
		!errors.Is(err, engine.ErrStale) {
		t.Fatal(err)
	}
	value(t, e, "SELECT 1")
}

func TestSettingsArePinnedAndTheEnvironmentIsIgnored(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, fmt.Sprintf("ALTER DATABASE %[1]s SET standard_conforming_strings = off; "+
		"ALTER DATABASE %[1]s SET DateStyle = German", db.Config.Database))
	for name, value := range map[string]string{
		"PGPORT": "1", "PGOPTIONS": "-c search_path=elsewhere", "PGTZ": "Asia/Tokyo", "PGSSLMODE": "verify-full",
		"PGSSLROOTCERT": "system", "PGTARGETSESSIONATTRS": "standby", "PGPASSWORD": db.Password, "PGREQUIREAUTH": "gss",
	} {
		t.Setenv(name, value)
	}
	e := open(t, db.Config)
	value(t, e, "SELECT set_config('TimeZone', 'Asia/Tokyo', false)")
	got := value(t, e, `SELECT concat('\', timestamptz '2020-01-02 03:04+00', current_schema)`)
	if got != `\2020-01-02 03:04:00+00public` {
		t.Errorf("got %s", got)
	}
	db.Config.Password = nil
	if _, err := open(t, db.Config).Read(t.Context()); !fault.Is(err, fault.Unavailable) {
		t.Errorf("without a password of its own: got %v", err)
	}
}

func TestKeyInCopesWithManyRowsOfACompositeKey(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE t AS SELECT n AS a, n % 3 AS b FROM generate_series(1, 60000) n; "+
		"ALTER TABLE t ADD PRIMARY KEY (a, b); ANALYZE t")
	e := open(t, db.Config)
	rows := db.Rows(t, "SELECT quote_literal(a), quote_literal(b + (a = 1)::int) FROM t WHERE a <= 50000")
	columns := []string{"a", "b"}
	for range 2 {
		s, err := e.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var answer engine.Strings
		err = s.Query(t.Context(), engine.Query{
			SQL: "SELECT count(*) FROM t WHERE " + dialect{}.KeyIn(columns, rows),
		}, &answer)
		s.Close()
		if err != nil || answer.Rows[0][0] != "49999" {
			t.Errorf("by %v: got %v, %v", columns, answer.Rows, err)
		}
		slices.Reverse(columns)
		for _, row := range rows {
			slices.Reverse(row)
		}
	}
}

func BenchmarkReadByKey(b *testing.B) {
	db := testdb.Postgres(b)
	db.Exec(b, "CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'one')")
	e := open(b, db.Config)
	for b.Loop() {
		value(b, e, "SELECT name FROM t WHERE id = 1")
	}
}

func TestANameThatTheEncodingMayChangeIsRefused(t *testing.T) {
	db := testdb.Postgres(t)
	latin := db.Config
	latin.Database += "_latin"
	db.Exec(t, "CREATE DATABASE "+latin.Database+" TEMPLATE template0 ENCODING 'LATIN1'")
	inLatin, inUnicode := open(t, latin), open(t, db.Config)
	long := strings.Repeat("é", 32)
	for sql, refused := range map[string]bool{
		`WITH "École" AS (SELECT 1) SELECT * FROM École e`:             true,
		`WITH École AS (SELECT 1) SELECT * FROM "École" e`:             true,
		"WITH " + long + " AS (SELECT 1) SELECT * FROM " + long:        true,
		`WITH "École" AS (SELECT 1) SELECT 1 AS Été FROM "École"`:      false,
		"WITH école AS (SELECT 1) SELECT 1 AS " + long + " FROM école": false,
	} {
		if err := read(t.Context(), inLatin, engine.Query{SQL: sql}, &engine.Strings{}); fault.Is(err,
			fault.Refused) != refused || err != nil && !refused {
			t.Errorf("%s: got %v", sql, err)
		}
		if got := value(t, inUnicode, sql); got != "1" {
			t.Errorf("%s: got %s", sql, got)
		}
	}
}

func TestANameCanHaveOnlyTheConnectionsOwnDatabase(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE t AS SELECT 7 AS n")
	e := open(t, db.Config)
	if got := value(t, e, "SELECT t.n FROM "+db.Config.Database+".public.t"); got != "7" {
		t.Errorf("got %s", got)
	}
	err := read(t.Context(), e, engine.Query{SQL: "TABLE postgres.public.t"}, &engine.Strings{})
	if !fault.Is(err, fault.Refused) {
		t.Errorf("got %v", err)
	}
}
