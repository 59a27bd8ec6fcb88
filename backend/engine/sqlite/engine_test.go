package sqlite

import (
	"context"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// application is another program's connection, which waits for no lock.
func application(t *testing.T, f fixture) *sqlite3.Conn {
	conn := must(sqlite3.OpenFlags(f.Config.Database, sqlite3.OPEN_READWRITE))
	t.Cleanup(func() { conn.Close() })
	must(0, conn.BusyTimeout(0))
	return conn
}

func withOptions(t *testing.T, f fixture, options map[string]string) fixture {
	config := f.Config
	applied, _, err := Descriptor.CheckOptions(options)
	config.Options = must(applied, err)
	f.engine = must(Open(config))
	t.Cleanup(f.engine.Close)
	return f
}

func TestIdleHandlesBlockNoCheckpoint(t *testing.T) {
	f := newFixture(t, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
	app := application(t, f)
	must(0, app.Exec("INSERT INTO t VALUES (1), (2)"))
	for _, s := range []engine.Session{f.read(t), f.write(t)} {
		resolve(t, s, "t")
		selectRows(t, s, engine.Query{SQL: "SELECT x FROM t", MaxRows: 1})
		s.Close()
	}
	must(0, app.Exec("INSERT INTO t VALUES (3)"))
	frames, _, err := app.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	equal(t, "frames left in the log", must(frames, err), "0")
}

func TestACommitGivesWayToAReader(t *testing.T) {
	// If the commit waited as long as a transaction waits to begin, the context would end first.
	f := withOptions(t, newFixture(t, twoTables), map[string]string{"_busy_timeout": "3600000"})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	must(0, application(t, f).Exec("BEGIN; SELECT * FROM open"))
	for _, handle := range []string{"new", "reused"} {
		tx := f.write(t)
		must(tx.Exec(ctx, engine.Query{SQL: "DELETE FROM open"}))
		wantFault(t, "a "+handle+" handle", tx.Commit(ctx), fault.Unavailable, "locked")
		tx.Close()
		must(0, application(t, f).Exec("SELECT * FROM open"))
	}
	equal(t, "rows", f.Rows(t, "SELECT x FROM open"), "[[open]]")
}

func TestOptionsApply(t *testing.T) {
	f := newFixture(t, twoTables)
	for _, mode := range []string{"ro", "readonly"} {
		readOnly := withOptions(t, f, map[string]string{"Mode": mode})
		equal(t, "a read", must(readOnly.query(t, "SELECT x FROM open")), "[[open]]")
		_, err := engine.Write(t.Context(), readOnly.engine)
		wantFault(t, "a write", err, fault.Refused, "read-only")
	}

	must(0, application(t, f).Exec("BEGIN EXCLUSIVE"))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second) // less than the default wait
	defer cancel()
	_, err := withOptions(t, f, map[string]string{"busy_timeout": "0"}).engine.Read(ctx)
	wantFault(t, "busy_timeout", err, fault.Unavailable, "locked")

	for name, value := range map[string]string{"busy_timeout": "-1", "journal_mode": "wal", "foreign_keys": "off"} {
		_, _, err := Descriptor.CheckOptions(map[string]string{name: value})
		wantFault(t, name, err, fault.Invalid, name)
	}
}
