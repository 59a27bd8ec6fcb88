package audit

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
)

// worthReading passes on, in order, the spans that may hold the filter's text. Text has no index, which every call
// would pay for, so each core looks through a span. They look outside the reader's transaction: records never
// change, and one that is pruned meanwhile is only missed.
func (r *reader) worthReading(ctx context.Context, f *Filter, spans []span) iter.Seq[span] {
	cores := runtime.GOMAXPROCS(0)
	if f.Text == "" || cores == 1 || len(spans) == 1 {
		return slices.Values(spans)
	}
	return func(yield func(span) bool) {
		for batch := range slices.Chunk(spans, cores) {
			empty := make([]bool, len(batch))
			var looking sync.WaitGroup
			for i, ids := range batch {
				looking.Go(func() {
					where := f.onRecords(ids)
					// After a failure the span is read, and that reports it.
					_ = r.db.QueryRow("SELECT NOT EXISTS (SELECT 1 FROM records WHERE "+where.sql+")", where.args...).Scan(&empty[i])
				})
			}
			looking.Wait()
			for i, ids := range batch {
				if (!empty[i] || ctx.Err() != nil) && !yield(ids) { // the caller reports a cancellation
					return
				}
			}
		}
	}
}
