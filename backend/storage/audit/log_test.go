package audit

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/fault"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func verified(t *testing.T, log *Log, kept Head) Verdict {
	t.Helper()
	verdict, err := log.Verify(t.Context(), kept)
	must(t, err)
	return verdict
}

func TestARecordComesBackWhole(t *testing.T) {
	log, _ := fresh(t)
	record := sample(7)
	record.SQL, record.Follows, record.Undo = "SELECT '\x00 <é>'", 3, 4
	must(t, log.AppendDurably(t.Context(), record))
	got, err := log.Get(t.Context(), record.ID)
	must(t, err)
	var line bytes.Buffer
	var exported Record
	_, err = log.Export(t.Context(), &line, JSONLines, Filter{})
	must(t, err)
	must(t, json.Unmarshal(line.Bytes(), &exported))
	if !reflect.DeepEqual(got, record) || !reflect.DeepEqual(&exported, record) {
		t.Errorf("got %+v\nand %+v", got, exported)
	}
}

func TestOddRecordsKeepTheChain(t *testing.T) {
	log, _ := fresh(t)
	for _, record := range []*Record{
		{}, {SQL: "\xff\xfe"}, {DurationMS: math.NaN()}, {DurationMS: math.Copysign(0, -1)}, {DurationMS: 3, Rows: -1},
		{Client: strings.Repeat("表", maxName), SQL: strings.Repeat("x", 10*maxText)},
	} {
		must(t, log.Append(t.Context(), record))
	}
	last, err := log.Get(t.Context(), verified(t, log, Head{}).Records)
	must(t, err)
	if len(last.SQL) > maxText+200 || !strings.Contains(last.SQL, "cut from 10485760 bytes") {
		t.Errorf("the SQL has %d bytes", len(last.SQL))
	}
}

// A new format adds a file to testdata, and the old ones stay as they are.
func TestEveryFormatIsRead(t *testing.T) {
	formats, _ := filepath.Glob("testdata/format*")
	if len(formats) < len(migrations) {
		t.Fatal("a format has no fixture")
	}
	for _, format := range formats {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(format)))
		log := open(t, filepath.Join(dir, "audit.db"))
		must(t, log.Append(t.Context(), sample(1)))
		got, err := log.Get(t.Context(), blockSize)
		must(t, err)
		want := sample(blockSize)
		want.ID, want.Hash = got.ID, got.Hash
		if verdict := verified(t, log, Head{}); verdict.Pruned.ID == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v and %+v", format, verdict, got)
		}
	}
}

func TestCSVKeepsFormulasAsText(t *testing.T) {
	log, _ := fresh(t)
	cells := map[string]string{
		"=1+1": "'=1+1", "-- c\nSELECT \"a\", 1": "'-- c\nSELECT \"a\", 1", "  @SUM(A1)": "'  @SUM(A1)", "\t+1": "'\t+1", "＝1": "'＝1", "'x": "''x", "a=b": "a=b",
	}
	for cell := range cells {
		must(t, log.Append(t.Context(), &Record{Client: cell, Identity: cell, Role: cell, Connection: cell, Tool: cell, SQL: cell, Detail: cell}))
	}
	var text bytes.Buffer
	_, err := log.Export(t.Context(), &text, CSV, Filter{})
	must(t, err)
	rows, err := csv.NewReader(&text).ReadAll()
	if must(t, err); len(rows) != len(cells)+1 {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, row := range rows[1:] {
		record, err := log.Get(t.Context(), int64(i+1))
		must(t, err)
		for _, column := range []string{"client", "identity", "role", "connection", "tool", "sql", "detail"} {
			if got := row[slices.Index(rows[0], column)]; got != cells[record.SQL] {
				t.Errorf("%s %q became %q", column, record.SQL, got)
			}
		}
	}
}

func randomFilter(random *rand.Rand, records int) (f Filter) {
	for _, set := range []func(){
		func() { f.Connection = []string{"shop", "rare", "none"}[random.IntN(3)] },
		func() { f.System = f.Connection == "" },
		func() { f.Tool = "select-rows" },
		func() { f.Outcomes = []string{"denied", "timeout"} },
		func() { f.Client = "chat" },
		func() { f.Text = []string{"0% NOT_", "d_WHERE", "main"}[random.IntN(3)] },
		func() { f.Since = sample(random.IntN(records)).Time },
		func() { f.Until = sample(random.IntN(records)).Time },
		func() { f.After = []int64{blockSize, random.Int64N(int64(records))}[random.IntN(2)] },
		func() {
			f.Before = []int64{2 * blockSize, 2*blockSize + 1, random.Int64N(int64(records))}[random.IntN(3)]
		},
	} {
		if random.IntN(5) == 0 {
			set()
		}
	}
	return f
}

func (f *Filter) takes(r *Record) bool {
	return (f.Connection == "" && !f.System || r.Connection == f.Connection) && (f.Tool == "" || r.Tool == f.Tool) &&
		(f.Outcomes == nil || slices.Contains(f.Outcomes, r.Outcome)) && (f.Client == "" || r.Client == f.Client) &&
		strings.Contains(strings.ToLower(r.SQL+r.Detail+r.Objects[0].Rule), strings.ToLower(f.Text)) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) && r.ID > f.After && (f.Before == 0 || r.ID < f.Before)
}

