package sqlite

import (
	"context"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage/audit"
)

// pruneBatch is how many records are removed in one transaction, during which every call waits.
const pruneBatch = 100 * blockSize

// Prune verifies the oldest records, exports them durably, removes them, and returns their number. It refuses
// records that fail the check, which are evidence. With nothing to prune it writes no file.
func (l *Log) Prune(ctx context.Context, pruning audit.Pruning) (int64, error) {
	var batchEnds []audit.Head
	exported, err := pruning.Archive(func(exporter *audit.Exporter) error {
		count := 0
		export := func(row *audit.Row) error {
			if row.Micros >= pruning.Before.UnixMicro() {
				return errEnough
			}
			if count%pruneBatch == 0 {
				batchEnds = append(batchEnds, audit.Head{})
			}
			count++
			batchEnds[len(batchEnds)-1] = row.Head()
			return exporter.Write(row)
		}
		return l.read(ctx, func(r *logReader) error {
			_, err := r.verify(ctx, audit.Head{}, export)
			return ignoreEnough(err)
		})
	})
	if err != nil {
		return 0, err
	}
	for _, last := range batchEnds {
		remove := func() error { return l.removeThrough(last, &pruning) }
		if err := l.writeDurably(func() error { return l.transact(remove) }); err != nil {
			return 0, err
		}
	}
	return exported, nil
}

func (l *Log) removeThrough(last audit.Head, pruning *audit.Pruning) error {
	var first int64
	if err := l.writer.scan("SELECT coalesce(min(id), 0) FROM records", &first); err != nil {
		return err
	}
	if first == 0 || first > last.ID {
		return fault.New(fault.Changed, "another prune has removed these records in the meantime")
	}
	if err := l.insert(pruning.Record(last, last.ID-first+1)); err != nil {
		return err
	}
	if err := l.writer.exec("DELETE FROM records WHERE id <= ?", last.ID); err != nil {
		return err
	}
	if err := l.writer.exec("DELETE FROM summaries WHERE block <= ?", blockOf(last.ID)); err != nil {
		return err
	}
	return l.summarise(blockOf(last.ID))
}
