//go:build !windows

package processtest

import (
	"database/sql"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
)

// Each kill comes later than the last when the write did not commit, and sooner when it did. So on any machine
// the kills gather round the commit, which is where a record could be lost.
func TestKillNeverLeavesAnUnrecordedChange(t *testing.T) {
	const kills = 60
	for name, open := range everyEngine {
		t.Run(name, func(t *testing.T) {
			p := withNotes(t, open(t), 2*kills)
			p.run("connection", "edit", "db", "--approval-threshold", "1000")
			delay, committed, unanswered := time.Millisecond, 0, 0
			for id := 1; id <= kills; id++ {
				s := p.serve()
				s.beginUpdate(kills + id) // also shows that the last kill left everything usable
				if wantText(t, s.reply(), `"affected":1`); t.Failed() {
					return
				}
				s.beginUpdate(id)
				for start := time.Now(); time.Since(start) < delay; {
					runtime.Gosched() // a sleep is too coarse
				}
				kill(s.process)
				answered := strings.Contains(s.reply(), `"affected":1`)
				if p.count(fmt.Sprintf("id = %d AND body = 'new'", id)) == "0" {
					if delay = min(delay*5/4, time.Second); answered {
						t.Errorf("the write to row %d was acknowledged and lost", id)
					}
					continue
				}
				if delay, committed = delay*4/5, committed+1; !answered {
					unanswered++
				}
			}
			var intents strings.Builder
			for _, record := range p.records() {
				if record.Outcome == audit.Intent {
					intents.WriteString(record.SQL)
				}
			}
			for _, row := range p.db.Rows(t, "SELECT id FROM notes WHERE body = 'new'") {
				if !strings.Contains(intents.String(), "(id = "+row[0]+")") {
					t.Errorf("row %s changed, and no record says so", row[0])
				}
			}
			t.Logf("%d of %d killed writes had committed, %d of them with no answer", committed, kills, unanswered)
			if committed == 0 || committed == kills {
				t.Error("the kills did not fall on both sides of the commit")
			}
		})
	}
}

// The one kill that needs no luck: the server is held at its record, and must not have committed by then.
func TestKillWhileTheLogIsBusyLeavesNoChange(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 2)
	s := p.serve()
	s.beginUpdate(1)
	wantText(t, s.reply(), `"affected":1`)
	log := must(sql.Open("sqlite", storage.In(p.stores).Audit+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	defer log.Close()
	defer must(log.Begin()).Rollback()
	s.beginUpdate(2)
	time.Sleep(time.Second)
	kill(s.process)
	if p.count("id = 2 AND body = 'old'") != "1" {
		t.Error("the row changed while nothing could be recorded")
	}
}

// patiently repeats a call that lost the race for the user's SQLite file, whose lock keeps no queue.
func (s *server) patiently(begin func()) (reply string) {
	for range 10 {
		begin()
		if reply = s.reply(); !strings.Contains(reply, "locked the SQLite file") {
			break
		}
	}
	return reply
}

func TestProcessesShareTheStores(t *testing.T) {
	const processes, calls = 8, 10
	p := withNotes(t, testdb.SQLite(t), processes*calls)
	var servers []*server
	for range processes {
		servers = append(servers, p.serve())
	}
	var clients sync.WaitGroup
	for i, s := range servers {
		clients.Go(func() {
			for id := i*calls + 1; id <= (i+1)*calls; id++ {
				wantText(t, s.patiently(func() { s.beginUpdate(id) }), `"affected":1`)
				read := object{"connection": "db", "sql": fmt.Sprint("SELECT body FROM notes WHERE id = ", id)}
				wantText(t, s.patiently(func() { s.begin("run-read-query", read) }), `[["new"]]`)
			}
		})
	}
	p.run("token", "add", "meanwhile")
	clients.Wait()

	p.run("rule", "deny", "db", "table", "main.notes", "select")
	for _, s := range servers {
		s.begin("run-read-query", object{"connection": "db", "sql": "SELECT * FROM notes"})
		wantText(t, s.reply(), `"denied"`)
	}
	recorded := map[string]int{}
	for _, record := range p.records() {
		recorded[record.Tool+" "+record.Outcome]++
	}
	for what, want := range map[string]int{
		"update-rows intent": processes * calls, "update-rows ok": processes * calls,
		"run-read-query ok": processes * calls, "run-read-query denied": processes,
	} {
		if recorded[what] != want {
			t.Errorf("%d records of %s, want %d", recorded[what], what, want)
		}
	}
}

func TestProcessesShareOneThreshold(t *testing.T) {
	t.Parallel()
	const processes, rows = 6, 40
	p := withNotes(t, testdb.Postgres(t), processes*rows)
	var servers []*server
	for range processes {
		servers = append(servers, p.serve())
	}
	for i, s := range servers {
		where := fmt.Sprintf("(id - 1) / %d = %d", rows, i)
		values := object{"body": "new"}
		s.begin("update-rows", object{"connection": "db", "table": "notes", "values": values, "where": where})
	}
	asked := 0
	for _, s := range servers {
		if strings.Contains(s.reply(), "in the last ten minutes") {
			asked++
		}
	}
	if changed := p.count("body = 'new'"); changed != "80" || asked != processes-2 {
		t.Errorf("%s rows changed, and %d calls needed a person", changed, asked)
	}
}

func TestKillWhileWaitingLeavesARecord(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 2)
	person, s := p.approver(), p.serve()
	s.beginDelete(2)
	person.Await("[y/N]")
	kill(s.process)
	records := p.records()
	if last := records[len(records)-1]; last.Outcome != audit.Waiting || !strings.Contains(last.SQL, "id = 2") {
		t.Errorf("the last record is %+v", last)
	}
}
