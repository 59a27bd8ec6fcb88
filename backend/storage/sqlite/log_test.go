package sqlite

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/storage/storagetest"
)

var (
	sample   = storagetest.Sample
	verified = storagetest.Verified
)

func newLog(t testing.TB) (log *Log, path string) {
	path = storage.In(t.TempDir()).Audit
	return openLog(t, path), path
}

// fill appends records 1 to n in one transaction.
func fill(t testing.TB, log *Log, n int, record func(n int) *audit.Record) {
	t.Helper()
	insert := func() (err error) {
		for i := 1; i <= n && err == nil; i++ {
			err = log.insert(record(i))
		}
		return err
	}
	must(t, log.write(func() error { return log.transact(insert) }))
}

func tamper(t *testing.T, log *Log, statement string, args ...any) {
	t.Helper()
	_, err := log.file.db.Exec(statement, args...)
	must(t, err)
}

func sampleWithID(n int) *audit.Record {
	record := sample(n)
	record.ConnectionID = "id of " + record.Connection
	return record
}

func TestEveryFormatOfTheLogIsRead(t *testing.T) {
	for format, paths := range fixtures(t) {
		log := openLog(t, paths.Audit)
		fill(t, log, blockSize, sampleWithID) // so that one block has records of both formats
		got, err := log.Get(t.Context(), blockSize)
		must(t, err)
		want := sample(blockSize)
		if format != "format1" {
			want = sampleWithID(blockSize)
		}
		want.ID, want.Hash = got.ID, got.Hash
		stats, err := log.Stats(t.Context(), audit.Filter{})
		must(t, err)
		verdict := verified(t, log, audit.Head{})
		if verdict.Pruned.ID == 0 || stats.Records != verdict.Records || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v and %+v, and counted %d", format, verdict, got, stats.Records)
		}
	}
}

func TestTamperingIsFound(t *testing.T) {
	const swap = "UPDATE records SET id = -id WHERE id IN (5, 6); UPDATE records SET id = 11 + id WHERE id < 0"
	const shift = "UPDATE records SET client = client || identity, identity = '' WHERE id = 5"
	cases := map[string]string{
		swap:  "record 5 was edited or moved",
		shift: "record 5 was edited",

		"DELETE FROM records WHERE id = 5":                   "6 comes where 5 should",
		"DELETE FROM records WHERE id < 5":                   "5 comes where 1 should",
		"UPDATE records SET connection_id = '' WHERE id = 5": "record 5 was edited",
		"UPDATE records SET id = 0 WHERE id = 9":             "record 0 was edited",
		"DELETE FROM summaries WHERE outcome = 'denied'":     "summary of audit records 1 to 512",
		"UPDATE summaries SET connection_id = 'other'":       "summary of audit records 1 to 512",
		"DELETE FROM records WHERE id > 515":                 "ends at record 515",
		"DELETE FROM records":                                "ends at record 0",
	}
	for _, column := range strings.Split(recordColumns, ", ")[1:] {
		cases["UPDATE records SET "+column+" = "+column+" + 1 WHERE id = 5"] = "record 5 was edited"
	}
	for statement, words := range cases {
		log, _ := newLog(t)
		fill(t, log, blockSize+10, sampleWithID)
		kept := verified(t, log, audit.Head{}).Head
		tamper(t, log, statement)
		_, err := log.Verify(t.Context(), kept)
		wantFault(t, err, fault.Changed, words)
	}
}

func TestARewrittenTailIsFoundAgainstAKeptHead(t *testing.T) {
	log, _ := newLog(t)
	fill(t, log, 10, sample)
	kept := verified(t, log, audit.Head{}).Head
	tamper(t, log, "DELETE FROM records WHERE id > 8")
	fill(t, log, 5, sample)
	_, err := log.Verify(t.Context(), kept)
	wantFault(t, err, fault.Changed, "record 10 does not have the hash")
}

