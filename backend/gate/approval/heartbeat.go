package approval

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"drawbridge/backend/storage"
)

// The kinds of heartbeat.
const (
	approverKind = "approver"
	serverKind   = "server"
)

// heartbeat keeps one row of the store fresh, from a background loop.
type heartbeat struct {
	store    Store
	row      storage.Heartbeat
	interval time.Duration
	saved    time.Time // zero until the first beat

	stop   context.CancelFunc
	looped sync.WaitGroup
	ended  sync.Once
}

func (b *Broker) newHeartbeat(kind string, interval, lifetime time.Duration) *heartbeat {
	row := storage.Heartbeat{ID: rand.Text(), Kind: kind, Lifetime: lifetime}
	return &heartbeat{store: b.store, row: row, interval: interval}
}

// beat saves the row if that is due, or if the detail has changed.
func (h *heartbeat) beat(ctx context.Context, detail []byte) error {
	if time.Since(h.saved) < h.interval && bytes.Equal(detail, h.row.Detail) {
		return nil
	}
	h.row.Detail = detail
	h.saved = time.Now()
	return h.store.SaveHeartbeat(ctx, h.row)
}

// start calls step once in every period, until Close. It logs a failure unless it is the one that was logged last.
func (h *heartbeat) start(period time.Duration, step func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	h.stop = stop
	h.looped.Go(func() {
		var logged string
		for ticks := time.Tick(period); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			err := step(ctx)
			if ctx.Err() != nil || errors.Is(err, os.ErrClosed) {
				return
			}
			if err != nil && err.Error() != logged {
				logged = err.Error()
				slog.Warn("other processes cannot see this "+h.row.Kind, "error", err)
			}
		}
	})
}

// Close stops the loop, and ends the heartbeat at once.
func (h *heartbeat) Close() (err error) {
	h.ended.Do(func() {
		h.stop()
		h.looped.Wait()
		if !h.saved.IsZero() {
			err = h.store.SaveHeartbeat(context.Background(), storage.Heartbeat{ID: h.row.ID, Kind: h.row.Kind})
		}
	})
	return err
}
