package sqlite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

const twoTables = "CREATE TABLE open (x); CREATE TABLE shut (x); " +
	"INSERT INTO open VALUES ('open'); INSERT INTO shut VALUES ('shut');"

func TestAReadSessionDefendsItself(t *testing.T) {
	f := newFixture(t, twoTables)
	s, copied := f.read(t), filepath.Join(t.TempDir(), "copy.db")
	resolve(t, s, "open")
	for _, sql := range []string{
		"DELETE FROM open", "SELECT 1; DELETE FROM open", "ATTACH ':memory:' AS other", "PRAGMA query_only = 0",
		"COMMIT",
		"CREATE TEMP TABLE t (x)", "VACUUM INTO " + quoteText(copied), "SELECT x FROM shut",
		"SELECT sql FROM sqlite_master",
		"SELECT name FROM pragma_table_list", "SELECT sqlite_compileoption_get(0)",
	} {
		wantFault(t, sql, s.Query(t.Context(), engine.Query{SQL: sql}, &engine.Strings{}), fault.Refused, "")
	}
	if _, err := os.Stat(copied); err == nil {
		t.Error("VACUUM INTO wrote a file")
	}
	equal(t, "afterwards", must(f.query(t, "SELECT x FROM open; -- still there")), "[[open]]")
}

func TestOutsideChangesApplyToTheNextSession(t *testing.T) {
	f := newFixture(t, "PRAGMA journal_mode = WAL;"+twoTables+"CREATE VIEW v AS SELECT x FROM open")
	before := f.read(t)
	f.Exec(t, "DROP VIEW v; CREATE VIEW v AS SELECT x FROM shut")
	var rows engine.Strings
	equal(t, "a session keeps its snapshot", formatNames(resolve(t, before, "v").Definition.Names), "open")
	equal(t, "and runs in it", before.Query(t.Context(), engine.Query{SQL: "SELECT x FROM v"}, &rows), "<nil>")
	equal(t, "rows", rows.Rows, "[[open]]")
	before.Close()
	equal(t, "the next", formatNames(resolve(t, f.read(t), "v").Definition.Names), "shut")
}

func TestAFileThatIsReplacedOrRemoved(t *testing.T) {
	f := newFixture(t, twoTables)
	path := f.Config.Database
	equal(t, "at first", must(f.query(t, "SELECT x FROM open")), "[[open]]")

	// The twin has the same size and counters, with the tables on each other's pages.
	twin := newFixture(t,
		"CREATE TABLE shut (x); CREATE TABLE open (x); "+
			"INSERT INTO shut VALUES ('shut'); INSERT INTO open VALUES ('twin');")
	equal(t, "copy", errors.Join(os.WriteFile(path, must(os.ReadFile(twin.Config.Database)), 0o600),
		os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute))), "<nil>")
	equal(t, "copied over", must(f.query(t, "SELECT x FROM open")), "[[twin]]")

	equal(t, "rename", os.Rename(newFixture(t, twoTables).Config.Database, path), "<nil>")
	equal(t, "renamed over", must(f.query(t, "SELECT x FROM open")), "[[open]]")

	equal(t, "remove", os.Remove(path), "<nil>")
	_, err := f.query(t, "SELECT x FROM open")
	wantFault(t, "read", err, fault.Unavailable, "does not exist")
	_, err = engine.Write(t.Context(), f.engine)
	wantFault(t, "write", err, fault.Unavailable, "does not exist")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was created")
	}

	equal(t, "write", os.WriteFile(path, []byte(strings.Repeat("id,name\n", 100)), 0o600), "<nil>")
	_, err = f.query(t, "SELECT 1")
	wantFault(t, "another format", err, fault.Unavailable, "not an SQLite database")
}

func TestAReadRecoversAfterAWriterDied(t *testing.T) {
	f := newFixture(t, twoTables)
	// The write outgrows the page cache, so it reaches the file. A copy taken now is what a crash leaves.
	must(f.write(t).Exec(t.Context(), engine.Query{
		SQL: "INSERT INTO open SELECT zeroblob(100000) FROM generate_series(1, 60)",
	}))
	crashed := newFixture(t, "")
	for _, suffix := range []string{"", "-journal"} {
		equal(t, "copy", os.WriteFile(crashed.Config.Database+suffix, must(os.ReadFile(f.Config.Database+suffix)),
			0o600), "<nil>")
	}
	equal(t, "rows", must(crashed.query(t, "SELECT count(*) FROM open")), "[[1]]")
}

func TestTimeLimitsStopAStatement(t *testing.T) {
	f := newFixture(t, twoTables)
	endless := engine.Query{SQL: "WITH r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT count(*) FROM r"}
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	equal(t, "cancel", f.read(t).Query(ctx, endless, &engine.Strings{}), context.Canceled.Error())

	f.Config.Timeout = 200 * time.Millisecond
	f.engine = must(Open(f.Config))
	defer f.engine.Close()
	_, err := f.query(t, endless.SQL)
	equal(t, "the connection's own limit", err, context.DeadlineExceeded.Error())
}

func TestLimitsRefuseAndLeaveTheEngineWorking(t *testing.T) {
	f := newFixture(t, twoTables)
	for _, sql := range []string{
		"SELECT length(printf('%.*c', 1000000000, 'x'))",
		"SELECT length(hex(zeroblob(500000000)))",
		"WITH r(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r LIMIT 31) SELECT max(length(s)) FROM r",
		"SELECT x" + strings.Repeat(" + x", 998) + " FROM open",
	} {
		_, err := f.query(t, sql)
		wantFault(t, sql, err, fault.Refused, "")
		f.Exec(t, "UPDATE open SET x = x") // no lock is left behind
		equal(t, "the next call", must(f.query(t, "SELECT x FROM open WHERE 0"+strings.Repeat(" OR x = 'open'", 300))),
			"[[open]]")
	}
}

func TestRowAndCellCaps(t *testing.T) {
	f := newFixture(t, "CREATE TABLE big (x); INSERT INTO big VALUES (zeroblob(100000000))")
	s := f.read(t)
	resolve(t, s, "big")
	var rows engine.Strings
	query := engine.Query{SQL: "SELECT substr(value, 1) FROM generate_series(1000, 1e15)", MaxRows: 2, MaxCell: 3}
	equal(t, "error", s.Query(t.Context(), query, &rows), "<nil>")
	query.SQL = "SELECT x FROM big"
	equal(t, "error", s.Query(t.Context(), query, &rows), "<nil>")
	equal(t, "rows", rows.Rows, "[[100] [100] [\x00\x00\x00]]")
}

type discard struct{}

func (discard) Columns([]string)       {}
func (discard) Row([]engine.Cell) bool { return true }

func BenchmarkRead(b *testing.B) {
	f := newFixture(b, `CREATE TABLE t (id INTEGER PRIMARY KEY, name text, price real, note text);
		INSERT INTO t SELECT value, 'name ' || value, value / 7.0, NULL FROM generate_series(1, 1000)`)
	read := func(e engine.Engine, sql string) {
		s := must(e.Read(b.Context()))
		defer s.Close()
		must(s.Resolve(b.Context(), &must(e.Parse(sql)).Names, engine.ResolveOptions{}))
		must(0, s.Query(b.Context(), engine.Query{SQL: sql}, discard{}))
	}
	for name, sql := range map[string]string{
		"one row": "SELECT * FROM t WHERE id = 5", "1000 rows": "SELECT * FROM t",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				read(f.engine, sql)
			}
		})
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			e := must(Open(f.Config))
			read(e, "SELECT * FROM t WHERE id = 5")
			e.Close()
		}
	})
}