func TestPruningAcrossBlocksAndBatches(t *testing.T) {
	const records = pruneBatch + 3*blockSize
	log, path := newLog(t)
	other := openLog(t, path)
	fill(t, log, records, sampleWithID)
	kept, pruned := verified(t, log, audit.Head{}).Head, 0
	for _, last := range []int{100, pruneBatch + 700, records} {
		file, err := storagetest.PruneThrough(t, log, last)
		must(t, err)
		forged := (&audit.Pruning{}).Record(kept, 1)
		forged.Outcome = "invalid" // a client can call a tool of any name
		must(t, other.Append(t.Context(), forged))
		text, err := os.ReadFile(file)
		must(t, err)
		verdict := verified(t, log, kept)
		stats, err := log.Stats(t.Context(), audit.Filter{})
		must(t, err)
		exported := bytes.Count(text, []byte("\n"))
		if verdict.Pruned.ID != int64(last) || exported != last-pruned || stats.Records != verdict.Records {
			t.Fatalf("through %d: %+v, exported %d, counted %d", last, verdict, exported, stats.Records)
		}
		pruned = last
	}
	tamper(t, log, "DELETE FROM records WHERE id = ?", records+1)
	_, err := log.Verify(t.Context(), audit.Head{})
	wantFault(t, err, fault.Changed, "missing")
}

func TestPruningKeepsEvidence(t *testing.T) {
	log, _ := newLog(t)
	fill(t, log, 10, sample)
	tamper(t, log, "UPDATE records SET sql = '' WHERE id = 3")
	file, err := storagetest.PruneThrough(t, log, 5)
	wantFault(t, err, fault.Changed, "record 3")
	_, gone := log.Get(t.Context(), 1)
	if _, err := os.Stat(file); err == nil || gone != nil {
		t.Errorf("the export: %v; the first record: %v", err, gone)
	}
}

func TestTextIsFoundInEveryRangeAndInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	log, _ := newLog(t)
	const records = 4*longestRange + 1
	want := []int64{records, 2*longestRange + 1, 2 * longestRange, 1}
	fill(t, log, records, func(n int) *audit.Record {
		if slices.Contains(want, int64(n)) {
			return &audit.Record{SQL: "a Needle"}
		}
		return &audit.Record{SQL: "hay"}
	})
	filter := audit.Filter{Text: "needle"}
	found, err := log.List(t.Context(), filter, 10)
	must(t, err)
	stats, err := log.Stats(t.Context(), filter)
	must(t, err)
	hasID := func(r audit.Record, id int64) bool { return r.ID == id }
	if !slices.EqualFunc(found, want, hasID) || stats.Records != int64(len(want)) {
		t.Errorf("found %+v, and counted %d", found, stats.Records)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := log.List(cancelled, audit.Filter{Text: "absent"}, 10); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled search gave %v", err)
	}
}

func BenchmarkAppend(b *testing.B) {
	log, _ := newLog(b)
	for n := 0; b.Loop(); n++ {
		if err := log.Append(b.Context(), sample(n)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkMillionRecords(b *testing.B) {
	log, path := newLog(b)
	fill(b, log, 1_000_000, sample)
	ctx := b.Context()
	run := func(name string, operation func() (any, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := operation()
				must(b, err)
			}
		})
	}
	run("open", func() (any, error) {
		again, err := OpenLog(path)
		if err != nil {
			return nil, err
		}
		return nil, again.Close()
	})
	run("page", func() (any, error) { return log.List(ctx, audit.Filter{}, 100) })
	run("rare connection", func() (any, error) { return log.List(ctx, audit.Filter{Connection: "rare"}, 100) })
	run("absent text", func() (any, error) { return log.List(ctx, audit.Filter{Text: "salaries"}, 100) })
	run("stats", func() (any, error) { return log.Stats(ctx, audit.Filter{}) })
	run("chart", func() (any, error) { return log.Chart(ctx, audit.Filter{Connection: "shop"}, 48) })
	run("verify", func() (any, error) { return log.Verify(ctx, audit.Head{}) })
	run("export", func() (any, error) { return log.Export(ctx, io.Discard, audit.JSONLines, audit.Filter{}) })
	run("append", func() (any, error) { return nil, log.Append(ctx, sample(1)) })
}
