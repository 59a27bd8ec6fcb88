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

type pool struct {
	path     string
	writable bool
	slots    chan struct{}
	idle     *engine.Idle[handle]
}

func newPool(path string, size int, writable bool) *pool {
	return &pool{path: path, writable: writable, slots: make(chan struct{}, size), idle: engine.NewIdle(maxIdle, (*handle).close)}
}

// take returns a handle inside a new transaction, with a catalogue that is true in that transaction.
func (p *pool) take(ctx context.Context) (h *handle, err error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() {
		if err != nil {
			<-p.slots
		}
	}()
	file, err := p.stat()
	if err != nil {
		return nil, err
	}
	for h = p.idle.Take(); h != nil; h = p.idle.Take() {
		if err = h.run(ctx, func() error { return h.resume(file) }); err == nil {
			return h, nil
		}
		h.close()
		if ctx.Err() != nil || errors.Is(err, sqlite3.BUSY) {
			return nil, err
		}
	}
	return openHandle(ctx, p.path, file, p.writable)
}

func (p *pool) stat() (fs.FileInfo, error) {
	file, err := os.Stat(p.path)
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

// release rolls back, and keeps the handle if it is still good.
func (p *pool) release(h *handle) {
	defer func() { <-p.slots }()
	if h.retired || h.run(context.Background(), h.end) != nil {
		h.close()
	} else {
		p.idle.Keep(h)
	}
}
