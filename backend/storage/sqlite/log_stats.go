package sqlite

import (
	"context"
	"math"
	"time"

	"drawbridge/backend/storage/audit"
)

// summaryKey and summary are one row of the table summaries.
type (
	summaryKey struct{ connection, connectionID, tool, outcome string }
	summary    struct{ records, earliest, latest int64 }
)

const (
	keyColumns     = "connection, connection_id, tool, outcome"
	summaryColumns = keyColumns + ", records, earliest, latest"
)

func (k *summaryKey) targets(more ...any) []any {
	return append([]any{&k.connection, &k.connectionID, &k.tool, &k.outcome}, more...)
}

// Stats counts the matching records, each call once.
func (l *Log) Stats(ctx context.Context, filter audit.Filter) (audit.Stats, error) {
	stats := audit.NewStats()
	err := l.read(ctx, func(r *logReader) error { return r.count(ctx, &filter, math.MaxInt64, stats.Add) })
	return stats, err
}

// Chart cuts the time from the filter's Since to its Until into equal buckets, and counts like Stats in each.
// Without Since it starts at the oldest record, and without Until it ends now.
func (l *Log) Chart(ctx context.Context, filter audit.Filter, buckets int) (counted []audit.Bucket, err error) {
	if filter.Until.IsZero() {
		filter.Until = time.Now().Add(time.Millisecond)
	}
	err = l.read(ctx, func(r *logReader) error {
		if filter.Since.IsZero() {
			const query = "SELECT min(coalesce((SELECT time FROM records ORDER BY id LIMIT 1), ?1), ?1)"
			var start int64
			if err := r.tx.QueryRow(query, filter.Until.Add(-time.Minute).UnixMicro()).Scan(&start); err != nil {
				return err
			}
			filter.Since = time.UnixMicro(start)
		}
		chart, err := audit.NewChart(filter.Since, filter.Until, buckets)
		if err != nil {
			return err
		}
		counted = chart.Buckets
		return r.count(ctx, &filter, chart.Width.Microseconds(), chart.Add)
	})
	return counted, err
}

// count tallies the matching records. No tally crosses a bucket, of width microseconds from Since. Summaries answer
// for the blocks that they can, and only the other blocks are read.
func (r *logReader) count(
	ctx context.Context, f *audit.Filter, width int64, add func(*audit.Filter, audit.Tally),
) error {
	summarised, others, err := r.splitBlocks(f, width)
	if err != nil {
		return err
	}
	var key summaryKey
	var id, records, latest int64
	targets := key.targets(&id, &records, &latest)
	visit := func() error {
		add(f, audit.Tally{
			Connection: f.History.Name(id, key.connection, key.connectionID), Tool: key.tool, Outcome: key.outcome,
			Records: records, Latest: time.UnixMicro(latest).UTC(),
		})
		return nil
	}
	for _, ids := range summarised {
		where := summariesMatching(f)
		where.and("block >= ? AND block <= ? AND NOT "+isProvisional, ids.after/blockSize, blockOf(ids.through))
		columns := keyColumns + ", " + summaryBounds.lastID + ", records, latest"
		err := eachRow(r.tx, "SELECT "+columns+" FROM summaries WHERE "+where.sql, where.args, targets, visit)
		if err != nil {
			return err
		}
	}
	// A summary cannot know whether a provisional record has been followed since.
	columns := keyColumns + ", id, 1, time"
	unfinished := selection{columns, targets, "AND " + isProvisional + " AND " + follower + " IS NULL"}
	if err := r.scan(ctx, f, summarised, unfinished, visit); err != nil {
		return err
	}
	return r.scan(ctx, f, others, selection{columns, targets, "AND " + isLatest}, visit)
}

// splitBlocks divides the blocks that may match into those that their summaries can answer for, and the others.
func (r *logReader) splitBlocks(f *audit.Filter, width int64) (summarised, others []idRange, err error) {
	start, allowed := f.Since.UnixMicro(), allowedIDs(f)
	needsRecords := f.Client != "" || f.Identity != "" || f.Text != ""
	nameChanged := map[int64]bool{} // in these blocks one name stands for two connections
	for _, id := range f.History.Changes() {
		nameChanged[blockOf(id)] = true
	}
	where := summariesMatching(f)
	where.and("block < ?", r.openBlock())
	query := "SELECT block, min(earliest), max(latest) FROM summaries WHERE " + where.sql +
		" GROUP BY block ORDER BY block"
	var whole, partial []int64
	var block, earliest, latest int64
	err = eachRow(r.tx, query, where.args, []any{&block, &earliest, &latest}, func() error {
		inTime := earliest >= start && (f.Until.IsZero() || latest < f.Until.UnixMicro())
		inOneBucket := (earliest-start)/width == (latest-start)/width
		inIDs := block*blockSize >= allowed.after && (block+1)*blockSize <= allowed.through
		if inTime && inOneBucket && inIDs && !needsRecords && !nameChanged[block] {
			whole = append(whole, block)
		} else {
			partial = append(partial, block)
		}
		return nil
	})
	return rangesOf(f, whole), rangesOf(f, append(partial, r.openBlock())), err
}
