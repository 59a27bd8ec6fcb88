package mysql

import (
	"errors"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/engine"
)

// awaitThreads waits until so many of the database's connections meet a condition on the process list.
func (f fixture) awaitThreads(count int, condition string) {
	f.t.Helper()
	deadline := time.Now().Add(time.Minute)
	threads := "SELECT 1 FROM information_schema.processlist WHERE db = database() AND " + condition
	for len(f.db.Rows(f.t, threads)) < count {
		if time.Now().After(deadline) {
			f.t.Fatalf("there were never %d connections with %s", count, condition)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// A server ends a deadlock by rolling back the transaction that has changed less, which here is the application's.
func TestTheApplicationIsNeverADeadlocksVictim(t *testing.T) {
	f := newFixture(t, thousand+"ALTER TABLE n ADD m int")
	tx := f.write()
	_, err := tx.Exec(t.Context(), engine.Query{SQL: "UPDATE n SET m = 1 WHERE n BETWEEN 1 AND 500"})
	must(t, err)
	const blocked = "UPDATE n SET m = 2 WHERE n = 1"
	application := make(chan error)
	go func() { application <- f.db.Try("BEGIN; UPDATE n SET m = 2 WHERE n = 900; " + blocked + "; COMMIT") }()
	f.awaitThreads(1, "info LIKE '"+blocked+"%'")
	_, err = pageOf(t, tx, engine.Query{SQL: "SELECT n FROM n WHERE n = 900 FOR UPDATE"})
	same(t, err, engine.LockConflict(nil))
	if f.isMariaDB() {
		_, err = tx.Exec(t.Context(), engine.Query{SQL: "DELETE FROM n WHERE n = 900"})
		same(t, err, engine.LockConflict(nil))
	}
	tx.Close()
	must(t, <-application)
}

// A statement that meets a deadlock while it opens its tables gives up its locks and takes them again, and MySQL
// keeps the view that it has read. RENAME locks in the order of the names, so a lock on b stages that: the
// statement reads the wrong v and waits for a, and the rename then puts the right v back.
func TestAViewThatIsSwappedBackWhileAStatementWaitsIsNotRun(t *testing.T) {
	f := newFixture(t, `CREATE TABLE a AS SELECT 'hidden' AS s; CREATE TABLE b (n int);
		CREATE TABLE t AS SELECT 'open' AS s;
		CREATE VIEW v AS SELECT s FROM t; CREATE VIEW w AS SELECT s FROM a`)
	const sql, swap = "SELECT s FROM v", "v TO x, w TO v, x TO w"
	const waiting = "state LIKE 'Waiting for table metadata lock'"
	s, holder := f.read(), f.write()
	f.resolve(s, sql)
	f.db.Exec(t, "RENAME TABLE "+swap)
	_, err := pageOf(t, holder, engine.Query{SQL: "SELECT n FROM b"})
	must(t, err)
	renamed := make(chan error)
	go func() { renamed <- f.db.Try("RENAME TABLE a TO x, x TO a, b TO x, x TO b, " + swap) }()
	f.awaitThreads(1, waiting)
	var rows string
	read := make(chan struct{})
	go func() {
		defer close(read)
		rows, err = pageOf(t, s, engine.Query{SQL: sql})
		s.Close()
	}()
	f.awaitThreads(2, waiting)
	holder.Close()
	<-read
	must(t, <-renamed)
	if !errors.Is(err, engine.ErrStale) && (err != nil || !strings.Contains(rows, "open")) {
		t.Errorf("got %s, %v", rows, err)
	}
}
