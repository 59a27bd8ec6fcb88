package storagetest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage/audit"
)

// Log is the audit log.
type Log interface {
	Append(ctx context.Context, record *audit.Record) error
	AppendDurably(ctx context.Context, record *audit.Record) error
	Get(ctx context.Context, id int64) (*audit.Record, error)
	Head(ctx context.Context) (audit.Head, error)
	List(ctx context.Context, filter audit.Filter, limit int) ([]audit.Record, error)
	Stats(ctx context.Context, filter audit.Filter) (audit.Stats, error)
	Chart(ctx context.Context, filter audit.Filter, buckets int) ([]audit.Bucket, error)
	Export(ctx context.Context, to io.Writer, format audit.Format, filter audit.Filter) (int64, error)
	Verify(ctx context.Context, kept audit.Head) (audit.Verdict, error)
	Prune(ctx context.Context, pruning audit.Pruning) (int64, error)
}

// Audit tests a Log. open returns two views of one new log, as two processes would have them.
func Audit(t *testing.T, open func(*testing.T) (Log, Log)) {
	runEach(t, open, map[string]func(*testing.T, Log, Log){
		"a record comes back whole":               recordComesBackWhole,
		"odd records keep the chain":              oddRecordsKeepTheChain,
		"a write counts once":                     writeCountsOnce,
		"writers share one chain":                 writersShareOneChain,
		"pruning leaves the chain verifiable":     pruningKeepsTheChain,
		"queries agree with reading every record": queriesAgreeWithEveryRecord,
	})
}

// Sample is the nth record of a log in which one arrives each minute. A store's fixtures hold such records.
func Sample(n int) *audit.Record {
	record := &audit.Record{
		Time:   time.Date(2025, 1, 1, 0, n, 0, 0, time.UTC),
		Client: "editor", Identity: "stdio", Role: "analyst", Outcome: audit.OK, Rows: int64(n), DurationMS: 0.25,
		Connection: []string{"shop", "shop", "crm", "shop", ""}[n%5],
		Tool:       []string{"run-read-query", "select-rows"}[n%2],
		SQL:        "SELECT id, total FROM orders WHERE customer_id = 7 ORDER BY id",
		Objects: []audit.Object{{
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

// Verified ends the test unless the chain is intact.
func Verified(t *testing.T, log Log, kept audit.Head) audit.Verdict {
	t.Helper()
	verdict, err := log.Verify(t.Context(), kept)
	Must(t, err)
	return verdict
}

// PruneThrough prunes up to and including Sample(last), and returns the export's path.
func PruneThrough(t *testing.T, log Log, last int) (file string, err error) {
	file = filepath.Join(t.TempDir(), "old.jsonl")
	_, err = log.Prune(t.Context(), audit.Pruning{Before: Sample(last).Time.Add(time.Second), File: file})
	return file, err
}

func recordComesBackWhole(t *testing.T, log, other Log) {
	record := Sample(7)
	record.SQL, record.ConnectionID, record.Follows, record.Undo = "SELECT '\x00 <é>'", "abc", 3, 4
	Must(t, log.AppendDurably(t.Context(), record))
	got, err := other.Get(t.Context(), record.ID)
	Must(t, err)
	var line bytes.Buffer
	var exported audit.Record
	_, err = other.Export(t.Context(), &line, audit.JSONLines, audit.Filter{})
	Must(t, err)
	Must(t, json.Unmarshal(line.Bytes(), &exported))
	if !reflect.DeepEqual(got, record) || !reflect.DeepEqual(&exported, record) {
		t.Errorf("got %+v\nand %+v", got, exported)
	}
	for _, missing := range []int64{-1, 0, record.ID + 1, math.MaxInt64} {
		_, err = other.Get(t.Context(), missing)
		WantFault(t, err, fault.Invalid, "no audit record")
	}
}

func oddRecordsKeepTheChain(t *testing.T, log, other Log) {
	for _, record := range []*audit.Record{
		{}, {SQL: "\xff\xfe"}, {SQL: "2025-03-01 12:00:00"},
		{DurationMS: math.NaN()}, {DurationMS: math.Copysign(0, -1)}, {DurationMS: 3, Rows: -1},
		{Client: strings.Repeat("表", audit.MaxName), SQL: strings.Repeat("x", 10*audit.MaxText)},
	} {
		Must(t, log.Append(t.Context(), record))
	}
	last, err := other.Get(t.Context(), Verified(t, other, audit.Head{}).Head.ID)
	Must(t, err)
	if len(last.SQL) > audit.MaxText+200 || !strings.Contains(last.SQL, "cut from 10485760 bytes") {
		t.Errorf("the SQL has %d bytes", len(last.SQL))
	}
}

func writeCountsOnce(t *testing.T, log, other Log) {
	for _, record := range []*audit.Record{
		{Tool: "delete-rows", Outcome: audit.Waiting},
		{Tool: audit.ApprovalTool, Outcome: audit.OK},
		{Tool: "delete-rows", Outcome: audit.Intent, Follows: 1},
		{Tool: "delete-rows", Outcome: audit.OK, Follows: 3},
		{Tool: "delete-rows", Outcome: audit.Preview},
		{Tool: "delete-rows", Outcome: audit.Waiting}, // its process was killed
	} {
		Must(t, log.Append(t.Context(), record))
	}
	for tool, want := range map[string]map[string]int64{
		"":                 {audit.OK: 1, audit.Preview: 1, audit.Waiting: 1},
		audit.ApprovalTool: {audit.OK: 1},
	} {
		stats, err := other.Stats(t.Context(), audit.Filter{Tool: tool})
		Must(t, err)
		chart, err := other.Chart(t.Context(), audit.Filter{Tool: tool}, 1)
		Must(t, err)
		if !maps.Equal(stats.Outcomes, want) || !maps.Equal(chart[0].Outcomes, want) {
			t.Errorf("for the tool %q: counted %v, and charted %v", tool, stats.Outcomes, chart[0].Outcomes)
		}
	}
}

func writersShareOneChain(t *testing.T, log, other Log) {
	var writers sync.WaitGroup
	for _, view := range []Log{log, log, other, other} {
		writers.Go(func() {
			for n := range 150 {
				if err := view.Append(t.Context(), Sample(n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	head, err := log.Head(t.Context())
	Must(t, err)
	if verdict := Verified(t, other, head); verdict.Records != 600 || verdict.Head != head {
		t.Errorf("got %+v, with the head %v", verdict, head)
	}
}

func pruningKeepsTheChain(t *testing.T, log, other Log) {
	Must(t, other.Append(t.Context(), Sample(1)))
	for n := 2; n <= 10; n++ {
		Must(t, log.Append(t.Context(), Sample(n)))
	}
	kept := Verified(t, log, audit.Head{}).Head
	file, err := PruneThrough(t, log, 6)
	Must(t, err)
	Must(t, other.Append(t.Context(), Sample(11))) // the last record that this view wrote is gone
	text, err := os.ReadFile(file)
	Must(t, err)
	verdict := Verified(t, other, kept)
	if lines := bytes.Count(text, []byte("\n")); lines != 6 || verdict.Pruned.ID != 6 || verdict.Records != 6 {
		t.Errorf("exported %d records, and got %+v", lines, verdict)
	}
	file, err = PruneThrough(t, log, 6)
	Must(t, err)
	if _, err := os.Stat(file); err == nil {
		t.Error("a prune of nothing left a file")
	}
}
