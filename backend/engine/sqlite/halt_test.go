package sqlite

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
)

// Each of these is one call of a built-in that would take an hour or more.
var longCalls = []string{
	"instr(printf('%.*c', 20000000, 'a'), printf('%.*c', 10000000, 'a') || 'b')",
	"replace(printf('%.*c', 20000000, 'a'), printf('%.*c', 10000000, 'a') || 'b', '')",
	"printf('%.*c', 20000000, 'a') LIKE '%' || printf('%.*c', 40000, 'a') || 'b'",
	"ltrim(printf('%.*c', 5000000, 'a'), printf('%.*c', 1000000, 'b') || 'a')",
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestALongBuiltinIsHalted(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "PRAGMA journal_mode = "+mode+"; CREATE TABLE t (x); INSERT INTO t VALUES ('kept')")
			for _, call := range longCalls {
				s := f.read(t)
				resolve(t, s, "t")
				equal(t, call, s.Query(briefly(t), engine.Query{SQL: "SELECT " + call + " FROM t"}, discard{}),
					context.DeadlineExceeded.Error())
				s.Close()
				f.Exec(t, "PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; ROLLBACK")
			}

			tx := f.write(t)
			resolve(t, tx, "t")
			// This is too large for the cache, so it reaches the file.
			must(tx.Exec(t.Context(), engine.Query{SQL: "UPDATE t SET x = zeroblob(8000000)"}))
			_, err := tx.Exec(briefly(t), engine.Query{SQL: "UPDATE t SET x = " + longCalls[0]})
			equal(t, "a write", err, context.DeadlineExceeded.Error())
			equal(t, "its commit", tx.Commit(t.Context()), engine.TransactionEnded().Error())
			tx.Close()
			equal(t, "the next read", must(f.query(t, "SELECT substr(x, 1, 9) FROM t")), "[[kept]]")
			equal(t, "the next write", f.write(t).Commit(t.Context()), "<nil>")
			equal(t, "the file", f.Rows(t, "PRAGMA integrity_check"), "[[ok]]")
		})
	}
}

func TestAFailureToProtectMemoryIsReported(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows accepts an address inside a page")
	}
	conn := must(sqlite3.Open(":memory:"))
	defer conn.Close()
	if err := setAccess(must(memoryOf(conn))[1:], false); err == nil {
		t.Error("an address inside a page was accepted")
	}
}