// The summaries are a shortcut, which must never change an answer.
func TestQueriesAgreeWithReadingEveryRecord(t *testing.T) {
	const records = 4*blockSize + 100
	log, _ := fresh(t)
	fill(t, log, records)
	random := rand.New(rand.NewPCG(1, 2))
	for range 80 {
		filter := randomFilter(random, records)
		var want, paged []int64
		for n := records; n > 0; n-- {
			record := sample(n)
			if record.ID = int64(n); filter.takes(record) {
				want = append(want, record.ID)
			}
		}
		for next := filter; ; next.Before = paged[len(paged)-1] {
			page, err := log.List(t.Context(), next, 400)
			if must(t, err); len(page) == 0 {
				break
			}
			for i := range page {
				paged = append(paged, page[i].ID)
			}
		}
		stats, err := log.Stats(t.Context(), filter)
		if must(t, err); !slices.Equal(paged, want) || stats.Records != int64(len(want)) {
			t.Fatalf("%+v: listed %d and counted %d, want %d", filter, len(paged), stats.Records, len(want))
		}
		if filter.Until.IsZero() {
			filter.Until = sample(records + 1).Time
		}
		chart, err := log.Chart(t.Context(), filter, 3)
		must(t, err)
		for _, id := range want {
			record := sample(int(id))
			i := len(chart) - 1
			for record.Time.Before(chart[i].Start) {
				i--
			}
			chart[i].add(record.Outcome, -1)
		}
		for _, bucket := range chart {
			if bucket.Records != 0 || bucket.Outcomes[OK] != 0 {
				t.Fatalf("%+v: the chart is off by %+v", filter, bucket)
			}
		}
	}
}

func TestTamperingIsFound(t *testing.T) {
	cases := map[string]string{
		"DELETE FROM records WHERE id = 5": "6 comes where 5 should",
		"DELETE FROM records WHERE id < 5": "5 comes where 1 should",
		"UPDATE records SET id = -id WHERE id IN (5, 6); UPDATE records SET id = 11 + id WHERE id < 0": "record 5 was edited or moved",
		"UPDATE records SET client = client || identity, identity = '' WHERE id = 5":                   "record 5 was edited",
		"UPDATE records SET id = 0 WHERE id = 9":                                                       "record 0 was edited",
		"DELETE FROM summaries WHERE outcome = 'denied'":                                               "summary of audit records 1 to 512",
		"DELETE FROM records WHERE id > 515":                                                           "ends at record 515",
		"DELETE FROM records":                                                                          "ends at record 0",
	}
	for _, column := range strings.Split(columns, ", ")[1:] {
		cases["UPDATE records SET "+column+" = "+column+" + 1 WHERE id = 5"] = "record 5 was edited"
	}
	for statement, words := range cases {
		log, _ := fresh(t)
		fill(t, log, blockSize+10)
		kept := verified(t, log, Head{}).Head
		_, err := log.file.DB.Exec(statement)
		must(t, err)
		_, err = log.Verify(t.Context(), kept)
		wantFault(t, err, fault.Changed, words)
	}
}

func TestARewrittenTailIsFoundAgainstAKeptHead(t *testing.T) {
	log, _ := fresh(t)
	fill(t, log, 10)
	kept := verified(t, log, Head{}).Head
	_, err := log.file.DB.Exec("DELETE FROM records WHERE id > 8")
	must(t, err)
	fill(t, log, 5)
	_, err = log.Verify(t.Context(), kept)
	wantFault(t, err, fault.Changed, "record 10 does not have the hash")
}

func pruneThrough(t *testing.T, log *Log, last int) (file string, err error) {
	file = filepath.Join(t.TempDir(), "old.jsonl")
	_, err = log.Prune(t.Context(), Pruning{Before: sample(last).Time.Add(time.Second), File: file})
	return file, err
}

func TestPruningLeavesTheChainVerifiable(t *testing.T) {
	const records = pruneBatch + 3*blockSize
	log, path := fresh(t)
	other := open(t, path)
	must(t, other.Append(t.Context(), sample(0)))
	fill(t, log, records-1)
	kept, pruned := verified(t, log, Head{}).Head, 0
	for _, last := range []int{100, pruneBatch + 700, records} {
		file, err := pruneThrough(t, log, last-1)
		must(t, err)
		must(t, other.Append(t.Context(), &Record{Tool: pruneTool, Outcome: "invalid", Detail: prunePrefix + kept.String()}))
		text, err := os.ReadFile(file)
		must(t, err)
		verdict := verified(t, log, kept)
		stats, err := log.Stats(t.Context(), Filter{})
		must(t, err)
		if verdict.Pruned.ID != int64(last) || bytes.Count(text, []byte("\n")) != last-pruned || stats.Records != verdict.Records {
			t.Fatalf("through %d: %+v, counted %d", last, verdict, stats.Records)
		}
		pruned = last
	}
	_, err := log.file.DB.Exec("DELETE FROM records WHERE id = ?", records+1)
	must(t, err)
	_, err = log.Verify(t.Context(), Head{})
	wantFault(t, err, fault.Changed, "missing")
}

func TestPruningKeepsEvidence(t *testing.T) {
	log, _ := fresh(t)
	fill(t, log, 10)
	_, err := log.file.DB.Exec("UPDATE records SET sql = '' WHERE id = 3")
	must(t, err)
	file, err := pruneThrough(t, log, 5)
	wantFault(t, err, fault.Changed, "record 3")
	_, gone := log.Get(t.Context(), 1)
	if _, err := os.Stat(file); err == nil || gone != nil {
		t.Errorf("the export: %v; the first record: %v", err, gone)
	}
}
