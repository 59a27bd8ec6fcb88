package suite

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/backend/policy"
	"drawbridge/backend/store"
)

// endless has 4^20 rows to add up.
func endless() string {
	var tables, columns []string
	for _, letter := range "abcdefghijklmnopqrst" {
		tables, columns = append(tables, "books endless_"+string(letter)), append(columns, "endless_"+string(letter)+".pages")
	}
	return "SELECT max(" + strings.Join(columns, " + ") + ") FROM " + strings.Join(tables, " CROSS JOIN ")
}

// running reports whether the server is at work on the endless statement. SQLite shows it by the lock on its file.
func (p *product) running() bool {
	switch p.db.Engine {
	case "postgres":
		return len(p.db.Rows(p.t, "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE '%max(' || 'endless%'")) > 0
	case "mysql":
		return len(p.db.Rows(p.t, "SELECT 1 FROM information_schema.processlist WHERE db = database() AND info LIKE concat('%max(', 'endless%')")) > 0
	case "mssql":
		return len(p.db.Rows(p.t, "SELECT 1 FROM sys.dm_exec_requests WHERE database_id = db_id() AND session_id <> @@spid AND command = 'SELECT'")) > 0
	}
	return p.db.Try("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; ROLLBACK") != nil
}

func (p *product) await(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestAStatementStopsOnTheServer(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		p := newLibrary(t, e)
		p.rule(policy.Allow, "table", "books", "select")
		stopped := func(how string, answer reply) {
			if answer.code() != "timeout" || p.lastRecord().Outcome != "timeout" {
				t.Errorf("%s gave %s", how, answer.text)
			}
			p.await("the statement to stop after "+how, func() bool { return !p.running() })
		}

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		answers := make(chan reply, 1)
		go func() { answers <- p.call(ctx, "run-read-query", object{"sql": endless()}) }()
		p.await("the statement to start", p.running)
		cancel()
		stopped("a cancel", <-answers)
		if answer := p.read("SELECT count(*) FROM books"); answer.code() != "" {
			t.Errorf("the next call gave %s", answer.text)
		}

		p.configure(func(c *store.Connection) { c.Limits.TimeoutSeconds = 1 })
		stopped("the time limit", p.read(endless()))
	})
}

func TestOutsideDDLNeverOvertakesARead(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		p := newLibrary(t, e)
		p.rule(policy.Allow, "table", "memos", "select")
		p.rule(policy.Allow, "view", "flicker", "select")
		ctx, stop := context.WithCancel(t.Context())
		var swapper sync.WaitGroup
		defer swapper.Wait()
		defer stop()
		swapper.Go(func() {
			redefine := map[string]string{"sqlite": "DROP VIEW IF EXISTS flicker; CREATE", "mssql": "CREATE OR ALTER"}[e.name]
			for i := 0; ctx.Err() == nil; i++ {
				source := []string{"lower(body) AS body FROM memos", "lower(secret) AS body FROM vault"}[i%2]
				// It can lose a lock to the reader, and the next turn makes up for that.
				_ = p.db.Try(cmp.Or(redefine, "CREATE OR REPLACE") + " VIEW flicker AS SELECT " + source)
			}
		})
		outcomes := map[string]int{}
		defer func() { t.Log("outcomes:", outcomes) }()
		for reads, started := 0, time.Now(); outcomes[""] < 30 || outcomes["denied"] < 30; reads++ {
			if reads > 1000 && time.Since(started) > time.Minute { // time alone would fail a busy machine
				t.Fatal("one of the definitions was seldom met")
			}
			answer := p.read("SELECT * FROM flicker")
			if outcomes[answer.code()]++; containsFolded(answer.text, "canary") {
				t.Fatalf("the read gave %s", answer.text)
			}
		}
	})
}
