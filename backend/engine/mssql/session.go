package mssql

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
)

type session struct {
	db *database
	// connection is nil after it has broken. The next request takes another.
	connection *connection
	// untried says that the connection comes from the pool and has answered nothing since.
	untried bool
	cache   *engine.CacheView[question, *answer]
	// checkedAnswers is how many of the cache's answers the last statement was checked against.
	checkedAnswers int
	// writing says that a write's transaction is open, and aborted that it has been rolled back.
	writing, aborted bool
}

func (s *session) acquire(ctx context.Context) (err error) {
	s.connection, s.untried, err = s.db.pool.Acquire(ctx)
	return err
}

func (s *session) Close() {
	if s.writing {
		s.rollBack()
	}
	if s.connection != nil {
		s.db.pool.Release(s.connection)
		s.connection = nil
	}
}

// rollBack ends any transaction, if need be by closing the connection.
func (s *session) rollBack() {
	s.writing, s.aborted = false, s.aborted || s.writing
	if s.connection == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	batch := "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;\n" + setLockTimeout(s.db.config.Timeout)
	if s.connection.broken || s.connection.exec(ctx, batch) != nil {
		s.discard()
	}
}

func (s *session) discard() {
	if s.connection != nil {
		s.db.pool.Discard(s.connection)
		s.connection = nil
	}
}

// send runs a batch. Any failure ends the transaction.
func (s *session) send(ctx context.Context, sql string, args []sqldriver.NamedValue, read resultReader) error {
	if s.connection == nil {
		if err := s.acquire(ctx); err != nil {
			return err
		}
	}
	err := s.connection.send(ctx, sql, args, func(set *resultSet) error {
		s.untried = false
		return read(set)
	})
	err = translate(ctx, err, s.writing)
	if err != nil {
		s.rollBack()
	}
	// An idle connection may have died a moment ago. Its first request commits nothing, so it can be repeated.
	repeat := s.untried && fault.Is(err, fault.Unavailable)
	s.untried = false
	if repeat {
		return s.send(ctx, sql, args, read)
	}
	return err
}

func (s *session) exec(ctx context.Context, sql string) error {
	return s.send(ctx, sql, nil, ignoreResult)
}

// rows runs one of our own queries, whose parameters are @p1 and so on, and returns its cells as text.
func (s *session) rows(ctx context.Context, sql string, texts ...string) ([][]string, error) {
	args := make([]sqldriver.NamedValue, len(texts))
	for i, text := range texts {
		args[i] = sqldriver.NamedValue{Ordinal: i + 1, Value: text}
	}
	var all engine.Strings
	err := s.send(ctx, sql, args, func(set *resultSet) error {
		streamRows(set, &all, 0)
		return nil
	})
	return all.Rows, err
}

func (s *session) Query(ctx context.Context, query engine.Query, sink engine.Sink) error {
	statement, err := bind(query.SQL, query.Args, nil)
	if err != nil {
		return err
	}
	if query.Explain != engine.NoPlan {
		return s.explain(ctx, statement, query.Explain, sink)
	}
	capped := false
	if query.MaxRows > 0 {
		statement.sql, capped = tsql.Cap(statement.sql, query.MaxRows)
	}
	streamed := false
	err = s.run(ctx, statement, func(set *resultSet) error {
		if streamed {
			return nil
		}
		streamed = true
		count, all := streamRows(set, sink, query.MaxCell)
		// Reading to the end is cheaper than a cancel, which would also end a write's transaction.
		if all || s.writing || capped && count >= query.MaxRows {
			return nil
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return s.Verify(ctx)
	}
	if err == nil && !streamed {
		sink.Columns(nil)
	}
	return err
}

// run sends a statement between two checks of all that the session has relied on, in one round trip. The server
// skips the statement if the first fails. No lock can hold a definition still, so if the second fails, the
// statement's work is rolled back and its rows are void.
func (s *session) run(ctx context.Context, statement statement, read resultReader) error {
	if s.aborted {
		return engine.TransactionEnded()
	}
	var batch strings.Builder
	check := s.checks()
	first := check
	if s.writing && s.checkedAnswers == s.cache.UsedCount() { // the statement before this one ended in a check
		first = "SET @changed = 0;\n" + reportChanged
	}
	s.checkedAnswers = s.cache.UsedCount()
	batch.WriteString("DECLARE @changed int;\n" + first + "IF @changed = 0 BEGIN\n")
	if !s.writing {
		batch.WriteString("BEGIN TRANSACTION;\n")
	}
	call, args := statement.call()
	batch.WriteString(call)
	if !s.writing {
		batch.WriteString("IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;\n")
	}
	if !statement.defines {
		batch.WriteString(check)
	}
	batch.WriteString("END")
	return s.checked(ctx, batch.String(), args, read)
}

// checked runs a batch that holds checks, and hands its other results to read.
func (s *session) checked(ctx context.Context, batch string, args []sqldriver.NamedValue, read resultReader) error {
	stale := false
	err := s.send(ctx, batch, args, func(set *resultSet) error {
		if !set.named(changedColumn) || len(set.values) != 1 {
			return read(set)
		}
		stale = stale || set.next() && set.values[0] != int64(0)
		return nil
	})
	if !stale {
		return err
	}
	s.db.cache.Clear()
	if s.writing {
		s.rollBack()
	}
	return engine.ErrStale
}

func (s *session) Verify(ctx context.Context) error {
	if s.cache.UsedCount() == 0 {
		return nil
	}
	return s.checked(ctx, "DECLARE @changed int;\n"+s.checks(), nil, ignoreResult)
}
