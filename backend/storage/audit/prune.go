package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drawbridge/backend/fault"
)

// A prune leaves a record that says where the chain now starts. Being in the chain, it cannot be changed unseen.
const (
	pruneTool   = "audit prune"
	prunePrefix = "pruned through "
)

// pruneBatch is how many records go in one transaction, during which every call waits.
const pruneBatch = 100 * blockSize

// Pruning asks for the oldest records to be removed.
type Pruning struct {
	// Before ends the prune at the first record that is not older.
	Before time.Time
	// File receives the records as JSON lines. It must not exist.
	File string
	// Client and Identity say who asked.
	Client, Identity string
}

// Prune verifies the oldest records, exports them durably, removes them, and returns their number. It refuses
// records that fail the check, which are evidence. With nothing to prune it writes no file.
func (l *Log) Prune(ctx context.Context, pruning Pruning) (int64, error) {
	file, err := os.OpenFile(pruning.File, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return 0, cannotExport(err)
	}
	exported, stops, err := l.exportOldest(ctx, pruning.Before, file)
	if err == nil {
		err = cannotExport(file.Sync())
	}
	if err = cmp.Or(err, cannotExport(file.Close())); err != nil || exported == 0 {
		_ = os.Remove(pruning.File)
		return 0, err
	}
	syncFolder(filepath.Dir(pruning.File))
	for _, stop := range stops {
		remove := func() error { return l.removeThrough(stop, &pruning) }
		if err := l.write(true, func() error { return l.transact(remove) }); err != nil {
			return 0, err
		}
	}
	return exported, nil
}

// syncFolder makes a new file's name durable, where the system can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// exportOldest also returns the last record of each batch.
func (l *Log) exportOldest(ctx context.Context, before time.Time, file *os.File) (exported int64, stops []Head, err error) {
	buffer := bufio.NewWriter(file)
	write := jsonLines(buffer)
	err = l.read(ctx, func(r *reader) error {
		_, err := r.verify(ctx, Head{}, func(next *row) error {
			if !next.time().Before(before) {
				return errEnough
			}
			if exported%pruneBatch == 0 {
				stops = append(stops, Head{})
			}
			exported, stops[len(stops)-1] = exported+1, Head{next.ID, next.Hash}
			return cannotExport(write(next))
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		return cannotExport(buffer.Flush())
	})
	return exported, stops, err
}

func (l *Log) removeThrough(last Head, pruning *Pruning) error {
	var count int64
	if err := l.writer.Run("SELECT count(*) FROM records WHERE id <= ?", last.ID, &count); err != nil {
		return err
	}
	if count == 0 {
		return fault.New(fault.Changed, "another prune has removed these records in the meantime")
	}
	err := l.insert(&Record{
		Client: pruning.Client, Identity: pruning.Identity, Tool: pruneTool, Outcome: OK, Rows: count,
		Detail: fmt.Sprintf("%s%s into %s", prunePrefix, last, pruning.File),
	})
	if err != nil {
		return err
	}
	if err := l.writer.Run("DELETE FROM records WHERE id <= ?", last.ID); err != nil {
		return err
	}
	if err := l.writer.Run("DELETE FROM summaries WHERE block <= ?", blockOf(last.ID)); err != nil {
		return err
	}
	return l.summarise(blockOf(last.ID))
}

func (r *reader) lastPruned(ctx context.Context) (last Head, err error) {
	err = r.each(ctx, &Filter{System: true, Tool: pruneTool, Outcomes: []string{OK}}, true, func(found *row) error {
		head, _, _ := strings.Cut(strings.TrimPrefix(found.Detail, prunePrefix), " ")
		last, _ = ParseHead(head) // an edited one shows as missing records
		return errEnough
	})
	return last, err
}
