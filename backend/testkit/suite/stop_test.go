package suite

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// endless has 4^20 rows to add up.
func endless() string {
	var tables, columns []string
	for _, letter := range "abcdefghijklmnopqrst" {
		tables = append(tables, "books endless_"+string(letter))
		columns = append(columns, "endless_"+string(letter)+".pages")
	}
	return "SELECT max(" + strings.Join(columns, " + ") + ") FROM " + strings.Join(tables, " CROSS JOIN ")
}

// running reports whether the server is at work on the endless statement. SQLite shows it by the lock on its file.
func (p *product) running() bool {
	switch p.db.Engine {
	case "postgres":
		return len(p.db.Rows(p.t,
			"SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE "+
				"'%max(' || 'endless%'")) > 0
	case "mysql":
		return len(p.db.Rows(p.t,
			"SELECT 1 FROM information_schema.processlist WHERE db = database() AND info LIKE concat('%max(', "+
				"'endless%')")) > 0
	case "mssql":
		if p.db.IsBabelfish(p.t) {
			return len(p.db.Rows(p.t,
				"SELECT 1 FROM pg_stat_activity WHERE state = 'active' "+
					"AND CHARINDEX('max(' + 'endless', query) > 0")) > 0
		}
		return len(p.db.Rows(p.t,
			"SELECT 1 FROM sys.dm_exec_requests WHERE database_id = db_id() AND session_id <> @@spid AND command = "+
				"'SELECT'")) > 0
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

		p.configure(func(c *storage.Connection) { c.Limits.TimeoutSeconds = 1 })
		stopped("the time limit", p.read(endless()))
	})
}

func TestOutsideDDLNeverOvertakesARead(t *testing.T) {
	sources := []string{"lower(body) AS body FROM memos", "lower(secret) AS body FROM vault"}
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		create := cmp.Or(map[string]string{
			"sqlite": "DROP VIEW IF EXISTS flicker; CREATE", "mssql": "CREATE OR ALTER",
		}[e.name], "CREATE OR REPLACE")
		redefine := func(i int) string { return create + " VIEW flicker AS SELECT " + sources[i%2] }
		t.Run("redefined", func(t *testing.T) {
			p, ddl := newLibrary(t, e), redefine
			if p.db.IsBabelfish(t) { // which has no ALTER VIEW
				ddl = func(i int) string {
					return "DROP VIEW IF EXISTS flicker\nGO\nCREATE VIEW flicker AS SELECT " + sources[i%2]
				}
			}
			raceReads(t, p, "SELECT * FROM flicker", ddl)
		})
		t.Run("beneath a view", func(t *testing.T) {
			p := newLibrary(t, e)
			if p.db.IsBabelfish(t) {
				t.Skip("Babelfish can neither alter a view nor drop one that another reads")
			}
			p.db.Exec(t, redefine(0))
			p.db.Exec(t, "CREATE VIEW flicker_above AS SELECT body FROM flicker")
			raceReads(t, p, "SELECT f.body FROM memos m, flicker_above f", redefine)
		})
		swap := map[string]string{
			"mysql": "RENAME TABLE flicker TO spare, other TO flicker, spare TO other",
			"postgres": "ALTER TABLE flicker RENAME TO spare; ALTER TABLE other RENAME TO flicker; ALTER TABLE " +
				"spare RENAME TO other",
		}[e.name]
		if swap == "" {
			return
		}
		t.Run("a table swapped for a view", func(t *testing.T) {
			p := newLibrary(t, e)
			p.db.Exec(t, "CREATE TABLE flicker AS SELECT "+sources[0]+"; CREATE VIEW other AS SELECT "+sources[1])
			raceReads(t, p, "SELECT f.body FROM memos m, flicker f", func(int) string { return swap })
		})
	})
}

// raceReads reads while DDL turns flicker from something granted to something that leads to the vault, and back.
func raceReads(t *testing.T, p *product, sql string, ddl func(turn int) string) {
	p.rule(policy.Allow, "table", "memos", "select")
	p.rule(policy.Allow, "table", "flicker", "select")
	p.rule(policy.Allow, "view", "flicker*", "select")
	ctx, stop := context.WithCancel(t.Context())
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer stop()
	var lastRead atomic.Int64
	swapper.Go(func() {
		for turn := 0; ctx.Err() == nil; turn++ {
			_ = p.db.Try(ddl(turn)) // it can lose a lock to the reader, and the next turn makes up for that
			// Nothing holds a definition still on SQL Server, so without a pause every read would be void.
			if p.db.Engine == "mssql" {
				time.Sleep(rand.N(2*time.Duration(lastRead.Load()) + 1))
			}
		}
	})
	outcomes := map[string]int{}
	defer func() { t.Log("outcomes:", outcomes) }()
	for reads, started := 0, time.Now(); min(outcomes[""], outcomes["denied"]) < 30**scale; reads++ {
		if reads > 1000**scale && time.Since(started) > time.Minute { // time alone would fail a busy machine
			t.Fatal("one of the definitions was seldom met")
		}
		sent := time.Now()
		answer := p.read(sql)
		lastRead.Store(int64(time.Since(sent)))
		outcomes[answer.code()]++
		if containsFolded(answer.text, "canary") {
			t.Fatalf("the read gave %s", answer.text)
		}
	}
}
