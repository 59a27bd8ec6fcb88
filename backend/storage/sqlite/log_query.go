package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage/audit"
)

// logReader sees the log at one moment.
type logReader struct {
	db   *sql.DB
	tx   *sql.Tx
	head audit.Head
}

// errEnough ends a read early, without failing it.
var errEnough = errors.New("no more rows are wanted")

func ignoreEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (l *Log) read(ctx context.Context, use func(*logReader) error) error {
	return l.file.read(ctx, l.file.db, func(tx *sql.Tx) error {
		r := &logReader{db: l.file.db, tx: tx}
		if err := tx.QueryRow(headQuery).Scan(&r.head.ID, &r.head.Hash); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		return use(r)
	})
}

// Head returns the newest record's place in the chain, without checking the chain. It is cheap enough to poll.
func (l *Log) Head(ctx context.Context) (head audit.Head, err error) {
	err = l.read(ctx, func(r *logReader) error {
		head = r.head
		return nil
	})
	return head, err
}

// Get returns one record.
func (l *Log) Get(ctx context.Context, id int64) (*audit.Record, error) {
	records, err := l.List(ctx, audit.Filter{After: id - 1, Before: id + 1}, 1)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || records[0].ID != id {
		return nil, fault.New(fault.Invalid, "there is no audit record %d", id)
	}
	return &records[0], nil
}

// List returns up to limit matching records, newest first. For the next page, set Before to the last one's ID.
func (l *Log) List(ctx context.Context, filter audit.Filter, limit int) ([]audit.Record, error) {
	records := []audit.Record{}
	if limit <= 0 {
		return records, nil
	}
	err := l.read(ctx, func(r *logReader) error {
		return r.newestFirst(ctx, &filter, func(row *audit.Row) error {
			record, err := row.Decode()
			if err != nil {
				return damaged(err)
			}
			records = append(records, record)
			if len(records) == limit {
				return errEnough
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Export streams the matching records, oldest first, and returns their number.
func (l *Log) Export(ctx context.Context, to io.Writer, format audit.Format, filter audit.Filter) (int64, error) {
	if err := format.Check(); err != nil {
		return 0, err
	}
	exporter := audit.NewExporter(to, format)
	err := l.read(ctx, func(r *logReader) error {
		ranges, err := r.candidateRanges(&filter)
		if err != nil {
			return err
		}
		var row audit.Row
		query := selection{columns: recordColumns, targets: recordTargets(&row), rest: "ORDER BY id"}
		return r.scan(ctx, &filter, ranges, query, func() error { return exporter.Write(&row) })
	})
	if err != nil {
		return 0, err
	}
	return exporter.Finish()
}

// newestFirst visits the matching rows, with their FollowedBy, until visit fails. It reuses the row.
func (r *logReader) newestFirst(ctx context.Context, f *audit.Filter, visit func(*audit.Row) error) error {
	ranges, err := r.candidateRanges(f)
	if err != nil {
		return err
	}
	slices.Reverse(ranges)
	var row audit.Row
	query := selection{
		columns: recordColumns + ", coalesce(" + follower + ", 0)",
		targets: append(recordTargets(&row), &row.FollowedBy),
		rest:    "ORDER BY id DESC",
	}
	return ignoreEnough(r.scan(ctx, f, ranges, query, func() error { return visit(&row) }))
}

// selection is a query on records, but for its filter.
type selection struct {
	columns string
	targets []any
	rest    string // what follows the filter's condition
}

// scan runs the query on the matching records of each range.
func (r *logReader) scan(
	ctx context.Context, f *audit.Filter, ranges []idRange, s selection, visit func() error,
) error {
	for ids := range r.rangesWithText(ctx, f, ranges) {
		if err := ctx.Err(); err != nil {
			return err
		}
		where := recordsMatching(f, ids)
		query := "SELECT " + s.columns + " FROM records WHERE " + where.sql + " " + s.rest
		if err := eachRow(r.tx, query, where.args, s.targets, visit); err != nil {
			return err
		}
	}
	return nil
}

// openBlock is the block that has no summary yet.
func (r *logReader) openBlock() int64 { return r.head.ID / blockSize }

// candidateRanges returns, oldest first, the ranges of IDs that may hold matching records.
func (r *logReader) candidateRanges(f *audit.Filter) ([]idRange, error) {
	allowed := allowedIDs(f)
	where := summariesMatching(f)
	where.and("block >= ? AND block <= ?", allowed.after/blockSize, min(blockOf(allowed.through), r.openBlock()-1))
	query := "SELECT DISTINCT block FROM summaries WHERE " + where.sql + " ORDER BY block"
	blocks, err := readColumn[int64](r.tx, query, where.args...)
	return rangesOf(f, append(blocks, r.openBlock())), err
}

// rangesWithText yields, in order, the ranges that may hold the filter's text. Text has no index, because every call
// would pay for one, so each core searches a range. They search outside the reader's transaction: records never
// change, and one that is pruned meanwhile is only missed.
func (r *logReader) rangesWithText(ctx context.Context, f *audit.Filter, ranges []idRange) iter.Seq[idRange] {
	cores := runtime.GOMAXPROCS(0)
	if f.Text == "" || cores == 1 || len(ranges) == 1 {
		return slices.Values(ranges)
	}
	return func(yield func(idRange) bool) {
		for batch := range slices.Chunk(ranges, cores) {
			empty := make([]bool, len(batch))
			var searches sync.WaitGroup
			for i, ids := range batch {
				searches.Go(func() {
					where := recordsMatching(f, ids)
					query := "SELECT NOT EXISTS (SELECT 1 FROM records WHERE " + where.sql + ")"
					_ = r.db.QueryRow(query, where.args...).Scan(&empty[i]) // reading the range reports a failure
				})
			}
			searches.Wait()
			for i, ids := range batch {
				if (!empty[i] || ctx.Err() != nil) && !yield(ids) { // the caller reports a cancellation
					return
				}
			}
		}
	}
}
