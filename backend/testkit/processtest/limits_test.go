//go:build !windows

package processtest

import (
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/testkit/testdb"
)

// memoryCap counts all the writable memory of the process, in KiB. Linux enforces it.
const memoryCap = 768 << 10

func nest(depth int, before, after string) string {
	return "SELECT " + strings.Repeat(before, depth) + "id" + strings.Repeat(after, depth) + " FROM notes"
}

// fill repeats a part, with its number for #, as often as the limit on tokens allows.
func fill(head, part string, tokens int, tail string) string {
	var sql strings.Builder
	sql.WriteString(head)
	for i := range (sqltext.ClientLimits.Tokens - 20) / tokens {
		sql.WriteString(strings.ReplaceAll(part, "#", fmt.Sprint(i)))
	}
	return sql.String() + tail
}

type hugeCase struct {
	name, sql string
	// refusal is part of the reply. Without one, any reply will do but an internal error.
	refusal string
	only    string // an engine
}

func hugeCases() []hugeCase {
	const (
		gigabyte = "SELECT printf('%.*c', 1000000000, 'x')"
		doubling = "WITH r(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r LIMIT 31) SELECT max(length(s)) FROM r"
	)
	longest := strings.Repeat("é", sqltext.ClientLimits.Bytes/2-20)
	deepest := sqltext.ClientLimits.Depth - 1
	tower := func(depth int, before, after string) string {
		return ", " + strings.Repeat(before, depth) + "1" + strings.Repeat(after, depth)
	}
	return []hugeCase{
		{name: "10 MB", sql: "SELECT '" + strings.Repeat("x", 10_000_000) + "'", refusal: "longer than 1048576 bytes"},
		{name: "300,000 parentheses", sql: nest(300_000, "(", ")"), refusal: "more than 50000 tokens"},
		{name: "20,000 parentheses", sql: nest(20_000, "(", ")"), refusal: "nested more than 100 deep"},
		{name: "a sum of 100,000 terms", sql: nest(100_000, "", "+1"), refusal: "more than 50000 tokens"},
		{name: "subqueries in sums", sql: nest(40, "((SELECT ", ")+1)"), refusal: "too deeply", only: "postgres"},
		{name: "substrings", sql: nest(40, "substring(", ",1,2)"), refusal: "too deeply", only: "postgres"},
		{name: "subqueries in unions", sql: nest(40, "((SELECT ", ") UNION SELECT 1)"),
			refusal: "too deeply", only: "mysql"},
		{name: "a gigabyte", sql: gigabyte, refusal: "larger than 128 MiB", only: "sqlite"},
		{name: "a gigabyte by doubling", sql: doubling, refusal: "smaller pieces", only: "sqlite"},

		{name: "the longest string", sql: "SELECT length('" + longest + "')"},
		{name: "the longest sum", sql: fill("SELECT 1", "+1", 2, "")},
		{name: "the longest OR", sql: fill("SELECT id FROM notes WHERE id = 0", " OR id = #", 4, "")},
		{name: "the longest IN", sql: fill("SELECT id FROM notes WHERE id IN (0", ",#", 2, ")")},
		{name: "the longest UNION", sql: fill("SELECT 1", " UNION SELECT id FROM notes", 5, "")},
		{name: "the longest join", sql: fill("SELECT 1 FROM absent", " JOIN notes n# ON true", 5, "")},
		{name: "the most tables", sql: fill("SELECT 1 FROM notes", ", absent#", 2, "")},
		{name: "the most functions", sql: fill("SELECT 1", ", absent#()", 4, "")},
		{name: "the most CTEs", sql: fill("WITH c AS (SELECT 1)", ", c# AS (SELECT 1 FROM c)", 9,
			" SELECT 1 FROM absent")},
		{name: "the most deep parentheses", sql: fill("SELECT 1", tower(deepest, "(", ")"), 2*deepest+2, "")},
		{name: "the most deep subqueries", sql: fill("SELECT 1", tower(deepest, "(SELECT ", ")"), 3*deepest+2,
			" FROM absent")},
		{name: "the most subqueries in sums", sql: fill("SELECT 1", tower(2, "((SELECT ", ")+1)"), 16, " FROM absent")},
		{name: "the deepest subqueries in sums", sql: nest(deepest/2, "((SELECT ", ")+1)")},
		{name: "the deepest substrings", sql: nest(deepest, "substring(", ",1,2)")},
		{name: "the deepest CASE", sql: nest(deepest, "CASE WHEN id = 1 THEN ", " END")},
		{name: "the deepest unfinished subqueries", sql: nest(deepest/2, "((SELECT ", " FROM))")},
	}
}

// With -v it logs what each case cost a process of its own, start and next call included.
func TestHugeSQLIsAnsweredUnderAMemoryCap(t *testing.T) {
	for name, open := range everyEngine {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withNotes(t, open(t), 1)
			p.ulimit = fmt.Sprint("-d ", memoryCap)
			for _, c := range hugeCases() {
				if c.only != "" && c.only != name {
					continue
				}
				s := p.serve()
				reply := s.read(c.sql)
				refused := strings.Contains(reply, `"refused"`) && strings.Contains(reply, c.refusal)
				if reply == "" || strings.Contains(reply, "internal error") || c.refusal != "" && !refused {
					t.Errorf("%s gave %.300q", c.name, reply)
				}
				if reply == "" {
					kill(s.process)
					continue
				}
				wantText(t, s.read("SELECT body FROM notes"), `[["old"]]`)
				_ = s.in.Close()
				must(0, s.process.Wait())
				cpu := s.process.ProcessState.UserTime() + s.process.ProcessState.SystemTime()
				t.Logf("%-34s %5d ms of CPU: %.110s", c.name, cpu.Milliseconds(), reply)
			}
		})
	}
}

func TestALongSQLiteBuiltinEndsAtTheTimeLimit(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 2)
	p.run("connection", "add", "hasty", p.db.URL, "--timeout", "1")
	p.run("rule", "allow", "hasty", "table", "main.notes", "select")
	s := p.serve()
	const slow = "SELECT instr(printf('%.*c', 20000000, 'a'), printf('%.*c', 10000000, 'a') || body) FROM notes"
	s.begin("run-read-query", object{"connection": "hasty", "sql": slow})
	wantText(t, s.reply(), `"timeout"`)
	s.beginUpdate(1) // the read has let go of the file
	wantText(t, s.reply(), `"affected":1`)
}
