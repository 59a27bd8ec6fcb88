// Package sqlite is the engine for SQLite files.
//
// A session holds one transaction from start to end, and its catalogue is checked inside that transaction.
// So no answer can go stale, and no method returns engine.ErrStale.
package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

type pool = engine.Pool[handle]

type database struct {
	dialect
	config           engine.Config
	readers, writers *pool
}

// The optional parts of the contract that this engine has.
var (
	_ engine.Writer       = (*database)(nil)
	_ engine.Creator      = (*database)(nil)
	_ engine.WriteCatalog = (*session)(nil)
	_ engine.Namer        = (*session)(nil)
	_ engine.Surveyor     = (*session)(nil)
	_ engine.Restorer     = (*transaction)(nil)
)

// Open makes an engine for the file at config.Database, which it never creates.
func Open(config engine.Config) (engine.Engine, error) {
	if config.Database == "" {
		return nil, fault.New(fault.Invalid, "an SQLite connection needs the path of a file")
	}
	readers := newPool(config, engine.MaxConnections, false)
	return &database{config: config, readers: readers, writers: newPool(config, 1, true)}, nil
}

func newPool(config engine.Config, size int, writable bool) *pool {
	connect := func(ctx context.Context) (*handle, error) {
		h, err := openHandle(ctx, config, writable)
		return h, translate(ctx, err)
	}
	return engine.NewPool(config, size, engine.Driver[handle]{Connect: connect, Close: (*handle).close})
}

func (d *database) Read(ctx context.Context) (engine.Session, error) {
	s, err := d.begin(ctx, d.readers)
	if errors.Is(err, sqlite3.READONLY_ROLLBACK) && !isReadOnly(d.config) {
		// A writer died and left its journal, which only a handle that can write may roll back.
		if s, err = d.begin(ctx, d.writers); err == nil {
			s.Close()
			s, err = d.begin(ctx, d.readers)
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Write takes the file's write lock at once, as SQLite has no lock on rows.
func (d *database) Write(ctx context.Context) (engine.Transaction, error) {
	if isReadOnly(d.config) {
		return nil, fault.New(fault.Refused, "this connection opens its SQLite file read-only").
			WithHint("The operator can remove the connection's option mode.")
	}
	s, err := d.begin(ctx, d.writers)
	if err != nil {
		return nil, err
	}
	return &transaction{s}, nil
}

// begin starts a session inside a new transaction, with a catalogue that is true in that transaction.
func (d *database) begin(ctx context.Context, from *pool) (*session, error) {
	for {
		h, reused, err := from.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		if reused {
			err = h.run(ctx, func() error { return h.resume(d.config.Database) })
		}
		if err == nil {
			return &session{handle: h, pool: from, config: &d.config}, nil
		}
		from.Discard(h)
		if ctx.Err() != nil || errors.Is(err, sqlite3.BUSY) {
			return nil, translate(ctx, err)
		}
	}
}

func (d *database) Close() {
	d.readers.Close()
	d.writers.Close()
}

func stat(path string) (fs.FileInfo, error) {
	file, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.Unavailable, "the SQLite file does not exist").
			WithHint("The operator can put it back, or correct the connection's path.").WithCause(err)
	case err != nil:
		return nil, cannotOpen(err)
	case !file.Mode().IsRegular():
		return nil, fault.New(fault.Unavailable, "the connection's path is not a file")
	}
	return file, nil
}
