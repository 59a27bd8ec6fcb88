package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Count is a number of records, by outcome.
type Count struct {
	Records  int64            `json:"records"`
	Outcomes map[string]int64 `json:"outcomes"`
}

func (c *Count) add(outcome string, records int64) {
	if c.Outcomes == nil {
		c.Outcomes = map[string]int64{}
	}
	c.Records += records
	c.Outcomes[outcome] += records
}

// Group counts the records of one connection or tool.
type Group struct {
	Name string `json:"name"`
	Count
	Latest time.Time `json:"latest"`
}

// Stats counts the records that pass a filter.
type Stats struct {
	Count
	Connections []Group `json:"connections"` // by name; the empty one is for records that concern no connection
	Tools       []Group `json:"tools"`       // by name
}

// Stats counts the matching records.
func (l *Log) Stats(ctx context.Context, filter Filter) (Stats, error) {
	stats := Stats{Count: Count{Outcomes: map[string]int64{}}}
	connections, tools := groups{}, groups{}
	err := l.tally(ctx, &filter, forever, func(key summaryKey, s summary) {
		stats.add(key.outcome, s.records)
		connections.add(key.connection, key.outcome, s)
		tools.add(key.tool, key.outcome, s)
	})
	stats.Connections, stats.Tools = connections.sorted(), tools.sorted()
	return stats, err
}

type groups map[string]Group

func (g groups) add(name, outcome string, s summary) {
	group := g[name]
	group.Name = name
	group.add(outcome, s.records)
	if latest := time.UnixMicro(s.latest).UTC(); latest.After(group.Latest) {
		group.Latest = latest
	}
	g[name] = group
}

func (g groups) sorted() []Group {
	sorted := slices.AppendSeq([]Group{}, maps.Values(g))
	slices.SortFunc(sorted, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return sorted
}

// Bucket counts the records of one stretch of time.
type Bucket struct {
	Start time.Time `json:"start"`
	Count
}

const maxBuckets = 1000

// Chart cuts the time from the filter's Since to its Until into equal buckets, and counts the matching records in
// each. Without Since it starts at the oldest record, and without Until it ends now.
func (l *Log) Chart(ctx context.Context, filter Filter, buckets int) ([]Bucket, error) {
	if buckets < 1 || buckets > maxBuckets {
		return nil, fault.New(fault.Invalid, "a chart has from 1 to %d buckets", maxBuckets)
	}
	if filter.Until.IsZero() {
		filter.Until = time.Now().Add(time.Millisecond)
	}
	if filter.Since.IsZero() {
		var oldest int64
		err := l.file.DB.QueryRow("SELECT coalesce((SELECT time FROM records ORDER BY id LIMIT 1), ?)", filter.Until.UnixMicro()).Scan(&oldest)
		if err != nil {
			return nil, l.file.Explain(err)
		}
		filter.Since = time.UnixMicro(min(oldest, filter.Until.Add(-time.Minute).UnixMicro()))
	}
	start := filter.Since.UnixMicro()
	width := max((filter.Until.UnixMicro()-start+int64(buckets)-1)/int64(buckets), 1)
	chart := make([]Bucket, buckets)
	for i := range chart {
		chart[i] = Bucket{time.UnixMicro(start + int64(i)*width).UTC(), Count{Outcomes: map[string]int64{}}}
	}
	return chart, l.tally(ctx, &filter, width, func(key summaryKey, s summary) {
		if i := (s.latest - start) / width; i >= 0 && i < int64(buckets) {
			chart[i].add(key.outcome, s.records)
		}
	})
}

// forever is a bucket that holds all times.
const forever = int64(1) << 62

// tally counts the matching records in groups that each lie in one bucket, of width microseconds from Since.
// Summaries answer for the blocks that lie wholly in one bucket, and only the rest are read.
func (l *Log) tally(ctx context.Context, f *Filter, width int64, add func(summaryKey, summary)) error {
	var key summaryKey
	var s summary
	targets := []any{&key.connection, &key.tool, &key.outcome, &s.records, &s.earliest, &s.latest}
	visit := func() error {
		add(key, s)
		return nil
	}
	return l.read(ctx, func(r *reader) error {
		whole, partial, err := r.sortBlocks(f, width)
		if err != nil {
			return err
		}
		for _, run := range whole {
			where := f.onSummaries()
			where.and(true, "block >= ? AND block <= ?", run.first, run.last)
			err := storage.EachRow(r.tx, "SELECT connection, tool, outcome, records, earliest, latest FROM summaries WHERE "+where.sql, where.args, targets, visit)
			if err != nil {
				return err
			}
		}
		s.records = 1
		for ids := range r.worthReading(ctx, f, f.spansOf(append(partial, r.openBlock()))) {
			where := f.onRecords(ids)
			err := storage.EachRow(r.tx, "SELECT connection, tool, outcome, time FROM records WHERE "+where.sql, where.args,
				[]any{&key.connection, &key.tool, &key.outcome, &s.latest}, visit)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
}

type blockRun struct{ first, last int64 }

// sortBlocks parts the blocks that may match into those that their summaries answer for, and the others.
func (r *reader) sortBlocks(f *Filter, width int64) (whole []blockRun, partial []int64, err error) {
	start := f.Since.UnixMicro()
	summarised := f.Client == "" && f.Identity == "" && f.Text == ""
	var block, earliest, latest int64
	inRun := false
	where := f.onSummaries()
	where.and(true, "block < ?", r.openBlock())
	query := "SELECT block, min(earliest), max(latest) FROM summaries WHERE " + where.sql + " GROUP BY block ORDER BY block"
	err = storage.EachRow(r.tx, query, where.args, []any{&block, &earliest, &latest}, func() error {
		inTime := earliest >= start && (f.Until.IsZero() || latest < f.Until.UnixMicro()) && (earliest-start)/width == (latest-start)/width
		inIDs := block*blockSize >= f.After && (f.Before == 0 || (block+1)*blockSize < f.Before)
		switch {
		case !summarised || !inTime || !inIDs:
			partial, inRun = append(partial, block), false
		case inRun:
			whole[len(whole)-1].last = block
		default:
			whole, inRun = append(whole, blockRun{block, block}), true
		}
		return nil
	})
	return whole, partial, err
}
