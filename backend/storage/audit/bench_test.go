package audit

import (
	"io"
	"path/filepath"
	"testing"
	"time"

	"drawbridge/backend/policy"
)

func open(t testing.TB, path string) *Log {
	t.Helper()
	log, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func fresh(t testing.TB) (log *Log, path string) {
	path = filepath.Join(t.TempDir(), "audit.db")
	return open(t, path), path
}

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// sample is the nth record of a log in which one arrives each minute.
func sample(n int) *Record {
	record := &Record{
		Time: epoch.Add(time.Duration(n) * time.Minute), Client: "editor", Identity: "stdio", Role: "analyst",
		Connection: []string{"shop", "shop", "crm", "shop", ""}[n%5], Tool: []string{"run-read-query", "select-rows"}[n%2],
		SQL: "SELECT id, total FROM orders WHERE customer_id = 7 ORDER BY id", Outcome: OK, Rows: int64(n), DurationMS: 0.25,
		Objects: []Object{{
			Object: policy.Object{Kind: policy.Table, Schema: "main", Name: "orders"},
			Action: policy.Select, Allowed: true, RuleID: 1, Rule: "allow table main.* select",
		}},
	}
	if n%7 == 0 {
		record.Outcome, record.Client, record.Detail = "denied", "chat", "100% not_granted"
	}
	if n == 700 {
		record.Connection = "rare"
	}
	return record
}

// fill appends samples 1 to n in one transaction.
func fill(t testing.TB, log *Log, n int) {
	t.Helper()
	insert := func() (err error) {
		for i := 1; i <= n && err == nil; i++ {
			err = log.insert(sample(i))
		}
		return err
	}
	if err := log.write(false, func() error { return log.transact(insert) }); err != nil {
		t.Fatal(err)
	}
}

func BenchmarkAppend(b *testing.B) {
	log, _ := fresh(b)
	for n := 0; b.Loop(); n++ {
		if err := log.Append(b.Context(), sample(n)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkMillionRecords(b *testing.B) {
	log, path := fresh(b)
	fill(b, log, 1_000_000)
	ctx := b.Context()
	run := func(name string, operation func() (any, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := operation(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("open", func() (any, error) {
		again, err := Open(path)
		if err != nil {
			return nil, err
		}
		return nil, again.Close()
	})
	run("page", func() (any, error) { return log.List(ctx, Filter{}, 100) })
	run("rare connection", func() (any, error) { return log.List(ctx, Filter{Connection: "rare"}, 100) })
	run("absent text", func() (any, error) { return log.List(ctx, Filter{Text: "salaries"}, 100) })
	run("stats", func() (any, error) { return log.Stats(ctx, Filter{}) })
	run("chart", func() (any, error) { return log.Chart(ctx, Filter{Connection: "shop"}, 48) })
	run("verify", func() (any, error) { return log.Verify(ctx, Head{}) })
	run("export", func() (any, error) { return log.Export(ctx, io.Discard, JSONLines, Filter{}) })
	run("append", func() (any, error) { return nil, log.Append(ctx, sample(1)) })
}
