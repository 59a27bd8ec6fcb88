package storagetest

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/storage/audit"
)

// modelRecord is a record with the name that its connection has in the end.
type modelRecord struct {
	*audit.Record
	owner string
}

const modelRecords = 3200

// writeModel appends a log in which shop is renamed, crm is removed, and new connections take both names. The first
// half has no connection IDs, as in format 1. Some writes finish, and some never do.
func writeModel(t *testing.T, log Log) ([]modelRecord, audit.History) {
	ids := map[string]string{"store": "1", "crm:removed-1202": "2", "shop": "3", "crm": "4"}
	owners := map[string]string{"shop": "store", "crm": "crm:removed-1202", "rare": "rare"}
	var model []modelRecord
	for n := 1; n <= modelRecords; n++ {
		r := Sample(n)
		switch n % 51 {
		case 1, 20:
			r.Outcome = audit.Waiting
		case 2:
			r.Outcome, r.Follows = audit.Intent, int64(n-1)
		case 3:
			r.Follows = int64(n - 1)
		case 30:
			r.Outcome = audit.Intent
		}
		owner := owners[r.Connection]
		switch n {
		case 600:
			r.Tool, r.Outcome, r.Detail = audit.EditTool, audit.OK, audit.RenamedTo+"store"
			owners["shop"], owners["store"] = "shop", "store"
		case 1202:
			r.Tool, r.Outcome = audit.RemoveTool, audit.OK
			owners["crm"] = "crm"
		}
		if n > 600 && n%5 == 1 {
			r.Connection, owner = "store", "store"
		}
		if n > modelRecords/2 {
			r.ConnectionID = ids[owner]
		}
		if n == 2000 { // a call that began before the rename
			r.Connection, r.ConnectionID, owner = "shop", ids["store"], "store"
		}
		Must(t, log.Append(t.Context(), r))
		model = append(model, modelRecord{r, owner})
		if r.Follows != 0 {
			model[r.Follows-1].FollowedBy = r.ID
		}
	}
	delete(ids, "crm:removed-1202")
	return model, audit.NewHistory(ids, []audit.Record{*model[599].Record, *model[1201].Record})
}

func randomFilter(random *rand.Rand) (f audit.Filter) {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	id := func() int64 { return []int64{512, 1024, 1025, random.Int64N(modelRecords)}[random.IntN(4)] }
	if random.IntN(2) == 0 {
		f.Connection = pick("shop", "store", "crm", "crm:removed-1202", "rare", "none")
	}
	for _, set := range []func(){
		func() { f.System = f.Connection == "" },
		func() { f.Tool = "select-rows" },
		func() { f.Outcomes = []string{pick("denied", audit.Waiting), pick("timeout", audit.Intent)} },
		func() { f.Client = "chat" },
		func() { f.Text = pick("0% NOT_", "d_WHERE", "main") },
		func() { f.Since = Sample(random.IntN(modelRecords)).Time },
		func() { f.Until = Sample(random.IntN(modelRecords)).Time },
		func() { f.After = id() },
		func() { f.Before = id() },
	} {
		if random.IntN(6) == 0 {
			set()
		}
	}
	return f
}

func (r modelRecord) superseded() bool { return audit.Provisional(r.Outcome) && r.FollowedBy != 0 }

func (r modelRecord) matches(f *audit.Filter) bool {
	text := strings.ToLower(r.SQL + r.Detail + r.Objects[0].Rule)
	return (f.Connection == "" && !f.System || r.owner == f.Connection) &&
		(f.Tool == "" || r.Tool == f.Tool) &&
		(f.Outcomes == nil || slices.Contains(f.Outcomes, r.Outcome) && !r.superseded()) &&
		(f.Client == "" || r.Client == f.Client) &&
		strings.Contains(text, strings.ToLower(f.Text)) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		r.ID > f.After && (f.Before == 0 || r.ID < f.Before)
}

// Whatever shortcuts a store takes must never change an answer.
func queriesAgreeWithEveryRecord(t *testing.T, log, other Log) {
	model, history := writeModel(t, log)
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		filter := randomFilter(random)
		filter.History = history
		var listed []audit.Record
		var tallies []audit.Tally
		for _, r := range slices.Backward(model) {
			if !r.matches(&filter) {
				continue
			}
			listed = append(listed, *r.Record)
			if !r.superseded() {
				tallies = append(tallies, audit.Tally{
					Connection: r.owner, Tool: r.Tool, Outcome: r.Outcome, Records: 1, Latest: r.Time,
				})
			}
		}
		wantListed(t, other, filter, listed)
		wantCounted(t, other, filter, tallies)
	}
}

func wantListed(t *testing.T, log Log, filter audit.Filter, want []audit.Record) {
	var got []audit.Record
	for next := filter; ; next.Before = got[len(got)-1].ID {
		page, err := log.List(t.Context(), next, 400)
		Must(t, err)
		if len(page) == 0 {
			break
		}
		got = append(got, page...)
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%+v: listed %d records, want %d, or they differ", filter, len(got), len(want))
	}
}

func wantCounted(t *testing.T, log Log, filter audit.Filter, tallies []audit.Tally) {
	stats, err := log.Stats(t.Context(), filter)
	Must(t, err)
	if filter.Until.IsZero() {
		filter.Until = Sample(modelRecords).Time.Add(time.Minute)
	}
	buckets, err := log.Chart(t.Context(), filter, 3)
	Must(t, err)
	wantStats := audit.NewStats()
	wantChart, err := audit.NewChart(buckets[0].Start, filter.Until, 3)
	Must(t, err)
	for _, tally := range tallies {
		wantStats.Add(&filter, tally)
		wantChart.Add(&filter, tally)
	}
	if !reflect.DeepEqual(stats, wantStats) {
		t.Fatalf("%+v:\ncounted %+v\nwant    %+v", filter, stats, wantStats)
	}
	charted := buckets[0].Records + buckets[1].Records + buckets[2].Records
	if !reflect.DeepEqual(buckets, wantChart.Buckets) || charted != int64(len(tallies)) {
		t.Fatalf("%+v:\ncharted %+v\nwant    %+v", filter, buckets, wantChart.Buckets)
	}
}
