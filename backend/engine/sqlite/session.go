package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// A statement that ran this long, or gave a cell this large, may have grown its handle's memory. It takes longer
// to count as heavy where a large schema makes handles slow to open.
const (
	heavyTime = 500 * time.Millisecond
	heavyCell = 4 << 20
)

type session struct {
	*handle
	pool   *pool
	config *engine.Config
	// reach holds what Resolve and Effects have returned, and what that leads to. A read can touch nothing else.
	reach reach
}

// do runs one of the session's methods, in its transaction and under its time limit.
func (s *session) do(ctx context.Context, work func() error) error {
	return s.doWith(ctx, s.runOrHalt, work)
}

func (s *session) doWith(ctx context.Context, run func(context.Context, func() error) error, work func() error) error {
	// SQLite rolls back by itself after some errors. What followed would then be committed at once.
	if s.handle == nil || s.halted || s.conn.GetAutocommit() {
		return engine.TransactionEnded()
	}
	started := time.Now()
	timeout := s.config.Timeout
	if deadline, set := ctx.Deadline(); timeout > 0 && (!set || deadline.Sub(started) > timeout) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err := run(ctx, work)
	s.retired = s.retired || time.Since(started) > max(heavyTime, 4*s.openTime) || errors.Is(err, sqlite3.TOOBIG)
	return translate(ctx, err)
}

func (s *session) Verify(context.Context) error { return nil }

// Close rolls back, so that an idle handle holds no snapshot that would block a checkpoint.
func (s *session) Close() {
	h := s.handle
	if h == nil {
		return
	}
	s.handle = nil
	if h.retired || h.run(context.Background(), h.end) != nil {
		s.pool.Discard(h)
	} else {
		s.pool.Release(h)
	}
}

func (s *session) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	return s.do(ctx, func() error {
		sql := query.SQL
		if query.Explain != engine.NoPlan {
			sql = "EXPLAIN QUERY PLAN " + sql
		}
		stmt, err := s.prepare(sql, query.Args)
		if err != nil {
			return err
		}
		if !stmt.ReadOnly() {
			return errors.Join(fault.New(fault.Refused, "only a read can run here"), stmt.Close())
		}
		s.stream(stmt, query, sink)
		return finish(stmt)
	})
}

func (s *session) stream(stmt *sqlite3.Stmt, query engine.Query, sink engine.Sink) {
	more := stmt.Step()
	if stmt.Err() != nil {
		return
	}
	reader := newRowReader(stmt, query)
	sink.Columns(reader.names)
	for rows := 1; more && sink.Row(reader.read()) && rows != query.MaxRows; rows++ {
		more = stmt.Step()
	}
	s.retired = s.retired || reader.largest > heavyCell
}
