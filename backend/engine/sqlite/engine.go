// Package sqlite is the engine for SQLite files.
//
// A session holds one transaction from start to end, and its catalogue is checked inside that transaction.
// So no answer can go stale, and no method returns engine.ErrStale.
package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

const (
	maxReaders = 16
	maxIdle    = 4
)

type database struct {
	dialect
	timeout          time.Duration
	readers, writers *pool
}

// Open makes an engine for the file at config.Database, which it never creates.
func Open(config engine.Config) (engine.Engine, error) {
	if config.Database == "" {
		return nil, fault.New(fault.Invalid, "an SQLite connection needs the path of a file")
	}
	return &database{timeout: config.Timeout, readers: newPool(config.Database, maxReaders, false), writers: newPool(config.Database, 1, true)}, nil
}

func (d *database) Read(ctx context.Context) (engine.Session, error) {
	h, err := d.readers.take(ctx)
	if errors.Is(err, sqlite3.READONLY_ROLLBACK) {
		// A writer died and left its journal, which only a handle that can write may roll back.
		if h, err = d.writers.take(ctx); err == nil {
			d.writers.release(h)
			h, err = d.readers.take(ctx)
		}
	}
	if err != nil {
		return nil, translate(ctx, err)
	}
	return &session{handle: h, pool: d.readers, timeout: d.timeout}, nil
}

func (d *database) Write(ctx context.Context) (engine.Transaction, error) {
	h, err := d.writers.take(ctx)
	if err != nil {
		return nil, translate(ctx, err)
	}
	return &transaction{session{handle: h, pool: d.writers, timeout: d.timeout}}, nil
}

func (d *database) Close() {
	d.readers.idle.Close()
	d.writers.idle.Close()
}
