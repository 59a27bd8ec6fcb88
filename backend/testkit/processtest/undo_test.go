//go:build !windows

package processtest

import (
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
)

// An undo writes the rows, then its intent, commits, and last wipes the images. A lock on the store that it
// needs next holds it at each of the two points where a kill matters.
func TestKillDuringAnUndo(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.Postgres(t), 3)
	s := p.serve()
	values := object{"body": "new"}
	s.begin("update-rows", object{"connection": "db", "table": "notes", "values": values, "where": "id < 3"})
	wantText(t, s.reply(), `"affected":2`)
	await := func(what string, holds func() bool) {
		t.Helper()
		for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("gave up waiting for %s", what)
			}
		}
	}
	lock := func(path string) (unlock func()) {
		file := must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
		tx := must(file.Begin())
		return func() { _, _ = tx.Rollback(), file.Close() }
	}
	rowsAreWritten := func() bool {
		return len(p.db.Rows(t, `SELECT 1 FROM pg_locks l JOIN pg_stat_activity a USING (pid)
			WHERE a.datname = current_database() AND l.relation = 'notes'::regclass
			AND l.mode = 'RowExclusiveLock' AND a.state = 'idle in transaction'`)) > 0
	}
	paths := storage.In(p.stores)

	unlockLog, undo := lock(paths.Audit), p.command("undo", "--last", "--yes")
	p.start(undo)
	await("the rows to be written", rowsAreWritten)
	kill(undo)
	await("the rollback", func() bool { return !rowsAreWritten() })
	if changed := p.count("body = 'new'"); changed != "2" {
		t.Fatalf("%s rows are left changed by an undo that is not on record", changed)
	}

	undo = p.command("undo", "--last", "--yes")
	p.start(undo)
	await("the rows to be written", rowsAreWritten)
	unlockImages := lock(paths.Undo())
	unlockLog()
	await("the commit", func() bool { return p.count("body = 'old'") == "3" })
	kill(undo)
	unlockImages()
	isIntent := func(r audit.Record) bool { return r.Tool == "undo" && r.Outcome == audit.Intent }
	if !slices.ContainsFunc(p.records(), isIntent) {
		t.Error("the undo took effect, and no record says so")
	}
	again, err := p.command("undo", "--last", "--yes").CombinedOutput()
	if wantText(t, string(again), "changed"); err == nil || p.count("body = 'old'") != "3" {
		t.Errorf("undoing it again gave %v", err)
	}
}

func TestAWriteWhoseImagesDoNotFitOnTheDiskIsNotMade(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.Postgres(t), 3)
	p.db.Exec(t, "ALTER TABLE notes ADD attachment text")
	p.ulimit = "-f 1024" // blocks of 512 or 1024 bytes
	s := p.serve()
	// The smaller images stay in SQLite's cache until their commit.
	for _, size := range []string{"600000", "5000000"} {
		p.db.Exec(t, "UPDATE notes SET attachment = repeat('x', "+size+") WHERE id = 1")
		values := object{"body": "new", "attachment": nil}
		s.begin("update-rows", object{"connection": "db", "table": "notes", "values": values, "where": "id = 1"})
		if reply := s.reply(); !strings.Contains(reply, "is full or failing") || p.count("body = 'new'") != "0" {
			t.Fatalf("images of %s bytes gave %s", size, reply)
		}
	}
	s.beginUpdate(2)
	wantText(t, s.reply(), `"undo_id"`)
	p.ulimit = ""
	if p.run("undo", "--last", "--yes"); p.count("body = 'old'") != "3" {
		t.Error("the write that did fit was not undone")
	}
}

func TestUndoFollowsARenamedConnection(t *testing.T) {
	t.Parallel()
	p, other := withNotes(t, testdb.SQLite(t), 3), testdb.SQLite(t)
	other.Exec(t, "CREATE TABLE notes (id integer PRIMARY KEY)")
	p.run("connection", "add", "other", other.URL)
	p.run("rule", "allow", "other", "table", "main.notes", "insert")
	s := p.serve()
	s.beginUpdate(1)
	wantText(t, s.reply(), `"undo_id":1`)
	s.begin("insert-rows", object{"connection": "other", "table": "notes", "rows": []object{{"id": 1}}})
	wantText(t, s.reply(), `"undo_id":2`)

	p.run("connection", "edit", "db", "--name", "store")
	wantText(t, p.run("undo", "--last", "--connection", "store", "--yes"), "Write 1 on store")
	if p.count("body = 'old'") != "3" {
		t.Error("the write was not undone")
	}
	p.run("connection", "edit", "other", "--database", p.db.Config.Database)
	var listed []admin.UndoEntry
	must(0, json.Unmarshal([]byte(p.run("undo", "--list", "--json")), &listed))
	if len(listed) != 2 || listed[0].State != "no-undo" || listed[1].State != "undone" {
		t.Errorf("got %+v", listed)
	}
	if table := p.run("undo", "--list", "--connection", "store"); strings.Contains(table, "INSERT") {
		t.Errorf("another connection's write is in\n%s", table)
	}
	refusal, _ := p.command("undo", "--last", "--yes").CombinedOutput()
	wantText(t, string(refusal), "another database")
}
